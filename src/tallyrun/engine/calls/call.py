"""One request for an agent's answer, with the limits that it runs under."""

import asyncio
from dataclasses import dataclass

from tallyrun.engine.calls.edits import EditError
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import MIN_OUTPUT, Cap
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.runtimes.protocol import Request


@dataclass
class AgentCall:
    request: Request
    guard: Guard
    workspace: Workspace
    caps: tuple[Cap, ...]
    key: str  # a digest of its inputs, under which its answer is stored
    why: str  # the reason for the choice of model
    max_output: int
    gates: tuple[asyncio.Semaphore, ...] = ()
    commits: bool = False  # it writes in a worktree

    # These change while the call is made.
    min_output: int = MIN_OUTPUT
    commit: str | None = None  # the files as the agent left them
    edit_error: EditError | None = None  # why its last edits were refused

    @property
    def identity(self) -> tuple[str, int, str]:
        """What its attempts are stored under."""
        return self.request.path, self.request.round, self.key
