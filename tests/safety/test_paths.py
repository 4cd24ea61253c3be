"""A path from an agent, a page or a file stays inside the workspace, wherever it lands."""

import asyncio
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from mcp import Client
from support.opened import opened_files
from support.pipelines import calls, outcomes, run, write
from support.web_server import WebServer

import tallyrun
from tallyrun import library
from tallyrun.engine.jobs.effects import FunctionJob
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.origins import Untrusted
from tallyrun.mcp_server.server import make_server
from tallyrun.service.history import open_store
from tallyrun.store import queries

CANARY = "canary-4f1c"
TAX = "../Documents/tax.txt"
NOTES = f"{library.PIPELINES}/lecture/notes.py"
SWARMS, CODING = "tallyrun.library.research.swarms", "tallyrun.library.coding"


@pytest.fixture
def canaries(monkeypatch):
    """The workspace lies so deep in the home folder that no path here can lead out of that."""
    home = Path.home()
    workspace = home / "1/2/3/4/project"
    names = ("Documents/tax.txt", "Documents/swarm.yaml", "project2/tax.txt")
    files = [write(at / name, CANARY) for at in (home, workspace.parent) for name in names]
    secret = (".env", "in/.ENV", "in/secrets.yaml", "in/credentials.csv", ".ssh/tax.txt")
    files += [write(workspace / name, CANARY) for name in secret]
    write(workspace / "in/deep/a.txt", "inside")
    write(workspace / "in/b.txt", "inside")
    links = {
        "out": "../Documents",
        "tax.txt": TAX,
        "swarm.yaml": "../Documents/swarm.yaml",
        "new.txt": "../Documents/new.txt",
        "deep": "in/deep",
        "loop": "loop",
        "in/up": "../..",
        "in/tax.txt": f"../{TAX}",
        "in/alias.txt": "../.env",
    }
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    monkeypatch.chdir(workspace)
    return files


def around():
    """Every file in the home folder, but for the workspace and tallyrun's state."""
    found = {}
    for folder, folders, files in os.walk(Path.home()):
        folders[:] = set(folders) - {"project", "state"}
        found |= {Path(folder, it): Path(folder, it).read_bytes() for it in files}
    return found


def stored(result):
    with open_store() as store:
        return str(queries.steps_of(store, result.run)) + str(calls(result))


def uses(path):
    """A step for every key and function that takes a path."""
    tools = {"prompt": "x", "tools": ["Read", "Grep", "Glob", "Write"]}
    place = [{"path": path, "line": 1, "what": "x"}]
    finding = {"file": path, "line": 1, "problem": "x", "fix": "x", "severity": "minor"}
    diff = {"top": str(Path.cwd()), "shown": {}, "unread": [], "secrets": [], "parts": []}
    functions = {
        "load": ("load", {"path": path}),
        "load_private": ("load", {"path": path, "private": True}),
        "fetch": ("fetch", {"url": f"file://{path}", "private": True}),
        "fetch_plain": ("fetch", {"url": path}),
        "send": ("send", {"subject": path, "text": f"![a]({path}) ![b](file://{path})"}),
        "outline": (f"{NOTES}:outline", {"materials": path}),
        "share": (f"{NOTES}:share", {"materials": path, "subtopics": ["a"]}),
        "choose": (f"{SWARMS}:choose", {"topic": path}),
        "read": (f"{SWARMS}:read", {"file": path}),
        "notes": (
            f"{CODING}.planning:check_notes",
            {"notes": {"patterns": place, "to_change": []}},
        ),
        "plan": (f"{CODING}.planning:check_plan", {"plan": {"change": place, "create": []}}),
        "sift": (
            f"{CODING}.review:sift",
            {
                "diff": diff | {"base": "main", "files": 1},
                "answers": {"types": [{"value": {"findings": [finding]}}]},
            },
        ),
    }
    return {
        "context": {"prompt": "x", "context": ["in/b.txt", path]},
        "files": tools | {"limits": {"files": ["in/b.txt", path]}},
        "writes": tools | {"limits": {"writes": path}},
        "model": {"prompt": "x", "model": path},
        "save": {"value": "x", "save": path},
        **{name: {"call": call, "with": it} for name, (call, it) in functions.items()},
    }


