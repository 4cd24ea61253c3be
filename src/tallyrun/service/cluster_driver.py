"""The process in which a worker drives one run: `python -m ... RUN`. SIGTERM hands the run on."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tallyrun import library, settings
from tallyrun.cluster import membership, run_settings
from tallyrun.cluster.coordinator import HandedOver
from tallyrun.definition.loader import restore
from tallyrun.errors import TallyrunError
from tallyrun.service.driver import Driver
from tallyrun.settings import Settings
from tallyrun.store import queries
from tallyrun.store.database import Store, StoreError
from tallyrun.store.journal import Journal, Taken
from tallyrun.store.leases import Lease
from tallyrun.store.machines import has_workspace


async def drive(run: str) -> None:
    leaving = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, leaving.set)
    own = settings.load(Path.cwd(), project_file=False)
    with Store(own) as store, suppress(Taken, HandedOver):
        try:
            await _drive(store, own, run, leaving)
        except (Taken, StoreError):
            raise
        except TallyrunError as error:
            membership.give_up(store, run, str(error))


async def _drive(store: Store, own: Settings, run: str, leaving: asyncio.Event) -> None:
    record = queries.find_run(store, run)
    order, at_home = record.options["order"], has_workspace(store, record.machine, record.workspace)
    if at_home:
        os.chdir(record.workspace)  # where functions find their relative paths
    pipeline = restore(dict(record.definition), library.FUNCTIONS)
    driver = Driver(
        pipeline, run_settings.settings_for(record, own), {}, Path(record.workspace), leaving
    )
    redo = at_home and order.get("redo", False)
    with Lease(store) as lease:
        journal = Journal(lease, run)
        # `--redo` is for what was cut off before it was given, not for what a later crash cuts off.
        once = {"options": {**record.options, "order": {**order, "redo": False}}} if redo else {}
        journal.claim(membership.due(), **once)
        await driver.drive(journal, resumed=True, redo=redo)


if __name__ == "__main__":
    try:
        asyncio.run(drive(sys.argv[1]))
    except TallyrunError as error:
        sys.exit(str(error))
