"""What run.py installs, with the real pip and tiny wheels on indexes that are served here."""

import os
import socket
import sys
import threading
import venv
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from build_spec import environment

pytestmark = [
    pytest.mark.install,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a CUDA build on PyPI"),
]
OTHER_SYSTEM = "cp27-none-win32"


class Indexes:
    """`pypi`, `cpu` and `mirror`, on one server."""

    def __init__(self, folder):
        self.folder, self.asked = folder, set()
        asked = self.asked

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                asked.add(self.path.split("/")[1])

        self.server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))

    def url(self, index):
        return f"http://127.0.0.1:{self.server.server_port}/{index}"

    def add(self, index, name, version, *needs, tag="py3-none-any"):
        folder, about = self.folder / index / name, f"{name}-{version}.dist-info"
        folder.mkdir(parents=True, exist_ok=True)
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
        with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
            wheel.writestr(f"{about}/METADATA", "\n".join(["Metadata-Version: 2.1", *lines]))
            wheel.writestr(f"{about}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}")
            wheel.writestr(f"{about}/RECORD", "")

    def add_usual(self, index):
        self.add(index, "app", "1", "torch>=2", "numpy>=1")
        self.add(index, "torch", "2.1", "cuda")
        for name, version in (("cuda", "13"), ("numpy", "1.1"), ("numpy", "1.2")):
            self.add(index, name, version)


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    served = Indexes(tmp_path / "served")
    served.add_usual("pypi")
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_INDEX_URL", served.url("pypi"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(environment, "PYPI", served.url("pypi"))
    monkeypatch.setattr(environment, "CPU_INDEX", served.url("cpu"))
    monkeypatch.setattr(environment, "PINNED", tmp_path / "pinned.txt")
    environment.PINNED.write_text("numpy==1.1\ntorch==2.1\n")
    with served.server:
        threading.Thread(target=served.server.serve_forever, args=(0.01,)).start()
        yield served
        served.server.shutdown()


@pytest.fixture
def install(tmp_path):
    """Into a new environment, which borrows this one's pip. Gives what it then holds."""
    folder = tmp_path / "environment"
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "pip").symlink_to(Path(sys.prefix, packages.relative_to(folder), "pip"))

    def installed():
        environment.install(folder / "bin" / "python", "app")
        return {path.stem for path in packages.glob("*.dist-info")} - {"app-1"}

    return installed


def test_the_cpu_build_is_taken_once(indexes, install, capfd):
    indexes.add("cpu", "torch", "2.1+cpu")
    indexes.add("cpu", "torch", "2.2+cpu")
    assert install() == {"torch-2.1+cpu", "numpy-1.1"}
    indexes.asked.clear()
    assert install() == {"torch-2.1+cpu", "numpy-1.1"}
    assert "cpu" not in indexes.asked
    assert "CUDA" not in capfd.readouterr().out


def test_a_cpu_build_that_pip_already_finds_is_taken(indexes, install, monkeypatch):
    indexes.add("disk", "torch", "2.1+cpu")
    monkeypatch.setenv("PIP_FIND_LINKS", str(indexes.folder / "disk" / "torch"))
    assert install() == {"torch-2.1+cpu", "numpy-1.1"}
    assert "cpu" not in indexes.asked


def test_an_index_that_never_answers_is_given_up(indexes, install, monkeypatch, capfd):
    monkeypatch.setattr(environment, "_SECONDS_TO_ANSWER", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(environment, "CPU_INDEX", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert install() == {"torch-2.1", "cuda-13", "numpy-1.1"}
    printed = capfd.readouterr()
    assert "cannot be reached" in printed.out
    assert printed.err == ""


@pytest.mark.parametrize("place", ["variable", "file"])
def test_an_index_of_the_users_own_is_the_only_one(indexes, install, monkeypatch, capfd, place):
    indexes.add("cpu", "torch", "2.1+cpu")
    indexes.add_usual("mirror")
    monkeypatch.setenv("PIP_INDEX_URL", indexes.url("mirror"))
    if place == "file":
        # A file that is named like this adds to the machine's own, whose other indexes must go.
        file = indexes.folder / "pip.conf"
        others = "extra-index-url =\nfind-links =\nconstraint =\nquiet = 1"
        file.write_text(f"[global]\nindex-url = {indexes.url('mirror')}\n{others}")
        monkeypatch.delenv("PIP_INDEX_URL")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(file))
    assert install() == {"torch-2.1", "cuda-13", "numpy-1.1"}
    assert indexes.asked == {"mirror"}
    assert "an index of your own" in capfd.readouterr().out


def test_a_pin_with_no_wheel_gives_way_to_its_range(indexes, install, capfd):
    indexes.add("cpu", "torch", "2.1+cpu")
    indexes.add("pypi", "numpy", "1.0", tag=OTHER_SYSTEM)
    (indexes.folder / "pypi" / "numpy" / "numpy-1.0.tar.gz").write_text("not to be built")
    environment.PINNED.write_text("numpy==1.0\ntorch==2.1\n")
    assert install() == {"torch-2.1+cpu", "numpy-1.2"}
    assert "Trying the ranges" in capfd.readouterr().out


def test_another_cpu_build_stands_in_for_the_pinned_one(indexes, install):
    indexes.add("cpu", "torch", "2.1+cpu", tag=OTHER_SYSTEM)
    indexes.add("cpu", "torch", "2.2+cpu")
    assert install() == {"torch-2.2+cpu", "numpy-1.2"}


def test_a_package_with_no_wheel_at_all_is_named(indexes, install, capfd):
    indexes.add("cpu", "torch", "2.1+cpu")
    indexes.add("pypi", "app", "1", "polars")
    indexes.add("pypi", "polars", "2", tag=OTHER_SYSTEM)
    with pytest.raises(SystemExit, match=r"no wheel for Python 3\.\d+"):
        install()
    assert "polars" in capfd.readouterr().err
