"""The `feature` pipeline's outcomes, on scripted answers."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import coding
from support.coding import CLEAN, FILES, GOOD, PYTHON, RIGHT, WRONG, build, feature, finding
from support.pipelines import calls, outcomes, write
from support.repos import files_on, git, repository

import tallyrun
from tallyrun.service.approvals import questions


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name, value in coding.offline().items():
        monkeypatch.setenv(name, value)


def branch(result):
    return f"tallyrun/{result.run}"


def test_paths_are_checked_the_plan_is_approved_and_old_failures_are_let_be(project, monkeypatch):
    files = FILES | {"tests/old": "fail", "unused": "x"}
    rules = {"CLAUDE.md": "@docs/style.md", "docs/style.md": "Be terse."}
    repository({f"my app/{name}": text for name, text in files.items()} | rules)
    monkeypatch.chdir("my app")
    write("mine", "uncommitted"), git("add", "mine")
    answers = {
        "explore": [coding.notes("invented"), coding.notes("app")],
        "plan": [coding.plan("app", "../outside"), coding.plan("app")],
        "build": [build({"tests/b": "fail"}), build(GOOD, delete=["unused"])],
    }
    paused = feature(answers, approve=True)
    assert paused.reason == "approval" and not calls(paused, "build")

    result = tallyrun.approve(paused.run, comment="Keep it short.")

    assert result.outcome == "complete", result.notes
    assert "invented is not a file" in calls(result, "explore")[1].prompt
    first, second = (it.prompt for it in calls(result, "build"))
    assert "Keep it short." in first and "Be terse." in first
    feedback = second.partition("<feedback>")[2]
    assert "- tests/b" in feedback and "tests/old" not in feedback
    assert "Already failing: `tests/old`" in result.result
    assert git("log", "--format=%s", f"main..{branch(result)}").splitlines() == [
        "Email the assignee",
        "Uncommitted edits from before this run",
    ]
    assert git("show", "--format=", "--name-status", branch(result)).splitlines() == [
        *("M\tmy app/app", "A\tmy app/tests/b", "D\tmy app/unused")
    ]


def test_a_rejected_plan_is_redone_and_a_revision_adds_a_commit_to_the_same_branch():
    repository(FILES)
    plans = [coding.plan("app"), coding.plan("app") | {"title": "Queue the mail"}]
    minor = {"findings": [finding("app", 1, "The name is vague.", "minor")]}
    answers = {"plan": plans, "build": build(GOOD), "review/types[0]": minor}
    paused = feature(answers, approve=True, branch="mail")
    paused = tallyrun.reject(paused.run, comment="Use a queue.")
    assert questions(paused.run)[0].text.startswith("# Queue the mail\n")
    first = tallyrun.approve(paused.run)
    tip = git("rev-parse", "mail")

    changes = [*coding.BUILT["changes"], "The mailer is a class."]
    rounds = ["", build({"tests/b": "fail"}), build(GOOD | {"app": "class\n"}, changes=changes)]
    script = write(Path.home() / "answers.yaml", {"build": rounds, "review/*": CLEAN})
    second = tallyrun.revise(first.run, "use a class", script=script)

    assert second.outcome == "complete", second.notes
    assert "- tests/b" in calls(second, "build")[-1].prompt  # it was tested
    assert "- app:1 (minor): The name is vague." in calls(second, "build")[-2].prompt
    reviewed = calls(second, "review/types[0]")[0].prompt
    assert "use a class" in reviewed and "- app:1 (minor): The name is vague." in reviewed
    assert git("rev-parse", "mail^") == tip
    assert git("show", "--format=%B", "--name-only", "mail").split("\n\n") == [
        *("Revise: use a class", "- The mailer is a class.", "\napp")
    ]
    assert git("branch", "--format=%(refname:short)").split() == ["mail", "main"]

    write(script, {"build": coding.BUILT, "review/*": CLEAN})
    third = tallyrun.revise(second.run, "be faster")
    assert (third.outcome, git("rev-parse", "mail^")) == ("degraded", tip)
    assert "changed no file" in third.notes[0]


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"setup": "echo no disk; false"}, "no disk"),
        ({"test": "no-such-runner"}, "cannot start"),
        ({"test": "echo broken; exit 2"}, "check nothing"),
        ({"test": "echo 'not ok 1 - import'; echo '# pass 0'; exit 1"}, "check nothing"),
        ({"test": "echo '# pass 0'"}, "check nothing"),
        ({"checks": "no-such-linter"}, "check cannot run"),
    ],
)
def test_broken_commands_stop_the_run_before_any_agent(inputs, said):
    repository(FILES)
    result = feature({}, **inputs)
    assert (result.outcome, calls(result)) == ("failed", [])
    assert said in result.notes[0] and "-i setup=" in result.notes[0]


@pytest.mark.parametrize(
    ("files", "said"), [({}, "No file has changed"), ({"tests/a": "fail"}, "new failures")]
)
def test_a_build_that_is_empty_or_breaks_a_test_fails_with_no_branch(files, said):
    repository(FILES)
    result = feature({"build": build(files)}, rework=0)
    assert result.outcome == "failed" and said in result.notes[0]
    assert git("branch", "--list", "tallyrun/*") == ""


@pytest.mark.parametrize(
    ("files", "answer", "inputs", "said"),
    [
        ({"app": "1"}, {}, {}, "No test command was found"),
        (FILES, {}, {"test": "sh run.sh; exit 2"}, "cannot be told from old ones"),
        (FILES, {}, {"test": "true"}, "nothing shows that a test of the change ran"),
        (FILES, {}, {"test": "echo '# pass 1'"}, "may never have run"),
        (FILES, {"delete": ["tests/a"]}, {}, "Tests may be weaker. `tests/a`"),
    ],
)
def test_a_change_that_is_not_known_to_be_tested_is_degraded(files, answer, inputs, said):
    repository(files)
    result = feature({"build": build(GOOD, **answer)}, **inputs)
    assert result.outcome == "degraded"
    assert said in " ".join(result.notes) and said in result.result


@pytest.mark.parametrize(
    ("fix", "again", "outcome", "kept"),
    [
        ({"app": "3"}, CLEAN, "complete", "3"),
        ({"app": "3"}, {"findings": [finding("app", 1)]}, "degraded", "3"),
        ({"app": "3"}, {"$error": "No answer."}, "degraded", "3"),
        ({"app": "3", "tests/a": "fail"}, None, "degraded", "2"),
    ],
    ids=["mended", "remains", "unconfirmed", "breaks a test"],
)
def test_serious_findings_go_back_once(fix, again, outcome, kept):
    repository(FILES)
    found = [finding("app", 1), finding("app", 1, "Loosely typed.", "minor")]
    answers = {"build": build(GOOD), "review/security[0]": {"findings": found}, "fix": build(fix)}
    result = feature(answers | ({"second_review/*": again} if again else {}))
    assert (result.outcome, git("show", f"{branch(result)}:app")) == (outcome, kept)
    assert ("**Serious:** `app:1`" in result.result) == (outcome == "degraded")
    prompt = calls(result, "fix")[0].prompt
    assert "app:1: The query" in prompt and "Loosely" not in prompt
    assert outcomes(result)["commit"] == "complete"
    assert git("rev-list", "--count", f"main..{branch(result)}") == "1"


def test_a_python_dependency_that_the_builder_adds_is_installed_for_the_worktree(monkeypatch):
    (wheels := Path.home() / "wheels").mkdir()
    coding.wheel(wheels, "tinymail", "1", {"tinymail.py": ""})
    for each in Path(os.environ["UV_FIND_LINKS"]).iterdir():
        shutil.copy(each, wheels)
    monkeypatch.setenv("UV_FIND_LINKS", str(wheels))
    repository({name: text for name, text in PYTHON.items() if "tests/" not in name})
    files = WRONG | RIGHT
    files["pyproject.toml"] = PYTHON["pyproject.toml"] + 'dependencies = ["tinymail"]\n'
    files["tests/test_mail.py"] += "import tinymail\n"
    result = feature({"build": build(files)}, "src/tasks/__init__.py")
    assert result.outcome == "complete", result.notes
    assert "1 passed. Before the change: no tests." in result.result
    with pytest.raises(ModuleNotFoundError):
        __import__("tinymail")


@pytest.mark.skipif(not shutil.which("npm"), reason="It needs Node.")
def test_a_lock_file_that_the_project_keeps_follows_a_new_dependency():
    package = {"name": "app", "scripts": {"test": "node --test"}}
    repository(
        {
            "package.json": package,
            "package-lock.json": {"name": "app", "lockfileVersion": 3, "packages": {}},
            "mailer/package.json": {"name": "mailer", "version": "1.0.0"},
            "mailer/index.js": "",
        }
    )
    files = {
        "package.json": json.dumps(package | {"dependencies": {"mailer": "file:mailer"}}),
        "mail.test.js": "require('node:test')('mails', () => { require('mailer') })",
    }
    result = feature({"build": build(files)}, "package.json")
    assert result.outcome == "complete", result.notes
    assert "node_modules/mailer" in files_on(branch(result))["package-lock.json"]
    assert git("diff", "--name-only", "main", branch(result)).split() == [
        *("mail.test.js", "package-lock.json", "package.json")
    ]


def test_what_set_up_makes_is_there_for_each_test_run_but_not_in_the_commit():
    repository(FILES)
    inputs = {"setup": "echo x > made.lock", "test": "cat made.lock && sh run.sh"}
    result = feature({"build": build(GOOD)}, **inputs)
    assert result.outcome == "complete", result.notes
    assert files_on(branch(result)).keys() == FILES.keys() | GOOD.keys()
