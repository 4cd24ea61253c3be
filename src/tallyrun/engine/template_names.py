"""The names that templates can use, beside inputs."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cache, partial
from typing import Any

from tallyrun.definition.run_files import ARTIFACTS
from tallyrun.engine.state import RunState
from tallyrun.notes import Note, Shortfall, degrading
from tallyrun.store import queries
from tallyrun.store.records import StepRecord

ITEM_NAMES = frozenset({"item", "index"})
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class _Names(dict[str, Any]):
    """Has further fields, computed when a template names them.

    They stay out of the whole value: that is part of a stored key, and must not change on a resume.
    """

    def __init__(self, fields: Mapping[str, Any], /, **further: Callable[[], Any]) -> None:
        super().__init__(fields)
        self._further = {name: cache(compute) for name, compute in further.items()}

    def __missing__(self, name: str) -> Any:
        return self._further[name]()


def builtins(
    run: str,
    day: str,
    folder: str,
    branch: str | None = None,
    rotation: int | None = None,
    **further: Callable[[], Any],
) -> dict[str, Any]:
    parsed = date.fromisoformat(day)
    weekday = WEEKDAYS[parsed.weekday()]
    none: dict[str, Callable[[], Any]] = {"comments": list, "previous": lambda: None}
    run_names = {"id": run, "date": day, "weekday": weekday, "branch": branch, "folder": folder}
    return {
        "run": _Names(run_names, artifacts=lambda: f"{folder}/{ARTIFACTS}", **none | further),
        "rotate": partial(_rotate, day_number(parsed), rotation),
    }


def of_revision(state: RunState, paths: Mapping[str, str]) -> dict[str, Callable[[], Any]]:
    """`run.comments`, and as `run.previous` the values of these steps in the revised run."""

    def earlier(path: str) -> Any:
        store, revision = state.journal.lease.store, state.revision
        return queries.value_of(store, revision.earlier, path) if revision else None

    comments = [it["text"] for it in state.run.options.get("comments", ())]
    values = {name: partial(earlier, path) for name, path in paths.items()}
    return {"comments": lambda: comments, "previous": lambda: _Names({}, **values)}


def of_steps(state: RunState, records: Mapping[str, StepRecord]) -> dict[str, Any]:
    values = {name: it.value if it.succeeded else None for name, it in records.items()}
    return {**values, "steps": {name: _facts(state, it) for name, it in records.items()}}


def with_item(scope: Mapping[str, Any], items: Sequence[Any], index: int) -> dict[str, Any]:
    return {**scope, "item": items[index], "index": index}


def notes_of(record: StepRecord) -> list[Note]:
    """What later steps are told is missing from this one."""
    error = [Shortfall(record.path, record.error)] if record.error else []
    return [*degrading(record.notes), *error]


def _facts(state: RunState, record: StepRecord) -> dict[str, Any]:
    details, notes = record.details, notes_of(record)
    done = zip(details["done"], record.value, strict=True) if "done" in details else ()
    facts = {
        "outcome": record.outcome,
        "notes": [str(note) for note in notes],
        "score": details.get("score"),
        "diff": details.get("diff", ""),
        "done": [{"item": item, "value": value} for item, value in done],
        "missing": details.get("missing", []),
    }
    return _Names(
        facts,
        typed_notes=lambda: [note.as_json() for note in notes],
        exit_code=lambda: details.get("exit_code", 0 if record.succeeded else None),
        comment=lambda: details.get("comment", ""),
        iterations=lambda: details.get("iterations", []),
        cost_usd=lambda: round(
            queries.spend_within(state.journal.lease.store, state.run.id, record.path), 6
        ),
        seconds=lambda: round((record.ended or record.started) - record.started, 3),
    )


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
