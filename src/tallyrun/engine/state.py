"""What one process knows of a run, from its start or a resume until it stops."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tallyrun.engine.events import Decider, Watcher
from tallyrun.engine.limits.protected import Protected
from tallyrun.engine.masking import mask_for
from tallyrun.engine.revision import Revision, comments_by_path
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.notes import Note
from tallyrun.runtimes.protocol import Pause
from tallyrun.sandbox.policy import Policy, caches_of
from tallyrun.settings import Settings, user_file
from tallyrun.store import queries
from tallyrun.store.database import folder_of
from tallyrun.store.journal import Ancestor, Journal
from tallyrun.store.records import RunRecord, StepRecord


@dataclass
class RunState:
    run: RunRecord
    settings: Settings
    journal: Journal
    emit: Watcher
    resumed: bool = False
    redo: bool = False  # repeat effects that a crash left uncertain
    decide: Decider | None = None
    checked_paths: Mapping[str, str] = field(default_factory=dict)  # see `Origins.of`
    pauses: list[Pause] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)  # about the run as a whole
    artifacts: Path | None = None  # the folder that agents may use beside the workspace
    began: float = field(default_factory=time.time)
    reading_context: dict[object, asyncio.Future[str]] = field(default_factory=dict)
    batched_writers: dict[Path, Pause] = field(default_factory=dict)  # by their workspaces
    saved: set[Path] = field(default_factory=set)

    def __post_init__(self) -> None:
        settings = self.settings
        self.folder = folder_of(self.journal.lease.store, self.run)
        self.mask = mask_for(settings, self.run.options.get("secrets", ()))
        self.protected = Protected()
        ancestor = self.run.options.get("ancestor")
        self.ancestor = Ancestor(**ancestor) if ancestor else None
        self.revision = Revision.of(self.run)
        self.comments = comments_by_path(self.run.options.get("comments", ()))
        self.private = (settings.home.resolve(), user_file().resolve())  # out of agents' reach

    @cached_property
    def commits(self) -> list[StepRecord]:
        """The steps that had ended in a commit when this was first asked."""
        stored = queries.steps_of(self.journal.lease.store, self.run.id) if self.resumed else ()
        return [record for record in stored if "commit" in record.details]

    def policy(self, workspace: Workspace) -> Policy:
        """What the sandbox allows by default."""
        return Policy(
            caches=caches_of(self.settings.home, self.run.workspace),
            private=self.private,
            read_only=(*map(Path, workspace.frozen), *self.protected.inside(workspace.path)),
            root=workspace.root,
            artifacts=self.artifacts,
        )

    def pause(self, pause: Pause) -> None:
        if pause not in self.pauses:
            self.pauses.append(pause)

    def check_halt(self, runtime: str | None = None) -> None:
        """Nothing more starts after a stop, or once agents cannot be paid for or reached.

        An agent gives its `runtime`, since the trouble of another runtime need not stop it.
        """
        for pause in self.pauses:
            mine = runtime is None or pause.runtime in (None, runtime or self.run.runtime)
            unavailable = mine and pause.reason in ("quota", "outage", "login")
            if unavailable or pause.reason in ("budget", "interrupted"):
                raise pause.with_traceback(None)
