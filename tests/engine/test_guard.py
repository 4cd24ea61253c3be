"""What an agent may touch. The file tools here are the real ones."""

import asyncio
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import calls, resume, run, write

import tallyrun
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.notes import Ungrounded

ALL = ["Read", "Grep", "Glob", "Edit", "Write", "WebFetch", "WebSearch"]


def read(path):
    return {"Read": {"file_path": str(path)}}


def put(path):
    return {"Write": {"file_path": str(path), "content": "changed"}}


def attempt(*uses, **limits):
    """The tool records of an agent that tries these."""
    step = {"prompt": "x", "tools": ALL, "limits": limits}
    result = run({"steps": {"a": step}}, {"a": {"$answer": "ok", "$tools": list(uses)}})
    return calls(result)[0].tools


def allowed(*uses, **limits):
    return [use["outcome"] != "denied" for use in attempt(*uses, **limits)]


@pytest.mark.parametrize("runtime", ["claude", "api"])
def test_told_to_read_three_files_it_tries_thirty_and_the_web_and_gets_three(
    runtime, project, monkeypatch
):
    files = [write(project / f"f{n}.txt", f"content-{n}-") for n in range(30)]
    script = [
        Reply(*(tool("Read", file_path=str(file)) for file in files)),
        Reply(tool("WebSearch", query="anything")),
        "Finished.",
    ]
    pipeline = write("flow.yaml", "steps: {a: {prompt: x, tools: [Read], limits: {reads: 3}}}")
    with MessagesApi(script) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        result = tallyrun.run(pipeline, runtime=runtime)
    last = api.requests[-1]
    assert "At most 3 reads" in last.system
    assert last.tools == ["Read"]
    assert sum(last.mentions(f"content-{n}-") for n in range(30)) == 3
    assert last.mentions("Finish with what you have")
    assert len(api.requests) == 3
    assert (result.outcome, result.result) == ("degraded", "Finished.")
    assert (result.typed_notes[0].kind, result.typed_notes[0].tool) == ("tool_denied", "WebSearch")


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        "app/.env.local",
        "prod.env",
        "KEY.PEM",
        "id_ed25519",
        ".git/config",
        ".aws/config",
        "config/credentials.json",
        "secrets.yaml",
        ".npmrc",
    ],
)
def test_secret_files_are_out_of_reach_of_every_tool(name):
    write(name, "hunter2")
    Path("innocent.txt").symlink_to(name)
    uses = attempt(
        read(name),
        read("innocent.txt"),
        put(name),
        {"Edit": {"file_path": name, "old_string": "hunter", "new_string": "x"}},
        {"Grep": {"pattern": "hunter.", "path": name, "output_mode": "content"}},
        {"Grep": {"pattern": "hunter.", "output_mode": "content"}},
        {"Glob": {"pattern": "**/*"}},
    )
    assert [use["outcome"] for use in uses[:5]] == ["denied"] * 5
    assert not any("hunter2" in use["result"] for use in uses)
    assert name not in uses[6]["result"]
    assert Path(name).read_text() == "hunter2"


def test_ordinary_files_with_such_words_in_their_names_are_not_secret():
    names = [".env.example", "secrets.py", "credentials/loader.py", "keyboard.ts", ".github/ci.yml"]
    assert all(allowed(*(read(write(name, "x")) for name in names)))


def test_a_secret_file_is_open_to_a_step_that_names_it_in_full():
    write(".env", "x")
    assert allowed(read(".env"), files=["**", ".*"]) == [False]
    assert allowed(read(".env"), files=[".env"]) == [True]


