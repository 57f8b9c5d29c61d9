"""The licence of everything that the bundle holds, found from the files that went into it."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

from batchlens_resources import ICONS

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# Qt's wheels name the LGPL without holding its text, which in turn builds on the GPL's.
_QT_LICENCES = Path(__file__).with_name("gnu")
_COMMON_LICENCES = Path("/usr/share/common-licenses")


def collect_licences(bundled: Iterable[str], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sources = {Path(path) for path in bundled}
    lines = [f"Python {sys.version.split()[0]}: PSF-2.0"]
    for path in (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)):
        _copy([path / "LICENSE.txt"], folder / "Python")
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        files = {Path(str(file.locate())) for file in package.files or ()}
        # PyInstaller's own part of the bundle is its launcher, which is not among the sources.
        if files & sources or package.name == "pyinstaller":
            lines.append(f"{package.name} {package.version}: {_terms(package)}")
            _copy((file for file in files if _is_licence(file)), folder / package.name)
    _copy(_QT_LICENCES.iterdir(), folder / "Qt")
    lines.append("Lucide icons: ISC and MIT")
    _copy([ICONS / "lucide" / "LICENSE"], folder / "Lucide")
    for name in _debian_packages(sources):
        lines.append(f"{name} (system library): see {name}/copyright")
        _copy([Path("/usr/share/doc", name, "copyright")], folder / name)
    # Debian's notices name the common licences without holding their texts.
    _copy(_COMMON_LICENCES.glob("*"), folder / "common")
    (folder / "README.txt").write_text(
        "This app bundles the following. Each folder here holds the licence of one of them.\n"
        "Qt and PySide6 are used under the LGPL 3 (Qt/LGPL-3, which builds on Qt/GPL-3);\n"
        "their libraries are separate files that you may replace, with source at https://code.qt.io.\n\n"
        + "\n".join(lines)
        + "\n",
        encoding="utf-8",
    )


def _is_licence(file: Path) -> bool:
    return bool(_LICENCE_FILE.search(file.name)) and file.suffix not in (".py", ".pyc")


def _terms(package: Distribution) -> str:
    about = package.metadata
    classifiers = [c for c in about.get_all("Classifier") or () if c.startswith("License")]
    stated = [
        *(about.get_all("License-Expression") or ()),
        *classifiers,
        *(about.get_all("License") or ()),
    ]
    return str(stated[0]).split(" :: ")[-1].splitlines()[0] if stated else "see its folder"


def _debian_packages(sources: set[Path]) -> list[str]:
    libraries = [
        f"*/{path.name}"
        for path in sources
        if path.parts[1:2] in (("lib",), ("usr",)) and ".so" in path.name
    ]
    if not libraries or not shutil.which("dpkg"):
        return []
    owners = subprocess.run(["dpkg", "--search", *libraries], capture_output=True, text=True)
    return sorted({line.partition(":")[0] for line in owners.stdout.splitlines()})


def _copy(files: Iterable[Path], folder: Path) -> None:
    for number, file in enumerate(sorted(filter(Path.is_file, files))):
        folder.mkdir(exist_ok=True)
        is_taken = (folder / file.name).exists()
        shutil.copyfile(file, folder / (f"{number}-{file.name}" if is_taken else file.name))
