"""Driving a run that this process owns until it ends or pauses, and keeping its folder current."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tallyrun import library
from tallyrun.definition.model import Pipeline
from tallyrun.engine import runner
from tallyrun.engine.batches.timing import is_direct
from tallyrun.engine.events import Event, RunStarted
from tallyrun.engine.executor import Executor
from tallyrun.engine.limits.imports import no_new_modules
from tallyrun.engine.preflight import preflight, require_batches
from tallyrun.engine.state import RunState
from tallyrun.library.portable import portable
from tallyrun.report.folder import Folder
from tallyrun.report.result import Result, result_of
from tallyrun.runtimes import make_runtime
from tallyrun.service.batches import refuse_cluster
from tallyrun.service.forecasting import run_started
from tallyrun.service.options import Options, tell
from tallyrun.service.tracing import traced
from tallyrun.settings import Settings
from tallyrun.store import decisions, queries
from tallyrun.store.database import Store
from tallyrun.store.journal import NOT_CANCELLED, PAUSED, Journal, Taken
from tallyrun.store.records import BatchPlan


@dataclass
class Driver:
    """Making one raises UsageError unless the pipeline can run under these settings."""

    pipeline: Pipeline
    settings: Settings
    options: Options
    workspace: Path
    inputs: Mapping[str, Any]
    leaving: asyncio.Event = field(default_factory=asyncio.Event)  # hands a cluster's run on

    def __post_init__(self) -> None:
        self.runtime = make_runtime(self.settings)
        preflight(self.pipeline, self.runtime, self.workspace, self.inputs)

    def check_batches(self, plan: BatchPlan | None, cluster: bool) -> None:
        if plan:
            refuse_cluster(cluster)
        if not is_direct(plan):
            require_batches(self.pipeline, self.runtime, self.inputs)

    async def drive(self, journal: Journal, *, resumed: bool = False, redo: bool = False) -> Result:
        store = journal.lease.store
        record = queries.find_run(store, journal.run)
        folder = Folder(store, record)
        known = len(decisions.of_run(store, record.id))

        def emit(event: Event) -> None:
            folder.watch(event)
            trace(event)
            executor.watch(event)
            tell(self.options, event)

        def conclude() -> Result:
            if state.ancestor or executor.agents.batcher.plan or not executor.makes_every_call:
                folder.open()  # for the calls that were copied, charged late, or made elsewhere
            result = result_of(store, queries.find_run(store, record.id))
            folder.close(result)
            return result

        folder.open()
        decide = self.options.get("decide")
        state = RunState(record, self.settings, journal, emit, resumed, redo, decide)
        state.checked_paths = library.CHECKED_PATHS
        if record.cluster:
            from tallyrun.cluster.coordinator import Coordinator

            executor: Executor = Coordinator(state, self.runtime, portable, self.leaving)
        else:
            executor = Executor(state, self.runtime)
        with no_new_modules(self.pipeline, Path(record.workspace)):
            try:
                async with traced(store, self.settings, partial(tell, self.options)) as trace:
                    emit(
                        RunStarted(record) if resumed else run_started(store, record, self.pipeline)
                    )
                    await runner.drive(executor, self.pipeline)
            except asyncio.CancelledError:
                conclude()
                raise
            result = conclude()
        # A decision may have come while other steps were running. This is checked after the run
        # has paused, so whoever decides later sees the pause, and resumes the run themselves.
        hurry = executor.agents.batcher.go_direct_now
        if result.outcome != "paused" or not (hurry or _newly_decided(store, record.id, known)):
            return result
        journal = Journal(journal.lease, record.id)
        try:
            journal.claim(PAUSED, NOT_CANCELLED)
        except Taken:
            return result
        self.runtime = make_runtime(self.settings)
        return await self.drive(journal, resumed=True)


def _newly_decided(store: Store, run: str, known: int) -> bool:
    """Whether the run has more than `known` decisions, and has not acted on one of them."""
    if len(made := decisions.of_run(store, run)) == known:
        return False
    steps = queries.steps_of(store, run)
    return decisions.asked(steps) != decisions.undecided(steps, made)
