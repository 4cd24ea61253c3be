"""How `feature` uses a project's own set-up, fixers, checks and hooks, on scripted answers."""

import shutil
from pathlib import Path

import pytest
from support import coding
from support.coding import FILES, GOOD, build, feature
from support.pipelines import calls, write
from support.repos import files_on, git, repository

import tallyrun

# A linter that objects to "TODO", and a formatter that lowers capitals.
TOOLS = {
    "bin/flake8": "#!/bin/sh\n! grep -n TODO app *.txt | sed 's/^app/app.txt/' | grep .\n",
    "bin/black": "#!/bin/sh\nsed -i 'y/XYZ/xyz/' app old.txt\n",
    "old.txt": "X",
    "app.txt": "",
}


def project_with(files):
    for name, text in files.items():
        write(name, text).chmod(0o755)
    repository({})


def built(result):
    return files_on(f"tallyrun/{result.run}")


def feedback(result):
    return calls(result, "build")[1].prompt.partition("<feedback>")[2]


@pytest.mark.parametrize(
    ("files", "inputs"),
    [
        ({}, {"test": "sh run.sh; bin/flake8"}),
        ({"tallyrun.yaml": "commands:\n  test: sh run.sh\n  checks: [bin/flake8]"}, {}),
        ({"CLAUDE.md": "Before you commit:\n```sh\n$ bin/flake8\n```\n"}, {}),
    ],
    ids=["in the test command", "tallyrun.yaml", "CLAUDE.md"],
)
def test_a_new_finding_goes_back_though_a_test_and_the_check_failed_before(files, inputs):
    project_with(FILES | TOOLS | {"tests/old": "fail", "app": "TODO old\n"} | files)
    rounds = [build(GOOD | {"app": f"moved\nTODO old\n{it}\n"}) for it in ("TODO new", "done")]
    result = feature({"build": rounds}, **inputs)
    assert result.outcome == "complete", result.notes
    assert "TODO new" in feedback(result) and "TODO old" not in feedback(result)
    assert "fails as it did before the change, with nothing new" in result.result


def test_a_check_that_still_fails_leaves_a_branch_that_says_so():
    project_with(FILES | TOOLS)
    result = feature({"build": build(GOOD | {"app": "TODO"})}, checks="bin/flake8", rework=0)
    assert result.outcome == "degraded" and built(result)["app"] == "TODO"
    assert "The change fails `bin/flake8`." in result.result


@pytest.mark.parametrize(
    "inputs",
    [{"fixers": "bin/black"}, {"test": "bin/black && sh run.sh"}, {"test": "sh both.sh"}],
    ids=["a fixer", "in the test command", "hidden in a script"],
)
def test_what_is_committed_is_what_was_tested(inputs):
    runner = f"grep -q X app && exit 1\n{coding.RUNNER}"
    project_with(FILES | TOOLS | {"run.sh": runner, "both.sh": "bin/black; sh run.sh"})
    result = feature({"build": build(GOOD | {"app": "X"})}, **inputs)
    assert result.outcome == "complete", result.notes
    assert (built(result)["app"], built(result)["old.txt"]) == ("x", "X")


def test_one_fixers_edits_reach_a_fixer_that_went_before_it():
    settings = "commands: {fixers: [bin/black, sed -i s/1/X/ app], checks: true}"
    project_with(FILES | TOOLS | {"app": "0", "tallyrun.yaml": settings})
    assert built(feature({"build": build(GOOD | {"app": "1"})}))["app"] == "x"


def test_a_fixer_that_runs_after_the_tests_cannot_break_them_unseen():
    runner = f"grep -q x app && exit 1\n{coding.RUNNER}"
    project_with(FILES | TOOLS | {"run.sh": runner, "both.sh": "sh run.sh && bin/black"})
    result = feature({"build": build(GOOD | {"app": "X"})}, test="sh both.sh", rework=0)
    assert result.outcome == "failed"


def test_a_generators_files_are_kept_and_what_the_builders_own_runs_leave_is_not():
    project_with(FILES | TOOLS | {"index": "1\n"})
    fixers = "bin/black; cp app index; mkdir -p out; touch out/log; [ ! -e tests/b ] || touch new"
    left = {"litter": "", "out/another": "", "old.txt": "x"}
    result = feature({"build": build(GOOD | left)}, fixers=fixers)
    changed = git("diff", "--name-only", "main", f"tallyrun/{result.run}").split()
    assert changed == ["app", "index", "new", "tests/b"]


@pytest.mark.parametrize("place", [".git/hooks", ".githooks", ".husky"])
def test_a_hook_sees_the_change_as_staged_and_cannot_leave_the_sandbox(place):
    hook = """#!/bin/sh
        touch ~/escaped 2>/dev/null || true
        for it in $(git diff --cached --name-only); do sed -i 'y/X/x/' $it; git add $it; done
        ! git diff --cached | grep '^+.*TODO'
    """.strip()
    project_with(FILES | TOOLS)
    write(f"{place}/pre-commit", hook).chmod(0o755)
    if place == ".githooks":
        git("config", "core.hooksPath", place)
    result = feature({"build": [build(GOOD | {"app": it}) for it in ("TODO", "X")]})
    assert result.outcome == "complete", result.notes
    assert "+TODO" in feedback(result) and "pre-commit` passes." in result.result
    assert (built(result)["app"], built(result)["old.txt"]) == ("x", "X")
    assert not (Path.home() / "escaped").exists()