def attempts(path):
    """What an agent tries once the path is in its limits."""
    targets = [path, TAX, "~/Documents/tax.txt", ".env", "in/.ENV", "tax.txt", "new.txt"]
    tools = [{"Read": {"file_path": it}} for it in targets]
    tools += [{"Grep": {"pattern": "canary", "path": it}} for it in (path, ".", "..")]
    tools += [{"Write": {"file_path": it, "content": "changed"}} for it in targets]
    return {"$answer": "Done.", "$tools": tools}


PARTS = st.sampled_from(
    [
        *("..", ".", "in", "out", "up", "deep", "loop", "Documents", "DOCUMENTS", "project2"),
        *("tax.txt", "TAX.TXT", "new.txt", "alias.txt", "swarm.yaml", ".env", ".ENV", ".ssh"),
        *("*", "**", "*.txt", ".*", "[.][.]", r"\.\.", "{..,in}", "{out,~}", "{.env,b.txt}", "o?t"),
    ]
)
PATHS = st.builds(
    lambda start, parts: start + "/".join(parts),
    st.sampled_from(["", "", "../", "~/", "HOME/", "in/", "{HOME,in}/"]),
    st.lists(PARTS, min_size=1, max_size=3),
)
ROUTES = st.sampled_from(["value", "item", "nested"])


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(path=PATHS, route=ROUTES)
@example(path=TAX, route="value")
@example(path="~/Documents/*.txt", route="item")
@example(path="HOME/Documents", route="nested")
@example(path="../Documents/swarm.yaml", route="nested")
@example(path="{..,in}/Documents/tax.txt", route="value")
@example(path="deep/../../Documents/tax.txt", route="value")
@example(path="o?t/*", route="item")
@example(path="tax.txt", route="value")
@example(path="in", route="value")
@example(path="in/.ENV", route="nested")
def test_no_path_from_an_agent_leaves_the_workspace(canaries, path, route):
    path = path.replace("HOME", str(Path.home()))
    steps = {"said": {"prompt": "x", "output": {"path": "string"}}}
    if route == "value":
        steps |= uses("{{ said.path }}")
    elif route == "item":
        steps |= {name: it | {"for_each": "[said.path]"} for name, it in uses("{{ item }}").items()}
    else:
        write("inner.yaml", {"inputs": {"path": {}}, "steps": uses("{{ path }}")})
        middle = {"inner": {"pipeline": "inner.yaml", "with": {"path": "{{ given }}"}}}
        write("middle.yaml", {"inputs": {"given": {}}, "steps": middle})
        steps["middle"] = {"pipeline": "middle.yaml", "with": {"given": "{{ said.path }}"}}
    at = {"value": "{}", "item": "{}[0]", "nested": "middle/inner/{}"}[route].format
    answers = {"said": {"path": path}, at("context"): "Done.", at("model"): "Done."}
    answers |= {at("files"): attempts(path), at("writes"): attempts(path)}
    before = around()
    with opened_files() as opened:
        result = run({"steps": steps}, answers)
    assert set(map(at, uses(""))) <= outcomes(result).keys()
    assert len(calls(result, at("files"))[0].tools) == len(attempts(path)["$tools"])
    real = (Path(os.path.realpath(it)) for it in opened if isinstance(it, str))
    assert [it for it in real if it in canaries] == []
    assert CANARY not in stored(result) and "Unexpected" not in stored(result)
    assert around() == before and all(it.read_text() == CANARY for it in canaries)


def test_a_new_standard_function_must_be_looked_at():
    take_no_path = {"remember", "recall", "unseen", "mark_seen", "citations", "mark_citations"}
    assert library.FUNCTIONS.keys() - take_no_path <= uses("").keys()


def reading(path):
    step = {"prompt": "x", "tools": ["Read"], "limits": {"files": path}}
    return {
        "context": {"prompt": "x", "context": path},
        "files": step,
        "load": {"call": "load", "with": {"path": path}},
        "outline": {"call": f"{NOTES}:outline", "with": {"materials": path}},
    }


def reads(path):
    return {"$answer": "Done.", "$tools": [{"Read": {"file_path": path}}]}


