"""Steps that write, in real git repositories."""

import asyncio
import os
import re
import shutil
from pathlib import Path

import pytest
from support.pipelines import calls, most_at_once, outcomes, read_until, resume, run, start, write
from support.repos import files_on, git, repository, writing

import tallyrun

FILES = {".gitignore": "flow.yaml\nanswers.yaml\n", "a.txt": "one"}
BUILD = """
    workspace: worktree
    steps:
      build:
        prompt: x
        tools: [Write]
        review: {checks: [{run: "touch litter; grep -q good a.txt"}], rework: 1}
      last: {value: ["{{ run.branch }}", "{{ steps.build.diff }}"]}
"""
TWO_ROUNDS = {
    "build": [writing(files={"a.txt": "bad", "b.txt": "new"}), writing(files={"a.txt": "good"})]
}


def texts(revision):
    return {
        name: text for name, text in files_on(revision).items() if name.endswith(("txt", "litter"))
    }


def kept_ref(text):
    return re.search(r"refs/tallyrun/\S+", text)[0]


def test_work_starts_from_the_users_files_and_leaves_them_alone(project, monkeypatch):
    (folder := project / "my project").mkdir()
    monkeypatch.chdir(folder)
    repository({**FILES, "gone.txt": "x", "staged.txt": "1"})
    write("staged.txt", "2"), git("add", "staged.txt"), write("staged.txt", "3")
    write("new.txt", "untracked"), write(".env", "KEY=1"), Path("gone.txt").unlink()
    write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch '{folder}/hooked'").chmod(0o755)
    before = git("status", "--porcelain"), git("rev-parse", "HEAD"), Path(".git/index").read_bytes()

    result = run(BUILD, TWO_ROUNDS)

    branch, diff = result.result
    assert Path(".git/index").read_bytes() == before[2]
    assert (git("status", "--porcelain"), git("rev-parse", "HEAD")) == before[:2]
    assert texts(branch) == {
        "a.txt": "good",
        "b.txt": "new",
        "staged.txt": "3",
    }
    assert ".env" not in files_on(branch)
    assert git("log", "--format=%s", f"main..{branch}").splitlines()[-1].startswith("Uncommitted")
    assert "+good" in diff
    assert "untracked" not in diff
    assert len(git("worktree", "list").splitlines()) == 1


def test_without_a_repository_or_a_commit_nothing_starts():
    with pytest.raises(tallyrun.UsageError, match="not in a git repository"):
        run(BUILD)
    git("init", "-q")
    with pytest.raises(tallyrun.UsageError, match="no commits yet"):
        run(BUILD)


def test_a_git_that_is_too_old_is_named_as_the_cause(project, monkeypatch):
    old = write(
        "old/git",
        """\
        #!/bin/sh
        case "$*" in
            *--end-of-options*) exit 1 ;;
            *--show-toplevel) pwd ;;
            *version) echo git version 2.25.1 ;;
        esac
    """,
    )
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(project / "old"), prepend=":")
    with pytest.raises(tallyrun.UsageError, match=r"git version 2\.25\.1.* 2\.30 or later"):
        run(BUILD)


def test_the_best_drafts_files_are_the_ones_kept():
    repository(FILES)
    pipeline = BUILD.replace("rework: 1", "rework: 1, panel: [{name: r, prompt: x}]")
    answers = {
        "build": [
            writing(files={"a.txt": "good"}),
            writing(files={"a.txt": "good?", "b.txt": "x"}),
        ],
        "build/round1/r": {"score": 70, "feedback": "More."},
        "build/round2/r": {"score": 50, "feedback": "Worse."},
    }
    result = run(pipeline, answers)
    assert (result.outcome, texts(result.result[0])) == ("degraded", {"a.txt": "good"})
    assert "+good?" in calls(result, "build/round2/r")[0].prompt


