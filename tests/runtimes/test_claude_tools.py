"""The guard's hold on the CLI's tools, judged by what the mock receives."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.messages_api import Reply, png, tool

from tallyrun.errors import UsageError
from tallyrun.runtimes.claude import ClaudeRuntime
from tallyrun.runtimes.protocol import CallFailed, Transient
from tallyrun.runtimes.tools.bash import Commands
from tallyrun.settings import Settings


def write(files, root=Path()):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_thirty_reads_at_once_get_the_three_that_are_allowed(agent):
    write({f"{n}.txt": f"content {n}" for n in range(30)})
    agent.guard.refuse = lambda *_: "Enough." if len(agent.guard.asked) > 3 else None
    reads = [tool("Read", file_path=f"{n}.txt") for n in range(30)]
    others = [tool("WebSearch", query="more"), tool("Agent", prompt="help")]
    agent([Reply(*reads, *others), "Done."], tools=("Read",))
    assert sum("content" in result for result in agent.results) == 3
    assert sorted((use.name, use.outcome) for use in agent.guard.uses) == [
        ("Agent", "denied"),
        *[("Read", "ok")] * 3,
        ("WebSearch", "denied"),
    ]
    assert len(agent.api.requests) == 2


def test_the_guard_decides_on_files_outside_the_workspace(agent):
    outside = Path.home() / "notes.txt"
    outside.write_text("notes")
    script = [
        Reply(tool("Read", file_path=str(outside))),
        Reply(tool("Write", file_path="new.txt", content="made")),
        "Done.",
    ]
    agent(script, tools=("Read", "Write"))
    assert "notes" in agent.results[0]
    assert Path("new.txt").read_text() == "made"


def broken(*_):
    raise LookupError("The guard broke.")


@pytest.mark.parametrize("part", ["refuse", "hide"])
def test_a_guard_that_raises_refuses(agent, part):
    write({"a.txt": "needle"})
    setattr(agent.guard, part, broken)
    with pytest.raises(LookupError, match="guard broke"):
        agent([Reply(tool("Grep", pattern="needle")), "Done."], tools=("Grep",))
    assert len(agent.api.requests) == 1


def test_no_request_follows_the_last_turn(agent):
    write({"a": "text"})
    agent.guard.max_turns = 2
    with pytest.raises(CallFailed, match="turns"):
        agent([Reply(tool("Read", file_path="a"))], tools=("Read",))
    assert len(agent.api.requests) == 2
    assert agent.meter.reported == pytest.approx(agent.api.bill)


@pytest.mark.parametrize("share", [100, 0], ids=["ample", "near the cap"])
def test_each_call_runs_once_and_gets_its_own_result(agent, share):
    Path("a.png").write_bytes(png())
    agent.meter.share = share
    calls = [
        tool("Write", file_path=".husky/pre-commit", content="x"),
        tool("Edit", file_path=".husky/pre-commit", old_string="x", new_string="xx"),
        tool("Write", file_path="never", content=5),
        tool("Nothing"),
        tool("Read", file_path=".husky/pre-commit"),
        tool("Read", file_path="a.png"),
    ]
    agent([Reply(*calls), "Done."], tools=("Read", "Write", "Edit"))
    outcomes = [use.outcome for use in agent.guard.uses]
    assert outcomes == ["ok", "ok", "error", "denied", "ok", "ok"]
    expected = ["Wrote", "Edited", "not of type", "Nothing", "1\txx", "a.png"]
    assert all(part in result for part, result in zip(expected, agent.results, strict=True))
    assert len(agent.api.requests[-1].images) == 1 and not Path("never").exists()


def test_the_calls_of_a_reply_that_broke_off_do_not_run(agent):
    broken = Reply(tool("Write", file_path="a", content="x"), "And", fault="disconnect")
    with pytest.raises(Transient):
        agent([broken, "Done."], tools=("Write",))
    assert not Path("a").exists() and len(agent.api.requests) == 1


def test_changing_folder_does_not_blind_the_guard(agent):
    write({"a.txt": "plain", "hidden/a.txt": "SECRET"})
    agent.guard.hide = lambda path: "hidden" in path.parts
    grep = tool("Grep", pattern=".", output_mode="content")
    script = [Reply(tool("Bash", command="cd hidden")), Reply(grep), "Done."]
    agent(script, tools=("Bash(cd:*)", "Grep"), sandbox=None)
    assert agent.results[1] == "a.txt:1:plain"


@pytest.mark.parametrize("name", ["Agent", "Task", "Workflow", "mcp__a__b", "Read(src/**)"])
def test_other_tools_are_refused(name):
    with pytest.raises(UsageError, match="has no tool"):
        ClaudeRuntime(Settings()).check_tools((name,))


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("git log", True),
        ("git  log --format='%h; $x' 2>&1 && npm test", True),
        ('git log --grep="a\nb"', True),
        ("git logs", False),
        ("npm test --watch", False),
        ("git log & rm x", False),
        ("git log\nrm x", False),
        ("git log | sh", False),
        ('git log "`rm x`"', False),
        ("git log # '\nrm x\n'", False),
        ("git log <(rm x)", False),
        ("PAGER=rm git log", False),
        ("", False),
    ],
)
def test_which_commands_match(command, allowed):
    refusal = Commands(["Bash(git log:*)", "Bash(npm test)"]).refusal(command)
    assert (refusal is None) == allowed


@given(st.lists(st.sampled_from([*" ;&|\n'\"\\#$()`<>", "2>&1", "good ", "bad "]), max_size=12))
def test_an_allowed_line_runs_no_other_command(pieces):
    line = "good " + "".join(pieces)
    if Commands(["Bash(good:*)"]).refusal(line) is None:
        script = f"good() {{ :; }}; bad() {{ echo RAN >&3; }}; exec 3>&1\n{line}"
        assert b"RAN" not in subprocess.run(["bash", "-c", script], capture_output=True).stdout
