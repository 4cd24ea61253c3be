"""`review: {approve: true}`: a person is the last reviewer of a draft."""

from dataclasses import dataclass

from tallyrun.definition.templates.text import outline
from tallyrun.engine.agent import feedback
from tallyrun.engine.agent.drafts import Draft
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.approval import Approval
from tallyrun.engine.jobs.effects import FunctionJob
from tallyrun.engine.jobs.perform import perform
from tallyrun.engine.state import RunState
from tallyrun.store.records import StepRecord
from tallyrun.util.text import trim

MOST_REJECTIONS = 20  # a program may be deciding, and the loop must end
MAX_DIFF = 200_000  # characters shown to a reviewer


@dataclass(frozen=True)
class Person:
    show: FunctionJob | None = None  # turns a draft into the text that they read

    async def ask(self, state: RunState, frame: Frame, draft: Draft, round: int) -> StepRecord:
        """If they have decided, the value has `approved` and their comment as `feedback`."""
        await frame.workspace.restore(draft.commit)
        diff = trim(await frame.workspace.diff(), MAX_DIFF) if draft.commit else ""
        shown = (
            (await self.show.call(state, frame, draft.value)).value if self.show else draft.value
        )
        shortfalls = (note.message for note in draft.notes(frame.path))
        text = feedback.question(outline(shown), diff, shortfalls)
        return await perform(state, frame.child(f"round{round}/approval"), Approval(text, True))
