"""A stored run, saved as a script, replays to the same end for nothing."""

import asyncio
import shlex
from pathlib import Path

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.messages_api import MessagesApi, Reply, search, tool
from support.pipelines import calls, command, outcomes, resume, run, write
from support.repos import files_on, repository, writing

import tallyrun
from tallyrun.service.history import open_store
from tallyrun.service.record_script import record_script
from tallyrun.store.queries import find_run

PANEL = {"panel": [{"name": "judge", "prompt": "?"}], "chair": {"name": "chair", "prompt": "?"}}


def recorded(result):
    with open_store() as store:
        return asyncio.run(record_script(store, find_run(store, result.run)))


def replay(result):
    Path("saved.yaml").write_text(recorded(result).text, encoding="utf-8")
    again = tallyrun.run("flow.yaml", script="saved.yaml")
    assert (again.outcome, again.result, again.cost_usd) == (result.outcome, result.result, 0)
    return again


def verdict(score):
    return {"score": score, "feedback": "More."}


def test_rounds_reviewers_retries_and_failures():
    steps = {
        "items": {"for_each": [1, 2, 3, 4], "quorum": 1, "prompt": "x"},
        "cut": {"prompt": "x", "review": PANEL},
        "draft": {"prompt": "{{ items }}", "review": PANEL},
        "all": {"value": "{{ [steps.items.missing, steps.draft.score, draft, cut] }}"},
    }
    first = run(
        {"steps": steps},
        {
            "items[0]": {"$answer": "One.", "$usd": 0.1, "$transient": "Busy.", "$times": 2},
            "items[1]": {"$error": "Refused."},
            "items[2]": {"$transient": "Busy."},
            "items[3]": [{"$answer": "Half", "$cut_off": True}, "", "Whole."],
            "cut": ["Kept.", {"$error": "No rework."}],
            "draft": ["First.", "Second."],
            "*/round1/judge": ["No verdict", verdict(40)],
            "*/round1/chair": "Do more.",
            "draft/round2/judge": verdict(95),
        },
    )
    again = replay(first)
    assert (outcomes(again), again.notes) == (outcomes(first), first.notes)
    assert first.result[1:] == [95, "Second.", "Kept."]


def test_what_tools_returned_is_replayed_without_the_web_or_the_files():
    write("private.txt", "A line of the project")
    tools = [
        {"WebSearch": {"query": "q", "$result": "Found", "$urls": ["https://a.test/x y"]}},
        {"WebSearch": {"query": "over the limit"}},
        {"WebFetch": {"url": "https://a.test", "$outcome": "error", "$result": "404"}},
        {"Read": {"file_path": "private.txt"}},
    ]
    step = {"prompt": "x", "tools": ["WebSearch", "WebFetch", "Read"], "limits": {"searches": 1}}
    first = run({"steps": {"a": step}}, {"a": {"$answer": "Done.", "$tools": tools}})
    Path("private.txt").unlink()
    [before], [after] = calls(first), calls(replay(first))
    assert after.tools[:3] == before.tools[:3]
    assert [it["outcome"] for it in after.tools] == ["ok", "denied", "error", "ok"]
    assert after.tools[0]["urls"] == ["https://a.test/x y"]
    assert "A line of the project" not in recorded(first).text


def test_a_run_without_a_search_back_end():
    pipeline = "steps: {a: {prompt: x, tools: [WebSearch, Read]}}"
    first = run(pipeline, {"$search": False, "a": "Done."})
    assert first.outcome == "degraded"
    assert replay(first).notes == first.notes


