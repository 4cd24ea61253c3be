"""The `approve` step. A decision counts only for the very text that the person saw."""

from dataclasses import dataclass, replace

from tallyrun.engine.events import Question
from tallyrun.engine.jobs import success
from tallyrun.engine.session import Place, Session
from tallyrun.engine.workspace import Workspace
from tallyrun.runtimes.protocol import Pause
from tallyrun.store.records import StepRecord


@dataclass(frozen=True)
class Approval:
    text: str

    def writes(self, workspace: Workspace) -> bool:
        return False

    async def run(self, session: Session, place: Place, earlier: StepRecord) -> StepRecord:
        question = Question(place.path, self.text, earlier.key)
        decision = await session.decide(question) if session.decide else None
        if decision is None:
            run = session.run.id
            how = f"Read it and decide with `tallyrun approve {run}` or `tallyrun reject {run}`."
            session.pause(pause := Pause("approval", f"{place.path} waits for approval. {how}"))
            return replace(
                earlier, outcome="paused", error=str(pause), details={"question": self.text}
            )
        if not decision.approved:
            error = f"It was rejected{decision.comment and ': '}{decision.comment or '.'}"
            return replace(earlier, outcome="failed", error=error, details={"question": self.text})
        return success(place, decision.comment, question=self.text)
