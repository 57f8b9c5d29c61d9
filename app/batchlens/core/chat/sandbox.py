"""Jinja as transformers sets it up, with limits on time and size. Templates come from strangers."""

import functools
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from batchlens.core.chat import HollowDict

MOST_SECONDS = 2
MOST_LETTERS = 50_000_000
# A template gets these two strings as variables, and puts them around each generation block.
GENERATION_START, GENERATION_END = "_generation_start", "_generation_end"
_MOST_ITEMS = 1_000_000
_MOST_BITS = 10_000
_WIDE_FORMAT = re.compile(r"[%:][^%{}]{0,40}?(\d{7}|\*|\{)")
# What repeats one argument for each part of another, and what takes a width or a count.
_MULTIPLYING = frozenset(["replace", "join", "indent", "wordwrap", "translate", "expandtabs"])
_WIDENING = frozenset(["center", "ljust", "rjust", "zfill", "batch", "slice", "round", "to_bytes"])
_SAFE_ATTRIBUTES: dict[type, frozenset[str]] = {
    LoopContext: frozenset(["first", "last", "index", "index0"]),
    str: frozenset(["startswith", "endswith", "strip", "lstrip", "rstrip", "split"]),
    dict: frozenset(["get", "items"]),
}
_DICT_ATTRIBUTES = frozenset(dir(dict))


class LimitReached(Exception):
    """The message continues "The chat template ..."."""


@dataclass
class _Budget:
    deadline: float
    letters: int = MOST_LETTERS


_budget: ContextVar[_Budget] = ContextVar("budget")


@contextmanager
def limited() -> Iterator[None]:
    """Around one rendering. The time is this thread's own, so a busy machine fails nothing."""
    token = _budget.set(_Budget(time.thread_time() + MOST_SECONDS))
    try:
        yield
    finally:
        _budget.reset(token)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["+", "*", "**", "%"])

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[_GenerationBlock, loopcontrols],
            optimized=False,
        )
        self.globals.pop("lipsum")
        self.globals.update(raise_exception=_raise_exception, strftime_now=_strftime_now)
        self.filters["tojson"] = _tojson
        self.filters = {name: _bounded(name, each) for name, each in self.filters.items()}
        self.filters.update(_in_time=_in_time, _small=_small, _printed=_printed)

    def compiled(self, source: str) -> jinja2.Template:
        with limited():
            tree = self.rewritten(self.parse(source))
            return self.from_string(tree.set_environment(self))  # type: ignore[arg-type]

    def rewritten(self, tree: nodes.Node) -> nodes.Node:
        return _Limiter().generic_visit(tree)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # The commonest cases, in a fraction of the time that the sandbox takes to allow them.
        if attribute in _SAFE_ATTRIBUTES.get(type(obj), ()):
            return getattr(obj, attribute)
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if type(obj) is Namespace:
            return not attr.startswith("_")
        return super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        _in_time(context, None)
        # The sandbox hands out `str.format` in a wrapper.
        method = getattr(obj, "__wrapped__", obj) if callable(obj) else None
        if isinstance(owner := getattr(method, "__self__", None), str | bytes | int):
            _require_small(getattr(method, "__name__", ""), [owner, *args, *kwargs.values()])
        result = super().call(context, obj, *args, **kwargs)
        return _small(context, result) if isinstance(result, str | dict) else result

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "+" and type(left) is str and type(right) is str:
            _require(len(left) + len(right) <= MOST_LETTERS)
            return left + right
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() * (abs(right) if operator == "**" else 1)
            _require(bits + right.bit_length() <= _MOST_BITS)
        elif operator == "*":
            _require(_amount(left) * _amount(right) <= _MOST_ITEMS)
        elif operator == "%":
            _require_small("format", [left, right])
        return _small(context, super().call_binop(context, operator, left, right))


def filtered(node: nodes.Expr, name: str, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, name, list(arguments), [], None, None, lineno=node.lineno)


class _GenerationBlock(Extension):
    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        marks = GENERATION_START, GENERATION_END
        start, end = (nodes.Output([nodes.Name(mark, "load")]) for mark in marks)
        return nodes.Scope([start, *body, end]).set_lineno(line)


