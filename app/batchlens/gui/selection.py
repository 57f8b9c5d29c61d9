"""Moved to batchlens.state."""

from batchlens.state.selection import Selection

__all__ = ["Selection"]
