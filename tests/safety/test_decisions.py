"""A decision is stored at once, the first one stands, and all of them stay on record."""

import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.pipelines import command, outcomes, resume, run, start, until, write

import tallyrun
from tallyrun.engine.events import Decision, Notice
from tallyrun.service import approvals, detached
from tallyrun.service.history import open_store
from tallyrun.store import decisions, old_runs

GATED = """
    steps:
      ok: {approve: "Publish <b>it</b>?"}
      publish: {value: "Published: {{ ok }}"}
"""
COSTLY = {"other": {"$answer": "Done.", "$usd": 2}}


def made(result):
    return [(it.approved, it.comment) for it in result.decisions]


@pytest.mark.parametrize(
    ("decide", "outcome"), [(tallyrun.approve, "complete"), (tallyrun.reject, "failed")]
)
def test_a_decision_counts_while_another_step_is_over_the_cap(decide, outcome):
    run(GATED.replace("steps:", "steps:\n      other: {prompt: x}"), COSTLY, usd=1)
    result = decide(comment="Mine.")
    assert (result.reason, outcomes(result)["ok"]) == ("budget", outcome)
    assert resume(usd=5).outcome == outcome


def test_a_decision_is_kept_when_the_run_cannot_go_on():
    folder = run(GATED).folder
    Path("answers.yaml").unlink()
    with pytest.raises(tallyrun.UsageError, match="Your decision is stored"):
        tallyrun.approve(comment="By rail.")
    assert "By rail." in (folder / "report.html").read_text()
    assert resume({}).result == "Published: By rail."


def test_a_running_run_takes_a_decision_and_acts_on_it():
    slow = 'steps:\n      slow: {run: "until [ -e go ]; do sleep 0.05; done"}'
    flow = write("flow.yaml", GATED.replace("steps:", slow))
    with start("run", flow, "--script", write("a.yaml", {}), stdin=subprocess.DEVNULL) as process:
        try:
            until(lambda: "asks for approval" in process.stderr.readline())
            result = tallyrun.approve(comment="Now.")
            assert (result.outcome, made(result)) == ("running", [(True, "Now.")])
        finally:
            write("go", "")
        assert (process.communicate()[0], process.returncode) == ("Published: Now.\n", 0)


def test_of_many_decisions_at_once_exactly_one_stands():
    id = run(GATED).run

    def decide(number):
        try:
            approvals.record(id, Decision(number % 2 == 0, str(number)))
        except decisions.AlreadyDecided:
            return None
        return number % 2 == 0, str(number)

    with ThreadPoolExecutor(8) as threads:
        [winner] = filter(None, threads.map(decide, range(8)))
    result = resume()
    assert (made(result), result.outcome) == ([winner], "complete" if winner[0] else "failed")


def test_a_page_from_before_a_rejection_cannot_approve_even_after_a_resume():
    id = run(GATED).run
    [seen] = approvals.questions(id)
    tallyrun.reject(comment="Wrong figures.")
    for _ in range(2):
        with pytest.raises(tallyrun.UsageError, match=r"already rejected.*Wrong figures"):
            detached.decide(id, seen.path, seen.key, True, "")
        assert resume().reason == "approval"


def test_a_prompt_that_is_answered_too_late_is_told():
    events = []

    async def late(question):
        approvals.record("last", Decision(False, "No."))
        return Decision(True)

    result = run(GATED, decide=late, on_event=events.append)
    assert (result.outcome, made(result)) == ("failed", [(False, "No.")])
    assert any(isinstance(it, Notice) and "already rejected" in it.text for it in events)


def test_every_decision_stays_on_record_until_the_run_is_pruned():
    run(GATED)
    tallyrun.reject(comment="Wrong figures.")
    resume()
    result = tallyrun.approve(comment="Checked.")
    assert made(result) == [(False, "Wrong figures."), (True, "Checked.")]
    page = (result.folder / "report.html").read_text()
    assert page.count("Publish &lt;b&gt;it&lt;/b&gt;?") == 2
    for view in (page, (result.folder / "pipeline_log.md").read_text(), command("show").stdout):
        assert all(it in view for it in ("Wrong figures.", "Checked.", "Publish "))
    heir = resume(from_step="publish")
    assert heir.decisions == result.decisions
    with open_store() as store:
        with store.transaction() as db:
            old_runs.forget(db, result.run)
        assert [len(decisions.of_run(store, it.run)) for it in (result, heir)] == [0, 2]


def test_a_prompt_at_a_terminal_ends_when_somebody_decides_elsewhere():
    ours, theirs = pty.openpty()
    words = ["tallyrun", "run", write("flow.yaml", GATED)]
    with subprocess.Popen(words, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        screen = b""
        while b"Approve?" not in screen:
            screen += os.read(ours, 4096)
        tallyrun.approve(comment="From afar.")
        while b"Files:" not in screen:
            screen += os.read(ours, 4096)
        assert process.communicate()[0] == b"Published: From afar.\n"
    os.close(ours)
    assert b"already approved" in screen
