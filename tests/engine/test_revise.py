"""`revise`: a new run in which one agent acts on a comment, and only what follows is redone."""

import asyncio
import re
import shutil
import time
from pathlib import Path

import pytest
from support.pipelines import calls, command, outcomes, run, start, write
from support.repos import files_on, git, repository, writing

import tallyrun
from tallyrun import UsageError
from tallyrun.claude_code import relay
from tallyrun.service.history import open_store
from tallyrun.service.prune import prune
from tallyrun.store import old_runs

FLOW = """
revise: draft
steps:
  announce:
    run: 'echo "$RUN" >> announced; echo facts > "$TO/facts.txt"; echo "$TO/facts.txt"'
    env: {RUN: "{{ run.id }}", TO: "{{ run.artifacts }}"}
  aside: {prompt: "Something else for {{ run.id }}"}
  draft:
    prompt: "Write from {{ announce }}"
    save: draft.md
    review: {checks: [{run: "grep -qv bad"}]}
  publish: {run: "cat >> published", stdin: "{{ draft }};"}
  title: {prompt: "Title for {{ draft }}"}
  all: {value: "{{ title }}: {{ draft }} ({{ run.comments | join(', ') }})"}
"""
ANSWERS = {"aside": "A", "draft": "one", "title": "T1"}


def revise(result, comment, answers, **options):
    return tallyrun.revise(result.run, comment, script=write("again.yaml", answers), **options)


def made(result):
    """The calls of this run itself, without those that it copied."""
    paths = {it.path for it in result.steps if "reused" not in it.details}
    return [(it.path, it.round) for it in calls(result) if it.path in paths]


def test_only_what_follows_is_redone_and_revisions_chain():
    first = run(FLOW, ANSWERS)
    write(first.folder / "artifacts/mine.txt", "added by hand")
    second = revise(first, "Shorter.", {"draft": ["", "bad", "two"], "title": "T2"})
    assert (second.outcome, second.result) == ("complete", "T2: two (Shorter.)")
    assert made(second) == [("draft", 1), ("draft", 2), ("draft", 3), ("title", 1)]
    asked = calls(second, "draft")[1].prompt
    assert "<draft>\none\n</draft>" in asked and "<feedback>\nShorter.\n</feedback>" in asked
    assert f"{second.folder}/artifacts/facts.txt" in asked
    assert second.notes == [f"This revises draft of {first.run}: Shorter."]
    report = (second.folder / "report.html").read_text()
    assert "Changes in round 2" in report and "Shorter." in report

    with open_store() as store, store.transaction() as db:
        old_runs.forget(db, first.run)
    shutil.rmtree(first.folder)
    third = revise(second, "Warmer.", {"draft": "three", "title": "T3"})
    assert third.result == "T3: three (Shorter., Warmer.)"
    assert "<comment>\nShorter.\n</comment>" in calls(third, "draft")[-1].prompt
    assert Path("announced").read_text() == f"{first.run}\n"
    assert Path("published").read_text() == "one;two;three;"
    assert {it.name for it in (third.folder / "artifacts").iterdir()} == {"facts.txt", "mine.txt"}
    assert [(it.folder / "draft.md").read_text().strip() for it in (second, third)] == [
        "two",
        "three",
    ]


def test_an_unchanged_answer_repeats_nothing_that_follows():
    second = revise(run(FLOW, ANSWERS), "Is it right?", {"draft": "one"})
    assert (second.outcome, Path("published").read_text()) == ("complete", "one;")


def test_a_paused_revision_keeps_its_paid_rounds_and_the_run_that_it_needs():
    first = run(FLOW, ANSWERS)
    paused = revise(first, "Shorter.", {"draft": ["", "bad", {"$pause": "login"}]})
    assert (paused.reason, prune(0)) == ("login", [])
    assert not (paused.folder / "draft.md").exists()
    write("again.yaml", {"draft": ["", "paid twice", "two"], "title": "T2"})
    assert tallyrun.resume(paused.run).result == "T2: two (Shorter.)"
    assert Path("announced").read_text() == f"{first.run}\n"


def test_a_failed_step_and_a_failed_revision_can_be_revised():
    first = run(FLOW, {"aside": "A", "draft": "bad"})
    second = revise(first, "Be good.", {"draft": {"$error": "No."}})
    third = revise(second, "Really.", {"draft": "good", "title": "T"})
    assert (first.outcome, second.outcome) == ("failed", "failed")
    assert third.result == "T: good (Be good., Really.)"
    asked = calls(third, "draft")[-1].prompt
    assert "<draft>\nbad\n</draft>\n\n<feedback>\nBe good.\n\nReally.\n</feedback>" in asked


