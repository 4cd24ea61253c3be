"""Made-up answers are not mailed, and no real run remembers them, unless the user asks."""

import json

import pytest
from support.pipelines import command, write
from support.web_server import WebServer

import tallyrun

FLOW = """
    inputs: {ask: {default: false}}
    steps:
      ok: {approve: Go on, when: ask}
      keep: {call: remember, with: {findings: [The moon is cheese.]}, after: ok}
      mark: {call: mark_seen, with: {items: [moon], topic: a}, after: ok}
      tell: {call: send, with: {subject: News, text: The moon is cheese.}, after: ok}
"""
READER = """
    steps:
      known: {call: recall, with: {query: moon}}
      new: {call: unseen, with: {items: [moon], topic: a}}
      both: {value: ["{{ known | length }}", "{{ new | length }}"]}
"""


@pytest.fixture
def traces(monkeypatch):
    """How many messages went out, and how many findings and marks a real run meets."""
    write("flow.yaml", FLOW)
    write("answers.yaml", {})
    with WebServer({"/hook": (200, {}, b"")}) as chat:
        monkeypatch.setenv("TALLYRUN_NOTIFY", f"json://127.0.0.1:{chat.server_port}/hook")

        def count():
            known, new = tallyrun.run(write("reader.yaml", READER)).result
            return len(chat.posted), known, 1 - new

        yield count


def test_a_trial_leaves_nothing_for_real_runs_but_trials_share_a_memory(traces):
    result = tallyrun.run("flow.yaml", script="answers.yaml")
    assert (result.outcome, result.trial, result.result["sent"]) == ("complete", True, [])
    assert "--for-real" in result.notes[0] and list((result.folder / "messages").glob("*.md"))
    assert traces() == (0, 0, 0)
    assert tallyrun.run("reader.yaml", script="answers.yaml").result == [1, 0]
    assert len(json.loads(command("knowledge", "search", "--trial", "--json").stdout)) == 1
    assert tallyrun.run("flow.yaml").outcome == "complete"
    assert traces() == (1, 1, 1)


def test_the_user_can_ask_for_the_real_thing(traces):
    assert command("run", "flow.yaml", "--script", "answers.yaml", "--for-real").returncode == 0
    assert traces() == (1, 1, 1)


def test_a_trial_stays_one_on_a_real_runtime_and_in_runs_made_from_it(traces):
    id = tallyrun.run("flow.yaml", {"ask": True}, script="answers.yaml").run
    resumed = tallyrun.approve(id, runtime="api")
    heir = tallyrun.resume(id, from_step="tell")
    for result in (resumed, heir):
        assert (result.outcome, "still a trial" in result.notes[0]) == ("complete", True)
    assert traces() == (0, 0, 0)
    with pytest.raises(tallyrun.UsageError, match="--from"):
        tallyrun.resume(id, for_real=True)
    tallyrun.resume(id, from_step="tell", for_real=True)
    assert traces() == (1, 0, 0)


def test_a_real_run_that_is_resumed_on_a_script_becomes_a_trial(traces):
    tallyrun.run("flow.yaml", {"ask": True})
    assert tallyrun.approve(script="answers.yaml").outcome == "complete"
    assert traces() == (0, 0, 0)
