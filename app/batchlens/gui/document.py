"""Moved to batchlens.state."""

from batchlens.state.document import Document

__all__ = ["Document"]
