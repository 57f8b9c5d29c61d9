"""See what a sequence model is fed, and what is wrong with it.

Importing this package loads neither Qt, torch nor Polars; each call loads what it needs.
"""

import importlib
from typing import TYPE_CHECKING

from batchlens.core.errors import DataWarning, InputError
from batchlens.version import __version__

if TYPE_CHECKING:
    from batchlens.api.check import check
    from batchlens.api.load import load
    from batchlens.api.record import record
    from batchlens.api.show import show
    from batchlens.api.watch import watch

__all__ = ["DataWarning", "InputError", "__version__", "check", "load", "record", "show", "watch"]


def __getattr__(name: str) -> object:
    # Every command imports this module, and none should pay for the calls it does not use.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"batchlens.api.{name}"), name)


def __dir__() -> list[str]:
    return __all__
