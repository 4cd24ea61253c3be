"""The names that templates can use, beside inputs."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

from tallyrun.store.records import StepRecord

ITEM_NAMES = frozenset({"item", "index"})
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def builtins(run: str, day: str, folder: str, branch: str | None = None) -> dict[str, Any]:
    parsed = date.fromisoformat(day)
    weekday = WEEKDAYS[parsed.weekday()]
    return {
        "run": {"id": run, "date": day, "weekday": weekday, "branch": branch, "folder": folder},
        "rotate": partial(_rotate, parsed.toordinal()),
    }


def of_steps(records: Mapping[str, StepRecord]) -> dict[str, Any]:
    values = {name: it.value if it.succeeded else None for name, it in records.items()}
    return {**values, "steps": {name: _facts(it) for name, it in records.items()}}


def with_item(scope: Mapping[str, Any], items: Sequence[Any], index: int) -> dict[str, Any]:
    return {**scope, "item": items[index], "index": index}


def _facts(record: StepRecord) -> dict[str, Any]:
    details = record.details
    done = zip(details["done"], record.value, strict=True) if "done" in details else ()
    return {
        "outcome": record.outcome,
        "notes": [*record.notes, *([f"{record.path}: {record.error}"] if record.error else [])],
        "score": details.get("score"),
        "diff": details.get("diff", ""),
        "done": [{"item": item, "value": value} for item, value in done],
        "missing": details.get("missing", []),
    }


def _rotate(day: int, pool: Sequence[Any], offset: int = 0, days: int = 1) -> Any:
    """One of the pool, and the next every `days` days. It follows the run's date, not the clock."""
    return pool[((day - 1) // days + offset) % len(pool)]  # weeks begin on Monday
