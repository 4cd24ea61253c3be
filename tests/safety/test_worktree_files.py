"""In a worktree, the user's untracked files stay off the branch and ignored work is kept."""

import re
from pathlib import Path

import pytest
from support.pipelines import calls, command, resume, run, write
from support.repos import files_on, git, repository, writing

FILES = {".gitignore": "flow.yaml\nanswers.yaml\nout/\nenv/\n", "a.txt": "one"}
LINES = "".join(f"line {n}\n" for n in range(20))


@pytest.fixture(autouse=True)
def checkout(project):
    repository(FILES)
    write("prod_dump.sql", "CANARY dump"), write("data/토큰.json", "CANARY token")
    write("notes.txt", LINES)


def branch(result):
    assert result.outcome == "complete", result.notes
    name = f"tallyrun/{result.run}"
    assert "CANARY" not in git("log", "--patch", "-m", name)
    return name


def in_worktree(**steps):
    return {"workspace": "worktree", "steps": steps}


def kept(notes):
    folders = re.findall(r"kept in (\S+?)(?::|$)", "\n".join(notes), re.MULTILINE)
    files = (file for it in folders for file in Path(it).rglob("*") if file.is_file())
    return sorted(it.read_text().strip() for it in files)


def test_untracked_files_are_there_in_every_round_and_only_changed_ones_are_committed():
    write("a.txt", "edited"), write("staged.txt", "new"), git("add", "staged.txt")
    check = "grep -q dump prod_dump.sql && echo litter > prod_dump.sql && grep -q good notes.txt"
    step = {"prompt": "x", "tools": ["Write"], "review": {"checks": [{"run": check}]}}
    rounds = [writing(files={"b.txt": "new"}), writing(files={"notes.txt": "good"})]
    result = run(in_worktree(build=step), {"build": rounds})
    assert set(files_on(branch(result))) == {*FILES, "b.txt", "notes.txt", "staged.txt"}
    assert result.notes[0].endswith(": data/토큰.json, prod_dump.sql.")
    assert result.notes[1].endswith("uncommitted edits to a.txt, staged.txt.")
    assert Path("prod_dump.sql").read_text() == "CANARY dump"


@pytest.mark.parametrize("then", ["true", "git -c user.name=Bo -c user.email=b@x commit -qm Mine"])
def test_a_step_that_adds_everything_does_not_add_them(then):
    make = {"run": f"echo 1 > b.txt; git add --all; {then}; echo 2 > c.txt"}
    result = run(in_worktree(make=make, read={"run": "cat prod_dump.sql", "after": "make"}))
    assert set(files_on(branch(result))) == {*FILES, "b.txt", "c.txt"}
    assert ("Bo Mine" in git("log", "--format=%an %s", branch(result))) == (then != "true")
    assert result.result == "CANARY dump"


def test_items_see_them_and_their_edits_to_one_are_merged():
    edit = 'test -e prod_dump.sql && sed -i.x "s/^line $N$/item $N/" notes.txt && rm notes.txt.x'
    each = {"for_each": [1, 18], "workspace": "worktree", "run": edit, "env": {"N": "{{ item }}"}}
    notes = files_on(branch(run({"steps": {"each": each}})))["notes.txt"]
    assert re.findall(r"item \d+", notes) == ["item 1", "item 18"]


def test_resume_and_resume_from_see_them_as_they_were_at_the_start():
    build = {"prompt": "x", "tools": ["Write"]}
    steps = in_worktree(build=build, read={"run": "cat prod_dump.sql", "after": "build"})
    assert run(steps, {"build": {"$pause": "login"}}).outcome == "paused"
    write("prod_dump.sql", "CANARY later")
    first = resume({"build": writing(files={"b.txt": "new"})})
    second = resume(from_step="read")
    for result in (first, second):
        assert set(files_on(branch(result))) == {*FILES, "b.txt"}
        assert result.result == "CANARY dump"
    assert next(it for it in second.steps if it.path == "build").details["reused"] == first.run


def test_ignored_files_are_kept_but_not_caches_or_installed_packages():
    litter = "mkdir -p node_modules/x env out/__pycache__; echo junk | tee node_modules/x/a"
    litter += " env/pyvenv.cfg env/b out/__pycache__/c; git init -q clone; echo cloned > clone/f"
    steps = in_worktree(install={"run": litter}, build={"prompt": "x", "tools": ["Write"]})
    result = run(steps, {"build": writing(files={"out/report.md": "report"})})
    assert calls(result)[0].tools[0]["outcome"] == "ok"
    assert {"cloned", "report"} <= set(kept(result.notes))
    assert "junk" not in kept(result.notes)
    assert len(git("worktree", "list").splitlines()) == 1


def test_each_item_keeps_its_own_and_has_them_again_when_resumed():
    script = 'mkdir -p out; echo "$N" >> out/log; test "$N" = a || test $(wc -l < out/log) = 2'
    each = {"for_each": ["a", "b"], "workspace": "worktree", "run": script}
    failed = run({"steps": {"each": {**each, "env": {"N": "{{ item }}"}, "quorum": 2}}})
    assert (failed.outcome, kept(failed.notes)) == ("failed", ["a", "b"])
    assert kept(resume().notes) == ["a", "b\nb"]


@pytest.mark.parametrize("status", [0, 1])
def test_prune_keeps_them(status):
    run(in_worktree(make={"run": f"mkdir out; echo report > out/r.md; exit {status}"}))
    done = command("prune", "--older-than", 0)
    assert (done.returncode, kept([done.stderr])) == (0, ["report"])
    assert len(git("worktree", "list").splitlines()) == 1


def test_resume_from_has_the_ignored_files_of_the_steps_that_it_reuses():
    build = {"prompt": "x", "tools": ["Write"]}
    read = {"run": "cat out/report.md; echo again >> out/log; cat out/log", "after": "build"}
    run(in_worktree(build=build, read=read), {"build": writing(files={"out/report.md": "report "})})
    result = resume(from_step="read")
    assert (result.result, result.steps[0].details.get("reused") is None) == ("report again", False)