def test_a_failed_revision_keeps_the_earlier_run_from_being_pruned():
    first = run(FLOW, ANSWERS)
    between = time.time()
    revise(first, "Shorter.", {"draft": {"$error": "No."}})
    with open_store() as store, store.transaction() as db:
        assert old_runs.old_runs(db, between, paused=False) == []


def test_a_later_approval_is_asked_for_again_even_if_its_text_is_the_same():
    flow = """
    steps:
      draft: {prompt: Write., output: {title: string, body: string}}
      gate: {approve: "Send {{ draft.title }}?"}
    """
    first = tallyrun.approve(run(flow, {"draft": {"title": "T", "body": "one"}}).run)
    assert revise(first, "Two.", {"draft": {"title": "T", "body": "two"}}).reason == "approval"


def test_items_iterations_and_nested_steps():
    write("inner.yaml", {"steps": {"part": {"prompt": "Part", "for_each": ["a", "b"]}}})
    flow = """
    steps:
      parts: {pipeline: ./inner.yaml}
      polish: {prompt: "{{ parts }} {{ previous }}", repeat: {max: 2}}
      all: {value: "{{ parts | join }} {{ steps.polish.iterations | join }}"}
    """
    first = run(flow, {"parts/part[*]": "x", "polish[*]": "p"})
    again = {"parts/part[*]": "y", "polish[*]": "q"}
    assert revise(first, "No.", again, step="parts/part[1]").result == "xy qq"
    assert revise(first, "No.", again, step="parts").result == "yy qq"
    assert revise(first, "No.", again, step="polish").result == "xx pq"
    for step, message in {
        None: "Add --step with one of: parts/part, polish",
        "all": "'all' is not an agent step",
        "polsh": "Did you mean 'polish'",
        "polish[7]": "has no result",
    }.items():
        with pytest.raises(UsageError, match=message):
            revise(first, "No.", again, step=step)
    with pytest.raises(UsageError, match="comment is empty"):
        revise(first, " ", again)


def test_a_value_step_passes_the_comment_to_the_steps_that_follow_it():
    flow = """
    revise: change
    steps:
      study: {prompt: "Study for {{ run.id }}"}
      change: {value: "{{ run.comments | join }}"}
      draft: {prompt: "{{ study }} {{ run.previous.draft }} {{ change }}"}
    """
    first = run(flow, {"study": "facts", "draft": "one"})
    second = revise(first, "Shorter.", {"draft": "two"})
    assert (second.result, made(second)) == ("two", [("draft", 1)])
    assert [calls(it, "draft")[0].prompt.split() for it in (first, second)] == [
        ["facts"],
        ["facts", "one", "Shorter."],
    ]


def test_lost_artifacts_are_refused():
    first = run(FLOW, ANSWERS)
    shutil.rmtree(first.folder)
    with pytest.raises(UsageError, match="artifacts is gone"):
        revise(first, "Shorter.", ANSWERS)


IN_WORKTREE = """
workspace: worktree
branch: "work-{{ run.id }}"
steps:
  install: {run: "mkdir -p node_modules; ls > node_modules/saw", idempotent: true}
  once: {run: "echo x >> log.txt; echo data > data.bin", after: install}
  edit: {prompt: Edit, tools: [Write], after: once}
  test: {run: "cat a.txt data.bin node_modules/saw", env: {SAID: "{{ edit }}"}}
"""


def test_in_a_worktree_it_adds_to_the_same_branch():
    repository({"a.txt": "0\n", ".gitignore": "*.yaml\n*.bin\nnode_modules\n"})
    first = run(IN_WORKTREE, {"edit": writing(files={"a.txt": "1\n"})})
    git("switch", "-q", branch := f"work-{first.run}")
    write("theirs.txt", "mine")
    git("add", "theirs.txt")
    git("commit", "-qm", "By hand")
    tip = git("rev-parse", "HEAD")
    second = revise(first, "Two.", {"edit": writing(files={"a.txt": "2\n"})})
    assert second.outcome == "failed" and "is checked out" in second.notes[0]
    git("switch", "-q", "main")
    second = tallyrun.resume(second.run)
    assert second.result.split() == ["2", "data", "a.txt", "data.bin", "node_modules"]
    assert git("rev-parse", f"{branch}^") == tip

    git("branch", "-D", branch)
    third = revise(second, "Three.", {"edit": writing(files={"b.txt": "3\n"})})
    assert third.outcome == "complete"
    assert git("branch", "--format=%(refname:short)").split() == ["main", branch]
    wanted = {"a.txt": "2", "b.txt": "3", "log.txt": "x", "theirs.txt": "mine"}
    assert wanted.items() <= files_on(branch).items()


