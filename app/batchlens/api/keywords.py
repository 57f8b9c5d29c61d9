"""Messages name settings as the command line does; in Python they are keywords."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.recipe.settings.declaration import Kind, Setting
from batchlens.core.recipe.settings.text import BUILT_IN_TOKENIZERS
from batchlens.core.table_layout import SEPARATORS

# Quoted text is the user's own, and matches without a group so that it can be left as it is.
OPTION = r"(?<!\w)'[^']*'|(?<![^\s(])(--[a-z][a-z-]*)"

_SETTINGS = {declared.option: declared for declared in SETTINGS.values()}
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
# Numbers, which a repeated option may add to, or else the next word, which may be a value.
_WITH_VALUE = OPTION + rf"(?:[ =]({_NUMBER}(?:(?:,| \1=){_NUMBER})*)(?![\w-])| ([a-z][\w-]*))?"
_VALUES_OF_FREE_TEXT = {"none", *BUILT_IN_TOKENIZERS, *SEPARATORS}


def recipe_of_facts(facts: Mapping[str, object]) -> Recipe:
    """Finished batches take no option that would build them."""
    recipe = Recipe().changed(**facts)
    if stray := [name for name in facts if SETTINGS[name].section != "facts"]:
        raise InputError(f"{stray[0]} is an option for a file, not a fact about your own batches.")
    return recipe


def refuse_idle_tokenizer(feed: Feed, tokenizer: object) -> None:
    """An object is not in the recipe, where the other options are judged."""
    if tokenizer is not None and Kind.SERIES in feed.setting_kinds():
        what = "a series" if feed.kind is Kind.SERIES else "tabular data"
        raise InputError(f"--tokenizer does nothing for {what}. Leave it out.")


def with_keywords(message: str) -> str:
    """Turns "--gaps allow" into "gaps='allow'", and a bare "--max-length" into "max_length="."""
    return re.sub(_WITH_VALUE, _as_keyword, message) if "--" in message else message


def _as_keyword(match: re.Match[str]) -> str:
    option, numbers, word = match.groups()
    if (declared := _SETTINGS.get(option)) is None:
        return match[0]
    if numbers:
        values = ", ".join(re.findall(_NUMBER, numbers))
        return f"{declared.name}=" + (f"[{values}]" if "," in values else values)
    if word and _is_value(word, declared):
        return f"{declared.name}={word!r}"
    is_switch = declared.item_type is bool and word != "must"
    return f"{declared.name}={'True' if is_switch else ''}{match[0].removeprefix(option)}"


def _is_value(word: str, declared: Setting) -> bool:
    return declared.item_type is str and word in (declared.choices or _VALUES_OF_FREE_TEXT)


@contextmanager
def naming_keywords() -> Iterator[None]:
    """Decorates each call that users make, and rewords the error that leaves it."""
    try:
        yield
    except InputError as error:
        error.args = (with_keywords(str(error)),)
        raise
