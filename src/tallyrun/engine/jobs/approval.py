"""The `approve` step. A decision counts only for the very text that the person saw."""

import asyncio
from dataclasses import dataclass, replace
from typing import ClassVar

from tallyrun.engine.events import Decider, Notice, Question
from tallyrun.engine.frame import Frame
from tallyrun.engine.outcomes import success
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.runtimes.protocol import Pause
from tallyrun.store import decisions
from tallyrun.store.records import DecisionRecord, StepDetails, StepRecord

POLL_SECONDS = 1


@dataclass(frozen=True)
class Approval:
    text: str
    of_draft: bool = False  # then a rejection with a comment is feedback, not a failure
    runs_while_halted: ClassVar[bool] = True  # a person needs no money, quota or login

    def writes(self, workspace: Workspace) -> bool:
        return False

    async def run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        run = state.run.id
        how = f"Read it and decide with `tallyrun approve {run}` or `tallyrun reject {run}`."
        how += ' With `-m "COMMENT"`, a rejection brings a new draft.' * self.of_draft
        cause = f"{frame.path} waits for approval."
        pause = Pause("approval", f"{cause} {how}", cause=cause)
        details: StepDetails = {**earlier.details, "question": state.mask(self.text)}
        waiting = replace(earlier, outcome="paused", error=str(pause), details=details)
        question = decisions.question_of(waiting)
        if state.decide and not _stored(state, question):
            state.journal.save(waiting, synced=False)  # so that it can be decided elsewhere too
            await _ask(state, state.decide, question)
        if (decision := _stored(state, question)) is None:
            state.pause(pause)
            return waiting
        if self.of_draft and (decision.approved or decision.comment.strip()):
            said = {"approved": decision.approved, "feedback": decision.comment}
            return success(said, question=self.text)
        if decision.approved:
            return success(decision.comment, question=self.text)
        error = f"It was rejected{decision.comment and ': '}{decision.comment or '.'}"
        details["rejections"] = details.get("rejections", 0) + 1
        return replace(earlier, outcome="failed", error=error, details=details)


def _stored(state: RunState, question: Question) -> DecisionRecord | None:
    return decisions.find(state.journal.lease.store, state.run.id, question.path, question.key)


async def _ask(state: RunState, decide: Decider, question: Question) -> None:
    """Store the answer of the run's own decider, unless somebody decides elsewhere first."""
    answer = asyncio.ensure_future(decide(question))
    try:
        while not (await asyncio.wait([answer], timeout=POLL_SECONDS))[0]:
            if first := _stored(state, question):
                raise decisions.AlreadyDecided(first)
        if decision := answer.result():
            store, comment = state.journal.lease.store, state.mask(decision.comment)
            decisions.add(store, state.run.id, question, decision.approved, comment)
    except decisions.AlreadyDecided as late:
        state.emit(Notice(str(late)))
    finally:
        answer.cancel()
