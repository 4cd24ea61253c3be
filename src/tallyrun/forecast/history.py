"""The stored runs that say something about the next one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, exists, func, select

from tallyrun.definition.loader import Loaded
from tallyrun.engine.jobs import digest
from tallyrun.forecast.ranges import Sample
from tallyrun.store.database import Store
from tallyrun.store.tables import accounts, calls, charges, runs, steps

MOST_RUNS = 100


@dataclass(frozen=True)
class History:
    samples: list[Sample]  # oldest first
    capped: int  # runs that are paused at a cap, and so cost more than is known


def version(snapshot: Mapping[str, Any]) -> str:
    return digest(sorted(snapshot["files"].items()))


def history(store: Store, loaded: Loaded, runtime: str) -> History:
    samples, capped = [], 0
    with store.transaction() as db:
        for run in db.execute(_whole_runs(loaded, runtime)).all():
            if run.reason == "budget":
                capped += 1
            else:
                seconds = _covered(_work(db, run.id))
                usd = round(run.usd, 9)  # the order of a sum must not decide what is in a range
                samples.append(Sample(version(run.definition), run.inputs, usd, seconds))
    return History(samples[::-1], capped)


def _whole_runs(loaded: Loaded, runtime: str) -> Select[Any]:
    """The latest runs of this file that did, or were stopped from doing, all of its work."""
    query = (
        select(
            *runs.c["id", "reason", "inputs", "definition"],
            func.coalesce(accounts.c.spent, 0.0).label("usd"),
        )
        .outerjoin(accounts, accounts.c.name == runs.c.id)
        .where(
            runs.c.pipeline == loaded.pipeline.name,
            runs.c.runtime == runtime,
            runs.c.outcome.in_(("complete", "degraded")) | (runs.c.reason == "budget"),
            runs.c.options["limit"].as_integer().is_(None),
            runs.c.options["ancestor", "run"].as_string().is_(None),
            runs.c.definition["root"].as_string() == loaded.snapshot["root"],
        )
        .order_by(runs.c.started.desc())
        .limit(MOST_RUNS)
    )
    # A run may have begun on a script and been resumed on a model.
    pretend = exists().where(charges.c.run == runs.c.id, charges.c.day.startswith("pretend"))
    return query if runtime == "script" else query.where(~pretend)


def _work(db: Connection, run: str) -> Iterator[tuple[float, float]]:
    """When agents, commands and functions were at work. No such span reaches over a pause."""
    yield from db.execute(
        select(calls.c.started, calls.c.ended).where(calls.c.run == run, calls.c.ended.is_not(None))
    )
    yield from db.execute(
        select(steps.c.started, steps.c.ended).where(
            steps.c.run == run,
            steps.c.ended.is_not(None),
            steps.c.key != "",  # not a fan-out or a nested pipeline, which may hold an approval
            steps.c.details["question"].as_string().is_(None),
        )
    )


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    total = reached = 0.0
    for start, end in sorted(map(tuple, spans)):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total
