"""One rendering for many chats that differ only in their texts.

The template renders the chat with a sentinel for each text, while every operation on a sentinel
is watched. If it only looked for "</think>" in them and trimmed them, then any texts that hold no
"</think>" and have nothing to trim take the same path, and can be put in the sentinels' places.
"""

import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import jinja2
import polars as pl
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.visitor import NodeTransformer

from batchlens.core.chat import Chat, HollowDict
from batchlens.core.chat.layout import ChatLayout, lay_out
from batchlens.core.chat.sandbox import Sandbox, filtered
from batchlens.core.chat.template import ChatRefused, ChatTemplate

_SIGN = "\ufdd0"
_SENTINEL = re.compile(f"{_SIGN}(.)")
_SPACES = r"\s\x1c-\x1f"
_FIRST_NUMBER, _MOST_TEXTS = 0xF0000, 0x20000
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "gt", "lt")},
    "gteq": operator.ge,
    "lteq": operator.le,
    "in": lambda one, many: one in many,
    "notin": lambda one, many: one not in many,
}
# What does the same for any text that is not empty.
_BLIND = frozenset(
    [
        "string",
        "safe",
        "default",
        "d",
        "defined",
        "undefined",
        "none",
        "iterable",
        "sequence",
        "mapping",
        "number",
        "integer",
        "float",
        "boolean",
        "true",
        "false",
        "callable",
    ]
)
# What does not look into the texts that a list or a message holds.
_STRUCTURAL = frozenset(
    [
        "length",
        "count",
        "list",
        "first",
        "last",
        "reverse",
        "items",
        "keys",
        "values",
        "get",
        "join",
        "map",
        "select",
        "reject",
        "selectattr",
        "rejectattr",
        "index-or-loop",
    ]
)
_SEARCHING = frozenset(["split", "rsplit", "partition", "rpartition", "replace"])
_ANCHORED = {"startswith": "^{}", "endswith": "{}$"}
_STRIPPING = frozenset(["trim", "strip", "lstrip", "rstrip"])
_EQUATING = frozenset(["eq", "ne", "equalto", "==", "!="])


@dataclass
class _Conditions:
    """What a text must be like, for the template to treat it as it did the sentinels."""

    # Patterns that it must not match.
    absent: set[str] = field(default_factory=set)
    # The letters that it must not begin or end with, as parts of a character class.
    edges: set[str] = field(default_factory=set)
    are_known: bool = True


_conditions: ContextVar[_Conditions] = ContextVar("conditions")


@dataclass(frozen=True)
class Skeleton:
    layout: ChatLayout
    # The rendered text is literals[0], the text numbered texts[0], literals[1], and so on.
    literals: Sequence[str]
    texts: Sequence[int]
    # The template trims every text, so they are trimmed before they are put in.
    trims: bool
    # Matches a text that cannot stand in for a sentinel; None if any can.
    unfit: str | None

    def fits(self, texts: pl.Series) -> pl.Series:
        return ~texts.str.contains(self.unfit) if self.unfit else texts.is_not_null()

    def place(self, position: int) -> tuple[int, int]:
        """How many texts, and how many of the template's letters, lie before a position."""
        texts = self.layout.text.count(_SIGN, 0, position)
        return texts, position - 2 * texts


def skeleton_of(template: ChatTemplate, chat: Chat) -> Skeleton | None:
    """None if the template looks at the texts in a way that only real ones can answer."""
    numbers = itertools.count()

    def stand_in(value: Any, _message: int = 0) -> Any:
        sentinel = _SIGN + chr(_FIRST_NUMBER + next(numbers) % _MOST_TEXTS)
        return sentinel if isinstance(value, str) else HollowDict({sentinel: None})

    def spaced(sentinel: Any, _message: int = 0) -> Any:
        return f" {sentinel} " if isinstance(sentinel, str) else sentinel

    hollow = chat.with_texts(stand_in).with_details(stand_in)
    if next(numbers) > _MOST_TEXTS or _SIGN in f"{template}{chat}".replace("\\ufdd0", _SIGN):
        return None
    text, conditions = _watched_rendering(template, hollow)
    # A list or a message that is printed whole shows its texts escaped.
    if not conditions.are_known or "\\ufdd0" in text:
        return None
    patterns = sorted(conditions.absent)
    if edges := "".join(conditions.edges):
        patterns += [f"^[{edges}]", f"[{edges}]$"]
    trims = conditions.edges == {_SPACES} and (text, conditions) == _watched_rendering(
        template, hollow.with_texts(spaced).with_details(spaced)
    )
    pieces = _SENTINEL.split(text)
    texts = [ord(number) - _FIRST_NUMBER for number in pieces[1::2]]
    unfit = "|".join(patterns) or None
    return Skeleton(lay_out(template, hollow), pieces[::2], texts, trims, unfit)


def _watched_rendering(template: ChatTemplate, hollow: Chat) -> tuple[str, _Conditions]:
    conditions = _Conditions()
    token = _conditions.set(conditions)
    try:
        return template.render(hollow, sandbox=_WatchedSandbox), conditions
    except ChatRefused:
        return "", _Conditions(are_known=False)
    finally:
        _conditions.reset(token)


def _holds_sentinel(value: Any) -> bool:
    if isinstance(value, str):
        return _SIGN in value
    if isinstance(value, dict):
        return any(map(_holds_sentinel, value.items()))
    return isinstance(value, list | tuple) and any(map(_holds_sentinel, value))


