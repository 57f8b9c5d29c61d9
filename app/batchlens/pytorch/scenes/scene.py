"""Running a scene. Its text is both what the slide shows and what is executed.

A line that starts with "+" is only in the right version, and one with "-" only in the mistake.
"$window" stands for that setting's number. In the calls of other libraries, "$remark" stands for
the value of that name that the drawing gives, and so may be translated.
"""

import textwrap
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from string import Template
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.utils import data

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.teaching import plain
from batchlens.teaching.figures import CodeLine, Illustration, Performance, Printout, Version
from batchlens.teaching.material import Material

# Gets the variables that the code left, as attributes.
Draw = Callable[[Any], Illustration]
# Makes the variables that the code starts with.
Given = Callable[[Material, dict[str, int]], dict[str, Any]]

_VERSIONS: dict[str, Version] = {"+": "right", "-": "wrong"}
# The settings that code may quote, each with its number where the recipe has none.
_NUMBERS = {
    "window": 5,
    "horizon": 0,
    "stride": 1,
    "max_length": 8,
    "top_k": 20,
    "batch_size": 32,
    "shuffle_buffer": 10,
}
_LONGEST_ROW = 512
_IMPORTS = {
    "torch": torch,
    "nn": torch.nn,
    "F": torch.nn.functional,
    "Counter": Counter,
    "pad_sequence": torch.nn.utils.rnn.pad_sequence,
    **{name: getattr(data, name) for name in ("Dataset", "TensorDataset", "DataLoader")},
    **{name: value for name, value in vars(plain).items() if not name.startswith("_")},
}


@dataclass(frozen=True)
class Scene:
    name: str
    given: Given | None
    code: str
    draw: Draw
    elsewhere: str

    def perform(self, material: Material, recipe: Recipe) -> Performance:
        numbers = {name: recipe.value(name) or usual for name, usual in _NUMBERS.items()}
        if "$max_length" in self.code and numbers["max_length"] > _LONGEST_ROW:
            raise InputError(f"A slide has room for a maximum length of {_LONGEST_ROW} at most.")
        text = Template(textwrap.dedent(self.code).strip("\n")).substitute(numbers)
        code = [
            CodeLine(line[2:], _VERSIONS[line[0]]) if line[:1] in _VERSIONS else CodeLine(line)
            for line in text.splitlines()
        ]
        right, is_excerpt = self._run(code, "right", material, numbers)
        has_mistake = any(line.version == "wrong" for line in code)
        wrong = self._run(code, "wrong", material, numbers)[0] if has_mistake else None
        elsewhere = Template(self.elsewhere).substitute(right.values).splitlines()
        is_excerpt = is_excerpt or material.is_excerpt
        return Performance(code, right, wrong, elsewhere, is_excerpt, self.given is None)

    def _run(
        self, code: list[CodeLine], version: Version, material: Material, numbers: dict[str, int]
    ) -> tuple[Illustration, bool]:
        source = "\n".join(line.text for line in code if line.version in ("both", version))
        error = ""
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(0)
            variables = _IMPORTS | {"random": np.random.default_rng(0)}
            variables |= self.given(material, numbers) if self.given else {}
            try:
                exec(compile(source, f"<{self.name}>", "exec"), variables)
            except Exception as raised:  # what a mistake raises is the point of its slide
                error = f"{type(raised).__name__}: {raised}"
        if error and version == "right":
            raise InputError(f"This page's code cannot run on this data. {error}")
        drawn = self.draw(SimpleNamespace(**variables, error=error))
        parts = [*drawn.parts, Printout(error, is_error=True)] if error else drawn.parts
        drawn = replace(drawn, parts=parts, values={**numbers, **drawn.values})
        return drawn, bool(variables.get("is_excerpt"))


class SceneList(list[Scene]):
    def add(
        self, given: Given | None, code: str, elsewhere: str = "", name: str = ""
    ) -> Callable[[Draw], Draw]:
        """Decorates the function that draws the scene. Scenes that share one each need a `name`."""

        def register(draw: Draw) -> Draw:
            own_name = name or draw.__name__.replace("_", "-")
            self.append(Scene(own_name, given, code, draw, elsewhere))
            return draw

        return register
