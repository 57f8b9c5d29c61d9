"""The stage: one page of a lesson, drawn for a projector."""