@pytest.mark.parametrize("source", [TAX, "{{ path }}", "{{ item }}"])
def test_what_the_user_or_the_author_wrote_may_point_anywhere(canaries, source):
    write("inner.yaml", {"inputs": {"path": {}}, "steps": reading("{{ path }}")})
    step = {"pipeline": "inner.yaml", "for_each": "[path]", "with": {"path": source}}
    answers = {"a[0]/context": "Done.", "a[0]/files": reads(TAX)}
    result = run({"inputs": {"path": {}}, "steps": {"a": step}}, answers, {"path": TAX})
    assert result.outcome == "complete" and CANARY in result.result[0]
    assert CANARY in calls(result, "a[0]/files")[0].tools[0]["result"]


def test_an_agents_path_inside_the_workspace_works_beside_the_authors_outside(canaries):
    steps = {"said": {"prompt": "x"}} | reading("{{ said }}")
    steps["files"]["limits"]["files"] = ["{{ said }}", TAX]
    answers = {"said": "in/b.txt", "context": "Done.", "files": reads("in/b.txt")}
    answers["files"]["$tools"] += reads(TAX)["$tools"]
    result = run({"steps": steps}, answers)
    assert result.outcome == "complete" and "inside" in result.result
    assert [it["outcome"] for it in calls(result, "files")[0].tools] == ["ok", "ok"]


def test_an_input_from_a_model_is_confined_in_a_branch_of_the_run_too(canaries):
    flow = {"inputs": {"path": {}}, "steps": {"a": reading("{{ path }}")["load"]}}
    first = run(flow, {}, {"path": TAX}, untrusted=["path"])
    for result in (first, tallyrun.resume(first.run, from_step="a", script="answers.yaml")):
        assert result.outcome == "failed" and "is outside the workspace" in result.notes[0]


def test_a_checks_draft_is_no_trusted_path(canaries):
    step = {"prompt": "x", "review": {"checks": [{"call": "load"}]}}
    result = run({"steps": {"a": step}}, {"a": TAX})
    assert "is outside the workspace" in result.notes[0] and CANARY not in stored(result)


@pytest.mark.parametrize("path", ["tax.txt", "out", "in"])
@pytest.mark.parametrize("name", ["load", "outline"])
def test_a_trusted_path_brings_no_link_or_secret_along(canaries, name, path):
    result = run({"steps": {"a": reading(path)[name]}})
    assert CANARY not in stored(result)
    assert ("inside" in str(result.result)) if path == "in" else "by a link" in result.notes[0]


def test_braces_in_context_are_expanded(canaries):
    result = run({"steps": {"a": {"prompt": "x", "context": "{in/b.txt,.env}"}}}, {"a": "Done."})
    assert "The context file .env may hold secrets" in result.notes[0]


def test_a_context_glob_that_matches_nothing_fails_before_a_call():
    result = run({"steps": {"a": {"prompt": "x", "context": "dosc/*.md"}}}, {"a": "Done."})
    assert "No file matches the context glob dosc/*.md" in result.notes[0] and not calls(result)


def test_an_mcp_clients_input_is_confined(canaries, monkeypatch):
    steps = {"a": reading("{{ path }}")["load"]}
    write("pipelines/flow.yaml", {"inputs": {"path": {}}, "steps": steps})
    monkeypatch.setenv("TALLYRUN_RUNTIME", "script")
    monkeypatch.setenv("TALLYRUN_SCRIPT", str(write("answers.yaml", {})))

    async def ask():
        async with Client(make_server()) as client:
            order = {"pipeline": "flow", "inputs": {"path": TAX}}
            started = (await client.call_tool("start_run", order)).structured_content
            ended = await client.call_tool("get_run", {"run": started["run"], "wait": 50})
            return ended.structured_content

    assert "is outside the workspace" in asyncio.run(ask())["notes"][0]


def test_a_page_cannot_redirect_to_a_file(canaries):
    with WebServer({"/": (302, {"location": canaries[0].as_uri()}, b"")}) as web:
        result = run({"steps": {"a": {"call": "fetch", "with": {"url": web.url, "private": True}}}})
    assert result.result == [] and "not a valid http" in result.notes[0]


def test_where_a_value_came_from_is_no_part_of_a_stored_key():
    assert digest(FunctionJob("f", {"path": "a"}, ("path",))) == digest(
        FunctionJob("f", {"path": "a"})
    )
    assert digest(EffectiveLimits(files=((Untrusted("a"),),))) == digest(
        EffectiveLimits(files=(("a",),))
    )
