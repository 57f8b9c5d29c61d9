"""From a path and a recipe to a feed.

Readers are imported where they are used, so that each kind of file pays only for its own libraries.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import BuiltFeed, Feed
from batchlens.core.lexicon import Subwords
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.recipe.settings.declaration import Kind, Setting
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.recipe.stages import Stages
from batchlens.readers.batches import holds_batches, open_batches
from batchlens.readers.file_changes import FileStamp, file_stamp, refusing_changes
from batchlens.readers.formats.npy_header import one_axis_of_ids
from batchlens.readers.paths import refuse_pipe
from batchlens.readers.stored.documents import document_format
from batchlens.readers.stored.recipes import is_recipe, path_settings, read_recipe

if TYPE_CHECKING:
    from batchlens.core.series.table import Series
    from batchlens.core.text.chats import Chats
    from batchlens.core.text.corpus import Corpus
    from batchlens.core.text.feed import TextFeed
    from batchlens.core.text.stored_ids import StoredIds
    from batchlens.core.text.vocabulary import Vocabulary
    from batchlens.readers.stored.vocabularies import SavedVocabulary

_SLOW_BYTES = 30_000_000
# A subword tokenizer takes about this many times as long for a byte.
_SUBWORD_COST = 10
_PREVIEW_ROWS = 5_000
_PREVIEW_TABLE_ROWS = 1_000
_PREVIEW_BYTES = 3_000_000


def source_and_recipe(path: Path, options: Mapping[str, object]) -> tuple[Path, Recipe]:
    """`path` is data, or a recipe file whose settings the options then override."""
    source, recipe = read_recipe(path) if is_recipe(path) else (path, Recipe())
    if "tokenizer" not in options:
        refuse_downloads(path.name, [recipe])
    return source, with_options(recipe, options)


def with_options(recipe: Recipe, options: Mapping[str, object]) -> Recipe:
    recipe = recipe.changed(**options)
    # A recipe keeps no trace of a window setting that was given at its default.
    is_lost = any(name in options and recipe.value(name) == 1 for name in ("horizon", "stride"))
    if is_lost and recipe.read_options.kind is None:
        return recipe.changed(kind="series")
    return recipe


def open_feed(path: Path, recipe: Recipe, subwords: Subwords | None = None) -> Feed:
    options = recipe.options()
    source, whole = source_and_recipe(path, options | ({"tokenizer": None} if subwords else {}))
    return Opener(source, subwords).open(whole)


def names_to_download(recipes: Iterable[Recipe], allowed: object = None) -> list[str]:
    """The tokenizers that are not on this machine, but for one that the user named."""
    names = {str(each.tokenizing.tokenizer) for each in recipes if each.tokenizing.is_subword}
    if not names:
        return []
    from batchlens.readers.subwords import needs_download

    return sorted(name for name in names if name != allowed and needs_download(name))


def refuse_downloads(holder: str, recipes: Iterable[Recipe], allowed: object = None) -> None:
    """For a recipe or a lesson, which may be a stranger's."""
    for name in names_to_download(recipes, allowed):
        raise InputError(
            f"{holder} would download the tokenizer {name} from Hugging Face. "
            f"To allow that, name it yourself: --tokenizer {name!r}."
        )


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


def input_paths(source: Path, recipe: Recipe) -> Iterator[Path]:
    """Every file and folder that opening `source` reads."""
    yield source
    yield from _other_data(recipe)
    if recipe.tokenizing.is_subword:
        from batchlens.readers.subwords import tokenizer_files

        yield from tokenizer_files(str(recipe.tokenizing.tokenizer))


def _other_data(recipe: Recipe) -> list[Path]:
    names = (name for name in path_settings(recipe.options()) if name != "tokenizer")
    return [Path(recipe.value(name)) for name in names]


