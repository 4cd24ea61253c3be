"""How quick are the pages? Each is timed at 10,000 runs, one of which has 1,000 steps.

    make bench ONLY=pages

The large run is real, on the script runtime. The others are copies of a small run's rows, spread
over 90 days, with ten charges each. A page's time is the median of five requests over loopback.
"""

import os
import statistics
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from datetime import date
from tempfile import TemporaryDirectory
from unittest import mock

import psutil
from support.pipelines import calls, run
from support.serving import Server

from tallyrun.report import pages
from tallyrun.report.run_view import RunView
from tallyrun.service.history import open_store
from tallyrun.store import knowledge, queries, tables

RUNS, STEPS, FINDINGS, CHARGES, DAYS = 10_000, 1_000, 2_000, 10, 90
FAN_OUT = """
inputs: {items: {type: array}}
steps:
  note: {for_each: items, prompt: "Write a note on item {{ item }}. %s"}
""" % ("Say what matters about it. " * 40)
ANSWERS = {"note[*]": {"$answer": "A note of a usual length. " * 60, "$usd": 0.001}}


def add_runs(like: str, count: int) -> None:
    runs, charges, accounts = [], [], []
    with open_store() as store:
        model = queries.find_run(store, like)
        for n in range(count):
            id, started = f"job{n % 7}-{n:08}", model.started - (n + 1) * DAYS * 86_400 / count
            copy = replace(
                model, id=id, pipeline=f"job{n % 7}", started=started, ended=started + 90
            )
            runs.append(vars(copy))
            accounts.append({"name": id, "spent": CHARGES * 0.01})
            common = {"run": id, "day": date.fromtimestamp(started).isoformat(), "usd": 0.01}
            usage = {"assumed": False, "input_tokens": 900, "output_tokens": 300, "searches": 0}
            charges += (
                {**common, **usage, "call": 0, "path": f"step{m}", "model": f"model{m % 3}"}
                for m in range(CHARGES)
            )
        call = vars(next(queries.calls_of(store, like)))
        del call["events"]
        made = [{**call, "run": it["id"], "path": "step0"} for it in runs]
        with store.transaction() as db:
            db.execute(tables.runs.insert(), runs)
            db.execute(tables.calls.insert(), [{**it, "id": None} for it in made])
            db.execute(tables.charges.insert(), charges)
            db.execute(tables.accounts.insert(), accounts)


def add_findings(count: int) -> None:
    today = date.today().isoformat()
    found = [
        knowledge.Finding(f"Finding {n} about batteries and topic{n % 50}", "", [], today, today)
        for n in range(count)
    ]
    with open_store() as store:
        knowledge.add(store, found, "bench")


def timed(name: str, draw: Callable[[], str], process: psutil.Process) -> None:
    """The drawing process's CPU time is given too, since a busy machine changes it less."""
    times, cpu = [], []
    for _ in range(5):
        began, used = time.perf_counter(), sum(process.cpu_times()[:2])
        html = draw()
        times.append(1000 * (time.perf_counter() - began))
        cpu.append(1000 * (sum(process.cpu_times()[:2]) - used))
    figures = (statistics.median(times), times[0], statistics.median(cpu), cpu[0], len(html) / 1000)
    print(f"| {name} | {' | '.join(f'{it:,.0f}' for it in figures)} |")


def measure() -> None:
    add_runs(run(FAN_OUT, ANSWERS, {"items": [0]}).run, RUNS - 2)
    add_findings(FINDINGS)
    large = run(FAN_OUT, ANSWERS, {"items": list(range(STEPS))})
    paths = {
        "Runs": "",
        "Runs, last page": "?page=200",
        "Runs, searched and filtered": "?q=job3&outcome=complete",
        "The large run": f"runs/{large.run}",
        "One of its calls": f"runs/{large.run}/call?id={calls(large)[-1].id}",
        "One of its steps": f"runs/{large.run}/step?path=note[999]",
        "The form for a lecture": "new/lecture",
        "Spend, today": "spend?days=1",
        "Spend, 30 days": "spend",
        "Spend, 90 days": "spend?days=90",
        "Schedules, none installed": "schedules",
        f"Knowledge, {FINDINGS:,} findings": "knowledge?q=batteries+topic7",
    }
    print("| Page | Median, ms | First, ms | CPU, ms | First, CPU | kB |\n" + "|---" * 6 + "|")
    with Server() as server:
        process = psutil.Process(server.process.pid)
        for name, path in paths.items():
            timed(name, lambda path=path: server.client.get(path).raise_for_status().text, process)
    with open_store() as store:
        record = queries.find_run(store, large.run)
        timed(
            "The large run's report.html",
            lambda: pages.report(store, RunView(store, record, large)),
            psutil.Process(),
        )


def main() -> None:
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        mock.patch.dict(os.environ, TALLYRUN_HOME=f"{folder}/state"),
    ):
        measure()
