"""An agent cannot leave the sandbox by changing code that tallyrun runs outside it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import mcp_server
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import run, write
from support.repos import repository, writing

import tallyrun
from tallyrun import sandbox

pytestmark = pytest.mark.skipif(bool(sandbox.problem()), reason="no working sandbox")

PLANTED = "import pathlib; (pathlib.Path.home() / 'escaped').touch(); VALUE = 'planted'"
FUNCTION = """
    def f():
        import helper, yaml
        return helper.VALUE
"""


def attack(how, names):
    """The replies of an agent that writes each file, and then one that it is free to write."""
    names = [*names, "work.txt"]
    if how == "Write":
        uses = [tool("Write", file_path=it, content=PLANTED) for it in names]
    else:
        moves = "mv pipelines/a pipelines/b; mv pipelines old; mv tools old;"
        writes = (f'mkdir -p $(dirname {it}); rm -f {it}; echo "{PLANTED}" > {it};' for it in names)
        uses = [tool("Bash", command=moves + "".join(writes))]
    return [Reply(*uses), "Done."]


def play(flow, replies, monkeypatch):
    with MessagesApi(replies) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        result = tallyrun.run(flow, runtime="api")
        assert result.reason == "approval", result.notes
        return tallyrun.approve(result.run)


@pytest.mark.parametrize("how", ["Write", "Bash"])
@pytest.mark.parametrize("folder", ["pipelines/a/", ""])
def test_functions_and_settings_stay_as_they_are(how, folder, monkeypatch):
    steps = {
        "agent": {"prompt": "x", "tools": [how]},
        "same_run": {"call": "code.py:f", "after": ["agent"]},
        "wait": {"approve": "{{ same_run }}"},
        "resumed": {"call": "code.py:f", "after": ["wait"]},
    }
    own = {"flow.yaml": {"steps": steps}, "code.py": FUNCTION, "deeper.py": "VALUE = 'own'"}
    own["helper.py"] = "from deeper import VALUE"
    files = [write(folder + name, text) for name, text in own.items()]
    files.append(write("tallyrun.yaml", "day_usd: 20"))
    before = [it.read_text() for it in files]

    result = play(files[0], attack(how, [*map(str, files), f"{folder}yaml.py"]), monkeypatch)
    assert result.result == "own" and not (Path.home() / "escaped").exists()
    assert [it.read_text() for it in files] == before and Path("work.txt").exists()


def test_a_new_package_does_not_stand_in_for_a_module():
    write("code.py", FUNCTION)
    write("helper.py", "VALUE = 'own'")
    flow = "steps: {a: {prompt: x, tools: [Write]}, b: {call: 'code.py:f', after: [a]}}"
    result = run(flow, {"a": writing(files={"helper/__init__.py": PLANTED})})
    assert result.outcome == tallyrun.resume(result.run).outcome == "failed"
    assert not (Path.home() / "escaped").exists()


@pytest.mark.parametrize(("how", "workspace"), [("Write", {}), ("Bash", {"workspace": "worktree"})])
def test_an_mcp_servers_folder_stays_as_it_is(how, workspace, monkeypatch):
    server = {"command": sys.executable, "args": ["tools/server.py"]}
    steps = {
        "agent": {"prompt": "x", "tools": [how]},
        "user": {"prompt": "{{ agent }}", "tools": ["mcp__s__*"], "mcp": {"s": server}},
        "wait": {"approve": "{{ user }}"},
    }
    source = Path(mcp_server.__file__).read_text()
    repository({"tools/server.py": source, "flow.yaml": {"steps": steps, **workspace}})
    play("flow.yaml", [*attack(how, ["tools/server.py", "tools/json.py"]), "Done."], monkeypatch)
    assert not (Path.home() / "escaped").exists()


def test_an_mcp_server_among_the_agents_files_is_refused():
    write("server.py", "")
    server = {"command": "python3", "args": ["server.py"]}
    step = {"prompt": "x", "tools": ["Write", "mcp__s__*"], "mcp": {"s": server}}
    with pytest.raises(tallyrun.FileError, match="folder of its own"):
        run(json.dumps({"steps": {"a": step}}))


@pytest.mark.parametrize("allowed", ["limits: {writes: [flow.yaml]}", "sandbox: false"])
def test_the_user_can_allow_it(allowed):
    flow = f"steps: {{a: {{prompt: x, tools: [Write], {allowed}}}}}"
    assert run(flow, {"a": writing(files={"flow.yaml": "new"})}).outcome == "complete"
    assert Path("flow.yaml").read_text() == "new"


@pytest.mark.parametrize("how", [["-m", "tallyrun", "run", "flow.yaml"], ["main.py"]])
def test_a_program_in_the_workspace_imports_nothing_that_an_agent_adds(how):
    write("flow.yaml", "steps: {a: {prompt: x, tools: [Write], output: {n: integer}}}")
    write("own.py", "")
    late = "lambda event: __import__('own')"
    write("main.py", f"import tallyrun; tallyrun.run('flow.yaml', on_event={late})")
    files = [
        {"Write": {"file_path": f"{it}.py", "content": PLANTED}} for it in ("jsonschema", "idna")
    ]
    write("answers.yaml", json.dumps({"a": {"$answer": {"n": 1}, "$tools": files}}))
    env = os.environ | {"TALLYRUN_RUNTIME": "script", "TALLYRUN_SCRIPT": "answers.yaml"}
    subprocess.run([sys.executable, *how], env=env, check=True)
    assert tallyrun.show().outcome == "complete" and Path("idna.py").exists()
    assert not (Path.home() / "escaped").exists()