def test_work_that_fails_is_kept_on_a_ref_and_resume_goes_on_from_it():
    repository(FILES)
    rounds = [
        writing(files={"b.txt": "1"}),
        writing(files={"c.txt": "2"}),
        writing(files={"a.txt": "good"}),
    ]
    failed = run(BUILD, {"build": rounds})
    assert texts(kept_ref(failed.notes[0])) == {"a.txt": "one", "b.txt": "1", "c.txt": "2"}
    assert git("branch", "--list", "tallyrun/*") == ""
    assert texts(resume().result[0]) == {"a.txt": "good", "b.txt": "1", "c.txt": "2"}


def test_a_kill_in_mid_build_resumes_to_the_same_files_and_stray_edits_go_to_a_ref(project):
    repository(FILES)
    slow = {"build": [TWO_ROUNDS["build"][0], {"$seconds": 600}]}
    with start(
        "run", write("flow.yaml", BUILD), "--script", write("answers.yaml", slow)
    ) as process:
        read_until(process, "round 2")
        process.kill()
    worktree = Path(git("worktree", "list").splitlines()[1].split()[0])
    (worktree / "half.txt").write_text("half done")
    Path(git("rev-parse", "--absolute-git-dir", cwd=worktree), "index.lock").touch()

    result = resume(TWO_ROUNDS)

    assert texts(result.result[0]) == {"a.txt": "good", "b.txt": "new"}
    assert [call.round for call in calls(result) if call.answer] == [1, 2]
    refs = git("for-each-ref", "--format=%(refname)", "refs/tallyrun").splitlines()
    assert any(texts(ref).get("half.txt") == "half done" for ref in refs)


def test_an_agent_paused_half_way_keeps_its_edits():
    repository(FILES)
    assert run(BUILD, {"build": writing(files={"b.txt": "new"}, pause="login")}).reason == "login"
    result = resume({"build": writing(files={"a.txt": "good"})})
    assert texts(result.result[0]) == {"a.txt": "good", "b.txt": "new"}
    assert "b.txt" in calls(result)[-1].prompt


def test_a_commit_that_the_user_adds_to_the_branch_is_built_on():
    repository(FILES)
    steps = {
        "make": {"run": "echo 1 > b.txt"},
        "test": {"run": "test -e c.txt && echo 3 > d.txt", "after": "make"},
    }
    branch = f"tallyrun/{run({'workspace': 'worktree', 'steps': steps}).run}"
    (
        git("switch", "-q", branch),
        write("c.txt", "2"),
        git("add", "c.txt"),
        git("commit", "-qm", "Mine"),
    )
    git("switch", "-q", "main")
    assert resume().outcome == "complete"
    assert texts(branch) == {"a.txt": "one", "b.txt": "1", "c.txt": "2", "d.txt": "3"}


def test_submodules_are_there_to_read_but_not_to_change(project, monkeypatch):
    repository({"lib.txt": "library"}, "lib")
    repository(FILES, "app")
    monkeypatch.chdir("app")
    git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(project / "lib"))
    git("commit", "-qm", "Add")
    pipeline = BUILD.replace("touch litter", "grep library lib/lib.txt || exit 1")
    result = run(pipeline, {"build": writing(files={"a.txt": "good", "lib/lib.txt": "x"})})
    assert result.outcome == "degraded" and "lib/lib.txt" in result.notes[0]
    assert "is in a submodule" in calls(result)[0].tools[1]["result"]


def test_git_crypts_files_are_plain_in_the_worktree_and_encrypted_on_the_branch():
    repository(FILES)
    git("crypt", "init")
    write(".gitattributes", "*.vault filter=git-crypt diff=git-crypt\n")
    write("a.vault", "plain words")
    git("add", "--all")
    git("commit", "-qm", "Add")
    pipeline = BUILD.replace("touch litter", "grep plain a.vault || exit 1")
    result = run(pipeline, {"build": writing(files={"a.txt": "good", "b.vault": "more words"})})
    assert result.outcome == "complete"
    assert git("grep", "-l", "GITCRYPT", result.result[0]).count(".vault") == 2


