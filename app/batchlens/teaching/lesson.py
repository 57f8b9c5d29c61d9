"""A lesson is data: short pages, each of which says what the window shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from batchlens.core.finding import Place
from batchlens.core.recipe import SETTINGS, Recipe

# Each in its own words.
LANGUAGES = {"en": "English", "id": "Bahasa Indonesia", "ru": "Русский"}
# These describe one file, so a user's own file keeps its own.
_SECTIONS_OF_THE_FILE = ("read_options",)
_SETTINGS_OF_THE_FILE = ("features", "target", "missing", "split_at", "roles", "held_out")


@dataclass(frozen=True)
class Mistake:
    label: str
    # The settings that make it. Without it, they have the page's own values.
    changes: Mapping[str, object]
    # The code of the finding that it raises on the sample, if a check can see it.
    finding: str | None = None
    # The caption of the wrong version.
    text: str = ""

    def is_made_in(self, recipe: Recipe) -> bool:
        made = (recipe.value(name) == value for name, value in self.changes.items())
        return bool(self.changes) and all(made)


@dataclass(frozen=True)
class Page:
    text: str
    source: str
    recipe: Recipe
    # A view's name, and after a slash one of its pages: "order/buffer".
    view: str
    place: Place | None = None
    mistake: Mistake | None = None
    # The name of the code and figure that the stage shows. Without one, the view is the figure.
    scene: str | None = None
    # The rest of the selection.
    feature: int | None = None
    token: int | None = None
    # What the view's own controls held, such as a typed sentence or a zoom, by their names.
    controls: Mapping[str, str] = field(default_factory=dict)

    @property
    def recipes(self) -> list[Recipe]:
        """Without its mistake, and with it."""
        made = [self.recipe.changed(**self.mistake.changes)] if self.mistake else []
        return [self.recipe, *made]

    @property
    def selection(self) -> dict[str, object]:
        place = self.place or Place()
        return {
            "batch": place.batch or 0,
            "row": place.row,
            "step": place.steps[0] if place.steps else None,
            "field": place.field,
            "feature": self.feature,
            "token": self.token,
        }

    def without_mistake(self, shown: Recipe) -> Recipe:
        if self.mistake is None or not self.mistake.is_made_in(shown):
            return shown
        return shown.changed(**{name: self.recipe.value(name) for name in self.mistake.changes})

    def recipe_for_scene(self, shown: Recipe) -> Recipe:
        """A scene has both versions, and the wrong one quotes the mistake's numbers."""
        changes = self.mistake.changes if self.mistake else {}
        return shown.changed(**{name: one for name, one in changes.items() if type(one) is int})

    def recipe_for(self, own: Recipe) -> Recipe:
        """The page's settings for another file, which `own` says how to read."""
        return self.recipe.changed(
            **{
                name: own.value(name)
                for name, declared in SETTINGS.items()
                if declared.section in _SECTIONS_OF_THE_FILE or name in _SETTINGS_OF_THE_FILE
            }
        )


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    pages: tuple[Page, ...]
    # The file that it was read from or saved to.
    path: Path | None = field(default=None, compare=False)
    language: str = "en"
    # The languages that its file has.
    languages: tuple[str, ...] = field(default=("en",), compare=False)
    # A language model translated it, which each page then says.
    is_translated: bool = False

    @property
    def recipes(self) -> list[Recipe]:
        return [recipe for page in self.pages for recipe in page.recipes]
