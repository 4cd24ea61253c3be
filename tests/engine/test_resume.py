"""Finished work is kept, and never paid for twice."""

import shutil
import signal
import sqlite3
import time

import psutil
import pytest
from support.pipelines import calls, command, outcomes, read_until, resume, run, start, until, write

import tallyrun
from tallyrun.service.history import open_store
from tallyrun.store import sqlite

TEN = """
    steps:
      each: {for_each: range(10), prompt: "Do {{ item }}"QUORUM}
      sum: {prompt: "{{ each }}"}
"""
BROKEN = {"each[2]": {"$error": "Broken."}, "each[*]": "ok", "sum": "all"}
MENDED = {"each[*]": "ok", "sum": "all"}


def begin(pipeline, answers=None):
    script = write("answers.yaml", answers or {})
    return start("run", write("flow.yaml", pipeline), "--script", script)


@pytest.mark.parametrize(("quorum", "first"), [("", "failed"), (", quorum: 9", "degraded")])
def test_only_the_failed_item_and_its_dependants_run_again(quorum, first):
    before = run(TEN.replace("QUORUM", quorum), BROKEN)
    paid = len(calls(before))
    after = resume(MENDED)
    assert (before.outcome, after.outcome) == (first, "complete")
    assert [call.path for call in calls(after)[paid:]] == ["each[2]", "sum"]


def test_failures_that_later_steps_built_on_stay_as_they_are():
    pipeline = """
        steps:
          extra: {run: "echo >> tries; exit 1", optional: true}
          each: {for_each: range(3), prompt: x, quorum: 2}
          sum: {prompt: "{{ each }}{{ extra }}"}
          last: {run: test -e up, after: [sum]}
    """
    assert run(pipeline, BROKEN).outcome == "failed"
    write("up", "")
    result = resume(MENDED)
    assert (result.outcome, len(calls(result))) == ("degraded", 4)
    assert open("tries").read() == "\n"  # noqa: PTH123, SIM115


def test_resuming_a_complete_run_does_nothing():
    before = run("steps: {a: {prompt: x}}", {"a": "ok"})
    assert resume({}) == before


def test_a_run_keeps_its_definition_and_date(project):
    write("p/agents/writer.md", "---\nname: writer\ntools: []\n---\nBe brief.")
    write("p/code.py", "def stamp(text, day): return f'{text} {day}'")
    write(
        "p/pipeline.yaml",
        """
        steps:
          a: {agent: writer, prompt: x}
          b: {call: "code.py:stamp", with: {text: "{{ a }}", day: "{{ run.date }}"}}
        """,
    )
    script = write("answers.yaml", {"a": {"$pause": "login"}})
    assert tallyrun.run("p", script=script, date="2026-02-03").reason == "login"
    shutil.rmtree(project / "p")
    result = resume({"a": "ok"})
    assert result.result == "ok 2026-02-03"
    assert calls(result)[-1].system == "Be brief."


def test_kill_in_a_fan_out_keeps_finished_items_and_books_what_was_held():
    answers = {"each[9]": {"$seconds": 60, "$usd": 0.5}, "each[*]": {"$answer": "ok", "$usd": 0.1}}
    with begin(TEN.replace("QUORUM", ""), answers) as process:
        read_until(process, "each[8]: complete")
        with open_store() as store, sqlite3.connect(store.file) as db:
            until(lambda: db.execute("SELECT held FROM tickets").fetchall() == [(0.5,)])
        process.kill()
    dead = tallyrun.show()
    assert (dead.outcome, dead.reason) == ("paused", "interrupted")
    assert (dead.cost_usd, dead.assumed_usd) == pytest.approx((1.4, 0.5))
    result = resume(MENDED)
    assert result.outcome == "complete"
    assert [call.path for call in calls(result)[10:]] == ["each[9]", "sum"]


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_command_cut_off_by_a_kill_dies_too_and_is_repeated_only_if_that_is_safe(
    idempotent, project
):
    step = {"run": "echo $$ >> pids; test -e quick || sleep 60", "idempotent": idempotent}
    with begin({"steps": {"send": step, "next": {"value": "{{ send }}"}}}) as process:
        pid = int(until(lambda: (project / "pids").exists() and (project / "pids").read_text()))
        process.kill()
    until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")
    write("quick", "")
    if not idempotent:
        for _ in range(2):
            result = resume()
            assert (result.outcome, result.reason) == ("paused", "uncertain")
            assert "--redo" in result.notes[0]
    assert resume(redo=not idempotent).outcome == "complete"
    assert len((project / "pids").read_text().split()) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_pauses_the_run_without_waiting_for_its_work(number):
    write("code.py", "import time\ndef stuck(): time.sleep(600)")
    pipeline = """
        steps:
          done: {prompt: x}
          stuck: {call: "code.py:stuck"}
          deaf: {run: "trap '' TERM INT; sleep 600"}
          slow: {prompt: "{{ done }}"}
    """
    with begin(pipeline, {"done": "ok", "slow": {"$seconds": 600}}) as process:
        read_until(process, "slow: slow started")
        process.send_signal(number)
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 4
    assert "paused (interrupted)" in said
    assert "Traceback" not in said
    assert outcomes(tallyrun.show())["done"] == "complete"


