"""What a `call` step's function can learn about the run that called it."""

from __future__ import annotations

import os
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tallyrun.errors import UsageError
from tallyrun.notes import Note, Remark, Shortfall

if TYPE_CHECKING:  # each function process imports this module, so it must be quick
    from tallyrun.engine.limits.file_access import FileAccess
    from tallyrun.sandbox import Policy
    from tallyrun.settings import Settings
    from tallyrun.store.database import Store


@dataclass(frozen=True)
class Context:
    run: str
    date: str
    path: str  # the step's
    workspace: Path
    start: str | None  # in a worktree, the commit that the run began with
    folder: Path
    settings: Settings
    store: Store
    sandbox: Policy  # the default policy for commands in this step
    base: str | None = None  # like `start`, but in a revision the commit that it adds to
    redo: bool = False  # the user asked to repeat what a crash cut off
    trusted: tuple[str, ...] = ()  # the arguments that only the user or the pipeline's text filled
    notes: list[Note] = field(default_factory=list)

    @property
    def access(self) -> FileAccess:
        """What an untrusted path may name: the files that an agent may read by default."""
        from tallyrun.engine.limits.effective import EffectiveLimits
        from tallyrun.engine.limits.file_access import FileAccess
        from tallyrun.engine.workspace.folder import Workspace

        return FileAccess(
            Workspace(self.workspace.resolve()),
            EffectiveLimits(),
            self.sandbox.private,
            artifacts=self.sandbox.artifacts,
        )

    def locate(self, argument: str, path: str) -> Path:
        """Where a path in this argument leads. One from a step must stay inside the workspace."""
        from tallyrun.engine.limits.file_access import confine

        if argument not in self.trusted:
            confine(path, self.access)
        return self.workspace / os.path.expanduser(path)  # noqa: PTH111 (Path's may raise)

    def degrade(self, note: str) -> None:
        """Say what is missing from the value that the function returns."""
        self.notes.append(Shortfall(self.path, str(note)))

    def remark(self, note: str) -> None:
        """Add a line to the run's summary, leaving its outcome as it is."""
        self.notes.append(Remark(self.path, str(note)))


current: ContextVar[Context] = ContextVar("tallyrun")


def context() -> Context:
    """The context of the step that is calling this function."""
    if (found := current.get(None)) is None:
        raise UsageError("context() works only inside a function that a pipeline is calling.")
    return found
