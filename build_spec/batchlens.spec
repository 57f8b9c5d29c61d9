# The PyInstaller spec for Linux, Windows and macOS. Run it through build.py.
import sys
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from batchlens import __version__

sys.path.insert(0, SPECPATH)
from licences import collect_licences

ROOT = Path(SPECPATH).parent
WORK = ROOT / "build"
ICON = next((str(path) for path in WORK.glob("batchlens.ic*")), None)

# Tools and optional partners of our libraries, which PyInstaller would follow imports into.
UNUSED_PACKAGES = [
    "IPython", "PyInstaller", "PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick",
    "PySide6.QtUiTools", "_pytest", "hypothesis", "keras", "kernels", "matplotlib", "mypy",
    "networkx", "pandas", "pydantic", "pygments", "pyqtgraph.examples", "pyqtgraph.opengl",
    "pydantic_core", "pytest", "readline", "rich", "torch._inductor", "torch.onnx",
    "setuptools", "tensorflow", "tkinter", "transformers", "typer", "xlsxwriter",
]
UNUSED_FILES = (
    "torch/test/", "torch/include/", "torch/share/", "torch/bin/", "_test.so",
    "PySide6/Qt/translations/", "egldeviceintegrations/", "platformthemes/libqgtk3",
    "plugins/generic/", "libqeglfs", "libqlinuxfb", "libqvnc", "EglFS", "EglFs", "Qt6Network",
    "hypothesis-", "pytest-",
)
# torch's modules come twice: compiled, and as source for its compiler, which never gets to these.
UNUSED_SOURCES = ("torch/_dynamo/", "torch/ao/", "torch/distributed/", "torch/testing/")
# torch refuses to load without this one program from torch/bin, and reads its settings as source.
KEPT_FILES = ("torch_shm_manager", "config.py")


def is_used(entry):
    name = Path(entry[0]).as_posix()
    is_spare_source = name.startswith(UNUSED_SOURCES) and name.endswith(".py")
    is_unused = is_spare_source or any(part in name for part in UNUSED_FILES)
    return name.endswith(KEPT_FILES) or not is_unused


def without_orphans(binaries):
    """Drop the system libraries that only unused plugins needed, such as all of GTK."""
    system = {name: path for name, path, _ in binaries if path.startswith(("/lib", "/usr/lib"))}
    waiting = [path for name, path, _ in binaries if name not in system or "python" in path]
    needed = set(waiting)
    while waiting:
        found = {system[name] for name, _ in get_imports(waiting.pop()) if name in system}
        waiting += found - needed
        needed |= found
    return [entry for entry in binaries if entry[1] in needed]


analysis = Analysis(
    [str(ROOT / "app" / "batchlens" / "__main__.py")],
    pathex=[str(ROOT / "app"), str(ROOT / "resources")],
    # Views, formats and time zones are imported by name.
    hiddenimports=[*collect_submodules("batchlens"), *collect_submodules("chardet"), "tzdata"],
    datas=collect_data_files("batchlens_resources") + collect_data_files("chardet"),
    excludes=UNUSED_PACKAGES,
)
binaries = list(filter(is_used, analysis.binaries))
if sys.platform == "linux":
    binaries = without_orphans(binaries)
datas = list(filter(is_used, analysis.datas))
collect_licences((entry[1] for entry in [*analysis.pure, *binaries, *datas]), WORK / "licences")
datas += Tree(str(WORK / "licences"), prefix="licences")

modules = PYZ(analysis.pure)


def program(name, console):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON)


# `batchlens` takes every command. Windows needs a second program that opens no console.
programs = [program("batchlens", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("batchlens-window", console=False))
folder = COLLECT(*programs, binaries, datas, name="batchlens")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Batchlens.app",
        icon=ICON,
        version=__version__,
        bundle_identifier="app.batchlens.Batchlens",
        info_plist={"NSHighResolutionCapable": True},
    )
