"""What the server shows of a run beside its report: the graph, the agents at work, the files."""

import json
from contextlib import suppress
from functools import lru_cache

from tallyrun import library
from tallyrun.definition.loader import restore
from tallyrun.definition.model import Pipeline
from tallyrun.errors import UsageError
from tallyrun.forecast.ceilings import ceilings
from tallyrun.report.run_view import RunView
from tallyrun.service.revise import revisable
from tallyrun.store import activity
from tallyrun.store.database import Store
from tallyrun.web import graph, run_folder

MOST_AGENTS = 20


class LiveView:
    def __init__(self, store: Store, view: RunView) -> None:
        run, result = view.run, view.result
        is_running = run.outcome == "running"
        self.graph: graph.Graph | None = None
        self.revisable: tuple[list[str], str | None] = [], None
        with suppress(UsageError):  # a run whose pipeline no longer loads still has its page
            pipeline = _pipeline(json.dumps(run.definition))
            level = ceilings(pipeline, {})
            self.graph = graph.draw(level, result.steps, view.all_calls, is_running)
            if run.outcome in ("complete", "degraded", "failed"):
                self.revisable = revisable(store, run, pipeline)
        calls = [it for it in view.all_calls if is_running and it.outcome == "running"]
        self.agents = activity.of_calls(store, run.id, calls[:MOST_AGENTS])
        self.more_agents = len(calls[MOST_AGENTS:])
        self.queued = activity.queued(store, run.lease) if run.lease else 0
        self.files: list[run_folder.Entry] = []
        with suppress(OSError):
            self.files = run_folder.entries(result.folder)


@lru_cache(maxsize=16)  # a live page asks every second
def _pipeline(definition: str) -> Pipeline:
    return restore(json.loads(definition), library.FUNCTIONS)
