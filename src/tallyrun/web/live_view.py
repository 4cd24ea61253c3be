"""What the server shows of a run beside its report: the graph, the agents at work, the files."""

import json
import time
from contextlib import suppress
from functools import lru_cache

from tallyrun import library
from tallyrun.definition.loader import restore
from tallyrun.definition.model import Pipeline
from tallyrun.errors import UsageError
from tallyrun.report.run_view import RunView
from tallyrun.service.revise import revisable
from tallyrun.store import activity
from tallyrun.store.database import Store
from tallyrun.store.records import CallRecord
from tallyrun.web import graph, run_folder

MOST_AGENTS = 20


class LiveView:
    def __init__(self, store: Store, view: RunView, graph_page: int) -> None:
        run, result = view.run, view.result
        is_running = run.outcome == "running"
        self.now = time.time()
        self.graph: graph.Graph | None = None
        self.revisable: tuple[list[str], str | None] = [], None
        with suppress(UsageError):  # a run whose pipeline no longer loads still has its page
            pipeline, nodes = _pipeline(json.dumps(run.definition))
            self.graph = graph.Graph(nodes, result.steps, view.all_calls, is_running, graph_page)
            if run.outcome in ("complete", "degraded", "failed"):
                self.revisable = revisable(store, run, pipeline)
        calls = _under_way(view) if is_running else []
        self.agents = activity.of_calls(store, run.id, calls[:MOST_AGENTS])
        self.more_agents = len(calls[MOST_AGENTS:])
        self.queued = activity.queued(store, run.lease) if run.lease else 0
        self.files: list[run_folder.Entry] = []
        with suppress(OSError):
            self.files = run_folder.entries(result.folder)


def _under_way(view: RunView) -> list[CallRecord]:
    """The calls that are running, and those that failed and wait to be tried again."""
    ended = {it.path for it in view.result.steps if it.outcome != "running"}
    latest = {it.path: it for it in view.all_calls}.values()
    return [
        it
        for it in latest
        if it.outcome == "running" or (it.outcome == "retried" and it.path not in ended)
    ]


@lru_cache(maxsize=16)  # a live page asks every second
def _pipeline(definition: str) -> tuple[Pipeline, dict[str, graph.Node]]:
    pipeline = restore(json.loads(definition), library.FUNCTIONS)
    return pipeline, graph.layout(pipeline)