def test_revisions_that_start_together_both_reach_the_branch():
    repository({"a.txt": "0\n", ".gitignore": "*.yaml\n"})
    flow = {"workspace": "worktree", "steps": {"edit": {"prompt": "Go", "tools": ["Write"]}}}
    first = run(flow, {"edit": writing(files={"a.txt": "1\n"})})

    def adding(name):
        script = write(f"{name}.yaml", {"edit": writing(files={name: name}) | {"$seconds": 0.3}})
        return tallyrun.arevise(first.run, f"Add {name}.", script=script)

    async def both():
        return await asyncio.gather(adding("b"), adding("c"))

    assert [it.outcome for it in asyncio.run(both())] == ["complete", "complete"]
    assert {"a.txt": "1", "b": "b", "c": "c"}.items() <= files_on(f"tallyrun/{first.run}").items()


@pytest.mark.parametrize("killed", [True, False])
def test_a_revision_that_stopped_and_was_overtaken_loses_no_work_unnoticed(killed):
    repository({"a.txt": "0\n", ".gitignore": "*.yaml\n"})
    steps = {"edit": {"prompt": "Go", "tools": ["Write"]}, "tell": {"prompt": "{{ edit }}"}}
    flow = {"workspace": "worktree", "revise": "edit", "steps": steps}
    first = run(flow, {"edit": writing(files={"a.txt": "1\n"}), "tell": "Done."})
    stop = {"$answer": "Late.", "$seconds": 60} if killed else {"$pause": "login"}
    slow = {"edit": writing(files={"b": "b"}), "tell": stop}
    process = start("revise", first.run, "Add b.", "--script", write("slow.yaml", slow))
    next(line for line in process.stderr if line.startswith("edit: complete"))
    if killed:
        process.kill()
    process.communicate()
    cut_off = tallyrun.show("last")
    revise(first, "Add c.", {"edit": writing(files={"c": "c"}), "tell": "Done."})

    resumed = tallyrun.resume(cut_off.run, script=write("slow.yaml", {"tell": "Done."}))

    files = files_on(f"tallyrun/{first.run}")
    if killed:
        assert resumed.outcome == "failed" and "has moved on" in "".join(resumed.notes)
        assert "c" in files
    else:
        assert resumed.outcome == "complete" and {"b", "c"} <= files.keys()


def test_a_commit_that_reaches_the_branch_during_a_revision_is_kept_and_named():
    repository({"a.txt": "0\n", ".gitignore": "*.yaml\n"})
    git("config", "user.name", "Test"), git("config", "user.email", "test@example.org")
    meanwhile = "git branch -f work $(git commit-tree -p work -m Theirs 'work^{tree}')"
    steps = {
        "edit": {"prompt": "Go", "tools": ["Write"]},
        "user": {"when": "run.comments", "after": "edit", "run": meanwhile},
    }
    flow = {"workspace": "worktree", "branch": "work", "steps": steps}
    first = run(flow, {"edit": writing(files={"a.txt": "1\n"})})
    second = revise(first, "Two.", {"edit": writing(files={"a.txt": "2\n"})})
    (ref,) = re.findall(r"merge (refs\S+)\.", "\n".join(second.notes))
    assert git("log", "-1", "--format=%s", ref) == "Theirs"


def test_an_item_with_its_own_worktree_is_merged_and_a_conflict_stays_one():
    repository({"a.txt": "0\n", ".gitignore": "*.yaml\n"})
    step = {"prompt": "Go", "tools": ["Write"], "for_each": [1, 2, 3], "quorum": 1}
    files = [{"a.txt": "1\n"}, {"a.txt": "2\n"}, {"c.txt": "3\n"}]
    answers = {f"edit[{n}]": writing(files=it) for n, it in enumerate(files)}
    first = run({"steps": {"edit": {**step, "workspace": "worktree"}}}, answers)
    second = revise(first, "Four.", {"edit[2]": writing(files={"c.txt": "4\n"})}, step="edit[2]")
    assert (second.outcome, outcomes(second)["edit[1]/merge"]) == ("degraded", "failed")
    assert {"a.txt": "1", "c.txt": "4"}.items() <= files_on(f"tallyrun/{first.run}").items()


def test_the_command_a_recorded_script_and_a_detached_call():
    first = run(FLOW, ANSWERS)
    write("answers.yaml", {"draft": "two", "title": "T2"})
    done = command("revise", "last", "Shorter.")
    assert (done.returncode, done.stdout) == (0, "T2: two (Shorter.)\n"), done.stderr
    script = command("script", "last").stdout
    assert "# tallyrun revise --step draft -- last Shorter." in script
    assert "draft:\n  - one\n  - two\n" in script
    third = relay.revise(first.run, str(write(".tallyrun-comment.txt", "--longer")), None)
    assert relay.wait(third, 60).result == "T2: two (--longer)"
