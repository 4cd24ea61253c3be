"""What a `call` step's function can learn about the run that called it."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tallyrun.errors import UsageError

if TYPE_CHECKING:  # each function process imports this module, so it must be quick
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
    redo: bool = False  # the user asked to repeat what a crash cut off
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def degrade(self, note: str) -> None:
        """Say what is missing from the value that the function returns."""
        self.notes.append(note)

    def remark(self, note: str) -> None:
        """Add a line to the run's summary, leaving its outcome as it is."""
        self.remarks.append(note)


current: ContextVar[Context] = ContextVar("tallyrun")


def context() -> Context:
    """The context of the step that is calling this function."""
    if (found := current.get(None)) is None:
        raise UsageError("context() works only inside a function that a pipeline is calling.")
    return found
