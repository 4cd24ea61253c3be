"""Looking at stored runs."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tallyrun import settings
from tallyrun.errors import UsageError, suggest
from tallyrun.report.result import Result, result_of
from tallyrun.store import batches, leases, queries
from tallyrun.store.database import Store, folder_of
from tallyrun.store.journal import ask_to_stop, calling
from tallyrun.store.records import RunRecord


@contextmanager
def open_store() -> Iterator[Store]:
    """Open the store, and mark the runs of crashed processes as paused."""
    with Store(settings.load(Path.cwd())) as store:
        leases.reap(store)
        yield store


def show(run: str = "last") -> Result:
    """A run's current state, by its id, the start or end of its id, or "last"."""
    with open_store() as store:
        return with_folder(store, queries.find_run(store, run))


def step_value(result: Result, step: str) -> Any:
    if step not in (paths := [it.path for it in result.steps]):
        raise UsageError(f"{result.run} has no step '{step}'. {suggest(step, paths)}")
    with open_store() as store:
        return queries.value_of(store, result.run, step)


def with_folder(store: Store, run: RunRecord) -> Result:
    """The run's result. If other machines worked on it, its folder here is updated first."""
    if run.ended and (run.cluster or run.machine != store.machine):
        report = folder_of(store, run) / "report.html"  # which is written last
        if not report.exists() or report.stat().st_mtime < run.ended:
            return write_folder(store, run)
    return result_of(store, run)


def write_folder(store: Store, run: RunRecord) -> Result:
    from tallyrun.cluster.artifacts import Artifacts
    from tallyrun.report.folder import Folder

    result = result_of(store, run)
    folder = Folder(store, run)
    folder.open()
    Artifacts(store, run.id, result.folder).download()
    folder.close(result)
    return result


def cancel(run: str = "last", wait: float = 30) -> Result:
    """Pause a run that any process is running, cancel its batches, and keep `tick` away."""
    with open_store() as store:
        id = queries.find_run(store, run).id
        ask_to_stop(store, id)
        deadline = time.monotonic() + wait
        while (record := queries.find_run(store, id)).lease or calling(store, id):
            if time.monotonic() > deadline:
                break
            time.sleep(0.1)
            leases.reap(store, urgent=True)
        with store.transaction() as db:
            has_batches = bool(batches.of_run(db, id))
        if has_batches:
            from tallyrun.service.batches import cancel as cancel_batches

            with ThreadPoolExecutor(1) as thread:  # the caller may be running an event loop
                thread.submit(asyncio.run, cancel_batches(store, id, deadline)).result()
        return result_of(store, record)
