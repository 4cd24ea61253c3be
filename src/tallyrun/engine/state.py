"""What the steps of one run share, and where each of them stands in it."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tallyrun.engine.agent.prompt_cache import PromptCache
from tallyrun.engine.agent.search_cache import SearchCache
from tallyrun.engine.events import Decider, Notice, Watcher
from tallyrun.engine.executor import Executor
from tallyrun.engine.functions.pool import FunctionPool
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.ledger import Cap, Ledger
from tallyrun.engine.limits.origins import Origins
from tallyrun.engine.limits.protected import Protected
from tallyrun.engine.limits.slots import Slots
from tallyrun.engine.masking import mask_for
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.runtimes.protocol import Pause, Runtime
from tallyrun.sandbox.policy import Policy, caches_of
from tallyrun.settings import Settings, user_file
from tallyrun.store import queries
from tallyrun.store.ancestry import Ancestor
from tallyrun.store.journal import Journal
from tallyrun.store.machines import folder_of
from tallyrun.store.records import RunRecord, StepRecord


@dataclass
class RunState:
    """One process's turn at a run, from its start or a resume."""

    run: RunRecord
    settings: Settings
    journal: Journal
    runtime: Runtime
    emit: Watcher
    resumed: bool = False
    redo: bool = False  # repeat effects that a crash left uncertain
    decide: Decider | None = None
    executor: Executor | None = None
    payer: str = ""
    checked_paths: Mapping[str, str] = field(default_factory=dict)  # see `Origins.of`
    pauses: list[Pause] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # for the summary; they change no outcome
    saved: set[Path] = field(default_factory=set)

    def __post_init__(self) -> None:
        lease, settings = self.journal.lease, self.settings
        pretend = settings.runtime == "script"
        self.slots = Slots(lease, settings.concurrency, self.emit)
        self.ledger = Ledger(lease, self.slots, settings.day_usd, self.emit, pretend)
        self.folder = folder_of(lease.store, self.run)
        self._finding_payer = asyncio.Lock()
        self.prompt_cache = PromptCache(self.runtime.tool_size)
        self.searches = None if pretend else SearchCache()  # a script has a result for each
        self.mask = mask_for(settings, self.run.options.get("secrets", ()))
        self.protected = Protected()
        self.functions = FunctionPool(self.mask, self.protected.neighbours)
        ancestor = self.run.options.get("ancestor")
        self.ancestor = Ancestor(**ancestor) if ancestor else None
        self.private = (settings.home.resolve(), user_file().resolve())  # out of agents' reach

    @cached_property
    def commits(self) -> list[StepRecord]:
        """The steps that had ended in a commit when this was first asked."""
        stored = queries.steps_of(self.journal.lease.store, self.run.id) if self.resumed else ()
        return [record for record in stored if "commit" in record.details]

    async def find_payer(self) -> None:
        """Who pays for the calls that this process makes. Raises Pause if nobody can."""
        async with self._finding_payer:
            if not self.payer:
                payer = await self.runtime.payer()
                self.payer = f"{self.run.runtime}: {payer}"
                self.journal.update(payer=payer)
                self.emit(Notice(f"Runtime {self.run.runtime}, paid by {payer}."))

    def policy(self, workspace: Workspace) -> Policy:
        """What the sandbox allows by default."""
        return Policy(
            caches=caches_of(self.settings.home, self.run.workspace),
            private=self.private,
            read_only=(*map(Path, workspace.frozen), *self.protected.inside(workspace.path)),
            root=workspace.root,
        )

    def pause(self, pause: Pause) -> None:
        if pause not in self.pauses:
            self.pauses.append(pause)

    def check_halt(self) -> None:
        """Once money, quota or the login has run out, nothing more starts."""
        for pause in self.pauses:
            if pause.reason in ("budget", "quota", "login"):
                raise pause.with_traceback(None)


@dataclass(frozen=True)
class Frame:
    """A step's path, and all that it inherits from the steps and pipelines around it."""

    path: str
    workspace: Workspace
    caps: tuple[Cap, ...]
    limits: EffectiveLimits = field(default_factory=EffectiveLimits)
    gates: tuple[asyncio.Semaphore, ...] = ()  # each pipeline's `concurrency`, innermost first
    after: str = ""  # a digest of the steps named in `after`, whose work may reach it as files
    optional: bool = False  # the run may go on if this fails: see `optional` and `quorum`
    origins: Origins = field(default_factory=Origins)

    def child(self, name: str) -> "Frame":
        return replace(self, path=f"{self.path}/{name}" if self.path else name)
