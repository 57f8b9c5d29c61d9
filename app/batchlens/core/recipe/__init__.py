"""A recipe is every setting, frozen. Names are flat outside and grouped by stage inside."""

import dataclasses
import difflib
from dataclasses import dataclass
from typing import Any, Self

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.batching import Ordering, Splitting
from batchlens.core.recipe.settings.declaration import Setting, settings_of
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.recipe.settings.series import Columns, Windowing
from batchlens.core.recipe.settings.teaching import Exercise, Probing
from batchlens.core.recipe.settings.text import Chatting, Padding, Tokenizing, VocabularyRules


@dataclass(frozen=True)
class Recipe:
    read_options: ReadOptions = ReadOptions()
    tokenizing: Tokenizing = Tokenizing()
    chatting: Chatting = Chatting()
    vocabulary: VocabularyRules = VocabularyRules()
    padding: Padding = Padding()
    columns: Columns = Columns()
    windowing: Windowing = Windowing()
    splitting: Splitting = Splitting()
    ordering: Ordering = Ordering()
    facts: Facts = Facts()
    probing: Probing = Probing()
    exercise: Exercise = Exercise()
    # The telling settings that were given, which their values alone may not show.
    told: frozenset[str] = frozenset()

    def value(self, name: str) -> Any:
        return getattr(getattr(self, SETTINGS[name].section), name)

    def changed(self, /, **values: object) -> Self:
        """A copy with the named settings checked and replaced."""
        sections: dict[str, Any] = {}
        for name, value in values.items():
            declared = _named(name)
            section = sections.get(declared.section, getattr(self, declared.section))
            change = {name: declared.parse(value)}
            sections[declared.section] = dataclasses.replace(section, **change)
        told = self.told.union(name for name in values if SETTINGS[name].about.is_telling)
        return dataclasses.replace(self, **sections, told=told)

    def options(self) -> dict[str, Any]:
        """The settings that differ from their defaults, or that tell something by being given."""
        return {
            name: self.value(name)
            for name, declared in SETTINGS.items()
            if self.value(name) != declared.default or name in self.told
        }


SECTIONS: dict[str, Any] = {
    field.name: field.type for field in dataclasses.fields(Recipe) if field.name != "told"
}
SETTINGS: dict[str, Setting] = {
    declared.name: declared
    for name, section in SECTIONS.items()
    for declared in settings_of(name, section)
}


def _named(name: str) -> Setting:
    if name not in SETTINGS:
        close = difflib.get_close_matches(name, SETTINGS, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"There is no setting {name!r}.{hint}")
    return SETTINGS[name]
