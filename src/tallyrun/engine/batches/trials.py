"""Finding out whether batches pay, for requests that are mostly one shared prefix.

Direct requests read that prefix from the prompt cache. In a batch a hit is not guaranteed, and a
miss costs more than the discount saves. So one request goes first and fills the cache, a few more
show what is saved, and only then do the rest follow. If nothing is saved, they go direct.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tallyrun.engine.batches.holds import Queued
from tallyrun.runtimes.batching import SharedPrefix
from tallyrun.store.batches import PrefixRecord

SMALL_RISK = 0.05  # dollars; requests that cannot lose more together go without a trial
TRIAL_RISK = 0.025  # dollars that a trial may lose, unless it would then be too short to tell
SHORTEST_TRIAL = 3
GROWTH = 50  # requests that may go for each one that has been tried


def has_failed(past: PrefixRecord) -> bool:
    """One miss does not count, since direct requests have to fill the cache too."""
    return past.saved - min(0, past.least_saved) < -1e-9


def admit(queued: Sequence[Queued], past: Mapping[str, PrefixRecord]) -> list[Queued]:
    """Those that may go now. The others wait for the results of these."""
    admitted = [it for it in queued if not it.due.prefix]
    sharing: dict[str, list[tuple[Queued, SharedPrefix]]] = defaultdict(list)
    for it in queued:
        if prefix := it.due.prefix:
            sharing[prefix.key].append((it, prefix))
    for key, group in sharing.items():
        risks = [prefix.risk for _, prefix in group]
        if key not in past and sum(risks) <= SMALL_RISK:
            admitted += (it for it, _ in group)
        else:
            most = _next_size(past.get(key, PrefixRecord()), max(risks))
            admitted += (replace(it, long_cache=True) for it, _ in group[:most])
    return admitted


def _next_size(past: PrefixRecord, risk: float) -> int:
    trial = max(SHORTEST_TRIAL, int(TRIAL_RISK / risk))
    size = max(trial, GROWTH * (past.ended - 1)) if past.ended else 1
    return max(0, size - past.waiting)
