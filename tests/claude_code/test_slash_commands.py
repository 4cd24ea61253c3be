"""`tallyrun install`, and its commands in the real CLI. The mock does as their files say."""

import re
from pathlib import Path

import pytest
from support.messages_api import Reply, tool
from support.pipelines import calls, command, write
from support.repos import git, repository

import tallyrun
from tallyrun import UsageError
from tallyrun.claude_code import relay
from tallyrun.claude_code.install import install

AWKWARD = '--usd 99 "a" \'b $(touch ran) `touch ran` !`touch ran`\n```!\ntouch ran\n```\n$1 한글'
FILE = ".tallyrun-1.txt"


def obedient(request):
    [line] = re.findall(r"`(tallyrun relay start \w+ (\S+))`", request.prompt)
    typed = re.search(r"<command-args>(.*?)</command-args>", request.prompt, re.DOTALL)
    text = typed[1] if typed and "/command-name>\n<command-args>" in request.prompt else ""
    return [
        Reply(tool("Write", file_path=str(Path(line[1]).absolute()), content=text)),
        Reply(tool("Bash", command=line[0], timeout=600_000)),
        "".join(request.tool_results[-1:]),
    ][request.turn]


@pytest.fixture
def answers(monkeypatch):
    monkeypatch.setenv("TALLYRUN_RUNTIME", "script")
    file = write(Path.home() / "answers.yaml", {})
    monkeypatch.setenv("TALLYRUN_SCRIPT", str(file))
    return lambda given: write(file, given)


@pytest.mark.parametrize(("name", "step"), [("lecture", "plan"), ("feature", "explore")])
def test_awkward_words_arrive_as_text_and_a_failure_is_relayed(session, answers, name, step):
    install(Path.cwd(), [name])
    repository({"Makefile": "test:\n\ttrue\n"})
    answers({step: {"$error": "The model broke."}})
    said = session(f"/{name} {AWKWARD}", obedient)
    assert "Outcome: failed" in said and "The model broke." in said
    assert AWKWARD in calls(tallyrun.show(), step)[0].prompt
    assert git("status", "--short") == ""


def test_review_takes_the_place_of_the_clis_own(session, answers):
    assert command("install").returncode == 0
    repository({"app.py": "x = 1\n"})
    write("app.py", "x = input()\n")
    finding = {"file": "app.py", "line": 1, "problem": "Unchecked", "fix": "", "severity": "minor"}
    none = {"findings": []}
    answers({"types[0]": none, "tests[0]": none, "security[0]": {"findings": [finding]}})
    said = session("/review", obedient)
    assert "Outcome: complete" in said and "Unchecked" in said.partition("Result:")[2]


def test_a_run_outlives_the_command_and_pauses_for_approval(answers):
    steps = {
        "slow": {"run": "until [ -e go ]; do sleep 0.05; done"},
        "ask": {"approve": "{{ text }}\nNext: approve it", "after": "slow"},
    }
    write("flow.yaml", {"inputs": {"text": {}}, "steps": steps})
    write(FILE, "The plan")
    try:
        started = command("relay", "start", "flow.yaml", FILE, "--seconds", 0).stdout
    finally:
        Path("go").touch()
    assert "Outcome: running" in started
    paused = command(*re.search("`tallyrun (relay wait .*?)`", started)[1].split()).stdout
    assert "Outcome: paused" in paused
    assert paused.endswith("To approve:\n  The plan\n  Next: approve it\n")
    words = re.search("`tallyrun (relay approve .*?)`", paused)[1].split()
    with pytest.raises(UsageError, match="has changed"):
        relay.decide(words[2], "another-key", True, None)
    ended = command(*words, write(FILE, "-x $(fine)")).stdout
    assert ended.startswith("Outcome: complete") and ended.endswith("Result:\n  -x $(fine)\n")


def test_what_is_allowed_in_advance_reaches_no_other_file_or_input():
    with pytest.raises(UsageError, match="named"):
        relay.start("lecture", str(write("notes.txt", "Mine")), [])
    assert Path("notes.txt").exists()
    with pytest.raises(UsageError, match="no input 'test'"):
        relay.start("feature", str(write(FILE, "Go")), ["test"])


def test_installing_twice_is_fine_even_after_git_changed_the_line_ends():
    [file] = install(Path.cwd(), ["feature"])
    assert "`--on approve`" in file.read_text()
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert install(Path.cwd(), ["feature"]) == []


@pytest.mark.parametrize(
    "theirs",
    [
        ".claude/commands/review.md",
        ".claude/skills/review/SKILL.md",
        "~/.claude/commands/review.md",
    ],
)
def test_a_users_own_command_is_kept_and_nothing_is_written(theirs):
    file = write(Path(theirs).expanduser(), "Mine")
    before = set(Path().rglob("*"))
    with pytest.raises(UsageError, match="--prefix"):
        install(Path.cwd(), ["lecture", "review"])
    assert (set(Path().rglob("*")), file.read_text()) == (before, "Mine")
    assert [it.name for it in install(Path.cwd(), ["review"], "tally-")] == ["tally-review.md"]