def test_two_processes_cannot_own_one_run():
    with begin("steps: {a: {prompt: x}}", {"a": {"$seconds": 600}}) as process:
        read_until(process, "a: a started")
        with pytest.raises(tallyrun.UsageError, match="Another process is running"):
            tallyrun.resume()
        assert tallyrun.show().outcome == "running"
        process.kill()


def test_a_silent_owner_whose_lock_cannot_be_seen_loses_the_run_and_its_late_result_is_refused():
    with begin("steps: {a: {prompt: x}}", {"a": {"$answer": "late", "$seconds": 1}}) as process:
        read_until(process, "a: a started")
        process.send_signal(signal.SIGSTOP)
        with open_store() as store, sqlite3.connect(store.file) as db:
            db.execute("UPDATE leases SET expires = ?", [time.time() - 1])
        [lock] = (store.home / "leases").iterdir()
        lock.unlink()
        assert resume({"a": "in time"}).result == "in time"
        process.send_signal(signal.SIGCONT)
        said = process.communicate()[1]
    assert (process.returncode, "lost its hold on the run" in said) == (1, True)
    assert tallyrun.show().result == "in time"


def test_a_locked_database_is_a_clear_error_and_loses_nothing(monkeypatch):
    monkeypatch.setattr(sqlite, "LOCKED_SECONDS", 0.1)
    with open_store() as store:
        other = sqlite3.connect(store.file)

    def lock_after_first(event):
        if getattr(event, "step", None) and event.step.path == "a":
            other.execute("BEGIN EXCLUSIVE")

    pipeline = "steps: {a: {prompt: x}, b: {prompt: '{{ a }}'}}"
    with pytest.raises(tallyrun.TallyrunError, match=r"locked\. Nothing stored is lost"):
        run(pipeline, {"a": "1", "b": "2"}, on_event=lock_after_first)
    other.close()
    result = resume()
    assert (result.outcome, [call.path for call in calls(result)]) == ("complete", ["a", "b"])


def test_a_full_disk_is_a_clear_error_and_loses_nothing():
    import resource

    write("flow.yaml", "steps: {a: {prompt: x}, b: {prompt: '{{ a }}'}}")
    write("answers.yaml", {"a": "small", "b": "x" * 3_000_000})
    full = command(
        *("run", "flow.yaml", "--script", "answers.yaml"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
    )
    assert (full.returncode, "Traceback" in full.stderr) == (1, False)
    assert "Free some disk space" in full.stderr
    result = resume()
    assert (result.outcome, len(calls(result, "a"))) == ("complete", 1)


def test_a_resume_that_fails_keeps_the_earlier_result_and_shows_steps_as_they_now_stand():
    pipeline = """
        steps:
          each: {for_each: range(3), prompt: x, quorum: 2}
          sum: {prompt: "{{ each }}"}
          last: {run: cat, stdin: "{{ sum }}"}
    """
    assert run(pipeline, BROKEN).result == "all"
    failed = resume({"each[*]": "ok", "sum": {"$error": "Broken."}})
    assert (failed.result, outcomes(failed)["last"]) == (None, "blocked")
    assert (failed.folder / "earlier_result.md").read_text() == "all\n"
    assert outcomes(resume(MENDED))["last"] == "complete"
