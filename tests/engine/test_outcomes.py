"""An agent step's outcome follows from what happened in it, on every runtime."""

import json
from pathlib import Path

import pytest
from support.messages_api import MessagesApi, Reply, search, tool
from support.pipelines import calls, resume, run, write

import tallyrun
from tallyrun import notes

on_both = pytest.mark.parametrize("runtime", ["claude", "api"])
LINK = "https://example.org/x"


@pytest.fixture
def on_mock(monkeypatch):
    def go(runtime, script, **step):
        with MessagesApi(script) as api:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
            pipeline = write("flow.yaml", {"steps": {"a": {"prompt": "x", **step}}})
            return tallyrun.run(pipeline, runtime=runtime)

    return go


def scripted(answer, *uses, **step):
    reply = {"$answer": answer, "$tools": list(uses)}
    return run({"steps": {"a": {"prompt": "x", **step}}}, {"a": reply})


def kinds(result):
    return result.outcome, [note.kind for note in result.typed_notes]


def test_no_complete_answer_is_reworked_or_noted():
    """The answers are model-written, by a model that had not seen the checks."""
    lines = (Path(__file__).parent / "data/natural_answers.jsonl").read_text("utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    step = {"for_each": "prompts", "prompt": "{{ item }}", "tools": ["Read"]}
    pipeline = {"inputs": {"prompts": {"type": "list"}}, "steps": {"a": step}}
    answers = {f"a[{n}]": {"$answer": it["answer"]} for n, it in enumerate(cases)}
    result = run(pipeline, answers, {"prompts": [it["prompt"] for it in cases]})
    assert [it.path for it in calls(result) if it.round > 1] == []
    assert (result.outcome, result.notes, len(cases)) == ("complete", [], 220)
    assert result.result == [it["answer"] for it in cases]


@on_both
def test_the_default_number_of_reads_degrades_and_a_stated_one_is_noted(on_mock, runtime, project):
    files = [write(project / f"f{n}.txt", "x") for n in range(40)]
    script = [Reply(*(tool("Read", file_path=str(it)) for it in files)), "All is well."]
    result = on_mock(runtime, script, tools=["Read"])
    assert result.typed_notes == [notes.DefaultLimitReached("a", "reads", 30)]
    assert result.outcome == "degraded" and "Raise `limits.reads`" in result.notes[0]
    result = on_mock(runtime, script, tools=["Read"], limits={"reads": 30})
    assert result.typed_notes == [notes.LimitReached("a", "reads", 30)]
    assert result.outcome == "complete"


@on_both
def test_an_answer_on_the_last_of_the_default_turns_is_degraded(on_mock, runtime):
    def script(request):
        done = request.mentions("your last turn")
        return "As far as I got." if done else Reply(tool("Glob", pattern=f"{request.number}*"))

    result = on_mock(runtime, script, tools=["Glob"], model="haiku")
    assert result.typed_notes == [notes.DefaultLimitReached("a", "turns", 50)]
    write("agents/brief.md", "---\nname: brief\ndescription: x\nmaxTurns: 2\ntools: Glob\n---\nGo.")
    assert kinds(on_mock(runtime, script, agent="brief")) == ("complete", ["limit_reached"])


@pytest.mark.parametrize(
    ("use", "limit"),
    [({"WebSearch": {"query": "q"}}, "searches"), ({"Grep": {"pattern": "q"}}, "reads")],
)
def test_a_limit_reached_before_a_pause_still_counts(use, limit):
    first = {"$answer": "", "$tools": [use] * 31}
    pipeline = {"steps": {"a": {"prompt": "x", "tools": list(use)}}}
    assert run(pipeline, {"a": [first, {"$pause": "login"}]}).reason == "login"
    result = resume({"a": [first, "Done."]})
    assert (result.outcome, result.typed_notes[0].limit) == ("degraded", limit)


def test_a_reviewer_that_a_default_limit_cut_short_degrades_its_step():
    write("agents/r.md", "---\nname: r\ndescription: x\ntools: Grep\n---\nCheck.")
    review = {"panel": [{"agent": "r"}]}
    verdict = {
        "$answer": {"score": 90, "feedback": ""},
        "$tools": [{"Grep": {"pattern": "q"}}] * 31,
    }
    result = run({"steps": {"a": {"prompt": "x", "review": review}}}, {"a": "ok", "a/*/r": verdict})
    assert result.typed_notes == [notes.DefaultLimitReached("a/round1/r", "reads", 30)]


@on_both
def test_one_write_that_worked_hides_none_that_failed(on_mock, runtime, project):
    old = str(write(project / "old.txt", "one"))
    script = [
        Reply(tool("Read", file_path=old), tool("Write", file_path=f"{project}/new", content="x")),
        Reply(tool("Edit", file_path=old, old_string="two", new_string="three")),
        "All done.",
    ]
    result = on_mock(runtime, script, tools=["Read", "Edit", "Write"])
    assert kinds(result) == ("degraded", ["write_failed"]) and result.typed_notes[0].files == old


@on_both
def test_a_granted_file_is_written_or_the_step_is_degraded(on_mock, runtime, project):
    names = ["ok.txt", ".pre-commit-config.yaml", ".husky/pre-commit"]
    writes = [tool("Write", file_path=f"{project}/{it}", content="x") for it in names]
    result = on_mock(runtime, [Reply(*writes), "Done."], tools=["Write"], limits={"writes": names})
    missing = [it for it in names if not Path(it).exists()]
    assert result.outcome == ("degraded" if missing else "complete")
    assert all(name in result.notes[0] for name in missing)


def edit(path, old):
    return {"Edit": {"file_path": path, "old_string": old, "new_string": "new"}}


def put(path):
    return {"Write": {"file_path": path, "content": "x"}}


@pytest.mark.parametrize(
    ("uses", "limits", "expected"),
    [
        ([edit("f", "no")] * 2, {}, ("degraded", ["write_failed"])),
        ([edit("typo", "old")], {}, ("degraded", ["write_failed"])),
        ([edit("f", "no"), edit("./f", "old")], {}, ("complete", [])),
        ([edit("typo", "old"), edit("f", "old")], {}, ("complete", [])),
        ([put("f"), put(".npmrc")], {}, ("degraded", ["write_failed"])),
        ([put("f"), put(".npmrc")], {"writes": ["**"]}, ("degraded", ["write_failed"])),
        ([put("f"), put("other")], {"writes": ["f"]}, ("complete", ["files_refused"])),
        ([put("f"), put("../scratch")], {}, ("complete", ["files_refused"])),
        ([put("other")], {"writes": ["f"]}, ("degraded", ["tool_denied"])),
        ([put("f"), {"Write": {"file_path": 3}}], {}, ("complete", [])),
    ],
)
def test_which_failed_writes_count(uses, limits, expected):
    write("f", "old")
    assert kinds(scripted("Done.", *uses, tools=["Edit", "Write"], limits=limits)) == expected


@on_both
def test_a_link_after_searches_that_found_nothing_is_ungrounded(on_mock, runtime):
    ask, nothing = Reply(tool("WebSearch", query=LINK)), Reply(*search(LINK, []), "No results.")
    result = on_mock(runtime, [ask, nothing, f"See {LINK}."], tools=["WebSearch"])
    assert kinds(result) == ("degraded", ["ungrounded"])
    result = on_mock(runtime, [ask, nothing, "I found nothing."], tools=["WebSearch"])
    assert kinds(result) == ("complete", [])


@on_both
def test_a_search_gives_the_titles_that_citations_relies_on(on_mock, runtime):
    script = [Reply(tool("WebSearch", query="q")), Reply(*search("q", [LINK]), "Facts."), "Done."]
    [use] = calls(on_mock(runtime, script, tools=["WebSearch"]))[0].tools
    assert use["result"] == f"Page 1\n{LINK}\n\nFacts."


def test_a_link_from_the_prompt_or_a_file_is_grounded_and_no_other():
    uses = {"WebSearch": {"query": "q"}}, {"Read": {"file_path": str(write("f", f"{LINK}/a"))}}
    tools = ["WebSearch", "Read"]
    assert scripted(f"[It]({LINK}/a).", *uses, tools=tools).outcome == "complete"
    assert scripted(f"[It]({LINK}).", *uses, tools=tools).outcome == "degraded"
    assert scripted(f"{LINK}에서", tools=["WebSearch"], prompt=f"<{LINK}>").outcome == "complete"


XML_CALL = '<function_calls>\n<invoke name="Read">\n<parameter name="file_path">a</parameter>'


@on_both
@pytest.mark.parametrize("first", [f"Let me look.\n{XML_CALL}", "조석\ufffd\ufffd를 읽습니다."])
def test_a_call_as_text_or_damaged_characters_are_reworked(on_mock, runtime, first):
    result = on_mock(runtime, [first, "Whole."], tools=["Read"])
    assert (result.outcome, result.result) == ("complete", "Whole.")


@pytest.mark.parametrize(
    ("answer", "prompt", "outcome"),
    [
        ('<tool_call>\n{"name": "Read", "arguments": {}}\n</tool_call>', "x", "failed"),
        ('{"name": "Read", "parameters": {"file_path": "a"}}', "x", "failed"),
        ('[TOOL_CALLS][{"name": "Read"}]', "x", "failed"),
        ("<function=Read>\n<parameter=file_path>", "x", "failed"),
        ('{"name": "Ada", "input": 3}', "x", "complete"),
        (f"Like this:\n```xml\n{XML_CALL}\n```", "x", "complete"),
        (XML_CALL, "Show an <invoke> element.", "complete"),
        ("Le caf\ufffd est ouvert.", "x", "degraded"),
        ("Le caf\ufffd est ouvert.", "Repeat caf\ufffd", "complete"),
        ("A bad byte shows as \ufffd, as in `caf\ufffd`.", "x", "complete"),
    ],
)
def test_only_the_structure_of_a_reply_counts(answer, prompt, outcome):
    assert scripted(answer, tools=["Read"], prompt=prompt).outcome == outcome


@on_both
def test_the_agent_and_the_user_hear_of_a_job_left_in_the_background(on_mock, runtime):
    def script(request):
        if not request.number:
            return Reply(tool("Bash", command="sleep 60 & echo started"))
        return "Told." if request.mentions("background jobs were stopped") else "It is running."

    result = on_mock(runtime, script, tools=["Bash"])
    assert (result.result, result.typed_notes) == ("Told.", [notes.JobStopped("a")])
