"""Drawing from the user's objects without changing them, by drawing from a copy.

`copy.deepcopy` and pickling would copy a whole dataset, fail on locks and lambdas, and miss what
functions reach through their variables; a fork does not work on Windows or after CUDA has started.
So this copy takes Python's own objects apart, and shares whatever is large or foreign.
"""

import contextlib
import copy
import functools
import inspect
import io
import operator
import os
import random
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextvars import ContextVar
from enum import Enum
from itertools import islice
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    GeneratorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, TypeVar

import numpy as np

from batchlens.core.errors import InputError

Part = TypeVar("Part")

# True while the user's code runs for Batchlens and not for training.
is_looking = ContextVar("is_looking", default=False)

# Beyond these, data is shared. What lies nearest to the loader is copied first.
_MOST_OBJECTS = 100_000
_MOST_ARRAY_BYTES = 128_000_000
# A longer container holds data, not parts of the machinery.
_MANY = 256
# Exchanging the variables costs more than fetching an item, so it is done once for several.
_TURN_PARTS, _TURN_SECONDS = 32, 0.01

_STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_NUMPY_RANDOM = (
    np.random.Generator | np.random.BitGenerator | np.random.RandomState | np.random.SeedSequence
)
# The rest of the standard library is plumbing, such as queues and loggers, and is shared.
_STANDARD_RECORDS = ("types", "argparse", "collections")


def isolated(
    origin: Any, draw: Callable[[Any], Generator[Part, None, None]]
) -> Generator[Part, None, None]:
    """What `draw` gives for a copy of `origin`. Between two parts, all is as the user left it."""
    sandbox = _Sandbox()
    # Whoever passes a generator asks for its next batches.
    parts = draw(origin if _is_bare_iterator(type(origin)) else sandbox.copy_of(origin))
    try:
        while True:
            turn: list[Part] = []
            try:
                with sandbox.entered():
                    deadline = time.monotonic() + _TURN_SECONDS
                    for part in parts:
                        turn.append(part)
                        if len(turn) == _TURN_PARTS or time.monotonic() > deadline:
                            break
            except InputError:
                yield from turn
                raise
            if not turn:
                return
            yield from turn
    finally:
        with sandbox.entered():
            parts.close()
        sandbox.discard()


class _Variable:
    """State that cannot be copied, such as a global: it holds our value for the time of a turn."""

    def __init__(self, get: Callable[[], Any], put: Callable[[Any], object], ours: Any) -> None:
        self._get, self._put, self._other = get, put, ours

    def exchange(self) -> None:
        current = self._get()
        if current is not self._other:
            self._put(self._other)
            self._other = current


