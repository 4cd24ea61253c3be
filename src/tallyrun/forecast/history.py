"""The stored runs on which a forecast is based."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import Connection, func, select

from tallyrun.engine.jobs.perform import digest
from tallyrun.forecast.ranges import Sample
from tallyrun.runtimes import is_scripted
from tallyrun.store.database import Store
from tallyrun.store.tables import accounts, calls, runs, steps

MOST_RUNS = 100


@dataclass(frozen=True)
class History:
    samples: list[Sample]  # oldest first
    capped: int  # runs that are paused at a cap, and so cost more than is known


def version(snapshot: Mapping[str, Any]) -> str:
    return digest(sorted(snapshot["files"].items()))


def history(store: Store, name: str, root: str, runtime: str, *, timed: bool = True) -> History:
    """Of the pipeline `name` in the file `root`. Unless `timed`, each sample has 0 seconds."""
    samples, capped = [], 0
    with store.transaction() as db:
        for run, snapshot in islice(_whole_runs(db, name, root, runtime), MOST_RUNS):
            if run.reason == "budget":
                capped += 1
            else:
                inputs = db.scalar(select(runs.c.inputs).where(runs.c.id == run.id)) or {}
                usd = round(run.usd, 9)  # the order of a sum must not decide what is in a range
                seconds = _covered(_work(db, run.id)) if timed else 0
                samples.append(Sample(version(snapshot), inputs, usd, seconds))
    return History(samples[::-1], capped)


def _whole_runs(db: Connection, name: str, root: str, runtime: str) -> Iterator[tuple[Any, Any]]:
    """The runs of this file that were meant to do all its work. Newest first.

    The JSON is read here, since Postgres cannot look inside any that holds a NUL.
    """
    query = (
        select(
            *runs.c["id", "reason", "options"], func.coalesce(accounts.c.spent, 0.0).label("usd")
        )
        .outerjoin(accounts, accounts.c.name == runs.c.id)
        .where(
            runs.c.pipeline == name,
            runs.c.runtime == runtime,
            runs.c.outcome.in_(("complete", "degraded")) | (runs.c.reason == "budget"),
        )
        .order_by(runs.c.started.desc())
        .limit(10 * MOST_RUNS)
    )
    for run in db.execute(query).all():
        if run.options.get("scripted") and not is_scripted(runtime):
            continue  # it began on a script, and was resumed on a model
        if not (run.options.get("limit") or run.options.get("ancestor")):
            snapshot = db.scalar(select(runs.c.definition).where(runs.c.id == run.id))
            if snapshot and snapshot["root"] == root:
                yield run, snapshot


def _work(db: Connection, run: str) -> Iterator[tuple[float, float]]:
    """The periods in which agents, commands and functions ran. None includes a pause."""
    yield from db.execute(
        select(calls.c.started + calls.c.waited, calls.c.ended).where(
            calls.c.run == run, calls.c.ended.is_not(None)
        )
    )
    # A fan-out or a nested pipeline has no key, and may hold an approval.
    own = (steps.c.run == run, steps.c.ended.is_not(None), steps.c.key != "")
    for step in db.execute(select(*steps.c["started", "ended", "details"]).where(*own)):
        if "question" not in step.details:
            yield step.started, step.ended


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    total = reached = 0.0
    for start, end in sorted(map(tuple, spans)):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total
