"""A model's files on the Hugging Face Hub. The user's cache is read, and never written.

Asking the Hub for a file moves `refs/main` in that cache, and the weights cached there then no
longer load offline. So what it lacks is downloaded, at the revision that it holds, to a folder of
our own.
"""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import allow_cancel, report_progress


def cached_file(name: str, file: str) -> Path | None:
    return next((Path(found) for found in _lookups(name, file) if isinstance(found, str)), None)


def is_our_copy(file: Path) -> bool:
    return file.is_relative_to(_own_cache())


def would_download(name: str, file: str) -> bool:
    """The file is neither cached nor known not to exist, and the Hub may be asked."""
    return not constants.HF_HUB_OFFLINE and not any(_lookups(name, file))


def download(name: str, files: Sequence[str]) -> None:
    """Files that the model lacks are passed over. If the first is here, a failure is no error."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    report_progress(f"Fetching {name}")
    try:
        _ask_for(name, files[0])
        for file in files:
            allow_cancel()
            if would_download(name, file):
                with contextlib.suppress(EntryNotFoundError):
                    hf_hub_download(name, file, revision=_revision(name), cache_dir=_own_cache())
    except Exception as error:  # the Hub's client raises its HTTP library's errors too
        if cached_file(name, files[0]) is None:
            raise InputError(
                f"{name} is not a file here, and fetching it from Hugging Face failed "
                f"({str(error).strip().partition(chr(10))[0]:.200}). "
                f"Check the name and the connection, or give the path of a {files[0]}."
            ) from error


def _ask_for(name: str, file: str) -> None:
    """Without a connection this fails at once, while a download retries for half a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

    try:
        get_hf_file_metadata(hf_hub_url(name, file, revision=_revision(name)))
    except HfHubHTTPError as error:
        # A mirror's 404 does not say whether it is the file or the model that is missing.
        if isinstance(error, RepositoryNotFoundError) or error.response.status_code != 404:
            raise


def _lookups(name: str, file: str) -> list[object]:
    revision = _revision(name)
    caches = constants.HF_HUB_CACHE, _own_cache()
    return [try_to_load_from_cache(name, file, cache, revision) for cache in caches]


def _own_cache() -> Path:
    return Path(constants.HF_ASSETS_CACHE, "batchlens")


def _revision(name: str) -> str:
    """That of the user's weights, or else that of our first download, so that the files agree."""
    for cache in constants.HF_HUB_CACHE, _own_cache():
        with contextlib.suppress(OSError, ValueError):
            main = Path(cache, f"models--{name.replace('/', '--')}", "refs", "main")
            return main.read_text().strip()
    return "main"
