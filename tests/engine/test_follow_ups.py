"""`continues`, `review: {approve: true}` and `revise`, as the model and the person see them."""

import json
from pathlib import Path

import pytest
from support.messages_api import MessagesApi, Reply, thinking, tool
from support.pipelines import calls, outcomes, run, write
from support.repos import files_on, repository, writing

import tallyrun
from tallyrun.engine.agent.person import MOST_REJECTIONS
from tallyrun.engine.events import Decision
from tallyrun.errors import FileError
from tallyrun.forecast.ceilings import ceilings
from tallyrun.service import project
from tallyrun.service.approvals import questions

TWO_STEPS = """
revise: answer
steps:
  study: {prompt: Study a.txt., model: sonnet, tools: [Read]}
  answer: {continues: study, prompt: What did it say?}
"""


@pytest.mark.parametrize("runtime", ["api", "claude"])
def test_one_conversation_goes_through_two_steps_and_a_revision(monkeypatch, runtime):
    write("a.txt", "The word is heron.")
    read = tool("Read", file_path=str(Path("a.txt").resolve()))
    replies = [Reply(thinking(), read), Reply("Studied."), Reply("Heron."), Reply("HERON.")]
    with MessagesApi(replies) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        first = tallyrun.run(write("flow.yaml", TWO_STEPS), runtime=runtime)
        second = tallyrun.revise(first.run, "In capitals.")
    assert (first.result, second.result, second.outcome) == ("Heron.", "HERON.", "complete")
    sent = [json.dumps(it.body["messages"]) for it in api.requests]
    assert len(sent) == 4 and not any(it.error for it in api.requests)
    for said in ("Study a.txt.", "The word is heron.", "Studied.", "What did it say?"):
        assert (sent[2].count(said), sent[3].count(said)) == (1, 1)
    assert "In capitals." in sent[3] and '"thinking"' in sent[3]


def test_without_a_conversation_the_exchange_is_quoted_item_by_item():
    flow = """
    steps:
      study: {prompt: "Study {{ item }}.", for_each: [a, b], when: index == 1}
      answer: {continues: study, prompt: Well?, for_each: [a, b]}
    """
    result = run(flow, {"study[1]": "Studied b.", "answer[*]": "Yes."})
    assert calls(result, "answer[0]")[0].prompt == "Well?"
    assert calls(result, "answer[1]")[0].prompt == (
        "<earlier_task>\nStudy b.\n</earlier_task>\n\n"
        "<your_answer>\nStudied b.\n</your_answer>\n\nWell?"
    )


def test_a_continuing_step_is_the_same_agent_except_in_what_it_states():
    flow = """
    steps:
      a: {prompt: Go, model: opus, tools: [Write, mcp__x__*], mcp: {x: {command: x}}}
      b: {prompt: Go, continues: a, review: {checks: [{run: ls}]}}
      c: {prompt: Go, continues: b, tools: [Read]}
    """
    loaded = project.load(write("flow.yaml", flow))
    a, b, c = (it.action for it in loaded.pipeline.steps.values())
    assert (b.tools, b.servers, b.review.checks[0].sandbox) == (a.tools, a.servers, True)
    assert (c.model.source, c.tools, c.servers, loaded.warnings) == ("opus", ("Read",), (), [])


def test_a_revision_that_starts_afresh_is_told_of_its_effects():
    flow = {"steps": {"work": {"prompt": "Do it.", "tools": ["Write"]}}}
    first = run(flow, {"work": writing(files={"sent.txt": "x"})})
    second = tallyrun.revise(first.run, "Again.", script=write("again.yaml", {"work": "Done."}))
    assert 'Do not repeat their effects:\n- Write "sent.txt"' in calls(second)[-1].prompt


APPROVED = """
steps:
  draft:
    prompt: Write.
    review: {approve: true, rework: 1, checks: [{run: "grep -qv bad"}]}
  out: {value: "{{ draft }} / {{ steps.draft.comment }}"}
"""