def test_edits_by_absolute_path_and_by_commands_reach_the_replays_branch(monkeypatch):
    repository({"app/old.txt": "old\n", "app/a.txt": "one\n"})
    monkeypatch.chdir("app")
    with open_store() as store:
        there = store.home / "worktrees/first/app"
    edit = {"Edit": {"file_path": f"{there}/a.txt", "old_string": "one", "new_string": "two"}}
    patch = "--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
    shell = writing(files={"b.txt": "crlf\r\n", "c.bin": "\0\1"}, patch=patch)
    shell["$tools"].append({"Bash": {"command": "rm old.txt"}})
    pipeline = """
    workspace: worktree
    steps:
      a: {prompt: x, tools: [Edit]}
      b: {prompt: x, tools: [Write, Bash], after: a}
    """
    first = run(pipeline, {"a": {"$answer": "Done.", "$tools": [edit]}, "b": shell}, id="first")
    again = replay(first)
    before, after = (
        {name: text for name, text in files_on(f"tallyrun/{it.run}").items() if "yaml" not in name}
        for it in (first, again)
    )
    assert before == after == {"app/a.txt": "two", "app/b.txt": "crlf", "app/c.bin": "\0\1"}
    assert recorded(first).cautions == []


def test_a_run_on_the_real_cli_replays(monkeypatch):
    def agent(request):
        if request.can_search:
            return Reply(*search("q", ["https://a.test/found"]), "One page.")
        if not request.tool_results:
            edit = tool("Write", file_path=str(Path("made.txt").absolute()), content="Made.")
            return Reply(tool("WebSearch", query="tides"), edit)
        return Reply({"url": "https://a.test/found"})

    write("flow.yaml", "steps: {a: {prompt: x, tools: [WebSearch, Write], output: {url: string}}}")
    with MessagesApi(agent) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        first = tallyrun.run("flow.yaml")
    assert (first.outcome, first.cost_usd > 0) == ("complete", True)
    Path("made.txt").unlink()
    urls = [url for use in calls(replay(first))[0].tools for url in use["urls"]]
    assert (urls, Path("made.txt").read_text()) == (["https://a.test/found"], "Made.")
    assert str(Path.cwd()) not in recorded(first).text


def test_a_patch_cannot_leave_the_workspace(project):
    patch = "--- /dev/null\n+++ b/../out.txt\n@@ -0,0 +1 @@\n+x\n"
    assert run("steps: {a: {prompt: x}}", {"a": {"$patch": patch}}).outcome == "failed"
    assert not (project.parent / "out.txt").exists()


def test_a_resumed_run_keeps_only_the_answers_that_counted():
    pipeline = {"steps": {"a": {"prompt": "x", "optional": True}, "b": {"prompt": "{{ a }}!"}}}
    run(pipeline, {"a": {"$error": "Down."}, "b": ["", "Stale."]})
    assert replay(resume({"a": "Up.", "b": "Fresh."})).result == "Fresh."


def test_what_a_replay_cannot_do_is_said():
    pipeline = "steps: {a: {prompt: x, tools: [Bash]}, b: {prompt: '{{ a }}'}}"
    answers = {"a": {"$answer": "Done.", "$tools": [{"Bash": {"command": "make"}}]}}
    cautions = recorded(run(pipeline, answers | {"b": {"$pause": "login"}})).cautions
    assert [it.split(",")[0].split(".")[0] for it in cautions] == [
        "a used Bash",
        "b has not finished",
    ]


ODD = ["null", "1.0", "true", "<<", "$x", "a: b", " a\n b", "a\n\n", "a \n\tb", "\r\n", "---\n#"]
TEXT = st.text() | st.sampled_from(ODD) | st.text("ab \n#:-'\"\\\x85\u2028\ufeff한🙂", max_size=9)
DATA = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(TEXT, DATA, min_size=5))
@example({it: it for it in ODD})
def test_any_text_survives(data):
    first = run("steps: {a: {prompt: x, output: {$it: object}}}", {"a": {"$answer": {"$it": data}}})
    assert first.outcome == "complete"
    replay(first)


def test_the_command_writes_a_new_file_and_says_how_to_replay_it():
    topic = "@it's $(x)"
    pipeline = "{inputs: {topic: }, steps: {a: {prompt: x}, b: {value: '{{ a }} {{ topic }}'}}}"
    run(pipeline, {"a": "Hello"}, {"topic": topic})
    said = command("script", "last", "tests/a.yaml").stderr
    words = shlex.split(said.removeprefix("Replay with: tallyrun"))
    assert command(*words).stdout == f"Hello {topic}\n"
    refused = command("script", "last", "flow.yaml")
    assert (refused.returncode, Path("flow.yaml").read_text()) == (2, pipeline)
