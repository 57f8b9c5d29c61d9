"""The steps of the build, which build.py runs inside the pinned environment."""

import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import PyInstaller.__main__
import torch
from PySide6.QtGui import QGuiApplication, QIcon

from batchlens import __version__
from batchlens_resources import ICONS
from environment import CPU_INDEX, ROOT

SPEC_FOLDER = ROOT / "build_spec"
WORK = ROOT / "build"
DIST = ROOT / "dist"
APP = DIST / "batchlens"
LARGEST_MEGABYTES = 800
# Only these are stripped: `strip` damages libraries that a wheel's tools have patched.
_WITH_SYMBOLS = (
    *("libtorch_cpu.so", "libtorch_python.so", "libpython3*.so*", "lib-dynload/*.so"),
    *("_polars_runtime*.so", "csimdjson*.so", "hf_xet/*.so", "tokenizers/*.so", "yaml/*.so"),
)


def main() -> None:
    if torch.version.cuda:
        sys.exit(
            "The app needs the CPU build of torch, which pip could not get. Delete .venv, set "
            f"PIP_EXTRA_INDEX_URL to {CPU_INDEX} or a mirror of it, and build again."
        )
    WORK.mkdir(exist_ok=True)
    draw_icon()
    options = ["--noconfirm", "--log-level=WARN", f"--distpath={DIST}", f"--workpath={WORK}"]
    PyInstaller.__main__.run([*options, str(SPEC_FOLDER / "batchlens.spec")])
    if sys.platform == "linux":
        finish_for_linux()
    megabytes = sum(path.lstat().st_size for path in APP.rglob("*")) / 1e6
    if megabytes > LARGEST_MEGABYTES:
        sys.exit(f"The app takes {megabytes:.0f} MB, over its limit of {LARGEST_MEGABYTES} MB.")
    print(f"{APP}: {megabytes:.0f} MB\n{archive()}")


def draw_icon() -> None:
    """Windows and macOS each want a format of their own, which the spec picks up."""
    if suffix := {"win32": "ico", "darwin": "icns"}.get(sys.platform):
        application = QGuiApplication([])
        picture = QIcon(str(ICONS / "batchlens.svg")).pixmap(256, 256)
        if not picture.save(str(WORK / f"batchlens.{suffix}")):
            sys.exit(f"Qt could not write the .{suffix} icon.")
        application.shutdown()


def finish_for_linux() -> None:
    for path in [*(SPEC_FOLDER / "linux").iterdir(), ICONS / "batchlens.svg"]:
        shutil.copy(path, APP)
    if shutil.which("strip"):
        libraries = [path for name in _WITH_SYMBOLS for path in APP.rglob(name) if path.is_file()]
        subprocess.run(
            ["strip", *(path for path in libraries if not path.is_symlink())], check=True
        )


def archive() -> Path:
    name = f"batchlens-{__version__}-{platform.system()}-{platform.machine()}".lower()
    if sys.platform == "win32":
        return Path(shutil.make_archive(str(DIST / name), "zip", DIST, APP.name))
    path = DIST / f"{name}.tar.gz"
    folder = DIST / "Batchlens.app" if sys.platform == "darwin" else APP
    with tarfile.open(path, "w:gz", compresslevel=4) as file:
        file.add(folder, folder.name)
    return path


if __name__ == "__main__":
    main()
