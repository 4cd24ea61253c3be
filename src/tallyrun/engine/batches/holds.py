"""Which of the requests that are due fit under the caps together, and with what output limit."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tallyrun.engine.limits.ledger import Cap
from tallyrun.runtimes.batching import Due
from tallyrun.runtimes.protocol import Model, Runtime
from tallyrun.store.records import CallRecord

SHARE = 0.5  # of what a cap has left, the most that is held only to allow longer answers


@dataclass(frozen=True)
class Queued:
    due: Due
    runtime: Runtime
    model: Model
    call: CallRecord
    caps: tuple[Cap, ...]  # without the day's
    least: int  # output tokens
    most: int
    turns: int
    long_cache: bool = False  # later batches are to read its shared prefix

    def limit(self, common: int) -> int:
        return max(self.least, min(self.most, common))


def fit(queued: Sequence[Queued], rooms: Mapping[str, float], day: str) -> list[tuple[Queued, int]]:
    """Each with its output limit. Those that are left out wait for the next batch."""
    left, chosen = dict(rooms), []
    for it in queued:
        usd, accounts = it.due.worst_cost(it.least), _accounts(it, day)
        if all(usd <= left[name] for name in accounts):
            chosen.append(it)
            left |= {name: left[name] - usd for name in accounts}

    def is_too_high(common: int) -> bool:
        more: dict[str, float] = defaultdict(float)
        for it in chosen:
            usd = it.due.worst_cost(it.limit(common)) - it.due.worst_cost(it.least)
            for name in _accounts(it, day):
                more[name] += usd
        return any(usd > SHARE * left[name] for name, usd in more.items())

    limits = range(0, max((it.most for it in chosen), default=0) + 1000, 1000)
    common = limits[max(0, bisect_right(limits, False, key=is_too_high) - 1)]
    return [(it, it.limit(common)) for it in chosen]


def _accounts(queued: Queued, day: str) -> list[str]:
    return [*(cap.account for cap in queued.caps), day]
