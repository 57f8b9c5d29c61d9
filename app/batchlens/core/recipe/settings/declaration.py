"""How a setting is declared, and how a typed or stored value becomes a checked one."""

import dataclasses
import math
import os
import types
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from batchlens.core.errors import InputError

Value = TypeVar("Value")

LARGEST_COUNT = 2**31 - 1
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Kind(StrEnum):
    TEXT = "text"
    SERIES = "series"
    TABULAR = "tabular"
    BATCHES = "batches"


@dataclass(frozen=True)
class About:
    label: str
    help: str
    # Narrows the section's kinds.
    kinds: tuple[Kind, ...] = ()
    # What the form shows for None or ().
    unset: str = "auto"
    minimum: float | None = None
    maximum: float | None = None
    is_path: bool = False
    # Takes the section, and says whether the form has a use for the setting.
    shown_if: Callable[[Any], bool] | None = None
    # The form folds it away until it is set.
    is_rare: bool = False
    # Giving it says what kind of data this is, so a recipe remembers it even at its default.
    is_telling: bool = False


def setting(default: Value, label: str, help: str, **about: Any) -> Value:
    """Declare a field of a section, with the keywords of `About`. Its annotation gives the type.

    The types are bool, int, float, str, a `Literal` of choices, `X | None` and `tuple[X, ...]`.
    """
    return dataclasses.field(default=default, metadata={"about": About(label, help, **about)})


@dataclass(frozen=True)
class Setting:
    name: str
    section: str
    about: About
    default: Any
    item_type: type
    choices: tuple[str, ...]
    optional: bool
    many: bool

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parse(self, value: object) -> Any:
        """Check a value from Python or a recipe, or text from the command line or the form."""
        if self.many and self.item_type is float and isinstance(value, str):
            # Shares are also written 80/20.
            value = value.replace("/", ",")
        if self.many:
            return tuple(self._parse_item(item) for item in _items(value))
        if self.optional and value in (None, ""):
            return None
        return self._parse_item(value)

    def _parse_item(self, value: object) -> object:
        if getattr(value, "ndim", None) == 0:
            value = cast(Any, value).item()
        if self.choices:
            if str(value).lower() not in self.choices:
                raise self._refusal(value, "one of " + ", ".join(self.choices))
            return str(value).lower()
        if self.item_type is bool:
            if str(value).lower() not in _TRUTH:
                raise self._refusal(value, "true or false")
            return _TRUTH[str(value).lower()]
        if self.item_type is str:
            if not isinstance(value, str | int | float | os.PathLike) or "\0" in str(value):
                raise self._refusal(value, "text")
            return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        return self._parse_number(value)

    def _parse_number(self, value: object) -> float:
        whole = self.item_type is int
        try:
            number = cast(float, self.item_type(str(value)))
        except ValueError:
            raise self._refusal(value, "a whole number" if whole else "a number") from None
        lowest, highest = self.about.minimum, self.about.maximum
        if whole:
            lowest = -(2**63) if lowest is None else lowest
            highest = LARGEST_COUNT if highest is None else highest
        if lowest is not None and (number < lowest or (not whole and math.isnan(number))):
            raise self._refusal(value, f"at least {lowest:,}")
        if highest is not None and number > highest:
            raise self._refusal(value, f"at most {highest:,}")
        return number

    def _refusal(self, value: object, wanted: str) -> InputError:
        return InputError(f"{self.option} must be {wanted}, not {value!r:.60}.")


def _items(value: object) -> list[object]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, Iterable) and getattr(value, "ndim", None) != 0:
        return list(value)
    return [] if value is None else [value]


def settings_of(section_name: str, section: Any) -> list[Setting]:
    settings = []
    for field in dataclasses.fields(section):
        annotation: Any = field.type
        optional = types.NoneType in get_args(annotation)
        if optional:
            annotation = get_args(annotation)[0]
        many = get_origin(annotation) is tuple
        if many:
            annotation = get_args(annotation)[0]
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        about = field.metadata["about"]
        about = dataclasses.replace(about, kinds=about.kinds or section.KINDS)
        item_type = str if choices else annotation
        settings.append(
            Setting(
                field.name, section_name, about, field.default, item_type, choices, optional, many
            )
        )
    return settings
