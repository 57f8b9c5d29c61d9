"""A trainer or a model among the arguments of `check` and `show`."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from batchlens.api.isolation import isolated
from batchlens.api.keywords import recipe_of_facts
from batchlens.core.batch import Batch
from batchlens.core.captured.interpretation import Interpretation
from batchlens.core.captured.sources import Form, Source, source_of
from batchlens.core.lexicon import Lexicon
from batchlens.core.measured import Measured
from batchlens.core.recipe.settings.facts import Facts
from batchlens.integrations.setup import Setup

Result = TypeVar("Result")

_DATA = ("tokenizer", "held_out")


class ModelStudy:
    """`facts` are the user's, which overrule all others."""

    def __init__(self, setup: Setup, origin: object, facts: dict[str, Any]) -> None:
        self._setup, self._origin, self._given = setup, origin, facts
        self._stated = {name: value for name, value in facts.items() if name not in _DATA}
        # `roles={"y": "labels"}` is reported as the other way to write it, `roles=["y=labels"]`.
        for name, value in self._stated.items():
            if isinstance(value, Mapping):
                self._stated[name] = [f"{field}={one}" for field, one in value.items()]
        self._template: object = None

    def source(self) -> Source:
        if self._setup.loader is not None:
            return replace(_loader_source(self._setup.loader), tap=self._keep_template)
        source = source_of(self._origin)
        if isinstance(source.origin, list):
            self._template = self._origin if source.form is Form.BATCH else source.origin[0]
        return replace(source, tap=self._keep_template)

    def _keep_template(self, batch: object) -> None:
        if self._template is None:
            self._template = batch

    def with_own_data(self) -> dict[str, Any]:
        """The user's facts, with the trainer's tokenizer and held-out data unless they name any."""
        loaders = [] if "held_out" in self._given else self._setup.held_out
        held_out = list(map(_loader_source, loaders)) or None
        return {"tokenizer": self._setup.tokenizer, "held_out": held_out} | self._given

    def measure(
        self,
        sample: Sequence[Batch],
        lexicon: Lexicon | None,
        *,
        of_items: bool,
        seconds: float = 0,
    ) -> Measured:
        """`seconds` allow more than the findings need, for the window's pictures."""
        from batchlens.pytorch.measuring import measure

        def on_copy(setup: Setup) -> Measured:
            def interpret() -> tuple[list[Batch], Facts]:
                facts = recipe_of_facts(setup.measured.facts | self._stated).facts
                reading = Interpretation(sample, facts, lexicon, of_items=False)
                return [] if of_items else list(map(reading.apply, sample)), reading.facts

            measure(setup, self._template, interpret, seconds)
            return setup.measured

        measured = _on_a_copy(self._setup, on_copy)
        facts = recipe_of_facts(measured.facts | self._stated).facts
        reading = Interpretation(sample, facts, lexicon, of_items=of_items)
        told = {n: v for n, v in reading.from_tokenizer.items() if n not in reading.inferred}
        measured.learn("the tokenizer", told)
        measured.learn("your arguments", self._stated)
        return measured

    def facts(self, measured: Measured) -> dict[str, Any]:
        """The tokenizer's are left to it, since the batches may overrule those."""
        of_tokenizer = measured.origins["the tokenizer"]
        return {name: value for name, value in measured.facts.items() if name not in of_tokenizer}


def _loader_source(loader: Any) -> Source:
    def length(copy: Any) -> int | None:
        try:
            return len(copy)
        except Exception:  # it has none, or reading it will say what is wrong
            return None

    return Source(Form.LOADER, loader, _on_a_copy(loader, length))


def _on_a_copy(origin: Any, work: Callable[[Any], Result]) -> Result:
    def draw(copy: Any) -> Generator[Result, None, None]:
        yield work(copy)

    (result,) = isolated(origin, draw)
    return result