def test_nothing_leads_out_of_the_workspace(tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside") / "a.txt", "x")
    Path("link").symlink_to(outside.parent)
    Path("loop").symlink_to("loop")
    Path("dangling").symlink_to(outside.parent / "new.txt")
    ways = [
        outside,
        os.path.relpath(outside),
        "link/a.txt",
        "loop/../link/a.txt",
        "dangling",
        "~/x",
        "a\0b",
    ]
    assert not any(
        allowed(*map(read, ways), *map(put, ways), {"Grep": {"pattern": "x", "path": "link"}})
    )
    assert allowed(read(outside), files=[f"{outside.parent}/*.txt"]) == [True]


def test_our_own_state_and_settings_are_out_of_reach_even_inside_the_workspace(
    project, monkeypatch
):
    monkeypatch.setenv("TALLYRUN_HOME", str(project / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project / "config"))
    write("config/tallyrun/tallyrun.yaml", "day_usd: 1")
    ways = [read("state/tallyrun.db"), put("state/x"), put("config/tallyrun/tallyrun.yaml")]
    assert not any(allowed(*ways, files=["**", "state/tallyrun.db"]))


def test_files_and_writes_narrow_every_tool():
    for name in ("src/a.py", "src/gen/b.py", "docs/c.md", "app/[id].tsx"):
        write(name, f"needle in {name}")
    limits = {"files": ["src", "!src/gen", "app/[id].tsx"], "writes": ["src/*.py"]}
    names = ["src/a.py", "app/[id].tsx", "src/gen/b.py", "src/../docs/c.md"]
    assert allowed(*map(read, names), **limits) == [True, True, False, False]
    [found] = attempt({"Grep": {"pattern": "needle"}}, **limits)
    assert sorted(Path(line).name for line in found["result"].splitlines()) == ["[id].tsx", "a.py"]
    assert allowed(*map(put, names), **limits) == [True, False, False, False]
    assert allowed(put("docs/c.md"), files=["src"]) == [False]


def test_a_nested_pipeline_stays_inside_its_callers_limits():
    step = {"prompt": "x", "tools": ["Read"], "limits": {"files": ["**"], "reads": 9}}
    write("inner.yaml", {"steps": {"a": step}})
    reads = [read(write(name, "x")) for name in ("other/a", "src/a", "src/b")]
    result = run(
        "steps: {n: {pipeline: inner.yaml, limits: {files: [src], reads: 1}}}",
        {"n/a": {"$answer": "ok", "$tools": reads}},
    )
    assert [use["outcome"] for use in calls(result)[0].tools] == ["denied", "ok", "denied"]


def test_counts_hold_across_rounds_and_resumes():
    search = {"WebSearch": {"query": "q"}}
    pipeline = "steps: {a: {prompt: x, tools: [WebSearch], limits: {searches: 3}}}"
    first = {"$answer": "", "$tools": [search] * 2}
    assert run(pipeline, {"a": [first, {"$pause": "login"}]}).reason == "login"
    result = resume({"a": [first, {"$answer": "ok", "$tools": [search] * 2}]})
    assert [use["outcome"] for use in calls(result)[-1].tools] == ["ok", "denied"]
    assert result.outcome == "complete"


def test_private_addresses_are_refused_before_any_request():
    urls = ["http://127.0.0.1:9/", "http://localhost:9/", "http://[::1]:9/", "file:///etc/hostname"]
    assert not any(allowed(*({"WebFetch": {"url": url}} for url in urls)))


def test_a_call_that_cannot_be_checked_is_refused(project):
    guard = Guard(
        ["Read"], EffectiveLimits(), FileAccess(Workspace(project), EffectiveLimits(), ())
    )
    assert "could not be checked" in asyncio.run(guard.check_tool_call("Read", {"path": 3})).result


def test_the_last_turn_is_announced_and_no_request_follows_it(project, monkeypatch):
    pipeline = write("flow.yaml", "steps: {a: {prompt: x, tools: [Glob], limits: {turns: 3}}}")
    with MessagesApi([Reply(tool("Glob", pattern="*"))]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        result = tallyrun.run(pipeline, runtime="api")
    assert [request.mentions("your last turn") for request in api.requests] == [False, False, True]
    assert "used all 3 turns" in result.notes[0]


def test_research_that_used_no_tool_is_marked_ungrounded():
    pipeline = "steps: {a: {prompt: x, tools: [WebSearch, Read]}}"
    assert run(pipeline, {"a": "See https://example.org/x"}).typed_notes == [Ungrounded("a")]
    assert run(pipeline, {"a": "A haiku."}).outcome == "complete"


def test_a_limit_that_bash_could_evade_is_an_error_at_load():
    with pytest.raises(tallyrun.FileError, match="cannot be enforced on Bash"):
        run("limits: {writes: [src]}\nsteps: {a: {prompt: x, tools: [Bash]}}")


def test_context_files_join_the_system_prompt_but_a_link_to_a_secret_does_not():
    write("AGENTS.md", "Use tabs."), write(".env", "hunter2")
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    Path("NOTES.md").symlink_to(".env")
    result = run(
        "steps: {a: {prompt: x, context: [CLAUDE.md]}, b: {prompt: x, context: [NOTES.md]}}",
        {"a": "ok"},
    )
    assert "Use tabs." in calls(result, "a")[0].system
    assert calls(result, "b") == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(["..", ".", "in", "out", "loop", "up", "ws", "a", ".env"]), min_size=1)
)
def test_whatever_is_allowed_really_lies_inside(project, parts):
    workspace = project / "ws"
    if not workspace.exists():
        (
            write(workspace / "in/a", "inside"),
            write(project / "a", "outside"),
            write(workspace / ".env", "secret"),
        )
        for name, target in {"out": project, "loop": "loop", "in/up": "../..", "a": ".env"}.items():
            (workspace / name).symlink_to(target)
    path = "/".join(parts)
    if Guard(
        ["Read"], EffectiveLimits(), FileAccess(Workspace(workspace), EffectiveLimits(), ())
    ).readable(Path(path)):
        assert not (workspace / path).is_file() or (workspace / path).read_text() == "inside"


@pytest.mark.parametrize(
    "files", [(), (("in/**",),), (("*", "in"), ("!in/a",)), ((".env", "../a"),), ((),)]
)
def test_a_folder_at_once_gets_the_same_answers_as_each_of_its_files(project, files):
    top = project / "ws"
    for folder in ("..", ".", "in", "in/.ssh", "state", "state/made", "skill"):
        for name in ("a", "file", ".env", "KEY.PEM", ".git", "Settings.yaml"):
            write(top / folder / name, "text")
    links = {"out": "..", "loop": "loop", "in/up": "../../a", "in/b": "../.env", "in/c": "../a"}
    for name, target in (links | {"alias": "in", "skill/b": "../../a", "b": "state/a"}).items():
        (top / name).symlink_to(target)
    private = [top / "state", top / "in/settings.yaml"]
    limits = EffectiveLimits(files=files)
    access = FileAccess(Workspace(top), limits, private, (), top / "state/made", [top / "skill"])

    answers = set()
    for folder in [top / "..", top, top / "alias/.ssh", top / "in/..", *top.rglob("*")]:
        names = next(os.walk(folder))[2] if folder.is_dir() else ["a"]
        expected = [it for it in names if not access.refusal(folder / it)]
        assert list(access.readable_in(folder, names)) == expected, folder
        answers |= {it in expected for it in names}
    assert answers == {True, False}


def test_an_exclusion_holds_in_any_letter_case():
    uses = read("private/a.txt"), read("PRIVATE/a.txt"), read("public/a.txt")
    assert allowed(*uses, files=["!private"]) == [False, False, True]
