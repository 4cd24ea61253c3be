"""Forecasting a run's cost and time. Nothing is spent, and none of a user's code is run."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from tallyrun.definition.inputs import bind_inputs
from tallyrun.definition.loader import Loaded
from tallyrun.definition.model import Pipeline
from tallyrun.engine.events import RunStarted
from tallyrun.engine.limits.effective import RUN_USD
from tallyrun.engine.placement import runtimes_of
from tallyrun.forecast import graph, ranges
from tallyrun.forecast.ceilings import Ceilings, ceilings, or_infinity
from tallyrun.forecast.history import History, history, version
from tallyrun.service.history import open_store
from tallyrun.store.database import Store, StoreError
from tallyrun.store.records import RunRecord


@dataclass(frozen=True)
class Forecast:
    ceilings: Ceilings
    runtime: str
    runtimes: list[str]  # those that its agents run on
    past: History
    likely: ranges.Likely | None
    back_test: ranges.BackTest | None
    trouble: str | None  # why the stored runs could not be read

    @property
    def cap_usd(self) -> float:
        return RUN_USD if self.ceilings.cap is None else or_infinity(self.ceilings.cap)

    @property
    def most_usd(self) -> float:
        return min(self.cap_usd, self.ceilings.usd)

    def as_json(self) -> dict[str, Any]:
        return {
            "steps": _steps(self.ceilings),
            "most_agents": _count(self.ceilings.agents),
            "most_usd": _finite(self.most_usd),
            "cap_usd": _finite(self.cap_usd),
            "runtime": self.runtime,
            "runtimes": self.runtimes,
            "earlier_runs": len(self.past.samples),
            "capped_runs": self.past.capped,
            "likely": self.likely and asdict(self.likely),
            "back_test": self.back_test and asdict(self.back_test),
        }


def forecast(loaded: Loaded, given: Mapping[str, Any], runtime: str) -> Forecast:
    known = known_inputs(loaded.pipeline, given)
    past, trouble = History([], 0), None
    try:
        with open_store() as store:
            past = history(store, loaded.pipeline.name, loaded.snapshot["root"], runtime)
    except StoreError as error:  # checking a file must work where nothing can be stored
        trouble = str(error)
    likely = ranges.likely(past.samples, version(loaded.snapshot), known)
    tested = ranges.back_test(past.samples)
    used = runtimes_of(loaded.pipeline, known, runtime)
    return Forecast(ceilings(loaded.pipeline, known), runtime, used, past, likely, tested, trouble)


def run_started(store: Store, run: RunRecord, pipeline: Pipeline) -> RunStarted:
    """The event that opens a new run, with its size and what runs like it have cost."""
    agents = ceilings(pipeline, run.inputs).agents
    if not agents or run.options.get("limit") or run.options.get("ancestor"):  # no whole run
        return RunStarted(run, agents)
    past = history(store, run.pipeline, run.definition["root"], run.runtime, timed=False).samples
    if likely := ranges.likely(past, version(run.definition), run.inputs):
        return RunStarted(run, agents, (likely.usd.low, likely.usd.high))
    costs = [it.usd for it in past]
    return RunStarted(run, agents, (min(costs), max(costs)) if costs else None)


def known_inputs(pipeline: Pipeline, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given inputs and the defaults. Unlike in a run, a required input may be missing."""
    optional = {name: replace(it, required=False) for name, it in pipeline.inputs.items()}
    bound = bind_inputs(replace(pipeline, inputs=optional), given)
    return {
        name: value
        for name, value in bound.items()
        if value is not None or not pipeline.inputs[name].required
    }


def _steps(level: Ceilings) -> list[dict[str, Any]]:
    return [
        {
            "path": it.path,
            "does": graph.does(it),
            "needs": sorted(it.step.needs),
            "most_items": _count(it.items),
            "most_agents": _count(it.agents),
            "steps": _steps(it.inner) if it.inner else [],
        }
        for it in level.steps
    ]


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _count(number: float) -> int | None:
    return int(number) if math.isfinite(number) else None
