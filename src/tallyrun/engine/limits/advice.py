"""The cap to advise when a run pauses at its own: enough to finish, judged by its work so far.

A cap is not spent for being high, while one that is too low costs another pause and often the
prompt cache. So each guess leans high.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from tallyrun.definition.model import Ask, Nested, Pipeline, Step
from tallyrun.store import queries, spending
from tallyrun.store.database import Store
from tallyrun.store.records import RunRecord, StepRecord, within

MARGIN = 1.5
LONG_AGENT = 60  # requests that an agent may need in all, if it was stopped before half as many
GROWTH = 2  # how much more its later requests cost, since each carries the conversation so far
UNKNOWN_ITEMS = 10  # in a `for_each` that has not begun, or left in a `repeat`


@dataclass
class _Work:
    """An agent step, or one item of it, with its rounds and reviewers."""

    finished: bool
    usd: float = 0
    requests: int = 0
    stopped_midway: bool = False

    @property
    def projected(self) -> float:
        """What it will have cost at its end, judged by itself alone."""
        if self.finished:
            return self.usd
        if not self.stopped_midway:
            return 2 * self.usd  # it lacks a review or a round
        more = max(self.requests, LONG_AGENT - self.requests)
        return self.usd + GROWTH * more * self.usd / self.requests


def enough_to_finish(store: Store, run: RunRecord, pipeline: Pipeline, hold: float) -> float:
    """`hold` is the worst case of the request that did not fit. The last one needs as much room."""
    around, steps = dict(_agent_steps(pipeline)), queries.steps_of(store, run.id)
    groups = _work_by_step(store, run.id, [it for it in steps if _name(it.path) in around])
    typical = {name: usd for name, group in groups.items() if (usd := _typical(group))}
    unknown = max(typical.values(), default=hold)
    spent = left = 0.0
    for name, group in groups.items():
        each = typical.get(name, unknown)
        spent += sum(it.usd for it in group)
        left += sum(max(each - it.usd, it.usd) for it in group if not it.finished)
        if any(it.repeat for it in around[name]) and not all(it.finished for it in group):
            left += each * UNKNOWN_ITEMS
    for path in _not_begun(steps):
        for name in (it for it in around if within(it, _name(path))):
            many = sum(bool(it.for_each or it.repeat) for it in around[name]) > path.count("[")
            left += typical.get(name, unknown) * (UNKNOWN_ITEMS if many else 1)
    return _rounded_up(max(spent + MARGIN * left + hold, MARGIN * run.cap_usd))


def _name(path: str) -> str:
    """A step's path without item numbers."""
    return re.sub(r"\[\d+\]", "", path)


def _agent_steps(pipeline: Pipeline, *outer: Step) -> Iterator[tuple[str, tuple[Step, ...]]]:
    """The name of each, and the steps on the way to it, itself included."""
    for step in pipeline.steps.values():
        chain = (*outer, step)
        if isinstance(step.action, Ask):
            yield "/".join(it.name for it in chain), chain
        elif isinstance(step.action, Nested):
            yield from _agent_steps(step.action.pipeline, *chain)


def _work_by_step(store: Store, run: str, steps: list[StepRecord]) -> dict[str, list[_Work]]:
    works = {step.path: _Work(step.outcome != "paused") for step in steps if step.key}
    for path, outcome, usd, requests in spending.by_call(store, run):
        while path and path not in works:  # a reviewer's spend is its step's
            path = path.rpartition("/")[0]
        if work := works.get(path):
            work.usd += usd
            work.requests += requests
            work.stopped_midway |= outcome == "paused"
    groups = defaultdict(list)
    for path, work in works.items():
        groups[_name(path)].append(work)
    return groups


def _typical(group: list[_Work]) -> float:
    """What one item costs: as those that finished, or else as those that began."""
    begun = [it for it in group if it.usd]
    known = [it for it in begun if it.finished] or begun
    return fmean(it.projected for it in known) if known else 0


def _not_begun(steps: list[StepRecord]) -> set[str]:
    """The steps that wait for a paused one. They have no job yet, and no steps inside them."""
    outer = {it.path[: end.start()] for it in steps for end in re.finditer(r"[/\[]", it.path)}
    return {it.path for it in steps if it.outcome == "paused" and not it.key} - outer


def _rounded_up(usd: float) -> float:
    """To two digits, since it is a guess."""
    unit = 10 ** max(-2, math.floor(math.log10(usd)) - 1)
    return float(round(math.ceil(usd / unit) * unit, 2))
