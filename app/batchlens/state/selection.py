"""The one selection, which every view shows in its own way."""

from dataclasses import dataclass, replace

from batchlens.core.batch import Axis, Batch, Field, Role


@dataclass(frozen=True)
class Selection:
    batch: int = 0
    # A cell of the batch. A row may be selected without a step.
    row: int | None = None
    step: int | None = None
    feature: int | None = None
    # The field that the cell is in; None for the batch's main input.
    field: str | None = None
    # An id that is marked wherever it occurs.
    token: int | None = None
    # A source line, for a place that is in no batch.
    line: int | None = None

    def field_in(self, batch: Batch) -> Field | None:
        named = batch.named(self.field) if self.field else None
        main = batch.field(Role.IDS) or batch.field(Role.VALUES)
        return named or main or next(iter(batch.fields), None)

    def within(self, batch: Batch | None) -> "Selection":
        """The same selection, less what lies outside the batch."""
        field = self.field_in(batch) if batch else None
        if batch is None or field is None or self.row is None or not 0 <= self.row < batch.size:
            return replace(self, row=None, step=None, feature=None, field=None)
        sizes = dict(zip(field.axes, field.values.shape, strict=False))

        def kept(index: int | None, axis: Axis) -> int | None:
            return index if index is not None and 0 <= index < sizes.get(axis, 0) else None

        return replace(
            self,
            step=kept(self.step, Axis.STEP),
            feature=kept(self.feature, Axis.FEATURE),
            field=self.field if field.name == self.field else None,
        )
