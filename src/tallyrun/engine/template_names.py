"""The names that templates can use, beside inputs."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

from tallyrun.notes import Note, Shortfall, degrading
from tallyrun.store.records import StepRecord

ITEM_NAMES = frozenset({"item", "index"})
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def builtins(
    run: str, day: str, folder: str, branch: str | None = None, rotation: int | None = None
) -> dict[str, Any]:
    parsed = date.fromisoformat(day)
    weekday = WEEKDAYS[parsed.weekday()]
    return {
        "run": {"id": run, "date": day, "weekday": weekday, "branch": branch, "folder": folder},
        "rotate": partial(_rotate, day_number(parsed), rotation),
    }


def of_steps(records: Mapping[str, StepRecord]) -> dict[str, Any]:
    values = {name: it.value if it.succeeded else None for name, it in records.items()}
    return {**values, "steps": {name: _facts(it) for name, it in records.items()}}


def with_item(scope: Mapping[str, Any], items: Sequence[Any], index: int) -> dict[str, Any]:
    return {**scope, "item": items[index], "index": index}


def notes_of(record: StepRecord) -> list[Note]:
    """What later steps are told is missing from this one."""
    error = [Shortfall(record.path, record.error)] if record.error else []
    return [*degrading(record.notes), *error]


def _facts(record: StepRecord) -> dict[str, Any]:
    details, notes = record.details, notes_of(record)
    done = zip(details["done"], record.value, strict=True) if "done" in details else ()
    return {
        "outcome": record.outcome,
        "notes": [str(note) for note in notes],
        "typed_notes": [note.as_json() for note in notes],
        "score": details.get("score"),
        "diff": details.get("diff", ""),
        "done": [{"item": item, "value": value} for item, value in done],
        "missing": details.get("missing", []),
    }


def day_number(day: date) -> int:
    """Days since a fixed Monday, so that `days=7` moves on each Monday."""
    return day.toordinal() - 1


def _rotate(
    day: int, rotation: int | None, /, pool: Sequence[Any], offset: int = 0, days: int | None = None
) -> Any:
    """One of the pool: the next in each scheduled run, or else by the run's date.

    A scheduled run has a `rotation`, which is one more than that of its schedule's last run.
    """
    usual = day if rotation is None else rotation
    position = usual if days is None else day // days
    return pool[(position + offset) % len(pool)]
