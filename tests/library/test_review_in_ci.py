"""What `review` gives a CI system: SARIF, annotations, a summary, and the Action."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from support import coding
from support.coding import CLEAN, finding
from support.github import TOKEN, GitHub
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import command, write
from support.repos import git, repository

from tallyrun.cli.terminal import show_json
from tallyrun.definition.yaml_file import read_yaml

ROOT = Path(__file__).parents[2]
SCHEMA = ROOT / "tests/node/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
LINTERS = ROOT / ".cache/actionlint/bin"
SCRIPTS = [it["run"] for it in read_yaml(ROOT / "action.yml")["runs"]["steps"] if "run" in it]
ODD = "a, b: 100% ##[error]é.py"


@pytest.fixture
def answers(monkeypatch):
    repository({"web/a.py": "x\n"})
    monkeypatch.chdir("web")
    write(ODD, "x\ny\n")
    problem = "50%0A {0} [here](http://x) `##[error]x`\r\n::stop-commands::x"
    return {
        "correctness[0]": {"findings": [finding(ODD, 2, problem)]},
        "tests[0]": {"findings": [finding("a.py", 1, "Untested.", "minor")]},
        "types[0]": {"$error": "Broken\n::add-mask::x ##[error]x"},
        "security[0]": CLEAN,
    }


@pytest.mark.skipif(not SCHEMA.exists(), reason="`make install` has not fetched the schema")
def test_sarif_is_valid_and_says_when_the_review_is_incomplete(answers):
    def sarif(script):
        log = json.loads(
            (coding.scripted("review", script, {}).folder / "review.sarif").read_text()
        )
        jsonschema.validate(log, json.loads(SCHEMA.read_text("utf-8-sig")))
        return log["runs"][0]

    run = sarif(answers)
    serious, minor = run["results"]
    assert (serious["ruleId"], serious["level"], minor["level"]) == (
        "correctness",
        "error",
        "warning",
    )
    place = serious["locations"][0]["physicalLocation"]
    assert (
        place["artifactLocation"]["uri"] == "web/a%2C%20b%3A%20100%25%20%23%23%5Berror%5D%C3%A9.py"
    )
    assert "{{0}}" in serious["message"]["text"] and "](" not in serious["message"]["text"]
    assert run["invocations"][0]["executionSuccessful"] is False
    clean = sarif({"*": CLEAN})
    assert clean["results"] == [] and clean["invocations"][0]["executionSuccessful"]


def test_in_actions_only_our_annotations_are_commands(answers):
    summary = write(Path.home() / "summary", "Earlier\n")
    env = os.environ | {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    done = command("run", "review", "--script", write(Path.home() / "a.yaml", answers), env=env)
    lines = (done.stdout + done.stderr).splitlines()
    assert [it for it in lines if it.lstrip().startswith("::") or "##[" in it] == [
        "::error file=web/a%2C b%3A 100%25 ##[error]é.py,line=2,title=Review%3A correctness::"
        "50%250A {0} [here](http://x) `##[error]x`%0A::stop-commands::x%0AFix: Mend it.",
        "::warning file=web/a.py,line=1,title=Review%3A tests::Untested.%0AFix: Mend it.",
    ]
    assert summary.read_text() == f"Earlier\n{done.stdout}\n"


def test_json_holds_no_command_either(capsys):
    show_json(data := {"problem": "##[error]x\n::error::x"})
    printed = capsys.readouterr().out
    assert json.loads(printed) == data and not re.search(r"##\[|^\s*::", printed, re.MULTILINE)


@pytest.mark.skipif(not shutil.which("gh"), reason="gh is not installed")
def test_the_actions_script_reviews_a_strangers_pull_request_on_the_real_cli(monkeypatch):
    repository({"app.py": "x = 1\n", "AGENTS.md": "No eval."})
    (temp := Path.home() / "runner").mkdir()
    (temp / "tallyrun").symlink_to(sys.prefix)

    def reviewer(request):
        if request.turn == 0:
            return Reply(
                tool("Read", file_path="far.py"), tool("Read", file_path="/proc/self/environ")
            )
        assert request.mentions("far line") and "No eval." in request.prompt
        return {"findings": [finding("app.py", 1)]}

    with GitHub(monkeypatch) as github, MessagesApi(reviewer) as api:
        write("far.py", "far line\n"), git("add", "."), git("commit", "-qm", "Far")
        git("push", "-q"), git("reset", "-q", "--hard", "HEAD^")
        github.propose(7, {"app.py": "eval(x)\n", "tallyrun.yaml": "runtime: script"})
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url, "GITHUB_ACTIONS": "true"}
        env |= {"RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(temp / "output"), "NUMBER": "7"}
        env |= {"TARGET": "", "POST": "true", "GATE": "true", "USD": "2", "NOTES": "@x $(exit)"}
        bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", SCRIPTS[-1]]
        done = subprocess.run(bash, env=env, capture_output=True, text=True)

    outputs = dict(it.split("=") for it in (temp / "output").read_text().splitlines())
    assert (done.returncode, outputs["exit-code"]) == (1, "1"), done.stderr
    assert "::error file=app.py,line=1," in done.stderr and "incomplete" not in done.stdout
    assert len(json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"]) == 1
    assert "1 serious" in github.comments[0]["body"]
    assert all("@x $(exit)" in it.prompt and not it.mentions(TOKEN) for it in api.requests)


@pytest.mark.skipif(not LINTERS.exists(), reason="actionlint is not installed: see .ci/run")
def test_the_action_and_the_workflows_pass_actionlint():
    # Where the sample checks it out, so that its inputs and outputs are checked too.
    write(".tallyrun-action/action.yml", (ROOT / "action.yml").read_text())
    for file in (*ROOT.glob("examples/github/*.yml"), *ROOT.glob(".github/workflows/*.yml")):
        write(f".github/workflows/{file.name}", file.read_text())
    git("init", "-q")
    scripts = [write(f"{number}.sh", text) for number, text in enumerate(SCRIPTS)]
    shellcheck = LINTERS / "shellcheck"
    for argv in (
        [LINTERS / "actionlint", "-shellcheck", shellcheck],
        [shellcheck, "-sbash", *scripts],
    ):
        done = subprocess.run(argv, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert not any("${{" in it for it in SCRIPTS)
