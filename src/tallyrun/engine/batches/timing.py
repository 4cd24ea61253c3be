"""When to look at a batch again, and when to stop waiting for one."""

import time
from collections.abc import Sequence

from tallyrun.store.batches import BatchRecord
from tallyrun.store.records import BatchPlan

SHORTEST_WAIT, LONGEST_WAIT = 30, 600  # seconds between two looks at a batch
CANCEL_SECONDS = 15 * 60  # OpenAI takes up to ten minutes to cancel a batch
LATER_STEPS_SECONDS = 15 * 60
TURN_SECONDS = 20  # of a direct request
TOOL_TURNS = 10  # that an agent with tools is taken to need still


def plan_for(by: float | None, turns: int = 0, concurrency: int = 1) -> BatchPlan:
    """It leaves the time to cancel, to take so many `turns` direct, and to run the later steps."""
    margin = CANCEL_SECONDS + TURN_SECONDS * turns / concurrency + LATER_STEPS_SECONDS
    return {"by": by, "direct_at": by and by - margin}


def is_direct(plan: BatchPlan | None) -> bool:
    return not plan or (plan["direct_at"] is not None and plan["direct_at"] <= time.time())


def next_look(plan: BatchPlan | None, waiting: Sequence[BatchRecord]) -> float:
    """The longer a batch has taken, the less often it is asked about."""
    now = time.time()
    if not plan or is_direct(plan):
        return now + SHORTEST_WAIT
    age = now - max((it.submitted for it in waiting), default=now)
    usual = now + min(max(age / 5, SHORTEST_WAIT), LONGEST_WAIT)
    return min(usual, plan["direct_at"] or usual)
