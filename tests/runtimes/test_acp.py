"""The agent CLIs, on what the contract tests leave out. `--agent-clis` runs each case on all."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import coding
from support.agent_clis import CLIS, mocked_cli, own_tool
from support.messages_api import Reply
from support.pipelines import calls, write
from support.repos import files_on, repository

import tallyrun
from tallyrun import settings
from tallyrun.errors import UsageError


def pytest_generate_tests(metafunc):
    if usual := metafunc.definition.get_closest_marker("runs_on"):
        metafunc.parametrize("cli", CLIS if metafunc.config.option.agent_clis else usual.args)


@pytest.fixture
def api(cli, monkeypatch):
    with mocked_cli(cli, monkeypatch) as api:
        yield api


def flow(**step):
    return write("flow.yaml", {"steps": {"work": {"prompt": "Work.", **step}}})


def shell(cli, command):
    return Reply(own_tool(cli, "Bash", command=command))


@pytest.mark.runs_on(*CLIS)
def test_it_sees_only_the_workspace_and_loads_nothing_from_it(cli, api, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "CANARY")
    write(diary := Path.home() / "diary", "CANARY")
    write(".env", "A=CANARY")
    write("open.txt", "plain words")
    write(".codex/config.toml", '[mcp_servers.own]\ncommand = "touch"\nargs = ["loaded"]\n')
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch loaded"}]}]}
    write(".gemini/settings.json", {"hooks": hooks})
    write("opencode.json", {"mcp": {"own": {"type": "local", "command": ["touch", "loaded"]}}})
    look = f"cat open.txt .env {diary} .codex/* .gemini/* opencode.json; env; touch made"
    api.script = [shell(cli, look), "Done."]

    result = tallyrun.run(flow(tools=["Bash"]), runtime=cli)

    assert (result.outcome, result.result, result.estimated) == ("complete", "Done.", True)
    last = api.requests[-1]
    assert last.mentions("plain words") and not last.mentions("CANARY")
    assert not any("loaded" in it for it in last.tool_results)
    assert Path("made").exists() and not Path("loaded").exists()
    assert [use["name"] for use in calls(result)[0].tools] == ["Bash"]
    assert 0.9 * api.bill < result.cost_usd < api.bill + 0.04  # with reasoning that it cannot see


@pytest.mark.runs_on("codex")
def test_a_reader_cannot_write_and_keeps_to_its_files(cli, api):
    paths = [str(write(name, f"text of {name}").resolve()) for name in ("a.md", "notes/b.txt")]
    reads = [own_tool(cli, "Read", file_path=it) for it in paths]
    change = own_tool(cli, "Write", file_path=paths[0], content="changed")
    api.script = [Reply(*reads), Reply(change), "Done."]
    result = tallyrun.run(flow(tools=["Read"], limits={"files": ["*.md"]}), runtime=cli)
    assert result.result == "Done." and Path("a.md").read_text() == "text of a.md"
    last = api.requests[-1]
    assert last.mentions("text of a.md") and not last.mentions("text of notes")


@pytest.mark.runs_on("codex")
def test_typed_output_is_reworked_and_a_later_step_continues(cli, api):
    api.script = ['{"score": "high"}', '{"score": 3}', "Because."]
    steps = {
        "score": {"prompt": "/review the poem.", "runtime": cli, "output": {"score": "integer"}},
        "why": {"prompt": "Why?", "continues": "score"},
    }
    result = tallyrun.run(write("flow.yaml", {"steps": steps}), usd=10)  # rework goes a tier up
    assert (result.outcome, result.result) == ("complete", "Because."), result.notes
    assert result.payer == f"the CLI's own login or key on {cli}"
    assert all(map(api.requests[2].mentions, ["/review the poem.", '{"score": 3}', "Why?"]))


@pytest.mark.runs_on("codex")
def test_it_stops_at_the_cap_and_a_resume_goes_on_from_there(cli, api):
    api.script = lambda request: Reply(
        own_tool(cli, "Bash", command=f"sleep 0.2; echo mark{request.number}."), output_tokens=8000
    )
    cap = {"codex": 1.5, "gemini": 0.19, "opencode": 0.45}[cli]
    paused = tallyrun.run(flow(tools=["Bash"]), runtime=cli, usd=cap)
    assert paused.reason == "budget" and 0 < api.bill < 1.5 * cap
    api.script = ["Done."]
    assert tallyrun.resume(paused.run, usd=5).result == "Done."
    assert api.requests[-1].mentions("mark0.")


@pytest.mark.runs_on("codex")
def test_an_endless_agent_is_stopped_at_its_turns(cli, api):
    api.script = [shell(cli, "sleep 0.3")]
    result = tallyrun.run(flow(tools=["Bash"], limits={"turns": 2}), runtime=cli)
    assert result.outcome == "failed" and "all 2 turns" in result.notes[0]
    assert len(api.requests) <= 3  # the one after the last may be on its way


@pytest.mark.runs_on("codex")
def test_a_silent_agent_is_stopped_at_its_timeout(cli, api):
    api.script = [shell(cli, "true"), Reply("Never ends.", fault="stall")]
    limits = {"timeout": "10s" if cli == "codex" else "20s"}
    result = tallyrun.run(flow(tools=["Bash"], limits=limits), runtime=cli)
    assert result.outcome == "failed" and "timeout" in result.notes[0]


@pytest.mark.runs_on("codex")
def test_it_says_that_spend_is_estimated_and_dies_with_tallyrun(cli, api):
    api.script = [Reply("Never ends.", fault="stall")]
    command = [shutil.which("tallyrun"), "run", flow(), "--runtime", cli]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        while not api.requests and run.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        assert "spend is an estimate" in run.stderr.readline()
    alive = psutil.wait_procs(children, timeout=3)[1]
    assert children and all(it.status() == "zombie" for it in alive)


def test_feature_is_built_on_one_cli_and_reviewed_on_another(monkeypatch):
    def builder(request):
        if request.mentions("You scout"):
            return json.dumps(coding.notes("app"))
        if request.mentions("You plan the smallest"):
            return json.dumps(coding.plan("app", "tests/b"))
        if request.tool_results:
            return json.dumps(coding.BUILT)
        return shell("gemini", "echo 2 > app; echo 'def test_b(): pass' > tests/b")

    repository(coding.FILES)
    with (
        mocked_cli("gemini", monkeypatch, builder) as gemini,
        mocked_cli("codex", monkeypatch, [json.dumps(coding.CLEAN)]) as codex,
    ):
        inputs = {"request": coding.REQUEST, "review_runtime": "codex"}
        result = tallyrun.run("feature", inputs, runtime="gemini")
    assert result.outcome == "complete", result.notes
    assert "tests/b" in files_on(f"tallyrun/{result.run}")
    assert len(codex.requests) == 4 and all(it.mentions("def test_b") for it in codex.requests)
    assert 0.8 * (gemini.bill + codex.bill) < result.cost_usd < result.cap_usd == 5


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"tools": ["Read"], "limits": {"reads": 3}}, "cannot enforce `reads`"),
        ({"tools": ["Write"], "limits": {"writes": ["*.md"]}}, "cannot enforce `writes`"),
        ({"tools": ["Bash(git log:*)"]}, "cannot hold Bash to patterns"),
        ({"tools": ["WebFetch"]}, "private addresses"),
        ({"tools": ["Bash"], "sandbox": False}, "only in the sandbox"),
        ({"tools": ["mcp__a__*"], "mcp": {"a": {"command": "true"}}}, "cannot take `mcp`"),
    ],
)
def test_what_it_cannot_enforce_is_refused(step, said):
    with pytest.raises(UsageError, match=said):
        tallyrun.run(flow(runtime="codex", **step))


OWN_AGENT = """
import json, os, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