class _Sandbox:
    def __init__(self) -> None:
        # By id. The original is held too, so that its id stays its own.
        self._copies: dict[object, tuple[Any, Any]] = {}
        self._unfilled: deque[Callable[[], object]] = deque()
        self._unfilled_data: deque[Callable[[], object]] = deque()
        self._earlier = self._array_bytes = 0
        self._cleanups = contextlib.ExitStack()
        self._is_entered = False
        self._variables: dict[object, _Variable] = {}
        for generator, get, put in _global_generators():
            # Workers seed these themselves, which a copy would miss.
            self._copies[id(generator)] = generator, generator
            self._variables[get] = _Variable(get, put, get())

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        token, self._is_entered = is_looking.set(True), True
        try:
            for variable in self._variables.values():
                variable.exchange()
            yield
        finally:
            self._is_entered = False
            is_looking.reset(token)
            for variable in reversed(self._variables.values()):
                variable.exchange()

    def discard(self) -> None:
        self._cleanups.close()
        self._copies.clear()

    def copy_of(self, value: Any) -> Any:
        self._earlier = len(self._copies)
        twin = self._twin(value)
        while queue := self._unfilled or self._unfilled_data:
            queue.popleft()()
        # A whole pass over a long list must not pile up its rows.
        while len(self._copies) > self._earlier > _MOST_OBJECTS:
            self._copies.popitem()
        return twin

    def _twin(self, value: Any) -> Any:
        """The copy, whose parts may not be filled in yet."""
        if type(value) in _ATOMS:
            return value
        if id(value) not in self._copies:
            if len(self._copies) - self._earlier >= _MOST_OBJECTS:
                return value
            self._copies[id(value)] = value, value
            # An object may refuse in any way that it likes, and is then shared.
            with contextlib.suppress(Exception):
                self._copies[id(value)] = value, self._new(value, type(value))
        return self._copies[id(value)][1]

    def _new(self, value: Any, kind: type) -> Any:
        if _is_array(kind):
            size = value.nbytes
            if self._array_bytes + size > _MOST_ARRAY_BYTES:
                return value
            self._array_bytes += size
            return value.copy("K") if kind is np.ndarray else value.clone()
        if issubclass(kind, random.Random | _NUMPY_RANDOM) or _is_torch(kind, "Generator"):
            return copy.deepcopy(value)
        if issubclass(kind, list | dict | deque | set | tuple):
            return self._container(value)
        if kind is MethodType:
            return MethodType(self._twin(value.__func__), self._twin(value.__self__))
        if kind is BuiltinMethodType and not isinstance(value.__self__, ModuleType | type | None):
            return getattr(self._twin(value.__self__), value.__name__)
        if kind is functools.partial:
            keywords = {name: self._twin(part) for name, part in value.keywords.items()}
            return functools.partial(self._twin(value.func), *self._twin(value.args), **keywords)
        if issubclass(kind, FunctionType | type | staticmethod | classmethod | property):
            self._unfilled.append(lambda: self._follow_code(value))
            return value
        if _is_bare_iterator(kind):
            return self._iterator(value)
        return value if _is_plumbing(kind) or issubclass(kind, Enum) else self._instance(value)

    def _container(self, value: Any) -> Any:
        if isinstance(value, tuple):
            parts = [self._twin(part) for part in value[:_MANY]]
            if len(value) > _MANY or all(map(operator.is_, parts, value)):
                return value
            return tuple.__new__(type(value), parts)
        if type(value) is list and len(value) > _MANY and type(value[0]) not in _ATOMS:
            return _Rows(value, self.copy_of)
        twin = copy.copy(value)
        if twin is value:
            return value
        # A subclass's own `__setitem__` would meet copies that are not filled yet.
        base: Any = next(base for base in (dict, list, deque, set) if isinstance(value, base))

        def fill() -> None:
            entries = dict.items(twin) if base is dict else enumerate(twin)
            for key, part in list(islice(entries, _MOST_OBJECTS)):
                base.__setitem__(twin, key, self._twin(part))

        first = islice(dict.values(twin) if base is dict else twin, _MANY)
        if base is not set and not _ATOMS.issuperset(map(type, first)):
            (self._unfilled_data if len(twin) > _MANY else self._unfilled).append(fill)
        if getattr(value, "__dict__", None):
            self._unfilled.append(lambda: self._fill_instance(value, twin))
        return twin

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        # This runs none of the class's code, and fails for types that are written in C.
        twin = object.__new__(kind)
        if not (_is_users(kind) or _attributes(value) or callable(value)):
            return value  # perhaps a sentinel, which is compared by identity
        if hasattr(kind, "__del__"):
            # The copy must not close or delete what it shares with the original.
            inert = type(kind.__name__, (kind,), {"__slots__": (), "__del__": lambda _: None})
            self._cleanups.callback(object.__dict__["__class__"].__set__, twin, inert)
        self._twin(kind)
        self._unfilled.append(lambda: self._fill_instance(value, twin))
        return twin

    def _fill_instance(self, value: Any, twin: Any) -> None:
        for name, part in _attributes(value).items():
            if isinstance(slot := getattr(type(value), name, None), MemberDescriptorType):
                slot.__set__(twin, self._twin(part))
            else:
                vars(twin)[name] = self._twin(part)
        if _is_torch(type(value), "utils.data.DataLoader") and "_iterator" in vars(twin):
            # Persistent workers belong to the original. The copy starts its own, and ends them.
            vars(twin)["_iterator"] = None
            self._cleanups.callback(vars(twin).update, _iterator=None)

    def _iterator(self, value: Any) -> Any:
        if isinstance(value, io.IOBase) and (value.closed or not value.readable()):
            return value
        if isinstance(value, GeneratorType) and (fresh := self._generator(value)):
            return fresh
        try:
            raw = getattr(getattr(value, "buffer", value), "raw", value)
            if type(raw) is io.FileIO:
                return self._cleanups.enter_context(_reopened(value))
            make, arguments, *state = value.__reduce_ex__(4)
            twin = make(*self._position(arguments))
            if state and state[0] is not None:
                twin.__setstate__(self._position(state[0]))
        except (TypeError, NotImplementedError, OSError, ValueError):
            return _Running(type(value).__name__)
        return twin

    def _generator(self, value: Any) -> Iterator[Any] | None:
        """A library's generator that has not begun, as in GluonTS's loaders, can be made again."""
        state, code = inspect.getgeneratorstate(value), value.gi_code
        if state == inspect.GEN_CLOSED:
            return iter(())
        is_plain = not (code.co_freevars or code.co_kwonlyargcount or code.co_flags & _STARRED)
        if state != inspect.GEN_CREATED or not is_plain:
            return None
        function, given = FunctionType(code, value.gi_frame.f_globals), value.gi_frame.f_locals
        if _is_users(function):
            return None
        arguments = (self._twin(given[name]) for name in code.co_varnames[: code.co_argcount])
        fresh: Iterator[Any] = function(*arguments)
        return fresh

    def _position(self, state: Any) -> Any:
        """What an iterator of Python's own is rebuilt from. The values that it gives are shared."""
        if type(state) is tuple:
            return tuple(map(self._position, state))
        return list(state) if type(state) is list else self._twin(state)

    def _follow_code(self, code: Any) -> None:
        """Functions and classes stay themselves, and their variables are exchanged."""
        if isinstance(code, type):
            for kind in filter(_is_users, code.__mro__):
                for name, member in list(vars(kind).items()):
                    if callable(member) or not name.startswith("__"):
                        self._bind(kind, name)
        elif isinstance(code, FunctionType):
            for cell in code.__closure__ or ():
                self._bind(cell, "cell_contents")
            if _is_users(code):
                self._follow_globals(code)
        else:
            self._twin(code.fget if isinstance(code, property) else code.__func__)

    def _follow_globals(self, function: FunctionType) -> None:
        self._bind(function, "__defaults__")
        names, spaces = _names_in(function.__code__), [function.__globals__]
        named = [function.__globals__.get(name) for name in names]
        spaces += [vars(one) for one in named if type(one) is ModuleType and _is_users(one)]
        for space in spaces:
            for name in names & space.keys():
                self._bind(space, name)

    def _bind(self, owner: Any, name: str) -> None:
        """Make an attribute, or an entry of a namespace, hold its copy during our turns."""
        if (id(owner), name) in self._variables:
            return
        if isinstance(owner, dict):
            get, put = functools.partial(owner.get, name), owner.__setitem__
        else:
            put = functools.partial(setattr, owner)
            get = functools.partial(getattr, owner, name)
            if isinstance(owner, type):  # `getattr` would unwrap a descriptor
                get = functools.partial(vars(owner).get, name)
        with contextlib.suppress(ValueError):  # a cell that is not filled yet
            variable = _Variable(get, functools.partial(put, name), self._twin(get()))
            if self._is_entered:
                variable.exchange()
            self._variables[id(owner), name] = variable


