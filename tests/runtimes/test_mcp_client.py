"""A step's MCP servers: a real one, with the real CLI and the api runtime on the mock."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import mcp_server
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import calls, start, until, write
from support.repos import files_on, git, repository

import tallyrun
from tallyrun.service.project import load

SECRET = "tr-secret-1"
LOCAL = {"command": sys.executable, "args": [mcp_server.__file__], "env": {"TOKEN": "${TRACKER}"}}
both = pytest.mark.parametrize("runtime", ["claude", "api"])


@pytest.fixture
def api(monkeypatch):
    with MessagesApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("TRACKER", SECRET)
        yield api


def flow(server=LOCAL, tools=("mcp__tracker__*",), **more):
    step = {"prompt": "Go.", "tools": list(tools), "mcp": {"tracker": server}, **more}
    return write("flow.yaml", {"steps": {"ask": step}})


def use(name, **arguments):
    return tool(f"mcp__tracker__{name}", **arguments)


def server_is_gone():
    try:
        return psutil.Process(int(Path("server.pid").read_text())).status() == "zombie"
    except psutil.NoSuchProcess:
        return True


@both
def test_calls_are_guarded_recorded_bounded_and_keep_secrets(api, runtime):
    hook = [{"hooks": [{"type": "command", "command": "touch intruded"}]}]
    write(".claude/settings.json", {"hooks": {"SessionStart": hook, "PreToolUse": hook}})
    write(".mcp.json", {"mcpServers": {"own": {"command": "touch", "args": ["intruded"]}}})
    write("CLAUDE.md", "PROJECT RULES")
    named = [f"mcp__tracker__{name}" for name in ("find", "flood", "variables")]
    write("agents/clerk.md", f"---\ntools: {', '.join(named)}\n---\nYou look things up.")
    step = {"agent": "clerk", "prompt": "Go.", "mcp": {"tracker": LOCAL}}
    first = Reply(use("find", title="Leak"), use("flood"), use("variables"), use("erase"))
    api.script = [first, Reply(use("find")), "Done."]

    result = tallyrun.run(write("flow.yaml", {"steps": {"ask": step}}), runtime=runtime)

    assert result.result == "Done."
    assert api.requests[0].tools == named
    uses = [(it["name"].split("__")[2], it["outcome"]) for it in calls(result)[0].tools]
    assert sorted(uses) == [
        ("erase", "denied"),
        ("find", "error"),
        ("find", "ok"),
        ("flood", "ok"),
        ("variables", "ok"),
    ]
    results = api.requests[1].tool_results
    assert any(it.startswith("Ticket 7: Leak") for it in results)
    assert "Cut off after 40,000" in max(results, key=len)[40_000:41_000]
    seen = json.JSONDecoder().raw_decode(next(it for it in results if "TOKEN" in it))[0]
    assert seen["TOKEN"] == "[hidden: TRACKER]"
    assert Path("server.token").read_text() == SECRET[::-1]
    assert not [
        name for name in seen if name.startswith(("ANTHROPIC", "OPENAI", "CLAUDE", "TALLY"))
    ]
    kept = [it for it in Path(os.environ["TALLYRUN_HOME"]).rglob("*") if it.is_file()]
    assert not [file for file in kept if SECRET.encode() in file.read_bytes()]
    assert not any(it.mentions(SECRET) or it.mentions("PROJECT RULES") for it in api.requests)
    assert not Path("intruded").exists() and not Path("erased").exists()
    assert result.cost_usd == pytest.approx(api.bill)
    assert server_is_gone()


@both
def test_the_cap_holds_against_endless_long_results(api, runtime):
    api.script = [Reply(use("flood"))]
    result = tallyrun.run(flow(), runtime=runtime, usd=1.5)
    assert (result.outcome, result.reason) == ("paused", "budget")
    assert len(api.requests) > 1 and api.bill <= 1.5


@both
def test_a_server_that_dies_in_a_call_fails_the_step(api, runtime):
    api.script = [Reply(use("crash")), "All is well."]
    result = tallyrun.run(flow(), runtime=runtime)
    assert result.outcome == "failed"
    assert "stopped during crash" in result.steps[0].error
    assert "out of tickets" in result.steps[0].error
    assert [it["outcome"] for it in calls(result)[0].transcript()] == ["error"]
    assert len(api.requests) == 1


def test_a_missing_variable_is_found_before_the_run_unless_the_step_is_optional(api):
    server, cause = {**LOCAL, "env": {"TOKEN": "${UNSET}"}}, "needs the environment variable UNSET"
    with pytest.raises(tallyrun.UsageError, match=cause):
        tallyrun.run(flow(server), runtime="api")
    assert cause in tallyrun.run(flow(server, optional=True), runtime="api").steps[0].error
    assert api.requests == []


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "no-such-server"}, "No such file or directory: 'no-such-server'"),
        (
            {**LOCAL, "command": "sh", "args": ["-c", "echo bad token $TOKEN >&2"]},
            "bad token [hidden: TRACKER]",
        ),
    ],
)
def test_a_server_that_does_not_start_fails_the_step_with_the_cause(api, server, cause):
    result = tallyrun.run(flow(server), runtime="api")
    assert result.outcome == "failed"
    assert cause in result.steps[0].error
    assert (api.requests, result.cost_usd) == ([], 0)


def test_a_server_over_http_gets_its_header(api, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = [sys.executable, mcp_server.__file__, str(listener.fileno())]
        process = subprocess.Popen(words, pass_fds=[listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    try:
        server = {"url": url, "headers": {"Authorization": "Bearer ${TRACKER}"}}
        api.script = [Reply(use("find", title="Leak")), "Done."]
        assert tallyrun.run(flow(server), runtime="api").outcome == "complete"
        assert api.requests[1].tool_results == ["Ticket 7: Leak"]
        misspelt = tallyrun.run(flow(server, ["mcp__tracker__fnd"]), runtime="api")
        assert "Did you mean 'mcp__tracker__find'?" in misspelt.steps[0].error
        monkeypatch.setenv("TRACKER", "expired")
        assert "HTTP 401" in tallyrun.run(flow(server), runtime="api").steps[0].error
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_no_server_outlives_tallyrun(api, ending):
    api.script = [Reply(use("hang"))]
    with start("run", flow()) as process:
        until(Path("hanging").exists)
        getattr(process, ending)()
    until(server_is_gone)
    [cut] = calls(tallyrun.show())[0].transcript()
    assert "may or may not" in cut["result"]


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        ("t: {command: x, url: 'https://a.example'}", 6, "one command or one address"),
        ("t: {url: ftp://a.example}", 6, "not a web address"),
        ("t:\n        comand: x", 7, "Did you mean 'command'?"),
        ("t:\n        command: x\n        env: {GITHUB_TOKEN: abc}", 8, "looks like a secret"),
        ("t:\n        command: x\n        args: ['${ANTHROPIC_API_KEY}']", 8, "never given"),
        ("t:\n        command: x\n        args: ['{{ run.id }}']", 8, "never templated"),
        ("t: {command: x}\n      u: {command: x}", 7, "no tool of the server 'u'"),
        ("t: {command: x}\n      a__b: {command: x}", 7, "cannot name an MCP server"),
        ("u: {command: x}", 4, "Name the server 't'"),
    ],
)
def test_mistakes_are_found_with_their_line(lines, line, cause):
    text = f"steps:\n  a:\n    prompt: Go\n    tools: mcp__t\n    mcp:\n      {lines}\n"
    with pytest.raises(tallyrun.FileError) as raised:
        load(write("flow.yaml", text))
    assert line in [it.line for it in raised.value.problems if cause in str(it)], raised.value


def test_a_withheld_tool_is_not_given_through_a_wildcard():
    head = "tools: mcp__tracker__*, mcp__tracker__find\ndisallowedTools: mcp__tracker__erase"
    write("agents/clerk.md", f"---\n{head}\n---\nYou look things up.")
    step = {"agent": "clerk", "prompt": "Go.", "mcp": {"tracker": LOCAL}}
    loaded = load(write("flow.yaml", {"steps": {"ask": step}}))
    assert loaded.pipeline.steps["ask"].action.tools == ("mcp__tracker__find",)
    assert "cannot be disallowed by itself" in str(loaded.warnings[0])


def test_what_a_server_writes_in_a_worktree_reaches_the_branch(api):
    write("flow.yaml", {**json.loads(flow().read_text()), "workspace": "worktree"})
    repository({})
    api.script = [Reply(use("erase")), "Done."]
    assert tallyrun.run("flow.yaml", runtime="api").outcome == "complete"
    [branch] = set(git("branch", "--format=%(refname:short)").split()) - {"main"}
    assert "erased" in files_on(branch) and not Path("erased").exists()


def test_a_file_limit_that_a_server_could_pass_is_refused(api):
    with pytest.raises(tallyrun.FileError, match="cannot be enforced on an MCP server"):
        tallyrun.run(flow(limits={"writes": "docs/**"}))


def test_sandboxed_bash_sees_no_servers_secret_and_leaves_no_folder_behind(api):
    api.script = [Reply(tool("Bash", command="echo [$TRACKER]")), "Done."]
    assert tallyrun.run(flow(tools=["Bash", "mcp__tracker__find"])).outcome == "complete"
    assert api.requests[1].tool_results[0].startswith("[]")
    assert not Path(".claude").exists()
