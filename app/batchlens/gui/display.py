"""Loading Qt, and saying what is missing before Qt, which would abort, is started."""

import builtins
import ctypes
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from batchlens.core.errors import InputError

# Each library that a bare system may lack, with its Debian package.
_FOR_QT = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
}
_WITHOUT_DISPLAY = "The commands describe, check, export and render need none."
_WITHOUT_QT = "Only the window and `render` need Qt."


def load_qt() -> None:
    if sys.platform == "win32" and (torch := find_spec("torch")) and torch.origin:
        # On Windows, torch 2.9 and later can fail to load once Qt has: load its base first.
        _loads(str(Path(torch.origin).with_name("lib") / "c10.dll"))
    try:
        import_module("PySide6.QtWidgets")
    except ModuleNotFoundError as error:
        raise InputError(
            f"Qt is not installed: pip install PySide6-Essentials. {_WITHOUT_QT}"
        ) from error
    except ImportError as error:
        if sys.platform == "linux":
            _require_libraries(_FOR_QT)
        raise InputError(f"Qt cannot load: {error}. {_WITHOUT_QT}") from error
    # PySide has just wrapped `import`, to search the source of every later module for a feature
    # that nothing here uses. That would make each import a quarter slower.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)


def require_display() -> None:
    load_qt()
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if sys.platform != "linux" or platform not in ("", "xcb"):
        return
    if os.environ.get("WAYLAND_DISPLAY") and not platform:
        return
    display = os.environ.get("DISPLAY")
    if not display:
        raise InputError(f"There is no display: set DISPLAY, or use `ssh -X`. {_WITHOUT_DISPLAY}")
    _require_libraries(_FOR_X11)
    if not _x_server_answers():
        raise InputError(
            f"The display {display} does not answer: check DISPLAY. {_WITHOUT_DISPLAY}"
        )


def _require_libraries(packages: dict[str, str]) -> None:
    missing = [library for library in packages if not _loads(library)]
    if missing:
        raise InputError(
            f"Qt needs {', '.join(missing)}. {_WITHOUT_QT} On Debian or Ubuntu: "
            f"sudo apt install {' '.join(packages[library] for library in missing)}"
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    # Left open: a server with no other client resets when its last one leaves.
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    return not xcb.xcb_connection_has_error(connection)