def test_each_rejection_with_a_comment_brings_a_checked_draft():
    result = run(APPROVED, {"draft": ["bad", "one", "bad", "two", "three"]})
    for shown, comment in (("one", "Shorter."), ("two", "Warmer.")):
        assert (result.reason, [it.text for it in questions(result.run)]) == ("approval", [shown])
        result = tallyrun.reject(result.run, comment=comment)
    result = tallyrun.approve(result.run, comment="Thanks.")
    assert (result.outcome, result.result) == ("complete", "three / Thanks.")
    assert set(outcomes(result).values()) == {"complete"}
    assert [it.round for it in calls(result)] == [1, 2, 3, 4, 5]
    assert "<comment>\nShorter.\n</comment>" in calls(result)[-1].prompt
    assert [it.approved for it in result.decisions] == [False, False, True]


def test_a_rejection_without_a_comment_fails_and_a_resume_asks_again():
    result = tallyrun.reject(run(APPROVED, {"draft": "one"}).run)
    assert (result.outcome, outcomes(result)["out"]) == ("failed", "blocked")
    assert tallyrun.resume(result.run).reason == "approval"
    assert len(calls(tallyrun.approve(result.run))) == 1


def test_rejections_end_and_the_forecast_knows_it():
    async def never(question):
        return Decision(False, "No.")

    flow = {"steps": {"draft": {"prompt": "Write.", "review": {"approve": True, "rework": 0}}}}
    result = run(flow, {"draft": "one"}, decide=never)
    assert (result.outcome, len(calls(result))) == ("failed", MOST_REJECTIONS + 1)
    assert ceilings(project.load("flow.yaml").pipeline, {}).agents == MOST_REJECTIONS + 1


def test_in_a_worktree_the_person_sees_the_diff_and_only_approved_work_is_on_the_branch():
    repository({"a.txt": "0\n", ".gitignore": "*.yaml\n"})
    step = {"prompt": "Edit.", "tools": ["Write"], "review": {"approve": True}}
    answers = {"edit": [writing(files={"a.txt": "1\n"}), writing(files={"b.txt": "2\n"})]}
    result = run({"workspace": "worktree", "steps": {"edit": step}}, answers)
    assert "-0\n+1" in questions(result.run)[0].text
    tallyrun.reject(result.run, comment="More.")
    assert not Path(".git/refs/heads/tallyrun").exists()
    assert tallyrun.approve(result.run).outcome == "complete"
    assert {"a.txt": "1", "b.txt": "2"}.items() <= files_on(f"tallyrun/{result.run}").items()


@pytest.mark.parametrize(
    ("line", "cause", "remedy"),
    [
        ("  b: {prompt: Go, continues: stdy}", "There is no step 'stdy'", "'study'"),
        ("  b: {prompt: Go, continues: cmd}", "not an agent step", "{{ cmd }}"),
        ("  b: {prompt: Go, continues: b}", "waits for itself", "Remove"),
        ("  b: {prompt: Go, continues: each}", "each of its items", "same `for_each`"),
        ("  b: {run: ls, continues: study}", "goes only with `prompt`", "Remove"),
        ("  b: {prompt: Go, continues: study, attach: a.png}", "at the start", "Move `attach`"),
        ("  b: {prompt: Go, review: {approve: Is it good}}", "approve", "true or false"),
        ("  b: {prompt: Go, review: {approve: [me]}}", "approve", "approve: true"),
        ("  b: {prompt: Go, review: {show: 'json:dumps'}}", "needs `approve`", "approve: true"),
        ("revise: stdy", "There is no step 'stdy'", "'study'"),
        ("revise: cmd", "not an agent step", "study, each"),
    ],
)
def test_mistakes_get_line_and_remedy(line, cause, remedy):
    start = "steps:\n  study: {prompt: Go}\n  cmd: {run: ls}\n  each: {prompt: Go, for_each: [1]}\n"
    with pytest.raises(FileError) as raised:
        project.load(write("flow.yaml", start + line))
    [message] = str(raised.value).splitlines()
    assert all(it in message for it in ("flow.yaml:5", cause, remedy)), message
