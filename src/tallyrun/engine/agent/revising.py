"""An agent step in a revision: it goes on from the result that an earlier run ended with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tallyrun.engine.agent import feedback
from tallyrun.engine.agent.task import AgentTask
from tallyrun.engine.calls.call import FollowUp
from tallyrun.engine.state import RunState
from tallyrun.store.records import Revised, Round


@dataclass(frozen=True)
class Revising:
    earlier: Revised
    comments: Sequence[str]  # all that `revise` has given this step
    background: str  # the step's `with_comment`

    @property
    def last_round(self) -> int:
        return self.earlier["rounds"][-1]["round"]

    @property
    def comment(self) -> str:
        """The new one, after any from a revision that failed before the agent could answer."""
        return "\n\n".join(self.comments[self.earlier["answered"] :])

    def message(
        self, state: RunState, task: AgentTask, workspace: Path
    ) -> tuple[str, FollowUp | None]:
        """To follow the prompt of an agent that starts afresh, and for its conversation."""
        sent_back = feedback.sent_back(self.comment, task.writes)
        parts = (feedback.quoted(self.earlier["value"]), self.background, sent_back)
        message = follow_up = "\n\n".join(filter(None, parts))
        if task.tools:
            own = workspace if workspace != Path(state.run.workspace) else None
            follow_up = f"{feedback.whereabouts(own, state.artifacts)}\n\n{message}"
        conversation = self.earlier["conversation"]
        return message, FollowUp(conversation, follow_up, revises=True) if conversation else None

    def rounds(self, new: list[Round], base: str | None) -> list[Round]:
        *before, last = self.earlier["rounds"]
        if base:
            new[0]["base"] = base
        return [*before, last | {"comment": self.comment}, *new]
