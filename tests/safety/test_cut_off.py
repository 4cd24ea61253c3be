"""A command or function that is cut off really stops, and is not repeated without `--redo`."""

from pathlib import Path

import psutil
import pytest
from support.pipelines import command, outcomes, resume, run, start, until, write

import tallyrun

CODE = """
    import asyncio, ctypes, os, re, socket, subprocess, time
    def act(pid=None):
        with open("acts", "a") as file:
            print(pid or os.getpid(), file=file)
        return not os.path.exists("quick")
    def sleeps(): act() and time.sleep(600)
    def in_c(): act() and ctypes.PyDLL(None).sleep(600)
    def on_a_socket():
        ours, theirs = socket.socketpair()
        act() and ours.recv(1)
    async def blocks_the_loop(): act() and time.sleep(600)
    def has_a_child():
        child = subprocess.Popen(["sleep", "600"])
        act(child.pid) and child.wait()
    def crashes(): act() and os._exit(7)
"""
FUNCTIONS = ("sleeps", "in_c", "on_a_socket", "blocks_the_loop", "has_a_child", "crashes")
COMMANDS = {"sleep": "sleep 600", "flood": "yes", "killed": "kill -9 $$"}
STEPS = {
    **{name: {"call": f"code.py:{name}"} for name in FUNCTIONS},
    **{name: {"run": f"echo $$ >> acts; test -e quick || {it}"} for name, it in COMMANDS.items()},
}
BRIEF = {"limits": {"timeout": 1.5}}


@pytest.fixture(autouse=True)
def code(project):
    write("code.py", CODE)


def acts():
    return [int(it) for it in Path("acts").read_text().split()] if Path("acts").exists() else []


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("name", STEPS)
def test_it_is_stopped_and_uncertain(name):
    first = run({"steps": {"a": STEPS[name] | BRIEF}})
    until(lambda: ended(acts()[0]), 5)
    write("quick", "")
    for result in (first, resume(), resume()):
        assert (result.outcome, result.reason, len(acts())) == ("paused", "uncertain", 1)
        assert "--redo" in result.notes[0]
    assert (resume(redo=True).outcome, len(acts())) == ("complete", 2)


@pytest.mark.parametrize("name", ["sleeps", "sleep"])
def test_an_idempotent_step_fails_and_is_repeated(name):
    failed = run({"steps": {"a": STEPS[name] | BRIEF | {"idempotent": True}}})
    assert (failed.outcome, "did not end within 1.5 s" in failed.notes[0]) == ("failed", True)
    write("quick", "")
    assert resume().outcome == "complete"


@pytest.mark.parametrize("spare", [{"optional": True}, {"for_each": [1], "quorum": 0}])
def test_the_run_goes_on_without_a_step_that_it_can_spare_and_does_not_repeat_it(spare):
    result = run({"steps": {"a": STEPS["crashes"] | spare, "b": {"value": 1, "after": "a"}}})
    assert (result.outcome, result.result) == ("degraded", 1)
    write("quick", "")
    assert (resume().reason, len(acts())) == ("uncertain", 1)
    assert (resume(redo=True).outcome, len(acts())) == ("complete", 2)


@pytest.mark.parametrize("how", ["cancel", "kill"])
def test_a_function_ends_with_its_run(how):
    with start("run", write("flow.yaml", {"steps": {"a": STEPS["in_c"]}})) as process:
        [pid] = until(acts)
        tallyrun.cancel() if how == "cancel" else process.kill()
        until(lambda: ended(pid), 10)
    assert (resume().reason, acts()) == ("uncertain", [pid])


def test_stopping_one_function_leaves_the_others_running():
    write("slow.py", "import time\ndef slow(): time.sleep(2.5)")
    steps = {"a": STEPS["sleeps"] | BRIEF, "b": {"call": "slow.py:slow"}}
    assert outcomes(run({"steps": steps})) == {"a": "paused", "b": "complete"}


def test_many_quick_calls_share_a_few_processes():
    step = {"for_each": list(range(200)), "concurrency": 200, "call": "os:getpid"}
    pids = run({"steps": {"a": step}}).result
    assert len(pids) == 200 and len(set(pids)) < 20
    assert all(map(ended, set(pids)))


def test_a_file_that_a_module_keeps_open_is_flushed():
    write("log.py", "LOG = open('log.txt', 'w')\ndef add(): LOG.write('kept')")
    run("steps: {a: {call: 'log.py:add'}}")
    assert Path("log.txt").read_text() == "kept"


def test_what_a_function_and_its_children_print_is_masked(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-planted-1234")
    write(
        "loud.py",
        """
        import os, time
        def tell():
            os.system("echo child $OPENAI_API_KEY >&2")
            print("own sk-plan", end="", flush=True)
            time.sleep(0.1)
            print("ted-1234 한글", end="")
            return "done"
        """,
    )
    done = command("run", write("flow.yaml", "steps: {a: {call: 'loud.py:tell'}}"))
    assert done.stdout == "done\n"
    assert "child [hidden: OPENAI_API_KEY]" in done.stderr
    assert "own [hidden: OPENAI_API_KEY] 한글" in done.stderr
