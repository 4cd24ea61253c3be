"""Changing one step without paying for the rest, and steering a run from outside."""

import os
from pathlib import Path

import pytest
from support.pipelines import command, outcomes, read_until, resume, run, start, until, write
from support.repos import files_on, repository, writing

import tallyrun
from tallyrun.service import approvals, detached


def paid(result):
    return sorted(step.path for step in result.steps if step.cost_usd)


def priced(answer):
    return {"$answer": answer, "$usd": 0.01}


def ten_steps(third="Three"):
    """Two chains, s0 to s4 and s5 to s9."""
    prompts = {n: f"{{{{ s{n - 1} }}}}" if n % 5 else "Begin" for n in range(10)}
    prompts[3] += third
    return {"steps": {f"s{n}": {"prompt": prompt} for n, prompt in prompts.items()}}


def test_after_one_prompt_is_edited_only_that_step_and_its_dependants_are_paid_for():
    before = run(ten_steps(), {"*": priced("old")})
    write("flow.yaml", ten_steps("Edited"))
    after = resume({"*": priced("new")}, from_step="s3")
    assert (after.outcome, paid(after)) == ("complete", ["s3", "s4"])
    assert len(list((after.folder / "transcripts").iterdir())) == 10
    assert after.run != before.run
    assert tallyrun.show(before.run) == before
    assert paid(resume({"*": priced("newer")}, from_step="s8")) == ["s8", "s9"]
    assert resume({f"s{n}": "any" for n in range(10)}, from_step="s9").outcome == "complete"


def test_editing_a_reviewer_reuses_the_draft():
    pipeline = "steps: {a: {prompt: x, review: {panel: [{name: r, prompt: WHAT}]}}, b: {value: 1}}"
    answers = {"a": priced("Draft."), "a/*/r": priced({"score": 90, "feedback": ""})}
    run(pipeline.replace("WHAT", "Facts"), answers)
    write("flow.yaml", pipeline.replace("WHAT", "Style"))
    assert paid(resume(from_step="b")) == ["a/round1/r"]


def test_a_command_runs_again_only_when_the_step_that_it_comes_after_has_changed():
    pipeline = "steps: {a: {prompt: x}, b: {run: echo >> ran, after: a}, c: {value: 1}}"
    run(pipeline, {"a": "one"})
    resume(from_step="c")
    assert Path("ran").read_text() == "\n"
    resume({"a": "two"}, from_step="a")
    assert Path("ran").read_text() == "\n\n"
    with pytest.raises(tallyrun.UsageError, match="Did you mean 'a'"):
        resume(from_step="aa")


def test_a_new_run_in_a_worktree_reuses_commits_and_repeats_the_set_up():
    repository({".gitignore": "*.yaml\ninstalled"})
    pipeline = """
        workspace: worktree
        steps:
          setup: {run: touch installed, idempotent: true}
          one: {prompt: x, tools: [Write], after: setup}
          two: {prompt: x, tools: [Write], after: one, review: {checks: [{run: ls installed}]}}
    """
    answers = {"one": writing(files={"1": "kept"}, usd=0.1), "two": writing(files={"2": "old"})}
    before = run(pipeline, answers)
    write("later", "The user has moved on.")
    after = resume({"two": writing(files={"3": "new"}, usd=0.1)}, from_step="two")
    assert paid(after) == ["two"]
    assert files_on(f"tallyrun/{after.run}").keys() == {".gitignore", "1", "3"}
    assert files_on(f"tallyrun/{before.run}").keys() == {".gitignore", "1", "2"}


def test_limit_tries_a_few_items_and_resume_does_the_rest():
    trial = run("steps: {each: {for_each: range(5), prompt: x}}", {"*": priced("ok")}, limit=2)
    assert (trial.outcome, trial.result) == ("degraded", ["ok"] * 2)
    assert "only 2 of its 5 items" in trial.notes[0]
    whole = resume()
    assert (whole.outcome, whole.cost_usd) == ("complete", pytest.approx(0.05))


def test_cancel_works_from_another_terminal():
    write("flow.yaml", "steps: {a: {prompt: x}, b: {prompt: '{{ a }}'}}")
    script = write("answers.yaml", {"a": "ok", "b": {"$seconds": 600}})
    with start("run", "flow.yaml", "--script", script) as process:
        read_until(process, "b: b started")
        assert command("cancel").returncode == 0
        assert "Cancelled" in process.communicate()[1]
    assert (process.returncode, outcomes(tallyrun.show())["a"]) == (4, "complete")
    assert resume({"b": "ok"}).outcome == "complete"


def test_background_runs_start_take_a_decision_and_report_mistakes(project):
    write("json.py", "raise SystemExit('a module of the workspace was imported')")
    write("flow.yaml", "steps: {ok: {approve: Go?}, pid: {call: 'os:getpid', after: ok}}")
    with pytest.raises(tallyrun.UsageError, match="no pipeline 'flw'"):
        detached.start("flw", {}, project)
    id = detached.start("flow.yaml", {}, project)
    until(lambda: tallyrun.show(id).reason == "approval")
    with pytest.raises(tallyrun.UsageError, match="has changed"):
        detached.decide(id, "ok", "another text", True, "")
    detached.decide(id, "ok", approvals.questions(id)[0].key, True, "")
    assert until(lambda: tallyrun.show(id).result) != os.getpid()


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="Did you mean 'usd'"):
        run("steps: {a: {value: 1}}", us=1)