class _Limiter(NodeTransformer):
    """Puts a check wherever a template can repeat or grow without calling the sandbox."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For | nodes.Block):
            tick = filtered(nodes.Const(None, lineno=node.lineno), "_in_time")
            node.body.insert(0, nodes.ExprStmt(tick, lineno=node.lineno))
        if isinstance(node, nodes.For) and node.test:
            node.test = filtered(node.test, "_in_time")  # type: ignore[arg-type]
        elif isinstance(node, nodes.Output):
            node.nodes = [filtered(part, "_printed") for part in node.nodes]
        elif isinstance(node, nodes.Concat | nodes.List | nodes.Dict) or (
            isinstance(node, nodes.Tuple) and node.ctx == "load"
        ):
            return filtered(node, "_small")
        return node


# Taking the context keeps Jinja from working these out once, while it compiles.
@jinja2.pass_context
def _in_time(_context: Context | None, value: Any) -> Any:
    if time.thread_time() > _budget.get().deadline:
        raise LimitReached(f"ran for more than {MOST_SECONDS} seconds. Look for an endless loop")
    return value


@jinja2.pass_context
def _small(_context: Context | None, value: Any) -> Any:
    _size(value)
    return value


@jinja2.pass_context
def _printed(_context: Context, value: Any) -> str:
    budget, text = _budget.get(), str(value)
    budget.letters -= len(text)
    _require(budget.letters >= 0)
    return text


def _size(value: Any) -> int:
    """About how long the value is in print, where a list may hold another many times over."""
    if type(value) is str:
        _require(len(value) <= MOST_LETTERS)
        return len(value)
    size, items, waiting = 0, 0, [value]
    while waiting:
        one = waiting.pop()
        size, items = size + (len(one) if isinstance(one, str | bytes) else 1), items + 1
        if isinstance(one, list | tuple):
            waiting += one
        elif isinstance(one, dict):
            waiting += [*one, *one.values()]
        _require(size <= MOST_LETTERS and items + len(waiting) <= _MOST_ITEMS)
    return size


def _amount(value: Any) -> int:
    return abs(value) if isinstance(value, int) else _size(value)


def _require(is_small: bool) -> None:
    if not is_small:
        raise LimitReached(
            f"makes a text of more than {MOST_LETTERS:,} characters, or a list or a repetition "
            f"of more than {_MOST_ITEMS:,}. Look for a loop that repeats too much"
        )


def _require_small(name: str, values: list[Any]) -> None:
    """Before a call that could fill the memory in one step. The first value is its subject."""
    if name in _WIDENING:
        _require(all(abs(one) <= _MOST_ITEMS for one in values[1:] if isinstance(one, int)))
    elif name in _MULTIPLYING:
        counts = [len(one) if isinstance(one, Sized) else _amount(one) for one in values]
        mappings = [_size(one) for one in values if isinstance(one, Mapping)]
        _require(counts[0] * max([*counts[1:], *mappings, 1]) <= 4 * MOST_LETTERS)
    elif name.startswith("format") and isinstance(values[0], str):
        _require(not _WIDE_FORMAT.search(values[0]))
        fields = values[0].count("{") + values[0].count("%")
        _require(fields * _size(values[1:]) <= MOST_LETTERS)


def _bounded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Some filters get the context or the environment first.
    first = int(hasattr(function, "jinja_pass_arg"))

    @functools.wraps(function)
    def bounded(*args: Any, **kwargs: Any) -> Any:
        _require_small(name, [*args[first:], *kwargs.values()])
        result = function(*args, **kwargs)
        # A filter that yields could go on for long, unseen.
        if isinstance(result, Iterator):
            return (_in_time(None, item) for item in result)
        return _small(None, result) if isinstance(result, str | list) else result

    return bounded


def _raise_exception(message: object) -> NoReturn:
    raise jinja2.TemplateError(str(message))


def _strftime_now(pattern: str) -> str:
    _require(len(pattern) < 1000)
    return datetime.now().strftime(pattern)


def _tojson(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter escapes HTML and sorts the keys."""
    if type(value) is HollowDict:
        return next(iter(value))
    _require(not (indent or separators) or _amount(indent) + _size(separators) < 100)
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
