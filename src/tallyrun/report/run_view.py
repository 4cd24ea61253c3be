"""The data on one run's page, for both report.html and the server."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from tallyrun.report import reviews
from tallyrun.report.paging import Page, page_of
from tallyrun.report.repeats import Repeats
from tallyrun.report.result import Result
from tallyrun.report.timeline import group_of, idle_seconds, timeline
from tallyrun.store import activity, decisions, queries
from tallyrun.store.database import Store
from tallyrun.store.records import CallRecord, RunRecord, Spend

T = TypeVar("T")

PAGE_SIZES = {
    "calls": 100,
    "steps": 100,
    "reviews": 10,
    "refusals": 50,
    "notes": 20,
    "asks": 10,
    "decisions": 10,
}
_COLOURS = 6  # as many as the style sheet has


class RunView:
    """`pages` has a page number for each long list. Without it, all rows and texts are loaded."""

    def __init__(
        self, store: Store, run: RunRecord, result: Result, pages: Mapping[str, int] | None = None
    ) -> None:
        self._store, self._pages = store, pages
        self.run, self.result = run, result
        records = queries.steps_of(store, run.id)
        self.all_calls = calls = list(queries.calls_of(store, run.id, texts=pages is None))
        spend = queries.spend_by(store, "call", run=run.id)
        made = [call for call in calls if call.started >= run.started]  # not the reused ones
        self.calls = len(made)
        self.total = sum(spend.values(), Spend())
        waiting_now = activity.waiting_for_money(store) if run.outcome == "running" else set()
        working = [_without_waits(it, it.id in waiting_now and it.id not in spend) for it in calls]
        self.timeline = timeline(run, records, working, spend)
        self.idle = idle_seconds(run, records, working)
        self.seconds = max(0, (run.ended or time.time()) - run.started - self.idle)
        self.costs = _costs(result)
        groups = dict.fromkeys(group_of(call.path) for call in calls)
        self.hues = {group: n % _COLOURS for n, group in enumerate(groups)}
        self.reworks = len({(it.path, it.round) for it in made if it.round > 1})
        waiting = decisions.undecided(records, result.decisions)
        self.waiting = {it.path for it in waiting}
        self.asks = self._page("asks", waiting)
        self.decisions = self._page("decisions", result.decisions[::-1])
        self.rows = self._page("calls", self.timeline.rows)
        self.steps = self._page("steps", result.steps)
        self.notes = self._page("notes", result.typed_notes)
        self.output_files = {
            it.path: file for it in result.steps if (file := it.details.get("output_file"))
        }
        own = (it.details for it in result.steps if "reused" not in it.details)
        self.branches = list(dict.fromkeys(it["branch"] for it in own if "branch" in it))
        so_far = reviews.with_rounds_so_far(result.steps, run.outcome)
        self.reviewed = self._page("reviews", reviews.reviewed(so_far))
        self.refusals = self._page("refusals", queries.refusals(store, run.id))
        self.repeats: Repeats[int] = Repeats()  # by the id of the call that shows it

    def reviews(self) -> Iterator[reviews.Review]:
        return reviews.reviews(self._store, self.run.id, self.reviewed.items, self.result.steps)

    def _page(self, name: str, items: Sequence[T]) -> Page[T]:
        if self._pages is None:
            return page_of(items, 1, sys.maxsize)
        return page_of(items, self._pages.get(name, 1), PAGE_SIZES[name])


def _without_waits(call: CallRecord, has_only_waited: bool) -> CallRecord:
    """As if it had done all of its waiting first."""
    if has_only_waited:
        return replace(call, started=time.time())
    return replace(call, started=call.started + call.waited) if call.waited else call


def _costs(result: Result) -> dict[str, float]:
    """By group of steps, the costliest first."""
    costs: dict[str, float] = defaultdict(float)
    for step in result.steps:
        if step.cost_usd:
            costs[group_of(step.path)] += step.cost_usd
    return dict(sorted(costs.items(), key=lambda pair: -pair[1]))