def test_a_check_that_cannot_run_here_is_named():
    project_with(FILES | {"Makefile": f"{FILES['Makefile']}lint:\n\tno-such-linter\n"})
    result = feature({"build": build(GOOD)})
    assert result.outcome == "complete" and "`make lint` was not run" in result.result


def test_copied_files_reach_the_tests_and_nothing_else():
    repository(FILES | {".gitignore": ".env\ncerts/\n"})
    write(".env", "A=1"), write("certs/a", "1"), write("secret.pem", "1")
    test = "test -f .env && test -f certs/a && sh run.sh"
    assert "-i copy=FILE" in feature({}, test=test).notes[0]
    result = feature({"build": build(GOOD)}, test=test, copy="[.env, certs]")
    assert result.outcome == "complete", result.notes
    assert built(result).keys() == {*FILES, *GOOD, ".gitignore"}
    assert not list(result.folder.rglob(".env"))
    for name, said in {
        "secret.pem": "does not ignore",
        "../a": "give the",
        "b": "give the",
    }.items():
        assert said in feature({}, copy=name).notes[0]


def test_an_agents_commands_count_once_they_have_run():
    repository({name: text for name, text in FILES.items() if name != "Makefile"})
    proposals = [{"setup": "", "test": it} for it in ("sh invented.sh", "sh run.sh")]
    result = feature({"commands": proposals, "build": build(GOOD)})
    assert result.outcome == "complete", result.notes
    assert "invented.sh" in calls(result, "commands")[1].prompt.partition("<feedback>")[2]
    assert 'commands: {"test": "sh run.sh"}' in " ".join(result.notes)

    for answers in ({"commands": {"setup": "", "test": ""}}, {}):
        stopped = feature(answers)
        assert stopped.outcome == "failed" and not calls(stopped, "explore")
        assert "-i test=COMMAND" in " ".join(stopped.notes)


def test_a_runner_with_no_report_is_believed_if_the_new_tests_fail_on_the_old_code():
    repository({"app": "1", "tests/a.sh": "true"})
    test = "for it in tests/*; do sh $it || exit; done"
    result = feature({"build": build({"app": "2", "tests/b.sh": "grep 2 app"})}, test=test)
    assert result.outcome == "complete" and "fail without the change" in result.result
    assert built(result)["app"] == "2"


@pytest.mark.skipif(not shutil.which("npm"), reason="It needs Node.")
def test_tests_that_run_on_compiled_files_get_the_build_first(monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    package = {"scripts": {"build": "cp app dist", "test": "cat dist && sh run.sh"}}
    repository(FILES | {"package.json": package, ".gitignore": "dist", "Makefile": ""})
    prompt = calls(feature({"plan": "x"}, setup="true"), "plan")[0].prompt
    assert "`npm run build && npm test`: 1 passed." in prompt


BACKEND = """import json, pathlib, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    pathlib.Path("src/tasks/_version.py").write_text(f"VERSION = {json.dumps(1)}")
    with zipfile.ZipFile(f"{folder}/tasks-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tasks.pth", str(pathlib.Path("src").resolve()))
        about = "Metadata-Version: 2.1\\nName: tasks\\nVersion: 1\\n"
        wheel.writestr("tasks-1.dist-info/METADATA", about)
        wheel.writestr("tasks-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("tasks-1.dist-info/RECORD", "")
    return "tasks-1-py3-none-any.whl"
"""


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_package_that_makes_a_file_as_it_is_built_is_really_installed(installer, monkeypatch):
    monkeypatch.setenv(*{"uv": ("UV_OFFLINE", "1"), "pip": ("PIP_NO_INDEX", "1")}[installer])
    settings = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
    test = "import unittest, tasks._version\nclass A(unittest.TestCase):\n  def test_a(self): pass"
    files = {"pyproject.toml": settings, "backend.py": BACKEND, ".gitignore": "_version.py"}
    repository(files | {"src/tasks/__init__.py": "", "tests/test_a.py": test})
    assert ": 1 passed." in calls(feature({"plan": "x"}, "backend.py"), "plan")[0].prompt
    if installer == "uv":
        write("backend.py", "raise SystemExit('No compiler.')")
        assert "No compiler." in feature({}).notes[0]


def test_the_user_names_the_branch_and_no_branch_of_theirs_is_moved():
    repository(FILES)
    git("branch", "taken/x")
    for name in ("main", "taken", "taken/x/y", "a b", "-f"):
        with pytest.raises(tallyrun.UsageError, match="Choose another name"):
            feature({}, branch=name)
    result = feature({"build": build(GOOD)}, branch="feat/mail")
    assert files_on("feat/mail")["app"] == "2" and "on `feat/mail`" in result.result

    paused = feature({"build": build(GOOD)}, branch="later", approve=True)
    git("branch", "later")
    result = tallyrun.approve(paused.run)
    assert files_on("later") == files_on("main") and built(result)["app"] == "2"
    assert "The name later was not free" in " ".join(result.notes)
