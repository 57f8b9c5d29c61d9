"""One pass over the user's data, for `check`, `show` and `record`: bounded, and harmless."""

import math
import os
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from batchlens.api.isolation import isolated
from batchlens.core.batch import Batch
from batchlens.core.captured.interpretation import as_one_row
from batchlens.core.captured.sources import Form, Sampling, Source, source_of
from batchlens.core.errors import InputError
from batchlens.integrations.forecasting import with_library_roles

# What is read to its end may have none: it gets this many default limits beyond its stated length.
_ENDLESS = 50
_SECONDS_BETWEEN_NEWS = 0.5


class Budget(NamedTuple):
    """How long a look may take, and how many bytes of values it may give."""

    seconds: float = math.inf
    size: float = math.inf


class Look:
    """`count`, `failure` and `sampling` tell what the pass over `parts` has given."""

    def __init__(
        self, source: Source, limit: int | None, budget: Budget, *, to_the_end: bool = False
    ) -> None:
        if limit is not None and not (isinstance(limit, int) and limit > 0):
            raise InputError(f"limit must be a whole number of at least 1, not {limit!r}.")
        if limit is None and to_the_end:
            limit = (source.length or 0) + _ENDLESS * source.default_limit
        self.source, self._budget, self._limit = source, budget, limit or source.default_limit
        self.count = 0
        self.failure: InputError | None = None
        self._gave_up = False
        self._started = 0.0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time that goes into other work, and so is not the look's."""
        before = time.monotonic()
        yield
        self._started += time.monotonic() - before

    @property
    def sampling(self) -> Sampling:
        gave_up = self._gave_up or self.failure is not None
        return self.source.sampling(self.count, self._limit, gave_up=gave_up)

    def parts(self, indices: Sequence[int] | None = None) -> Generator[Batch, None, None]:
        """Batches or items up to the first that fails, since those before it are worth seeing."""

        def draw(origin: object) -> Generator[Batch, None, None]:
            return replace(self.source, origin=origin).take(self._limit, indices)

        # A list is finished data: reading it runs none of the user's code.
        origin = self.source.origin
        parts = draw(origin) if isinstance(origin, list) else isolated(origin, draw)
        size, told = 0, 0.0
        try:
            for part in parts:
                # The first may have waited for workers, which says nothing about the rest.
                self._started = self._started or time.monotonic()
                self.count += 1
                size += sum(field.values.nbytes for field in part.fields)
                yield with_library_roles(part, origin, is_item=self.source.holds_items)
                seconds = time.monotonic() - self._started
                if size >= self._budget.size or seconds > self._budget.seconds:
                    self._gave_up = True
                    return
                if seconds > told + _SECONDS_BETWEEN_NEWS:
                    told = seconds
                    so_far = Sampling(self.source.holds_items, total=self.source.length)
                    _tell(f"batchlens: has read {so_far.phrase(self.count)}")
        except InputError as error:
            self.failure = error
        finally:
            parts.close()
            if told:
                _tell("")


def read_held_out(
    held_out: object, limit: int | None, budget: Budget
) -> tuple[list[Batch], Sampling]:
    """All the parts of the held-out data, one after another. Each gets its share of the budget."""
    origins = _parts_of(held_out)
    share = Budget(budget.seconds / len(origins), budget.size / len(origins))
    parts = [_read_part(origin, limit, share) for origin in origins]
    if len(parts) == 1:
        return parts[0]
    of_items = all(sampling.of_items for _, sampling in parts)
    batches = [
        as_one_row(batch) if sampling.of_items and not of_items else batch
        for batches, sampling in parts
        for batch in batches
    ]
    return batches, Sampling(of_items, any(sampling.is_partial for _, sampling in parts))


def _read_part(origin: object, limit: int | None, budget: Budget) -> tuple[list[Batch], Sampling]:
    stored = None
    if isinstance(origin, str | os.PathLike):
        from batchlens.readers.batches import read_stored

        stored = read_stored(Path(origin).expanduser())
        source = Source(Form.LOADER, iter(stored.batches), len(stored.batches))
    else:
        source = origin if isinstance(origin, Source) else source_of(origin)
    look = Look(source, limit, budget, to_the_end=True)
    batches = list(look.parts())
    if look.failure:
        raise InputError(f"The held-out data cannot be read. {look.failure}") from look.failure
    if stored is None:
        return batches, look.sampling
    is_partial = stored.sampling.is_partial or look.sampling.is_partial
    return batches, replace(stored.sampling, is_partial=is_partial)


def _parts_of(held_out: object) -> list[object]:
    """`[validation, test]` is two parts; a list of batches or samples is one."""
    if isinstance(held_out, list | tuple) and any(map(_is_whole_source, held_out[:2])):
        return list(held_out)
    return [held_out]


def _is_whole_source(value: object) -> bool:
    with suppress(InputError):
        return (
            isinstance(value, str | os.PathLike | Source) or source_of(value).form is not Form.BATCH
        )
    return False


def _tell(news: str) -> None:
    """Overwrites the line on a terminal, and keeps out of logs."""
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"\r{news:79}\r", end="", file=sys.stderr, flush=True)
