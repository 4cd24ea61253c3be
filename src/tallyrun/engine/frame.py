"""What a step inherits from the steps and pipelines around it."""

import asyncio
from dataclasses import dataclass, field, replace

from tallyrun.engine.calls.groups import Groups
from tallyrun.engine.executor import Executor
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.ledger import Cap
from tallyrun.engine.limits.origins import Origins
from tallyrun.engine.workspace.folder import Workspace


@dataclass(frozen=True)
class Frame:
    executor: Executor
    path: str  # the step's, such as research[2] or draft/round1/timing
    workspace: Workspace
    caps: tuple[Cap, ...]
    limits: EffectiveLimits = field(default_factory=EffectiveLimits)
    gates: tuple[asyncio.Semaphore, ...] = ()  # each pipeline's `concurrency`, innermost first
    after: str = ""  # a digest of the steps named in `after`, whose work may reach it as files
    optional: bool = False  # the run may go on if this fails: see `optional` and `quorum`
    groups: Groups | None = None  # in a fan-out with `per_call`
    origins: Origins = field(default_factory=Origins)
    runtime: str = ""  # as a step named it; if empty, the run's

    def child(self, name: str) -> "Frame":
        return replace(self, groups=None, path=f"{self.path}/{name}" if self.path else name)