class Opener:
    """Opens one source again and again, redoing only what a change of recipe touches."""

    def __init__(self, path: Path, subwords: Subwords | None = None) -> None:
        self.path = path
        self._subwords = subwords
        self._stages = Stages()
        self._vocabulary_stages = Stages()
        # Apart from this one, so that it can answer while the whole file is being read.
        self._previewer: Opener | None = None

    def open(self, recipe: Recipe) -> Feed:
        for path in (self.path, *_other_data(recipe)):
            refuse_pipe(path)
        if (format := document_format(self.path)) in ("vocabulary", "lesson"):
            use = (
                "Open a corpus with --vocabulary-from"
                if format == "vocabulary"
                else "Open it in the window"
            )
            raise InputError(f"{self.path.name} is a saved {format}, not data. {use}.")
        if recipe.read_options.kind is None and _holds_batches(self.path, recipe):
            subwords = self._load_subwords(recipe)
            with refusing_changes(self.path):
                return open_batches(self.path, recipe, subwords)
        feed = self._build(recipe)
        if recipe.exercise.exercise is None:
            return feed
        from batchlens.teaching.exercises import apply_exercise

        return apply_exercise(feed)

    def preview(self, recipe: Recipe) -> Feed | None:
        """The first rows of a file that is slow to read whole; None for any other."""
        if recipe.read_options.first_rows is not None:
            return None
        try:
            if (rows := _rows_to_preview(self.path, recipe)) is None:
                return None
            self._previewer = self._previewer or Opener(self.path)
            return self._previewer.open(recipe.changed(first_rows=min(max(rows, 1), _PREVIEW_ROWS)))
        except (InputError, OSError):
            # The whole file may settle what its start cannot, or else gives the right message.
            return None

    def _build(self, recipe: Recipe) -> BuiltFeed:
        from batchlens.core.series.table import Series
        from batchlens.core.text.stored_ids import StoredIds

        has_subwords = self._subwords is not None or recipe.tokenizing.is_subword
        has_model = has_subwords or recipe.chatting.chat_template is not None
        chats = self._stages.run(_read_chats, self.path, recipe.read_options, has_model)
        if chats is not None:
            return self._build_chats(chats, recipe)
        data = self._stages.run(_read, self.path, recipe.read_options)
        if isinstance(data, Series):
            return self._build_table(data, recipe)
        if isinstance(data, StoredIds):
            return self._build_ids(data, recipe)
        return self._build_text(data, recipe)

    def _build_table(self, series: "Series", recipe: Recipe) -> BuiltFeed:
        from batchlens.core.series.building import build_series_feed
        from batchlens.core.series.tabular.feed import build_tabular_feed
        from batchlens.core.series.tabular.recognition import is_tabular
        from batchlens.readers.tables.to_series import options_for_more_words

        options = options_for_more_words(series, recipe)
        has_rows = is_tabular(series, recipe, self._stages)
        if has_rows and series.groups is not None:
            # What seemed to tell series apart is a column like the others.
            options = replace(options or recipe.read_options, kind="tabular")
        if options:
            series = self._stages.run(_read_again, self.path, options)
        return (build_tabular_feed if has_rows else build_series_feed)(series, recipe, self._stages)

    def _build_ids(self, stored: "StoredIds", recipe: Recipe) -> "TextFeed":
        from batchlens.core.text.id_feed import build_id_feed
        from batchlens.core.text.packed_feed import pack_feed

        if recipe.tokenizing.tokenizer and not recipe.tokenizing.is_subword:
            raise InputError(
                f"{self.path.name} holds ids, not text, so --tokenizer must be the one that made "
                "them: a tokenizer.json or a Hugging Face name.",
                [Remedy("Show the ids alone", {"tokenizer": None})],
            )
        feed = build_id_feed(stored, recipe, self._stages, self._load_subwords(recipe))
        return feed if "pack" in feed.unused_settings() else pack_feed(feed, self._stages)

    def _build_text(self, corpus: "Corpus", recipe: Recipe) -> "TextFeed":
        from batchlens.core.text.feed import build_text_feed
        from batchlens.core.text.packed_feed import pack_feed

        recipe, given = self._with_vocabulary(recipe)
        return pack_feed(build_text_feed(corpus, recipe, self._stages, given), self._stages)

    def _build_chats(self, chats: "Chats", recipe: Recipe) -> "TextFeed":
        from batchlens.core.text.chat_feed import build_chat_feed
        from batchlens.readers.chats import template_source

        recipe, given = self._with_vocabulary(recipe)
        source = template_source(recipe.chatting.chat_template)
        return build_chat_feed(chats, recipe, self._stages, given, source)

    def _with_vocabulary(self, recipe: Recipe) -> "tuple[Recipe, Vocabulary | Subwords | None]":
        """The vocabulary, unless it is to be built from the data, and the recipe that suits it."""
        subwords = self._load_subwords(recipe)
        other = recipe.vocabulary.vocabulary_from
        if other is None:
            return recipe, subwords
        if subwords is not None:
            raise InputError("A subword tokenizer has its own vocabulary: drop --vocabulary-from.")
        path, stages = Path(other), self._vocabulary_stages
        specials = recipe.vocabulary.special_names
        if document_format(path) != "vocabulary":
            plain = stages.run(_read_plain_vocabulary, path, file_stamp(path), recipe.tokenizing)
            if plain is None:
                return recipe, self._text_of(path, recipe).vocabulary
            return recipe, stages.run(type(plain).with_specials, plain, specials)
        saved = stages.run(_read_vocabulary, path, file_stamp(path))
        # The ids only mean anything for text split as the saved vocabulary's was.
        tokenizer = recipe.tokenizing.tokenizer
        if tokenizer not in (None, saved.tokenizing.tokenizer):
            raise InputError(
                f"{path.name} was built with the {saved.tokenizing.tokenizer} tokenizer, "
                f"not {tokenizer}. Leave --tokenizer unset to use the same."
            )
        lowercase = saved.tokenizing.lowercase or recipe.tokenizing.lowercase
        recipe = recipe.changed(tokenizer=saved.tokenizing.tokenizer, lowercase=lowercase)
        return recipe, stages.run(type(saved.vocabulary).with_specials, saved.vocabulary, specials)

    def _text_of(self, path: Path, recipe: Recipe) -> "TextFeed":
        """The whole of another corpus, split and counted by the same rules."""
        from batchlens.core.text.corpus import Corpus
        from batchlens.core.text.feed import build_text_feed

        read_options = recipe.read_options.for_vocabulary(path.suffix == self.path.suffix)
        rules = Recipe(tokenizing=recipe.tokenizing, vocabulary=recipe.vocabulary)
        template = recipe.chatting.chat_template
        chats = self._vocabulary_stages.run(_read_chats, path, read_options, template is not None)
        if chats is not None:
            from batchlens.core.text.chat_feed import build_chat_feed
            from batchlens.readers.chats import template_source

            source = template_source(template)
            return build_chat_feed(chats, rules, self._vocabulary_stages, None, source)
        corpus = self._vocabulary_stages.run(_read, path, read_options)
        if not isinstance(corpus, Corpus):
            raise InputError(f"{path.name} holds ids, and no text to build a vocabulary from.")
        return build_text_feed(corpus, rules, self._vocabulary_stages)

    def _load_subwords(self, recipe: Recipe) -> Subwords | None:
        if self._subwords is not None or not recipe.tokenizing.is_subword:
            return self._subwords
        from batchlens.readers.subwords import load_subwords

        return self._stages.run(load_subwords, recipe.tokenizing.tokenizer)