class _Rows(list[Any]):
    """A long list, whose rows are copied as they are read: a collator may change them in place."""

    def __init__(self, rows: list[Any], copy_of: Callable[[Any], Any]) -> None:
        super().__init__(rows)
        self._copy_of = copy_of

    def __getitem__(self, index: Any) -> Any:
        rows = super().__getitem__(index)
        return list(map(self._copy_of, rows)) if isinstance(index, slice) else self._copy_of(rows)

    def __iter__(self) -> Iterator[Any]:
        return map(self._copy_of, super().__iter__())

    def __reduce_ex__(self, _protocol: object) -> Any:
        return list, (self.copy(),)


class _Running:
    """Stands for an iterator that cannot be copied. Most are never touched."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __iter__(self) -> Any:
        raise InputError(
            f"This source reads from a running {self._kind}, which cannot be copied, so looking "
            "would take data away from training. Use batchlens.record, or pass "
            "(part for part in source) if that data may be used up."
        )

    __next__ = __iter__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return iter(self)


def _global_generators() -> Iterator[tuple[object, Callable[[], Any], Callable[[Any], object]]]:
    yield vars(random)["getstate"].__self__, random.getstate, random.setstate
    yield vars(np.random)["get_state"].__self__, np.random.get_state, np.random.set_state
    if torch := sys.modules.get("torch"):
        yield torch.default_generator, torch.get_rng_state, torch.set_rng_state
        if torch.cuda.is_initialized():
            yield torch.cuda, torch.cuda.get_rng_state_all, torch.cuda.set_rng_state_all


def _is_torch(kind: type, path: str) -> bool:
    torch: Any = sys.modules.get("torch")
    return torch is not None and issubclass(kind, functools.reduce(getattr, path.split("."), torch))


def _is_array(kind: type) -> bool:
    """Memory maps and a model's parameters are of other types, and are shared."""
    return kind is np.ndarray or (kind.__name__ == "Tensor" and kind.__module__ == "torch")


def _is_bare_iterator(kind: type) -> bool:
    """One of Python's or a `DataLoader`'s, unlike a dataset that has a `__next__`."""
    is_loaders = _is_torch(kind, "utils.data.dataloader._BaseDataLoaderIter")
    return is_loaders or (issubclass(kind, Iterator) and _is_plumbing(kind))


def _is_plumbing(kind: type) -> bool:
    module = kind.__module__
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    return (is_standard and module not in _STANDARD_RECORDS) or module.startswith("batchlens.core")


def _is_users(code: Any) -> bool:
    """Whether a module, a class or a function is neither Python's, a library's nor ours."""
    name = code.__name__ if isinstance(code, ModuleType) else code.__module__ or ""
    if name.partition(".")[0] in sys.stdlib_module_names or name.startswith("batchlens"):
        return False
    module = sys.modules.get(name.partition(".")[0])
    return "-packages" not in (getattr(module, "__file__", None) or "")


def _attributes(value: Any) -> dict[str, Any]:
    """Those in its dict and those in its slots."""
    state: Any = object.__getstate__(value)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, {})
    return {**(in_dict or {}), **in_slots}


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(one) for one in code.co_consts if isinstance(one, CodeType))
    return set(code.co_names).union(*inner)


def _reopened(file: Any) -> Any:
    """At the same place, or at the start if a loop over its lines keeps it from telling."""
    text = {"encoding": file.encoding, "errors": file.errors} if hasattr(file, "encoding") else {}
    twin = open(os.fspath(file.name), "r" if text else "rb", **text)  # noqa: PTH123, SIM115
    with contextlib.suppress(OSError):
        twin.seek(file.tell())
    return twin
