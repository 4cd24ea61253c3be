"""Reading the store. None of this needs a lease."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, Text, case, cast, func, or_, select

from tallyrun.errors import UsageError, suggest
from tallyrun.store import conversations, texts
from tallyrun.store.database import Store, batches, retried
from tallyrun.store.records import (
    CallRecord,
    RunOutcome,
    RunRecord,
    Spend,
    StepRecord,
    is_on_script,
    within,
)
from tallyrun.store.tables import accounts, call_events, calls, charges, runs, steps

CHECKUP = "tallyrun doctor"  # the pipeline name of its test call, which `last` skips
_LONG_INPUTS = 20_000  # characters; a list of runs does not read inputs beyond this

STEP_COLUMNS = [column for column in steps.c if column.name != "run"]


@dataclass(frozen=True)
class RunLine:
    """A run in a list."""

    run: str
    pipeline: str
    outcome: RunOutcome
    reason: str | None
    started: float
    ended: float | None
    cost_usd: float


def recent_runs(store: Store, most: int, *conditions: Any, skip: int = 0) -> list[RunLine]:
    shown = runs.c["pipeline", "outcome", "reason", "started", "ended"]
    query = (
        select(
            runs.c.id.label("run"), *shown, func.coalesce(accounts.c.spent, 0.0).label("cost_usd")
        )
        .outerjoin(accounts, accounts.c.name == runs.c.id)
        .where(*conditions)
        .order_by(runs.c.started.desc())
        .offset(skip)
        .limit(most)
    )
    with store.transaction() as db:
        return [RunLine(**row._asdict()) for row in db.execute(query)]


@retried
def count_runs(store: Store, *conditions: Any) -> dict[RunOutcome, int]:
    query = select(runs.c.outcome, func.count()).where(*conditions).group_by(runs.c.outcome)
    with store.transaction() as db:
        return dict(db.execute(query).all())


def runs_like(text: str, outcome: str = "") -> list[Any]:
    """Conditions for `count_runs` and `recent_runs`. What is left empty matches every run."""
    # Inputs are stored as JSON, in which most letters are escaped and so have no case.
    cases = dict.fromkeys((text, text.lower(), text.capitalize(), text.title(), text.upper()))
    escaped = {json.dumps(it)[1:-1].lower() for it in cases}
    named = or_(
        *(it.icontains(text, autoescape=True) for it in runs.c["id", "pipeline"]),
        *(cast(runs.c.inputs, Text).icontains(it, autoescape=True) for it in escaped),
    )
    return [*([named] if text else []), *([runs.c.outcome == outcome] if outcome else [])]


@retried
def short_inputs(store: Store, ids: Sequence[str]) -> dict[str, Mapping[str, Any]]:
    short = func.length(cast(runs.c.inputs, Text)) < _LONG_INPUTS
    query = select(runs.c.id, runs.c.inputs).where(runs.c.id.in_(ids), short)
    with store.transaction() as db:
        return dict(db.execute(query).all())


@retried
def scripted_runs(store: Store, ids: Sequence[str]) -> set[str]:
    """Those on a scripted runtime, whose dollars are not real."""
    query = select(*runs.c["id", "runtime", "options"]).where(runs.c.id.in_(ids))
    with store.transaction() as db:
        return {id for id, name, options in db.execute(query) if is_on_script(name, options)}


@retried
def find_run(store: Store, name: str, within: Path | None = None) -> RunRecord:
    """A run by its id, the start or end of its id, or `last`. `within` limits the workspace."""
    newest = select(runs.c.id).order_by(runs.c.started.desc())
    if within:
        folder = f"{within}/"
        newest = newest.where(func.substr(runs.c.workspace + "/", 1, len(folder)) == folder)
    part = runs.c.id.startswith(name, autoescape=True) | runs.c.id.endswith(name, autoescape=True)
    with store.transaction() as db:
        wanted = runs.c.pipeline != CHECKUP if name == "last" else runs.c.id == name
        exact = newest.where(wanted).limit(1)
        found = db.scalars(exact).all() or db.scalars(newest.where(part).limit(5)).all()
        if len(found) > 1:
            raise UsageError(
                f"'{name}' matches several runs: {', '.join(found)}. Give more of the id."
            )
        if not found:
            known = db.scalars(newest.limit(20)).all()
            remedy = suggest(name, known) if known else "Start one with `tallyrun run`."
            raise UsageError(f"There is no run '{name}'.").with_command(remedy)
        return RunRecord(**db.execute(select(runs).where(runs.c.id == found[0])).one()._asdict())


@retried
def has_run(store: Store, run: str) -> bool:
    with store.transaction() as db:
        return db.scalar(select(runs.c.id).where(runs.c.id == run)) is not None


@retried
def steps_of(store: Store, run: str) -> list[StepRecord]:
    """A run's steps in order of starting, without their values."""
    columns = [column for column in STEP_COLUMNS if column.name != "value"]
    query = select(*columns).where(steps.c.run == run).order_by(steps.c.started, steps.c.path)
    with store.transaction() as db:
        return [StepRecord(**row._asdict()) for row in db.execute(query)]