def _rows_to_preview(path: Path, recipe: Recipe) -> int | None:
    read_options = recipe.read_options
    cost = _SUBWORD_COST if recipe.tokenizing.is_subword else 1
    if path.is_dir() and not holds_batches(path):
        from batchlens.readers.formats.format import SourceFile
        from batchlens.readers.formats.stored_tables import stored_table

        table = stored_table(SourceFile(path, read_options))
        return _PREVIEW_TABLE_ROWS if table and table.size * cost >= _SLOW_BYTES else None
    # A shard opens at once, whatever its size.
    is_shard = path.suffix in (".bin", ".idx") or read_options.dtype
    if is_shard or path.stat().st_size * cost < _SLOW_BYTES or holds_batches(path):
        return None
    with path.open("rb") as file:
        return min(file.read(_PREVIEW_BYTES // cost).count(b"\n"), _PREVIEW_ROWS // cost)


def _holds_batches(path: Path, recipe: Recipe) -> bool:
    return not recipe.read_options.dtype and holds_batches(path) and one_axis_of_ids(path) is None


def _read(path: Path, read_options: ReadOptions) -> "Corpus | Series | StoredIds":
    from batchlens.readers.source import read_source

    with refusing_changes(path):
        return read_source(path, read_options)


def _read_again(path: Path, read_options: ReadOptions) -> "Series":
    """A stage of its own, so that the first reading stays cached."""
    return cast("Series", _read(path, read_options))


def _read_chats(path: Path, read_options: ReadOptions, has_model: bool) -> "Chats | None":
    from batchlens.readers.chats import read_chats

    with refusing_changes(path):
        return read_chats(path, read_options, has_model)


def _read_vocabulary(path: Path, _stamp: FileStamp) -> "SavedVocabulary":
    from batchlens.readers.stored.vocabularies import read_vocabulary

    return read_vocabulary(path)


def _read_plain_vocabulary(
    path: Path, _stamp: FileStamp, tokenizing: Tokenizing
) -> "Vocabulary | None":
    from batchlens.readers.plain_vocabulary import read_plain_vocabulary

    return read_plain_vocabulary(path, tokenizing)