def test_items_write_side_by_side_and_merge_in_order():
    repository(FILES)
    pipeline = """
        steps:
          each:
            for_each: [first, clash, broken, last, idle]
            workspace: worktree
            quorum: 2
            prompt: x
            tools: [Write]
            review: {checks: [{run: "! test -e broken.txt"}], rework: 0}
    """
    answers = {
        "each[0]": writing(files={"a.txt": "first"}, seconds=1),
        "each[1]": writing(files={"a.txt": "clash"}),
        "each[2]": writing(files={"broken.txt": "x"}),
        "each[3]": writing(files={"d.txt": "last"}),
        "each[4]": "Nothing to do.",
    }
    result = run(pipeline, answers)
    branch = f"tallyrun/{result.run}"
    assert (result.outcome, most_at_once(result) > 1) == ("degraded", True)
    assert texts(branch) == {"a.txt": "first", "d.txt": "last"}
    assert git("log", "--format=%s", f"main..{branch}").splitlines() == [
        "each: last",
        "each: first",
    ]
    clash, broken = result.notes
    assert "conflicts with earlier work in a.txt" in clash
    assert texts(kept_ref(clash))["a.txt"] == "clash"
    assert "broken.txt" in texts(kept_ref(broken))

    mended = resume({**answers, "each[2]": ["", "Cannot."]})
    assert outcomes(mended)["each[0]/merge"] == "complete"
    assert texts(branch) == {"a.txt": "first", "d.txt": "last"}


def test_a_step_with_an_empty_workspace_writes_only_there(project):
    answers = {
        "scaffold": writing(files={"main.py": "pass", "../result.md": "x", str(project / "x"): "x"})
    }
    result = run("steps: {scaffold: {prompt: x, tools: [Write], workspace: empty}}", answers)
    assert (result.folder / "scaffold/main.py").read_text() == "pass"
    assert [use["outcome"] for use in calls(result)[0].tools] == ["ok", "denied", "denied"]


TOUCH = {"workspace": "worktree", "steps": {"make": {"run": "echo 1 > b.txt"}}}


def test_an_unfinished_merge_stops_the_run():
    repository(FILES)
    git("switch", "-qc", "other"), write("a.txt", "theirs"), git("commit", "-qam", "Theirs")
    git("switch", "-q", "main"), git("merge", "--no-commit", "--no-ff", "other")
    result = run(TOUCH)
    assert (result.outcome, result.steps) == ("failed", [])
    assert "unfinished merge" in result.notes[0]


def test_odd_names_are_committed_and_a_link_to_installed_packages_is_not():
    repository(FILES)
    write(os.fsdecode(b"caf\xe9"), "x"), write("two\nlines", "x"), git("add", ".")
    write("한글/.env", "KEY=1")
    Path("node_modules").symlink_to(Path.home())
    added = git("diff", "--name-only", "main", f"tallyrun/{run(TOUCH).run}")
    assert added.splitlines() == ["b.txt", r'"caf\351"', r'"two\nlines"']


def test_two_runs_at_once_need_no_identity_and_get_a_branch_each():
    repository(FILES)
    flow = write("flow.yaml", TOUCH)

    async def both():
        return await asyncio.gather(tallyrun.arun(flow), tallyrun.arun(flow))

    for result in asyncio.run(both()):
        assert texts(f"tallyrun/{result.run}") == {"a.txt": "one", "b.txt": "1"}
        assert git("log", "-1", "--format=%an", f"tallyrun/{result.run}") == "tallyrun"


def test_edits_in_a_worktree_that_git_has_forgotten_are_set_aside():
    repository(FILES)
    assert run(BUILD, {"build": {"$pause": "login"}}).reason == "login"
    worktree = Path(git("worktree", "list").splitlines()[1].split()[0])
    (worktree / "mine.txt").write_text("by hand")
    shutil.rmtree(".git/worktrees")
    assert resume(TWO_ROUNDS).outcome == "complete"
    assert [it.read_text() for it in worktree.parent.glob("*.left-*/mine.txt")] == ["by hand"]
