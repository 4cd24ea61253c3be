"""A person decides."""

import json
import os
import pty
import subprocess

import pytest
from support.pipelines import command, outcomes, resume, run, write

import tallyrun
from tallyrun.engine.events import Decision
from tallyrun.notes import Failed
from tallyrun.service import approvals

GATED = """
    steps:
      ok: {approve: "Ship {{ 1 + 1 }} crates?"}
      other: {run: echo meanwhile}
      ship: {value: "Shipped: {{ ok }}"}
"""


def test_the_run_pauses_and_the_comment_is_the_value():
    paused = command("run", write("flow.yaml", GATED), stdin=subprocess.DEVNULL)
    assert (paused.returncode, "Ship 2 crates?" in paused.stderr) == (4, True)
    assert "Ship 2 crates?" in command("show").stdout
    assert outcomes(tallyrun.resume()) == {"ok": "paused", "other": "complete", "ship": "paused"}
    done = command("approve", "last", "-m", "by rail", "--json")
    assert (done.returncode, json.loads(done.stdout)["result"]) == (0, "Shipped: by rail")


def test_a_rejection_fails_the_step_and_resume_asks_again():
    run(GATED)
    result = tallyrun.reject(comment="Too many.")
    assert result.outcome == "failed"
    assert result.typed_notes == [Failed("ok", "It was rejected: Too many.")]
    with pytest.raises(tallyrun.UsageError, match="already rejected"):
        tallyrun.approve()
    assert resume().reason == "approval"


@pytest.mark.parametrize("decide", [tallyrun.approve, tallyrun.reject])
def test_a_misspelt_option_decides_nothing(decide):
    run(GATED)
    with pytest.raises(TypeError, match="Did you mean 'usd'"):
        decide(uds=1)
    assert tallyrun.show().reason == "approval"


def test_a_decision_counts_only_for_the_text_that_was_seen():
    run(GATED.replace("1 + 1", "1"))
    seen = approvals.questions("last")[0]
    run(GATED)
    with pytest.raises(tallyrun.UsageError, match="has changed"):
        approvals.record("last", Decision(True), seen.path, seen.key)
    assert resume().reason == "approval"


def test_each_waiting_step_gets_its_own_decision():
    run("steps: {ok: {for_each: [a, b], approve: '{{ item }}?'}}")
    with pytest.raises(tallyrun.UsageError, match=r"ok\[0\], ok\[1\]"):
        tallyrun.approve()
    assert tallyrun.approve(step="ok[1]", comment="B").reason == "approval"
    assert tallyrun.approve(comment="A").result == ["A", "B"]


def test_at_a_terminal_it_is_asked_in_place():
    ours, theirs = pty.openpty()
    words = ["tallyrun", "run", write("flow.yaml", GATED)]
    with subprocess.Popen(words, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        screen = b""
        for prompt, reply in [(b"Approve?", b"y\n"), (b"Comment", b"by sea\n"), (b"Files:", b"")]:
            while prompt not in screen:
                screen += os.read(ours, 4096)
            os.write(ours, reply)
        assert process.communicate()[0] == b"Shipped: by sea\n"
    os.close(ours)
    assert b"Ship 2 crates?" in screen
    assert "✓ ship" in screen.decode().replace("\x1b[0m", "")
