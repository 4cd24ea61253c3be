"""How quick are the pages? Each is timed at 10,000 runs, one of which has 1,000 steps. Then pages
and actions are timed on a usual input, and on one that is ten times as large.

    make bench ONLY=pages

The large run is real, on the script runtime. The others are copies of a small run's rows, spread
over 90 days, with ten charges each. A page's time is the median of five requests over loopback.
"""

import os
import statistics
import time
from collections import Counter
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from datetime import date
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import psutil
from support.migrations import rebuild_daily_spend
from support.pipelines import calls, run, write
from support.serving import Server

import tallyrun
from tallyrun import schedule
from tallyrun.report import pages
from tallyrun.report.run_view import RunView
from tallyrun.service.history import open_store
from tallyrun.store import knowledge, queries, schedules, tables
from tallyrun.util.embeddings import EMBEDDING_MODEL, load_encoder

RUNS, STEPS, FINDINGS, CHARGES, DAYS = 10_000, 1_000, 2_000, 10, 90
FAN_OUT = """
inputs: {items: {type: array}}
steps:
  note: {for_each: items, prompt: "Write a note on item {{ item }}. %s"}
""" % ("Say what matters about it. " * 40)
ANSWERS = {"note[*]": {"$answer": "A note of a usual length. " * 60, "$usd": 0.001}}
UPLOAD = "{inputs: {notes: {upload: folder, default: ''}}, steps: {a: {value: Done.}}}"
HEAD = "| Page | Median, ms | First, ms | CPU, ms | First, CPU | kB |\n" + "|---" * 6 + "|"


def add_runs(like: str, count: int) -> None:
    runs, charges, accounts, days = [], [], [], Counter()
    with open_store() as store:
        model = queries.find_run(store, like)
        for n in range(count):
            id, started = f"job{n % 7}-{n:08}", model.started - (n + 1) * DAYS * 86_400 / count
            name = f"job{n % 7}" if n % 7 else "flow"
            copy = replace(model, id=id, pipeline=name, started=started, ended=started + 90)
            runs.append(vars(copy))
            days[str(date.fromtimestamp(started))] += CHARGES * 0.01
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
            accounts += ({"name": day, "spent": usd} for day, usd in days.items())
            db.execute(tables.accounts.insert(), accounts)
            rebuild_daily_spend(db)  # far sooner than making each charge would


def add_findings(count: int) -> str:
    """Gives what they are searched by."""
    today = date.today().isoformat()
    found = [
        knowledge.Finding(f"Finding {n} about batteries and topic{n % 50}", "", [], today, today)
        for n in range(count)
    ]
    with open_store() as store:
        knowledge.add(store, found, "bench")
        if encoder := load_encoder(EMBEDDING_MODEL, False, print):  # as a real run would have
            from tallyrun.store import vector_index

            vector_index.fill(store, encoder, count)
    return "meaning" if encoder else "words"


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


def ask(server: Server, name: str, path: str, **form: Any) -> None:
    """With a form, it is an action, which ends when the server names the next page."""

    def request() -> str:
        reply = server.client.request("POST" if form else "GET", path, **form)
        assert not reply.is_error, reply.text
        return reply.text

    timed(name, request, psutil.Process(server.process.pid))


def add_schedules(count: int) -> None:
    schedule.install("pipelines/upload.yaml", cron="0 1 * * *", zone="UTC", timer="none")
    with open_store() as store, store.transaction() as db:
        model = schedules.installed(db)["upload"]
        for n in range(count - 1):
            schedules.save(db, replace(model, name=f"copy{n}"))


def measure_growth(server: Server, size: int) -> None:
    chain = {f"s{n}": {"value": f"{{{{ s{n - 1} }}}}" if n else "x"} for n in range(size)}
    result = tallyrun.run(write(f"pipelines/chain{size}.yaml", {"steps": chain}))
    page = f"runs/{result.run}"
    ask(server, f"A graph of {size:,} steps", page)
    ask(server, f"The form for {size:,} steps", f"new/chain{size}")
    for n in range(10 * size):
        (result.folder / f"file{n}.txt").write_text("A line.\n")
    ask(server, f"A list of {10 * size:,} files", f"{page}/files")
    (result.folder / "long.md").write_text("A *line* of text.\n\n" * 5 * size)
    ask(server, f"A Markdown file of {size * 95 / 1000:,.0f} kB", f"{page}/file?path=long.md")
    files = [("input.notes", (f"{n}.txt", bytes(495_000))) for n in range(size // 5)]
    ask(server, f"Start, with {len(files)} files of 0.5 MB", "new/upload", files=files)
    add_schedules(size)
    ask(server, f"{size:,} schedules", "schedules")
    ask(server, f"Pause one of {size:,}", "schedules/pause", data={"schedule": "upload"})


def measure() -> None:
    flow = write("pipelines/flow.yaml", FAN_OUT)
    script = write("answers.yaml", ANSWERS).resolve()
    os.environ.update(TALLYRUN_RUNTIME="script", TALLYRUN_SCRIPT=str(script))
    add_runs(tallyrun.run(flow, {"items": [0]}).run, RUNS - 2)
    searched_by = add_findings(FINDINGS)
    large = run(FAN_OUT, ANSWERS, {"items": list(range(STEPS))})
    paths = {
        "Runs": "",
        "Runs, last page": "?page=200",
        "Runs, searched and filtered": "?q=job3&outcome=complete",
        "The large run": f"runs/{large.run}",
        "One of its calls": f"runs/{large.run}/call?id={calls(large)[-1].id}",
        "One of its steps": f"runs/{large.run}/step?path=note[999]",
        "The form for a lecture": "new/lecture",
        "The form for a pipeline with 1,400 runs": "new/flow",
        "Spend, today": "spend?days=1",
        "Spend, 90 days": "spend?days=90",
        "Spend, 30 days": "spend",
        "Schedules, none installed": "schedules",
        f"Knowledge, {FINDINGS:,} findings by {searched_by}": "knowledge?q=batteries+topic7",
    }
    print(HEAD)
    with Server() as server:
        for name, path in paths.items():
            ask(server, name, path)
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
        write("pipelines/upload.yaml", UPLOAD)
        print(f"\n{HEAD}")
        with Server() as server:
            for size in (100, 1_000):
                measure_growth(server, size)
