"""One request for an agent's answer, with the limits that it runs under."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from tallyrun.engine.calls.edits import EditError
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import MIN_OUTPUT, Cap
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.runtimes.protocol import Entry, Request


@dataclass(frozen=True)
class FollowUp:
    """One more message in a stored conversation, of this run or another."""

    conversation: str  # the attempt that gave its last answer
    message: str
    required: bool = True  # if not, the agent starts afresh where that is cheaper
    revises: bool = False  # it is a person's comment on finished work


@dataclass
class AgentCall:
    request: Request  # its prompt stands alone, for an agent that starts afresh
    guard: Guard
    workspace: Workspace
    caps: tuple[Cap, ...]
    key: str  # a digest of its inputs, under which its answer is stored
    why: str  # the reason for the choice of model
    max_output: int
    gates: tuple[asyncio.Semaphore, ...] = ()
    commits: bool = False  # it writes in a worktree
    follows: FollowUp | None = None
    # Saved entries as they were before their secrets were masked, by attempt and number.
    unmasked: dict[tuple[str, int], Sequence[Entry]] = field(default_factory=dict)
    runtime: str = field(kw_only=True)  # its name

    # These change while the call is made.
    min_output: int = MIN_OUTPUT
    commit: str | None = None  # the files as the agent left them
    attempt: str | None = None  # the latest
    edit_error: EditError | None = None  # why its last edits were refused

    @property
    def identity(self) -> tuple[str, int, str]:
        """What its attempts are stored under."""
        return self.request.path, self.request.round, self.key
