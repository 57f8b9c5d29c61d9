"""The only package that imports torch."""

import ctypes
import os
import sys
import threading
from importlib.util import find_spec
from pathlib import Path


def _load_libraries_without_stalling() -> None:
    """`import torch` holds the interpreter while its libraries load; a foreign call lets it go."""
    torch = find_spec("torch")
    if torch and torch.origin and sys.platform == "linux":
        for name, mode in (("global_deps", os.RTLD_GLOBAL), ("cpu", 0), ("python", 0)):
            path = Path(torch.origin).with_name("lib") / f"libtorch_{name}.so"
            ctypes.CDLL(None).dlopen(bytes(path), os.RTLD_NOW | mode)


if "torch" not in sys.modules and threading.current_thread() is not threading.main_thread():
    _load_libraries_without_stalling()
