"""From a path and a recipe to a feed.

Readers are imported where they are used, so that each kind of file pays only for its own libraries.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from batchlens.core.errors import InputError
from batchlens.core.feed import BuiltFeed, Feed
from batchlens.core.lexicon import Subwords
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.recipe.stages import Stages
from batchlens.readers.batches import holds_batches, open_batches
from batchlens.readers.stored.documents import document_format
from batchlens.readers.stored.recipes import is_recipe, read_recipe

if TYPE_CHECKING:
    from batchlens.core.series.table import Series
    from batchlens.core.text.corpus import Corpus
    from batchlens.core.text.feed import TextFeed
    from batchlens.readers.stored.vocabularies import SavedVocabulary

FileStamp = tuple[int, int] | None

_SLOW_BYTES = 30_000_000
_PREVIEW_ROWS = 5_000
_PREVIEW_BYTES = 3_000_000


def file_stamp(path: Path) -> FileStamp:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def source_and_recipe(path: Path, options: Mapping[str, object]) -> tuple[Path, Recipe]:
    """`path` is data, or a recipe file whose settings the options then override."""
    source, recipe = read_recipe(path) if is_recipe(path) else (path, Recipe())
    return source, recipe.changed(**options)


def open_feed(path: Path, recipe: Recipe, subwords: Subwords | None = None) -> Feed:
    source, recipe = source_and_recipe(path, recipe.options())
    return Opener(source, subwords).open(recipe)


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
        if (format := document_format(self.path)) in ("vocabulary", "lesson"):
            use = (
                "Open a corpus with --vocabulary-from"
                if format == "vocabulary"
                else "Open it in the window"
            )
            raise InputError(f"{self.path.name} is a saved {format}, not data. {use}.")
        if recipe.read_options.kind is None and holds_batches(self.path):
            return open_batches(self.path, recipe, self._load_subwords(recipe))
        feed = self._build(recipe)
        if recipe.exercise.exercise is None:
            return feed
        from batchlens.teaching.exercises import apply_exercise

        return apply_exercise(feed)

    def preview(self, recipe: Recipe) -> Feed | None:
        """The first rows of a file that is slow to read whole; None for any other."""
        stamp = file_stamp(self.path)
        if stamp is None or stamp[1] < _SLOW_BYTES or recipe.read_options.first_rows is not None:
            return None
        try:
            if holds_batches(self.path):
                return None
            with self.path.open("rb") as file:
                rows = file.read(_PREVIEW_BYTES).count(b"\n")
            first_rows = recipe.changed(first_rows=min(max(rows, 1), _PREVIEW_ROWS))
            self._previewer = self._previewer or Opener(self.path)
            return self._previewer.open(first_rows)
        except (InputError, OSError):
            # The whole file may settle what its start cannot, or else gives the right message.
            return None

    def _build(self, recipe: Recipe) -> BuiltFeed:
        from batchlens.core.series.table import Series

        data = self._stages.run(_read, self.path, recipe.read_options)
        if isinstance(data, Series):
            from batchlens.core.series.feed import build_series_feed

            return build_series_feed(data, recipe, self._stages)
        return self._build_text(data, recipe)

    def _build_text(self, corpus: "Corpus", recipe: Recipe) -> "TextFeed":
        from batchlens.core.text.feed import build_text_feed

        subwords = self._load_subwords(recipe)
        other = recipe.vocabulary.vocabulary_from
        if other is None:
            return build_text_feed(corpus, recipe, self._stages, subwords)
        if subwords is not None:
            raise InputError("A subword tokenizer has its own vocabulary: drop --vocabulary-from.")
        path = Path(other)
        if document_format(path) != "vocabulary":
            return build_text_feed(
                corpus, recipe, self._stages, self._text_of(path, recipe).vocabulary
            )
        saved = self._vocabulary_stages.run(_read_vocabulary, path, file_stamp(path))
        # The ids only mean anything for text split as the saved vocabulary's was.
        tokenizer = recipe.tokenizing.tokenizer
        if tokenizer not in (None, saved.tokenizing.tokenizer):
            raise InputError(
                f"{path.name} was built with the {saved.tokenizing.tokenizer} tokenizer, "
                f"not {tokenizer}. Leave --tokenizer unset to use the same."
            )
        lowercase = saved.tokenizing.lowercase or recipe.tokenizing.lowercase
        recipe = recipe.changed(tokenizer=saved.tokenizing.tokenizer, lowercase=lowercase)
        return build_text_feed(corpus, recipe, self._stages, saved.vocabulary)

    def _text_of(self, path: Path, recipe: Recipe) -> "TextFeed":
        """The whole of another corpus, split and counted by the same rules."""
        from batchlens.core.text.corpus import Corpus
        from batchlens.core.text.feed import build_text_feed

        read_options = recipe.read_options.for_vocabulary(path.suffix == self.path.suffix)
        corpus = self._vocabulary_stages.run(_read, path, read_options)
        assert isinstance(corpus, Corpus)
        rules = Recipe(tokenizing=recipe.tokenizing, vocabulary=recipe.vocabulary)
        return build_text_feed(corpus, rules, self._vocabulary_stages)

    def _load_subwords(self, recipe: Recipe) -> Subwords | None:
        if self._subwords is not None or not recipe.tokenizing.is_subword:
            return self._subwords
        from batchlens.readers.subwords import load_subwords

        return self._stages.run(load_subwords, recipe.tokenizing.tokenizer)


def _read(path: Path, read_options: ReadOptions) -> "Corpus | Series":
    from batchlens.readers.source import read_source

    return read_source(path, read_options)


def _read_vocabulary(path: Path, _stamp: FileStamp) -> "SavedVocabulary":
    from batchlens.readers.stored.vocabularies import read_vocabulary

    return read_vocabulary(path)
