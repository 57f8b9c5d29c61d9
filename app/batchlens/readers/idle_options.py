"""Refusing an option that would do nothing for the data that was opened."""

from collections.abc import Iterable

from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import Feed
from batchlens.core.recipe import SETTINGS
from batchlens.core.recipe.settings.declaration import Kind, Setting


def refuse_idle_options(feed: Feed, options: Iterable[str]) -> None:
    """For the options that a user gives. Stored settings open whole, whatever they do."""
    idle = {name: why for name in options if (why := _why_idle(SETTINGS[name], feed))}
    if idle:
        causes = (f"{SETTINGS[name].option} does nothing {why}." for name, why in idle.items())
        them = "it" if len(idle) == 1 else "them"
        remedy = Remedy(f"Leave {them} out", {name: SETTINGS[name].default for name in idle})
        raise InputError(f"{' '.join(causes)} {remedy.label}.", [remedy])


def _why_idle(declared: Setting, feed: Feed) -> str | None:
    about, recipe = declared.about, feed.recipe
    if recipe.value(declared.name) == declared.default:
        return None
    kinds = (*feed.setting_kinds(), feed.kind)
    if not set(kinds) & set(about.kinds):
        return f"here: it is for {' and '.join(about.kinds)}, and this data was read as {kinds[0]}"
    if declared.name in feed.unused_settings():
        if feed.kind is Kind.TABULAR and about.kinds == (Kind.SERIES,):
            return "for independent rows: it is for --kind series"
        return f"for this data ({', '.join(feed.trail())})"
    section = getattr(recipe, declared.section)
    is_offered = declared.name == "part" and len(feed.choices().get("part", ())) > 1
    if about.shown_if and not is_offered and not about.shown_if(section):
        return f"with the other {section.TITLE} settings as they are"
    return None
