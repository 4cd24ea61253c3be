"""One tick: claim the times that are due, start a process for each, and send notifications."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tallyrun.errors import TallyrunError
from tallyrun.report.result import EXIT_CODES
from tallyrun.schedule import notices, occurrences, watching
from tallyrun.schedule.listing import Entry, entry
from tallyrun.service import detached
from tallyrun.service.history import open_store
from tallyrun.store import batches, leases, schedules
from tallyrun.store.database import Store

MAX_LOG = 4 * 2**20
_WORST_FIRST = (1, 4, 3)


@dataclass(frozen=True)
class Tick:
    entries: list[Entry]  # what this tick worked on, and what has ended since the last one
    problems: list[str]  # a process that died, or a notice that could not be sent

    @property
    def exit_code(self) -> int:
        codes = {_exit_code(each) for each in self.entries} | ({1} if self.problems else set())
        return next((code for code in _WORST_FIRST if code in codes), 0)


def tick(now: datetime | None = None, *, wait: bool = True) -> Tick:
    """Start what is due, and resume what a quota, an outage, a batch, the day or a crash paused.

    Each schedule's run has a process of its own, which continues if this one ends.
    Without `wait`, a later tick reports how it ended.
    """
    moment = now.timestamp() if now else time.time()
    with open_store() as store:
        with store.transaction() as db:
            installed = schedules.installed(db)
        for schedule in (it for it in installed.values() if not it.paused):
            (watching if schedule.watch else occurrences).claim(store, schedule, moment)
        occurrences.adopt(store, moment)
        queues = occurrences.queues(store, moment)
        children = [launch(store, queue, moment) for queue in queues]
        _collect_unattended(store)
        problems = _wait(store, children, queues) if wait else []
        reported, undelivered = _report(store, [run for queue in queues for run in queue if wait])
    entries = [entry(it, installed.get(it.schedule or "")) for it in reported]
    return Tick(entries, problems + undelivered)


def log_file(home: Path) -> Path:
    return home / "schedules.log"


def _collect_unattended(store: Store) -> None:
    with store.transaction() as db:
        runs = batches.unattended(db, store.machine)
    for run in runs:
        from tallyrun.service.batches import collect

        with suppress(TallyrunError):  # whoever resumes it is told
            asyncio.run(collect(store, run))


def launch(store: Store, runs: list[str], now: float) -> subprocess.Popen[bytes]:
    log = log_file(store.home)
    try:
        with suppress(FileNotFoundError):
            if log.stat().st_size > MAX_LOG:
                log.replace(f"{log}.1")
        log.touch(mode=0o600)
        with log.open("ab") as output:
            return subprocess.Popen(
                detached.command("tallyrun.schedule.scheduled_runs:drive", str(now), *runs),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, "TALLYRUN_HOME": str(store.home)},
                start_new_session=True,
            )
    except OSError as error:
        raise TallyrunError(
            f"Cannot start {runs[0]}: {error}. The next tick tries again."
        ) from None


def _wait(
    store: Store, children: list[subprocess.Popen[bytes]], queues: list[list[str]]
) -> list[str]:
    try:
        statuses = [child.wait() for child in children]
    except KeyboardInterrupt:
        for child in children:
            child.send_signal(signal.SIGINT)
        for child in children:
            child.wait()
        raise
    leases.reap(store)
    return [
        f"The process for {', '.join(queue)} died with status {status}. See {log_file(store.home)}."
        for queue, status in zip(queues, statuses, strict=True)
        if status
    ]


def _report(store: Store, own: Collection[str]) -> tuple[list[schedules.Occurrence], list[str]]:
    """Collect this tick's occurrences and all unreported ones, and notify the user of trouble."""
    with store.transaction() as db:
        found = {run: it for run in own if (it := schedules.find(db, run))}
        untold = [it for it in schedules.untold(db) if not it.busy and it.status != "due"]
    undelivered = []
    for occurrence in untold:
        # Each machine reports its own, except missed ones: their machine may be down.
        if occurrence.machine != store.machine and occurrence.status != "missed":
            continue
        if notices.postpone(store, occurrence):
            continue
        with store.transaction() as db:
            ours = schedules.mark_told(db, occurrence)
        if ours:
            found[occurrence.run] = occurrence
            undelivered += notices.send(store, occurrence)
    return sorted(found.values(), key=lambda it: it.at), undelivered


def _exit_code(entry: Entry) -> int:
    if entry.problem:
        return 1
    going_on = entry.status == "running" or entry.reason == "batch"
    return 0 if going_on else EXIT_CODES.get(entry.status, 0)
