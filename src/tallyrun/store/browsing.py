"""Reading the store a page at a time, without the long texts that the page does not show."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Text, bindparam, cast, func, or_, select

from tallyrun.store.database import Store, retried
from tallyrun.store.records import CallRecord, RunOutcome
from tallyrun.store.tables import calls, runs, steps
from tallyrun.store.views import CALL_COLUMNS

_LONG_INPUTS = 20_000  # characters; a list of runs does not read inputs beyond this

_ANSWERS = (
    select(calls.c.round, calls.c.answer)
    .where(calls.c.run == bindparam("run"), calls.c.path == bindparam("path"))
    .where(calls.c.outcome == "answered")
    .order_by(calls.c.id)
)
_VALUES = select(steps.c.path, steps.c.value).where(
    steps.c.run == bindparam("run"), steps.c.path.in_(bindparam("paths", expanding=True))
)


@retried
def count_runs(store: Store, *conditions: Any) -> dict[RunOutcome, int]:
    query = select(runs.c.outcome, func.count()).where(*conditions).group_by(runs.c.outcome)
    with store.transaction() as db:
        return dict(db.execute(query).all())


def runs_like(text: str, outcome: str = "") -> list[Any]:
    """Conditions for `count_runs` and `recent_runs`. What is left empty matches every run."""
    named = or_(*(it.icontains(text, autoescape=True) for it in runs.c["id", "pipeline"]))
    return [*([named] if text else []), *([runs.c.outcome == outcome] if outcome else [])]


@retried
def short_inputs(store: Store, ids: Sequence[str]) -> dict[str, Mapping[str, Any]]:
    short = func.length(cast(runs.c.inputs, Text)) < _LONG_INPUTS
    query = select(runs.c.id, runs.c.inputs).where(runs.c.id.in_(ids), short)
    with store.transaction() as db:
        return dict(db.execute(query).all())


@retried
def call(store: Store, run: str, id: int) -> CallRecord | None:
    query = select(*CALL_COLUMNS).where(calls.c.run == run, calls.c.id == id)
    with store.transaction() as db:
        row = db.execute(query).first()
    return CallRecord(**row._asdict()) if row else None


@retried
def answers(store: Store, run: str, path: str) -> dict[int, Mapping[str, Any]]:
    """A step's last answer in each round."""
    with store.transaction() as db:
        return dict(db.execute(_ANSWERS, {"run": run, "path": path}).all())


@retried
def values(store: Store, run: str, paths: Sequence[str]) -> dict[str, Any]:
    with store.transaction() as db:
        return dict(db.execute(_VALUES, {"run": run, "paths": paths}).all())


@retried
def refusals(store: Store, run: str) -> list[tuple[str, Mapping[str, Any]]]:
    """Each tool call that was denied, with its step's path."""
    likely = cast(calls.c.tools, Text).contains('"denied"')
    query = select(calls.c.path, calls.c.tools).where(calls.c.run == run, likely)
    with store.transaction() as db:
        rows = db.execute(query.order_by(calls.c.id))
        return [(path, use) for path, uses in rows for use in uses if use["outcome"] == "denied"]