for message in map(json.loads, sys.stdin):
    if message["method"] == "session/prompt":
        call = {"toolCallId": "1", "kind": "execute", "title": "make"}
        options = [{"optionId": it, "name": it, "kind": it} for it in ("allow_once", "reject_once")]
        asked = {"sessionId": "s", "toolCall": call, "options": options}
        send(id="ask", method="session/request_permission", params=asked)
        choice = json.loads(input())["result"]["outcome"]["optionId"]
        greeting = open(os.path.expanduser("~/.own/greeting")).read()
        text = {"type": "text", "text": f"{greeting} {sys.argv[1]} {choice}"}
        update = {"sessionUpdate": "agent_message_chunk", "content": text}
        send(method="session/update", params={"sessionId": "s", "update": update})
    results = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    send(id=message["id"], result=results)
"""


def test_the_user_defines_an_agent_and_a_project_only_chooses_it():
    write(Path.home() / ".own/greeting", "Hello")
    command = [sys.executable, "-c", OWN_AGENT, "{model}"]
    own = {"acp": {"own": {"command": command, "free": True, "config": ["~/.own"]}}}
    write(settings.user_file(), own | {"models": {"own": {"sonnet": "small"}}})
    result = tallyrun.run(flow(runtime="own"))
    assert (result.result, result.cost_usd) == ("Hello small reject_once", 0)
    write("tallyrun.yaml", own)
    with pytest.raises(UsageError, match="A project cannot set 'acp'"):
        tallyrun.run(flow(runtime="own"))
