"""Workers that come and go, and clusters that have none."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from support.messages_api import MessagesApi, Reply
from support.pipelines import calls, command, read_until, run, start, until, write
from support.postgres import sql

import tallyrun
from tallyrun import schedule
from tallyrun.cluster.artifacts import Artifacts
from tallyrun.service.history import open_store
from tallyrun.store.leases import Lease

ONE = "steps: {a: {prompt: x}}"


def test_a_cluster_says_what_it_lacks(monkeypatch):
    monkeypatch.delenv("TALLYRUN_DATABASE", raising=False)
    with pytest.raises(tallyrun.UsageError, match="A cluster needs Postgres"):
        run(ONE, cluster=True)
    with pytest.raises(tallyrun.UsageError, match="Add --cluster"):
        run(ONE, detach=True)
    refused = command("worker")
    assert refused.returncode == 2 and "A cluster needs Postgres" in refused.stderr


def test_a_folder_with_files_of_the_users_is_not_copied_to_the_database(database):
    with pytest.raises(tallyrun.UsageError, match="Give --out a new or empty folder"):
        run(ONE, cluster=True, out=".")


def test_only_plain_files_that_hold_no_secret_travel(database):
    for name in ("a/한 %41.txt", "gone.txt", "a/.env", "a/.git/config", "transcripts/a.md"):
        write(f"here/{name}", "text")
    Path("here/link").symlink_to(write("outside.txt", "private").absolute())
    with open_store() as store, Lease(store) as lease:
        mirror = Artifacts(store, "run", Path("here"))
        assert not list(mirror.upload(lease))
        Path("here/gone.txt").unlink()
        with Path("here/big").open("wb") as big:
            big.truncate(33 * 2**20)
        assert list(mirror.upload(lease)) == [
            "here/big is over 32 MB, so it stays on this machine."
        ]
        Artifacts(store, "run", Path("there")).download()
        assert [str(it) for it in Path("there").rglob("*.*")] == ["there/a/한 %41.txt"]
        write("there/a/한 %41.txt", "edited")
        Artifacts(store, "run", Path("there")).download()
    assert Path("there/a/한 %41.txt").read_text() == "edited"


def test_a_run_waits_for_a_worker_outlives_its_submitter_and_is_drained(machines, monkeypatch):
    monkeypatch.setenv("TALLYRUN_MACHINE", "home")
    cancelled = tallyrun.cancel(run(ONE, cluster=True, detach=True).run)
    assert (cancelled.outcome, cancelled.reason) == ("paused", "interrupted")

    held = "echo once >>began; until [ -e go ]; do sleep .05; done"
    steps = {"a": {"prompt": "x"}, "held": {"run": held, "after": "a"}}
    steps |= {"slow": {"prompt": "{{ a }}"}, "last": {"run": "echo last", "after": "held"}}
    # Its rework is queued only when the one worker has stopped taking calls.
    check = "touch checking; until [ -e go ]; do sleep .05; done; sleep 1.5; grep -q good"
    steps |= {"checked": {"prompt": "x", "review": {"checks": [{"run": check}]}}}
    flow = write("flow.yaml", {"steps": steps})
    answers = {"a": "1", "slow": {"$answer": "2", "$seconds": 2}, "checked": ["bad", "good"]}
    script = write("answers.yaml", answers)
    with start("run", flow, "--script", script, "--cluster") as submitter:
        read_until(submitter, "No worker is running")
        submitter.kill()
    assert tallyrun.show().outcome == "running"

    [first] = machines.workers("home")
    until(lambda: Path("began").exists() and Path("checking").exists())
    until(lambda: calls(tallyrun.show(), "slow"))
    first.process.terminate()
    until(lambda: "Draining" in first.log)
    Path("go").touch()
    assert first.process.wait(60) == 0
    drained = tallyrun.show()
    assert (drained.outcome, drained.notes) == ("running", ["It waits for a worker."])
    assert [it.outcome for it in calls(drained)] == ["answered"] * 3
    assert "last" not in [it.path for it in drained.steps]

    done = tallyrun.resume(drained.run, detach=True)
    machines.workers("away")
    until(lambda: tallyrun.show(done.run).reason == "workspace")
    machines.workers("home")
    until(lambda: tallyrun.show(done.run).outcome == "complete")
    assert (Path("began").read_text(), len(calls(done))) == ("once\n", 4)
    assert calls(cancelled) == []


def test_a_worker_that_has_lost_its_lease_stops_its_agents(machines, database):
    with MessagesApi([Reply("never", fault="hang"), "in time"]) as api:
        worker = machines.add("only", ANTHROPIC_BASE_URL=api.url).start().ready()
        left = command("run", write("flow.yaml", ONE), "--cluster", "--detach", "--json")
        assert (left.returncode, json.loads(left.stdout)["outcome"]) == (0, "running")
        until(lambda: api.requests, 120)
        family = psutil.Process(worker.process.pid).children(recursive=True)
        [agent] = (it for it in family if it.cmdline()[:1] == [os.environ["CLAUDE_BIN"]])
        worker.signal(signal.SIGSTOP)
        sql(database, "UPDATE leases SET expires = 1")
        assert tallyrun.show().assumed_usd > 0
        worker.signal(signal.SIGCONT)
        until(lambda: not agent.is_running() or agent.status() == psutil.STATUS_ZOMBIE)
        until(lambda: tallyrun.show().result == "in time", 120)
        assert tallyrun.show().cost_usd >= api.bill


def test_a_run_that_kills_each_of_its_drivers_is_left_to_a_person(machines, monkeypatch):
    monkeypatch.setenv("TALLYRUN_MACHINE", "home")
    write("code.py", "import os\ndef crash(): os.kill(os.getppid(), 9)")
    left = run("steps: {a: {call: 'code.py:crash', idempotent: true}}", cluster=True, detach=True)
    [worker] = machines.workers("home")
    until(lambda: tallyrun.show(left.run).outcome == "paused", 120)
    assert "On home: its process died 3 times, last with status -9" in tallyrun.show().notes[0]
    assert worker.process.poll() is None


def test_a_schedule_fires_once_however_many_machines_tick(machines, database, monkeypatch):
    monkeypatch.setenv("TALLYRUN_MACHINE", "home")
    flow = write("flow.yaml", "steps: {a: {run: echo fired >>fired}}")
    now = datetime.now(UTC)
    daily = {"cron": f"0 {(now.hour + 12) % 24} * * *", "zone": "UTC"}
    schedule.install(flow, timer="none", now=now - timedelta(1), cluster=True, **daily)
    tickers = [machines.add("other"), machines.add("home"), machines.add("home")]
    with ThreadPoolExecutor() as pool:
        ticks = list(pool.map(lambda it: it.command("tick"), tickers))
    assert [it.returncode for it in ticks] == [0] * 3, ticks
    assert Path("fired").read_text() == "fired\n"
    assert sql(database, "SELECT outcome, machine, cluster FROM runs") == [
        ("complete", "home", True)
    ]
