"""What the layer probe found, as plain arrays."""

import math
from dataclasses import dataclass
from typing import Any

from batchlens.core.arrays import Floats
from batchlens.core.recipe.settings.teaching import Probing
from batchlens.teaching.probe_input import ProbeInput

# Above this, a difference is more than float32 rounding.
TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class ProbeRun:
    # (batch, length, units): the layer's state after each step.
    states: Floats
    # (batch, units): what the next layer gets for each row.
    outputs: Floats
    # (batch, length): the size of the outputs' gradient with respect to each step's vector.
    gradients: Floats
    # (batch,): the largest difference from the row run alone, in outputs or real steps' states.
    errors: Floats

    @property
    def error(self) -> float:
        return float(self.errors.max())


@dataclass(frozen=True, eq=False)
class Probe:
    probing: Probing
    source: ProbeInput
    # (batch, length, dim): what the embedding, or the input layer, made of each step.
    vectors: Floats
    # Laid out like the batch, with zeros where the batch has padding.
    alone: ProbeRun
    unmasked: ProbeRun
    masked: ProbeRun
    # What torch does with values that have no feature axis, if these have none.
    axis_trials: tuple[str, ...]

    def shapes(self) -> str:
        """Such as "ids (4, 8) > embedding (4, 8, 6) > LSTM (4, 8, 6) > output (4, 6)"."""
        first, second = ("ids", "embedding") if self.source.has_ids else ("values", "linear")
        stages = [f"{first} {self.source.values.shape}", f"{second} {self.vectors.shape}"]
        if self.probing.custom_layer != "none":
            stages.append(f"custom layer ({self.probing.custom_layer.replace('-', ' the ')})")
        layer = {"mean": "running mean", "attention": "self-attention"}.get(self.probing.layer)
        direction = "bidirectional " if self.probing.bidirectional else ""
        layer = layer or direction + self.probing.layer.upper()
        stages += [f"{layer} {self.masked.states.shape}", f"output {self.masked.outputs.shape}"]
        return " > ".join(stages)

    def summary(self) -> dict[str, Any]:
        """What `batchlens probe --json` prints. NaN, which JSON lacks, is null."""
        return {
            "layer": self.probing.layer,
            "shapes": self.shapes(),
            "masked_error": _finite(self.masked.error),
            "unmasked_error": _finite(self.unmasked.error),
            "masked_gradient_on_padding": _finite(self.gradient_on_padding(self.masked)),
            "unmasked_gradient_on_padding": _finite(self.gradient_on_padding(self.unmasked)),
            "rows": [
                {"length": length, "unmasked_error": _finite(without), "masked_error": _finite(of)}
                for length, without, of in self._rows()
            ],
            "notes": [*self.axis_trials, *self.source.notes],
        }

    def __str__(self) -> str:
        def line(name: str, without: float, masked: float) -> str:
            return f"{name:<32}{without:>12.2g}{masked:>12.2g}"

        lines = [self.shapes(), "", f"{'Difference from the row alone':<32}"]
        lines[-1] += f"{'no mask':>12}{'with mask':>12}"
        for row, (length, without, masked) in enumerate(self._rows()):
            lines.append(line(f"  row {row}, length {length}", without, masked))
        lines.append(line("Largest difference", self.unmasked.error, self.masked.error))
        gradients = map(self.gradient_on_padding, (self.unmasked, self.masked))
        lines.append(line("Largest gradient on padding", *gradients))
        return "\n".join([*lines, "", *self.axis_trials, *self.source.notes]).rstrip()

    def _rows(self) -> list[tuple[int, float, float]]:
        columns = self.source.real.sum(axis=1), self.unmasked.errors, self.masked.errors
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def gradient_on_padding(self, run: ProbeRun) -> float:
        return float(run.gradients[~self.source.real].max(initial=0))


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