def value_of(store: Store, run: str, path: str) -> Any:
    return values(store, run, [path]).get(path)


@retried
def diff_of(store: Store, run: str, path: str) -> str:
    """What a step changed in its worktree."""
    with store.transaction() as db:
        details = db.scalar(select(steps.c.details).filter_by(run=run, path=path))
    return str((details or {}).get("diff", ""))


def calls_of(store: Store, run: str, *, texts: bool = True) -> Iterator[CallRecord]:
    """A run's agent calls in order. Without `texts`, no prompt, tool result or answer is read."""
    blank: dict[str, Any] = {"system": "", "prompt": "", "answer": None}
    columns = [column for column in conversations.COLUMNS if column.name not in blank]
    with store.transaction() as db:
        rows = db.execute(select(*columns).where(calls.c.run == run).order_by(calls.c.id)).all()
    if not texts:
        yield from (CallRecord(**row._asdict(), **blank) for row in rows)
        return
    for some in batches([row.id for row in rows], 100):
        with store.transaction() as db:
            whole = conversations.read(db, run, calls.c.id.in_(some))
        yield from whole


@retried
def has_calls(store: Store, run: str, path: str) -> bool:
    with store.transaction() as db:
        return db.scalar(select(calls.c.id).filter_by(run=run, path=path).limit(1)) is not None


@retried
def call(store: Store, run: str, id: int) -> CallRecord | None:
    with store.transaction() as db:
        return next(iter(conversations.read(db, run, calls.c.id == id)), None)


@retried
def answers(store: Store, run: str, path: str) -> dict[int, Mapping[str, Any]]:
    """A step's last answer in each round."""
    answered = calls.c.run == run, calls.c.path == path, calls.c.outcome == "answered"
    query = select(calls.c.round, calls.c.answer).where(*answered).order_by(calls.c.id)
    with store.transaction() as db:
        return dict(db.execute(query).all())


@retried
def values(store: Store, run: str, paths: Sequence[str]) -> dict[str, Any]:
    query = select(steps.c.path, steps.c.value).where(steps.c.run == run, steps.c.path.in_(paths))
    with store.transaction() as db:
        return dict(db.execute(query).all())


@retried
def refusals(store: Store, run: str) -> list[tuple[str, Mapping[str, Any]]]:
    """Each tool call that was denied, with its step's path."""
    events = call_events.c
    likely = events.kind == "used", cast(events.data, Text).contains('"denied"')
    query = select(events.path, events.data).where(events.run == run, *likely)
    with store.transaction() as db:
        rows = db.execute(query.order_by(events.time, events.number)).all()
        denied = [[path, it["use"]] for path, it in rows if it["use"]["outcome"] == "denied"]
        return [(path, use) for path, use in texts.unpack(db, run, denied)]


def in_range(text: ColumnElement[str], first: object, last: object) -> ColumnElement[bool]:
    """Avoids BETWEEN, inside which Postgres refuses the COLLATE clause of our text columns."""
    return (text >= first) & (text <= last)


def spend_by(
    store: Store, group: Literal["run", "path", "model", "day", "call"], *, run: str
) -> dict[Any, Spend]:
    return _spend(store, charges.c[group], run)


def spend_within(store: Store, run: str, step: str) -> float:
    """The dollars of a step, with its items, iterations, reviewers and nested steps."""
    near = charges.c.path.startswith(step, autoescape=True)
    found = _spend(store, charges.c.path, run, near)
    return sum(it.usd for path, it in found.items() if within(path, step))


def spend_of_call(store: Store, run: str, call: int) -> Spend:
    return _spend(store, charges.c.call, run, charges.c.call == call).get(call, Spend())


@retried
def _spend(store: Store, group: ColumnElement[Any], run: str, *only: Any) -> dict[Any, Spend]:
    query = (
        select(
            group,
            func.sum(charges.c.usd),
            func.sum(case((charges.c.assumed, charges.c.usd), else_=0.0)),
            *map(func.sum, charges.c["input_tokens", "output_tokens", "searches"]),
        )
        .where(charges.c.run == run, *only)
        .group_by(group)
    )
    with store.transaction() as db:
        return {key: Spend(*sums) for key, *sums in db.execute(query)}
