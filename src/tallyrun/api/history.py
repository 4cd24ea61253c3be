"""Looking at stored runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallyrun import settings
from tallyrun.report.result import Result, result_of
from tallyrun.store import leases, views
from tallyrun.store.database import Store
from tallyrun.store.journal import ask_to_stop


@contextmanager
def open_store() -> Iterator[Store]:
    """The store, in which no dead process's run still counts as running."""
    with Store(settings.load(Path.cwd())) as store:
        leases.reap(store)
        yield store


def show(run: str = "last") -> Result:
    """A run as it stands, by its id, the start or end of its id, or "last"."""
    with open_store() as store:
        return result_of(store, views.find_run(store, run))


def cancel(run: str = "last", wait: float = 30) -> Result:
    """Pause a run that any process is running, and keep `tick` from taking it up again."""
    with open_store() as store:
        id = views.find_run(store, run).id
        ask_to_stop(store, id)
        deadline = time.monotonic() + wait
        while (record := views.find_run(store, id)).lease and time.monotonic() < deadline:
            time.sleep(0.1)
            leases.reap(store)
        return result_of(store, record)
