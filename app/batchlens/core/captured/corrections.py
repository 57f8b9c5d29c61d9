"""The user's corrections to guessed roles and axes."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

from batchlens.core.batch import Axis, Field, Role
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.facts import Facts

Choice = TypeVar("Choice", bound=StrEnum)

_EXAMPLES = {"roles": "y=labels", "axes": "x=length:batch:features"}


@dataclass(frozen=True)
class Corrections:
    roles: Mapping[str, Role]
    axes: Mapping[str, tuple[Axis, ...]]

    def with_axes(self, field: Field) -> Field:
        axes = self.axes.get(field.name)
        if axes is None:
            return field
        if len(axes) != field.values.ndim:
            raise _refusal(
                "axes",
                f"names {len(axes)} axes for {field.name!r}, whose shape is {field.values.shape}",
            )
        return replace(field, axes=axes)

    def require_fields(self, names: set[str]) -> None:
        for setting, corrected in (("roles", self.roles), ("axes", self.axes)):
            if unknown := [name for name in corrected if name not in names]:
                known = ", ".join(sorted(names))
                raise _refusal(setting, f"names {unknown[0]!r}, but the fields are {known}")


@functools.lru_cache(maxsize=16)
def corrections_of(facts: Facts) -> Corrections:
    roles = {name: _choice("roles", Role, word) for name, word in _pairs("roles", facts.roles)}
    axes = {
        name: tuple(_choice("axes", Axis, word) for word in re.findall(r"\w+", words))
        for name, words in _pairs("axes", facts.axes)
    }
    for name, named in axes.items():
        if named.count(Axis.BATCH) > 1 or named.count(Axis.STEP) > 1:
            raise _refusal("axes", f"gives {name!r} the batch or the length axis twice")
    return Corrections(roles, axes)


def _pairs(setting: str, entries: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for entry in entries:
        name, equals, value = entry.rpartition("=")
        if not equals:
            raise _refusal(setting, f"has no '=' in {entry!r}")
        # Findings call a tuple's part "1" batch[1].
        yield re.sub(r"^batch\[(\d+)\]$", r"\1", name.strip()), value.strip()


def _choice(setting: str, kind: type[Choice], word: str) -> Choice:
    try:
        return kind(word.lower().replace("_", "-"))
    except ValueError:
        raise _refusal(setting, f"takes {', '.join(kind)}; not {word!r}") from None


def _refusal(setting: str, cause: str) -> InputError:
    return InputError(
        f"--{setting} {cause}. Write it like {_EXAMPLES[setting]}.",
        [Remedy(f"Guess the {setting} again", {setting: ()})],
    )
