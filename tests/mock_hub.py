"""A Hugging Face Hub on loopback, with one model in two revisions, and an empty cache."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from huggingface_hub import constants, file_download

from tests.tiny_tokenizer import word_pieces

NAME, OLD, NEW = "someone/some-model", "a" * 40, "b" * 40
# The pad id tells which revision's config was read.
PAD_IDS = {OLD: 4, NEW: 6}
FILES = {
    commit: {
        "tokenizer.json": word_pieces(),
        "tokenizer_config.json": json.dumps({"pad_token_id": pad_id}),
        "config.json": "{}",
    }
    for commit, pad_id in PAD_IDS.items()
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        commit = NEW if revision == "main" else revision
        content = FILES.get(commit, {}).get(file, "").encode() if name == NAME else b""
        self.send_response(200 if content else 404)
        if name == NAME:
            self.send_header("X-Repo-Commit", commit)
        if not content:
            self.send_header("X-Error-Code", "EntryNotFound" if name == NAME else "RepoNotFound")
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def mock_hub(folder, monkeypatch):
    cache = Path(folder, "hub")

    def put_in_cache(*files):
        """As the user's own download of the old revision left them."""
        model = cache / f"models--{NAME.replace('/', '--')}"
        for inner in ("refs", f"snapshots/{OLD}"):
            (model / inner).mkdir(parents=True)
        (model / "refs/main").write_text(OLD)
        for file in files:
            (model / "snapshots" / OLD / file).write_text(FILES[OLD][file], "utf-8")

    def cache_content():
        return {path: path.is_file() and path.read_bytes() for path in cache.rglob("*")}

    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.asked, address = [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        # The progress bar would leave a thread behind.
        monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(cache),
            "HF_ASSETS_CACHE": str(Path(folder, "assets")),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
            # Before 1.0, that module keeps copies of its own.
            monkeypatch.setattr(file_download, name, value, raising=False)
        assert file_download.hf_hub_url(NAME, "config.json").startswith(address)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield SimpleNamespace(
                asked=server.asked, put_in_cache=put_in_cache, cache_content=cache_content
            )
        finally:
            server.shutdown()
            thread.join()
