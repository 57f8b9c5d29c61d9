"""From a path and a recipe to a feed.

Readers are imported where they are used, so that each kind of file pays only for its own libraries.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import BuiltFeed, Feed
from batchlens.core.lexicon import Subwords
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.recipe.stages import Stages
from batchlens.readers.downloads import refuse_downloads
from batchlens.readers.file_changes import FileStamp, file_stamp, refusing_changes
from batchlens.readers.formats.batch_files import BatchFiles, holds_batches
from batchlens.readers.formats.format import SourceFile
from batchlens.readers.paths import refuse_pipe
from batchlens.readers.source import SourceReader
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
    return source, recipe.changed(**options)


def open_feed(path: Path, recipe: Recipe, subwords: Subwords | None = None) -> Feed:
    options = recipe.options()
    source, whole = source_and_recipe(path, options | ({"tokenizer": None} if subwords else {}))
    return Opener(source, subwords).open(whole)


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
        self._reader, self._stages = SourceReader(), Stages()
        # For a table that is read a second time, so that its first reading stays cached.
        self._second_reader = SourceReader()
        self._vocabulary_reader, self._vocabulary_stages = SourceReader(), Stages()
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
        has_subwords = self._subwords is not None or recipe.tokenizing.is_subword
        has_model = has_subwords or recipe.chatting.chat_template is not None
        data = self._reader.read(self.path, recipe.read_options, has_model)
        if isinstance(data, BatchFiles):
            from batchlens.readers.batches import open_batches

            subwords = self._load_subwords(recipe)
            with refusing_changes(data.path):
                return open_batches(data.path, recipe, subwords)
        feed = self._build(data, recipe)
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

    def _build(self, data: "Series | StoredIds | Corpus | Chats", recipe: Recipe) -> BuiltFeed:
        from batchlens.core.series.table import Series
        from batchlens.core.text.stored_ids import StoredIds

        if isinstance(data, Series):
            return self._build_table(data, recipe)
        from batchlens.core.text.packed_feed import pack_feed

        if isinstance(data, StoredIds):
            return pack_feed(self._build_ids(data, recipe), self._stages)
        recipe, given = self._with_vocabulary(recipe)
        return pack_feed(_build_text(data, recipe, self._stages, given), self._stages)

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
            series = cast("Series", self._second_reader.read(self.path, options))
        return (build_tabular_feed if has_rows else build_series_feed)(series, recipe, self._stages)

    def _build_ids(self, stored: "StoredIds", recipe: Recipe) -> "TextFeed":
        from batchlens.core.text.id_feed import build_id_feed

        if recipe.tokenizing.tokenizer and not recipe.tokenizing.is_subword:
            raise InputError(
                f"{self.path.name} holds ids, not text, so --tokenizer must be the one that made "
                "them: a tokenizer.json or a Hugging Face name.",
                [Remedy("Show the ids alone", {"tokenizer": None})],
            )
        return build_id_feed(stored, recipe, self._stages, self._load_subwords(recipe))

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
        from batchlens.core.text.chats import Chats
        from batchlens.core.text.corpus import Corpus

        read_options = recipe.read_options.for_vocabulary(path.suffix == self.path.suffix)
        template = recipe.chatting.chat_template
        data = self._vocabulary_reader.read(path, read_options, template is not None)
        if not isinstance(data, Corpus | Chats):
            raise InputError(f"{path.name} holds ids, and no text to build a vocabulary from.")
        rules = Recipe(tokenizing=recipe.tokenizing, vocabulary=recipe.vocabulary)
        return _build_text(data, rules.changed(chat_template=template), self._vocabulary_stages)

    def _load_subwords(self, recipe: Recipe) -> Subwords | None:
        if self._subwords is not None or not recipe.tokenizing.is_subword:
            return self._subwords
        from batchlens.readers.subwords import load_subwords

        return self._stages.run(load_subwords, recipe.tokenizing.tokenizer)


def _build_text(
    data: "Corpus | Chats",
    recipe: Recipe,
    stages: Stages,
    given: "Vocabulary | Subwords | None" = None,
) -> "TextFeed":
    from batchlens.core.text.building import build_text_feed
    from batchlens.core.text.corpus import Corpus

    if isinstance(data, Corpus):
        return build_text_feed(data, recipe, stages, given)
    from batchlens.core.text.chat_feed import build_chat_feed
    from batchlens.readers.chats import template_source

    source = template_source(recipe.chatting.chat_template)
    return build_chat_feed(data, recipe, stages, given, source)


def _rows_to_preview(path: Path, recipe: Recipe) -> int | None:
    read_options = recipe.read_options
    cost = _SUBWORD_COST if recipe.tokenizing.is_subword else 1
    if path.is_dir() and not holds_batches(path):
        table = SourceFile(path, read_options).stored_table
        return _PREVIEW_TABLE_ROWS if table and table.size * cost >= _SLOW_BYTES else None
    # A shard opens at once, whatever its size.
    is_shard = path.suffix in (".bin", ".idx") or read_options.dtype
    if is_shard or path.stat().st_size * cost < _SLOW_BYTES or holds_batches(path):
        return None
    with path.open("rb") as file:
        return min(file.read(_PREVIEW_BYTES // cost).count(b"\n"), _PREVIEW_ROWS // cost)


def _read_vocabulary(path: Path, _stamp: FileStamp) -> "SavedVocabulary":
    from batchlens.readers.stored.vocabularies import read_vocabulary

    return read_vocabulary(path)


def _read_plain_vocabulary(
    path: Path, _stamp: FileStamp, tokenizing: Tokenizing
) -> "Vocabulary | None":
    from batchlens.readers.plain_vocabulary import read_plain_vocabulary

    return read_plain_vocabulary(path, tokenizing)
