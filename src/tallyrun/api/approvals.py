"""Deciding on a run that waits for approval."""

from typing import Unpack

from tallyrun.api.history import open_store
from tallyrun.api.options import ResumeOptions
from tallyrun.api.running import resume
from tallyrun.engine.events import Decider, Decision, Question
from tallyrun.errors import UsageError, suggest
from tallyrun.report.result import Result
from tallyrun.store import views


def questions(run: str) -> list[Question]:
    """What a run is waiting to have approved."""
    with open_store() as store:
        steps = views.steps_of(store, views.find_run(store, run).id)
    waiting = (it for it in steps if it.outcome == "paused" and "question" in it.details)
    return [Question(it.path, it.details["question"], it.key) for it in waiting]


def question(run: str, step: str | None = None) -> Question:
    found = {it.path: it for it in questions(run)}
    if not found:
        raise UsageError(f"The run '{run}' is not waiting for approval. See `tallyrun show {run}`.")
    if step is None and len(found) > 1:
        raise UsageError(f"Several steps are waiting. Name one of: {', '.join(found)}.")
    if step is not None and step not in found:
        raise UsageError(f"No step '{step}' is waiting. {suggest(step, found)}")
    return found[step or next(iter(found))]


def deciding(seen: Question, decision: Decision, otherwise: Decider | None = None) -> Decider:
    """Gives the decision for the text that was seen, and for no other."""

    async def decide(asked: Question) -> Decision | None:
        if (asked.path, asked.key) == (seen.path, seen.key):
            return decision
        return await otherwise(asked) if otherwise else None

    return decide


def approve(
    run: str = "last", step: str | None = None, comment: str = "", **options: Unpack[ResumeOptions]
) -> Result:
    """Approve the text that a run is showing, and go on with the run."""
    decide = deciding(question(run, step), Decision(True, comment))
    return _go_on(run, decide, options)


def reject(
    run: str = "last", step: str | None = None, comment: str = "", **options: Unpack[ResumeOptions]
) -> Result:
    """Reject it, which fails that step."""
    decide = deciding(question(run, step), Decision(False, comment))
    return _go_on(run, decide, options)


def _go_on(run: str, decide: Decider, options: ResumeOptions) -> Result:
    chosen: ResumeOptions = {**options, "decide": decide}
    return resume(run, **chosen)
