"""Taking a run that this process owns as far as it can go, with its folder kept up to date."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from tallyrun.api.options import Options, tell
from tallyrun.api.tracing import traced
from tallyrun.definition.model import Pipeline
from tallyrun.engine import runner
from tallyrun.engine.events import Event
from tallyrun.engine.preflight import preflight
from tallyrun.engine.session import Session
from tallyrun.library.portable import portable
from tallyrun.report.folder import Folder
from tallyrun.report.result import Result, result_of
from tallyrun.runtimes import make_runtime
from tallyrun.settings import Settings
from tallyrun.store import views
from tallyrun.store.journal import Journal


@dataclass
class Driver:
    """Making one raises UsageError unless the pipeline can run under these settings."""

    pipeline: Pipeline
    settings: Settings
    options: Options
    leaving: asyncio.Event = field(default_factory=asyncio.Event)  # hands a cluster's run on

    def __post_init__(self) -> None:
        self.runtime = make_runtime(self.settings)
        preflight(self.pipeline, self.runtime)

    async def drive(self, journal: Journal, *, resumed: bool = False, redo: bool = False) -> Result:
        store = journal.lease.store
        record = views.find_run(store, journal.run)
        folder = Folder(store, record)

        def emit(event: Event) -> None:
            folder.watch(event)
            trace(event)
            if session.crew:
                session.crew.watch(event)
            tell(self.options, event)

        def conclude() -> Result:
            if session.ancestor or session.crew:
                folder.open()  # for the calls that were copied from it, or made elsewhere
            result = result_of(store, views.find_run(store, record.id))
            folder.close(result)
            return result

        folder.open()
        decide = self.options.get("decide")
        session = Session(record, self.settings, journal, self.runtime, emit, resumed, redo, decide)
        if record.cluster:
            from tallyrun.cluster.crew import Cluster

            session.crew = Cluster(session, portable, self.leaving)
        try:
            async with traced(store, self.settings, partial(tell, self.options)) as trace:
                await runner.drive(session, self.pipeline)
        except asyncio.CancelledError:
            conclude()
            raise
        return conclude()
