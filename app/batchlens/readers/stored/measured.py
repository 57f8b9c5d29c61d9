"""The file in which `show` hands what it measured to the window."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from batchlens.core.finding import Place
from batchlens.core.measured import Influence, Measured, MeasuredFault, MeasuredRow
from batchlens.readers.stored.documents import damaged, read_document, save_document

_FORMAT = "measurement"
_VERSION = 1
_NAME = "measured.json"


def save_measured(take: Path, measured: Measured) -> None:
    content = asdict(measured)
    content["rows"] = [{"batch": b, "row": r, **row} for (b, r), row in content["rows"].items()]
    save_document(take / _NAME, _FORMAT, _VERSION, content)


def read_measured(take: Path) -> Measured | None:
    if not (take / _NAME).exists():
        return None
    stored = read_document(take / _NAME, _FORMAT, _VERSION)
    try:
        return Measured(
            origins={origin: dict(facts) for origin, facts in stored["origins"].items()},
            faults={code: _fault(**fault) for code, fault in stored["faults"].items()},
            needs={code: str(need) for code, need in stored["needs"].items()},
            cleared=list(map(str, stored["cleared"])),
            is_causal=bool(stored["is_causal"]),
            results=list(map(str, stored["results"])),
            notes=list(map(str, stored["notes"])),
            rows={(int(row["batch"]), int(row["row"])): _row(row) for row in stored["rows"]},
        )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(take / _NAME, _FORMAT, f"{error!r:.200}") from error


def _span(stored: Any) -> tuple[int, int]:
    first, end = map(int, stored)
    return first, end


def _fault(statement: str, place: dict[str, Any]) -> MeasuredFault:
    batch, field, row = int(place["batch"]), str(place["field"]), int(place["row"])
    return MeasuredFault(str(statement), Place(batch, field, row, _span(place["steps"])))


def _row(stored: dict[str, Any]) -> MeasuredRow:
    return MeasuredRow(
        {int(step): float(loss) for step, loss in stored["losses"].items()},
        {int(step): bool(gets) for step, gets in stored["gets_gradient"].items()},
        [
            Influence(_span(one["changed"]), _span(one["watched"]), tuple(map(int, one["moved"])))
            for one in stored["influences"]
        ],
    )
