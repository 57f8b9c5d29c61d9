"""`batchlens.show`: open a batch, a dataset, a loader or a file in the window."""

import contextlib
import itertools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from batchlens.api.frames import is_frame, save_frame
from batchlens.api.keywords import naming_keywords, recipe_of_facts
from batchlens.api.looks import Budget, Look
from batchlens.api.models import ModelStudy
from batchlens.api.takes import DISK_BUDGET, context_of, save_held_out, save_sample
from batchlens.api.window_process import has_display, start_window
from batchlens.core.captured.interpretation import take_sample
from batchlens.core.captured.sources import Form, Source, source_of
from batchlens.core.errors import InputError
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.export.recorder import new_take
from batchlens.integrations import setup_of
from batchlens.integrations.setup import Call
from batchlens.readers.stored import recording
from batchlens.readers.stored.measured import save_measured

# In the working directory, for when there is no display.
KEPT_FOLDER = "batchlens-shown"
# A slow or large source gives what it can within this, unless the user has said how much to take.
_QUICK = Budget(seconds=3, size=128_000_000)
# What the findings leave of this goes into more losses and influences to draw.
_MODEL_SECONDS = 2.0


@naming_keywords()
def show(
    source: object,
    *,
    limit: int | None = None,
    items: Iterable[int] | None = None,
    model: object = None,
    call: Call | None = None,
    **facts: object,
) -> Path | None:
    """Open the window, in a process of its own, and carry on.

    `source` is a trainer, a batch, a list of batches, a Dataset, a DataLoader or a path. `limit` is
    how many batches or items to take from its beginning (by default 200 batches or 2,000 items, or
    fewer of a slow or large source), and `items` names a Dataset's items instead. `model`, `call`
    and the facts are those of `check`.

    Without a display this saves a recording, says how to open it, and returns its path.
    """
    if is_frame(source) or isinstance(source, str | os.PathLike):
        given = {"limit": limit, "items": items, "model": model, "call": call}
        if idle := [name for name, value in given.items() if value is not None]:
            raise InputError(
                f"{idle[0]}= is for a loader or a dataset, and does nothing for a file or a frame."
            )
    setup = setup_of(source, model, call)
    study = ModelStudy(setup, source, facts) if setup else None
    temporary = Path(tempfile.mkdtemp(prefix="batchlens-"))
    try:
        if is_frame(source):
            source = save_frame(source, temporary / "frame")
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser().absolute()
            if not path.exists():
                raise InputError(f"There is no file or folder {path}.")
            options, taken = _options(facts, temporary), path.name
        else:
            # The window's title shows the folder's name.
            path, options = temporary / type(source).__name__, []
            taken = _save(
                study.source() if study else source_of(source), path, limit, items, facts, study
            )
    except BaseException:
        shutil.rmtree(temporary, ignore_errors=True)
        raise
    failure = start_window([str(path), *options], temporary) if has_display() else "no display"
    if failure is None:
        _say(f"showing {taken}.")
        return None
    path, options = _kept(path, options, temporary)
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    _say(
        f"cannot open a window here ({failure}). To see {taken}, run this where there is a "
        f"display:\n    {join(['batchlens', str(path), *options])}\n"
        "Or put `check` after `batchlens` to read the findings here."
    )
    return path


def _say(message: str) -> None:
    print(f"batchlens: {message}", flush=True)


def _save(
    source: Source,
    take: Path,
    limit: int | None,
    items: Iterable[int] | None,
    facts: dict[str, object],
    study: ModelStudy | None,
) -> str:
    """Returns what was taken, in words."""
    context = context_of(study.with_own_data() if study else facts)
    budget = _QUICK if limit is None and items is None else DISK_BUDGET
    look = Look(source, limit, budget, to_the_end=context.held_out is not None)
    indices = None if items is None else _indices(source, items)
    take.mkdir()
    with contextlib.closing(look.parts(indices)) as parts:
        sample = take_sample(parts)
        numbers = indices or itertools.count()
        save_sample(take, zip(numbers, itertools.chain(sample, parts), strict=False))
    if not look.count:
        raise look.failure or InputError(
            "There is nothing to show: it gave no batch or item. Is it used up?"
        )
    if look.failure:
        _say(str(look.failure))
    sampling = look.sampling
    if items is not None:
        sampling = replace(sampling, is_partial=look.count != source.length, has_holes=True)
    if study:
        measured = study.measure(
            sample, context.subwords, of_items=source.holds_items, seconds=_MODEL_SECONDS
        )
        context = replace(context, facts=recipe_of_facts(study.facts(measured)).options())
        save_measured(take, measured)
    context.save(take, sampling, budget)
    return sampling.phrase(look.count)


def _indices(source: Source, items: Iterable[int]) -> list[int]:
    if source.form is not Form.DATASET:
        raise InputError(f"items= needs a Dataset with indices, and this is a {source.form}.")
    try:
        known = range(sys.maxsize if source.length is None else source.length)
        return sorted({known[index] for index in items})
    except (IndexError, TypeError):
        span = "" if source.length is None else f" below {source.length:,}"
        raise InputError(f"items must be a list or range of indices{span}.") from None


def _options(facts: dict[str, object], temporary: Path) -> list[str]:
    """The command line for these facts. Objects are saved, and named by their paths."""
    if not isinstance(facts.get("tokenizer"), str | os.PathLike | None):
        from batchlens.readers.subwords import load_subwords, save_subwords

        save_subwords(load_subwords(facts["tokenizer"]), temporary / recording.TOKENIZER_FOLDER)
        facts["tokenizer"] = temporary / recording.TOKENIZER_FOLDER
    if not isinstance(facts.get("held_out"), str | os.PathLike | None):
        save_held_out(facts["held_out"], temporary / recording.HELD_OUT_FOLDER, _QUICK)
        facts["held_out"] = temporary / recording.HELD_OUT_FOLDER
    recipe, words = Recipe().changed(**facts), []
    for name in facts:
        option, value = SETTINGS[name].option, recipe.value(name)
        if isinstance(value, bool):
            words.append(option if value else f"--no-{option[2:]}")
        elif value is not None:
            words += [f"{option}={one}" for one in (value if SETTINGS[name].many else [value])]
    return words


def _kept(path: Path, options: list[str], temporary: Path) -> tuple[Path, list[str]]:
    """Move what was saved to where the user will find it, if the working directory allows."""
    saved = path if path.parent == temporary else temporary
    if saved == temporary and not any(part.is_dir() for part in temporary.iterdir()):
        shutil.rmtree(temporary)
        return path, options
    try:
        take = new_take(Path(KEPT_FOLDER).absolute())
        shutil.copytree(saved, take, dirs_exist_ok=True)
    except OSError:
        return path, options
    shutil.rmtree(temporary)
    moved = [option.replace(str(temporary), str(take)) for option in options]
    return (take if saved == path else Path(str(path).replace(str(temporary), str(take)))), moved
