"""`repeat`: run a step again and again, until a condition holds or its bound is reached.

Each iteration is a step of its own, stored as `name[1]`, `name[2]` and so on. So a resume passes
quickly over the finished ones, and an agent starts each with a fresh conversation.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tallyrun.definition.model import Repeat, Step
from tallyrun.engine import outcomes, template_names
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.prepare import Scope
from tallyrun.engine.state import RunState
from tallyrun.notes import IterationsUsed, Note
from tallyrun.store.records import StepDetails, StepRecord

RunIteration = Callable[[Scope, Frame], Awaitable[StepRecord]]


async def repeat(
    state: RunState, step: Step, scope: Scope, run: RunIteration, frame: Frame
) -> StepRecord:
    """The record of the whole loop. Its value is that of the last iteration."""
    assert step.repeat
    most, started = step.repeat.most.render(scope), time.time()
    records: list[StepRecord] = []
    notes: list[Note] = []
    after, previous = frame.after, None
    for number in range(1, most + 1):
        own = {**scope, "iteration": number, "previous": previous}
        path = f"{frame.path}[{number}]"
        if state.revision and records:
            state.revision.note_order(path, [records[-1].path])
        last = await run(own, replace(frame, path=path, after=after))
        records.append(last)
        notes += outcomes.shortfalls(last)
        if not last.succeeded or _is_done(state, step.name, step.repeat, own, last):
            break
        # An iteration builds on the files of the one before, so it is redone if that one is.
        after, previous = digest(after, last.key, last.outcome, last.value), last.value
    else:
        if step.repeat.until:
            notes.append(IterationsUsed(frame.path, most))
    return replace(_combined(records, notes), started=started)


def _is_done(state: RunState, name: str, rule: Repeat, scope: Scope, last: StepRecord) -> bool:
    if rule.until is None:
        return False
    own = template_names.of_steps(state, {name: last})
    facts = {**scope["steps"], **own["steps"]}
    return rule.until.render({**scope, **own, "value": last.value, "steps": facts})


def _combined(records: list[StepRecord], notes: list[Note]) -> StepRecord:
    last = records[-1]
    details: StepDetails = {
        "iterations": [it.value for it in records if it.succeeded],
        "diff": "\n".join(filter(None, (it.details.get("diff") for it in records))),
        "score": last.details.get("score"),
    }
    if "comment" in last.details:
        details["comment"] = last.details["comment"]
    if "exit_code" in last.details:
        details["exit_code"] = last.details["exit_code"]
    if last.succeeded:
        return outcomes.success(last.value, notes, **details)
    error = f"Its iteration {len(records)} failed." if last.outcome == "failed" else None
    return StepRecord(last.outcome, None, error, notes, details)
