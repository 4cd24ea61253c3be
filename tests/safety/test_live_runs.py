"""A process that is alive keeps its run, however long it is silent and whoever looks."""

import json
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.pipelines import command, resume, start, until, write

import tallyrun
from tallyrun import schedule
from tallyrun.service.history import open_store
from tallyrun.store import leases, tables

CODE = """
    import os, time
    async def wait():
        with open("calls", "a") as file:
            file.write("x")
        while not os.path.exists("go"):
            time.sleep(0.01)
        return "done"
"""


@contextmanager
def running():
    """A run whose async function blocks until the file `go` exists."""
    write("code.py", CODE)
    flow = write("flow.yaml", "steps: {a: {call: 'code.py:wait', idempotent: true}}")
    with start("run", flow, "--json") as process:
        try:
            until(Path("calls").exists)
            yield process
        finally:
            process.kill()


def pass_time(seconds):
    """What the store sees after a silence, or a jump of the clock."""
    with open_store() as store, store.transaction() as db:
        db.execute(tables.leases.update().values(expires=leases.clock(store) - seconds))


def look():
    assert command("runs").returncode == 0
    assert schedule.tick().entries == []
    return tallyrun.show().outcome


def finishes(process):
    write("go", "")
    process.send_signal(signal.SIGCONT)
    result = json.loads(process.communicate(timeout=60)[0])
    return (process.returncode, result["result"], Path("calls").read_text()) == (0, "done", "x")


@pytest.mark.parametrize("frozen", [True, False], ids=["stopped", "clock jump"])
def test_a_silent_process_keeps_its_run(frozen, either):
    with running() as process:
        if frozen:
            process.send_signal(signal.SIGSTOP)
        pass_time(7 * 86400)
        assert look() == "running"
        with pytest.raises(tallyrun.UsageError, match="Another process is running"):
            resume()
        assert finishes(process)


def test_a_dead_owner_is_replaced_at_once_even_if_the_clock_went_back(either):
    with running():
        pass
    pass_time(-86400)
    write("go", "")
    assert (tallyrun.show().reason, resume().result) == ("interrupted", "done")


def move_to_another_machine(monkeypatch, project):
    monkeypatch.setenv("TALLYRUN_MACHINE", "another")
    monkeypatch.setenv("TALLYRUN_HOME", str(project / "another"))


def test_looking_from_another_machine_leaves_a_sleeping_one_its_run(database, monkeypatch, project):
    with running() as process:
        process.send_signal(signal.SIGSTOP)
        move_to_another_machine(monkeypatch, project)
        pass_time(8 * 3600)
        assert look() == "running"
        assert finishes(process)


@pytest.mark.parametrize(("hours", "ask"), [(1, tallyrun.cancel), (25, tallyrun.show)])
def test_a_dead_machines_run_ends_when_cancelled_or_after_a_day(
    hours, ask, database, monkeypatch, project
):
    with running():
        move_to_another_machine(monkeypatch, project)
    pass_time(hours * 3600)
    assert ask().outcome == "paused"