def _watch(name: str, subject: Any, arguments: Sequence[Any]) -> None:
    # What an iterator holds cannot be seen without using it up.
    is_involved = isinstance(subject, Iterator) or _holds_sentinel([subject, *arguments])
    if is_involved and name not in _BLIND and not _is_understood(name, subject, arguments):
        _conditions.get().are_known = False


def _is_understood(name: str, subject: Any, arguments: Sequence[Any]) -> bool:
    conditions, first = _conditions.get(), next(iter(arguments), None)
    if any(type(each) is HollowDict for each in (subject, *arguments)):
        return name == "tojson" and not arguments
    if name in _EQUATING:
        text, other = (subject, first) if _holds_sentinel(subject) else (first, subject)
        if not other or isinstance(other, int | float):
            return True
        return _note_absent(text, other, "^{}$")
    if name in ("in", "notin"):
        if isinstance(first, dict):
            return not _holds_sentinel([subject, *first])
        return isinstance(first, str) and _note_absent(first, subject)
    if not isinstance(subject, str):
        return name in _STRUCTURAL and not _holds_sentinel(first)
    if name in _STRIPPING and not _holds_sentinel(arguments):
        letters = "".join(f"\\x{{{ord(letter):x}}}" for letter in first or "")
        conditions.edges.add(_SPACES if first is None else letters)
        return True
    if name == "join":
        return not _holds_sentinel(subject) and not isinstance(first, str)
    if name in _ANCHORED and len(arguments) == 1:
        sought = first if isinstance(first, tuple) else [first]
        return all(_note_absent(subject, each, _ANCHORED[name]) for each in sought)
    return name in _SEARCHING and _note_absent(subject, first)


def _note_absent(text: Any, sought: Any, pattern: str = "{}") -> bool:
    """In a text that is joined to another, what is sought could lie across the joint."""
    if not (isinstance(text, str) and _SENTINEL.fullmatch(text) and isinstance(sought, str)):
        return False
    _conditions.get().absent.add(pattern.format(pl.escape_regex(sought)))
    return not _holds_sentinel(sought)


def _watched(name: str, function: Any) -> Callable[..., Any]:
    first = int(hasattr(function, "jinja_pass_arg"))

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        _watch(name, args[first], [*args[first + 1 :], *kwargs.values()])
        return function(*args, **kwargs)

    return watched


@jinja2.pass_context
def _compared(_context: Context, left: Any, comparison: str, right: Any) -> Any:
    _watch(comparison, left, [right])
    return _COMPARISONS[comparison](left, right)


@jinja2.pass_context
def _used(_context: Context, value: Any, use: str) -> Any:
    _watch(use, value, [])
    return value


class _WatchedSandbox(Sandbox):
    def __init__(self) -> None:
        super().__init__()
        own = {name: each for name, each in self.filters.items() if name.startswith("_")}
        own.update(_compared=_compared, _used=_used, _length=self.filters["length"])
        self.filters = {name: _watched(name, each) for name, each in self.filters.items()} | own
        self.tests = {name: _watched(name, each) for name, each in self.tests.items()}

    def rewritten(self, tree: nodes.Node) -> nodes.Node:
        return super().rewritten(_Watcher().generic_visit(tree))

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is HollowDict:
            _watch("other", obj, [])
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if type(obj) is HollowDict or not isinstance(argument, str) or _holds_sentinel(argument):
            _watch("index-or-loop", obj, [argument])
        return super().getitem(obj, argument)

    def call(self, context: Context, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        method = getattr(obj, "__wrapped__", obj) if callable(obj) else None
        owner = getattr(method, "__self__", None)
        # Jinja adds keywords of its own inside loops and blocks.
        given = [*args, *(value for key, value in kwargs.items() if not key.startswith("_"))]
        if isinstance(owner, str | list | tuple | dict):
            _watch(getattr(method, "__name__", ""), owner, given)
        elif owner is not None:
            _watch("other", None, given)
        elif isinstance(obj, type):
            # dict() and namespace() look into what they get without a name.
            _watch("other", None, args)
        return super().call(context, obj, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator != "+":
            _watch(operator, left, [right])
        return super().call_binop(context, operator, left, right)


class _Watcher(NodeTransformer):
    """Jinja compiles comparisons, slices and loops to plain Python, past the sandbox."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _use(node.iter, "index-or-loop")
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
            node.node = _use(node.node, "index-or-loop")
        elif isinstance(node, nodes.Call | nodes.Filter | nodes.Test):
            node.dyn_args = node.dyn_args and _use(node.dyn_args, "other")
            node.dyn_kwargs = node.dyn_kwargs and _use(node.dyn_kwargs, "other")
        elif isinstance(node, nodes.Compare) and len(node.ops) > 1:
            for each in (node, *node.ops):
                each.expr = _use(each.expr, "other")  # type: ignore[attr-defined]
        elif isinstance(node, nodes.Compare):
            left, right = node.expr, node.ops[0].expr
            is_zero = isinstance(right, nodes.Const) and right.value == 0
            if is_zero and isinstance(left, nodes.Filter) and left.name == "length":
                left.name = "_length"
            return filtered(left, "_compared", nodes.Const(node.ops[0].op), right)
        return node


def _use(node: Any, use: str) -> nodes.Filter:
    return filtered(node, "_used", nodes.Const(use))
