"""A retry, a resume and a rework go on with the stored conversation, and repeat no effect."""

import base64
import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import mcp_server
from support.chat_api import ChatApi
from support.long_agent import LongAgent
from support.messages_api import ERRORS, MessagesApi, Reply, png, thinking, tool
from support.messages_api.request import text_of
from support.pipelines import calls, write
from support.repos import files_on, git, repository

import tallyrun
from tallyrun.engine.agent.loop import AgentJob
from tallyrun.engine.calls import start
from tallyrun.engine.calls.call import FollowUp
from tallyrun.engine.calls.recorder import Recorder
from tallyrun.runtimes.protocol import Pause
from tallyrun.service.history import open_store
from tallyrun.service.prune import prune
from tallyrun.store import conversations, old_runs, queries, tables

LOGIN = ERRORS["bad key"]  # pauses the run, which then goes on only from the store
PASSES_SECOND_TIME = {"checks": [{"run": "grep -q second"}]}
TRACKER = """
import base64, sys
from mcp.server import MCPServer
from mcp_types import ImageContent, ToolAnnotations

server = MCPServer("tracker")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def chart():
    return ImageContent(type="image", data=sys.argv[1], mime_type="image/jpeg")

server.run()
"""


@pytest.fixture
def api(monkeypatch):
    with MessagesApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("TALLYRUN_RUNTIME", "api")
        yield api


def run(step, **pipeline):
    step = {"prompt": "Do it.", "model": "sonnet", **step}
    return tallyrun.run(write("flow.yaml", {"steps": {"work": step}, **pipeline}), usd=20)


def lose_result_of(monkeypatch, name):
    """The tool runs, and the run stops before its result is stored."""
    end = Recorder.end

    def once(self, use):
        if use.name != name:
            return end(self, use)
        monkeypatch.setattr(Recorder, "end", end)
        raise Pause("interrupted", "Stopped.")

    monkeypatch.setattr(Recorder, "end", once)


def stopping_at(agent, *turns, error=LOGIN):
    left = set(turns)

    def reply(request):
        if (turn := agent.turn_of(request)) in left:
            left.remove(turn)
            return error
        return agent(request)

    return reply


def rejected(api):
    return [it.error for it in api.requests if it.error and it.error.status == 400]


def edit(old="END", new="more END"):
    return tool("Edit", file_path="a.txt", old_string=old, new_string=new)


def test_a_resume_sends_the_request_that_was_cut_off_and_costs_nothing_more(api, either, tmp_path):
    agent = LongAgent(1, turns=12, tokens=12_000)
    agent.prepare()
    api.script = stopping_at(agent, 8)
    assert run(agent.step(outbox := tmp_path / "outbox")).reason == "login"
    result = tallyrun.resume("last")
    assert (result.outcome, result.result) == ("complete", agent.answer)
    assert api.requests[7].body["messages"] == api.requests[8].body["messages"]
    assert [agent.turn_of(it) for it in api.requests] == [*range(1, 9), *range(8, 13)]
    assert (agent.files_in(), agent.mails_in(outbox)) == (agent.files, agent.mails)


def test_a_compatible_server_goes_on_too(monkeypatch):
    write("a.txt", "END")
    with ChatApi([Reply(edit()), LOGIN, Reply("Done.")]) as api:
        settings = {"runtime": "api", "api": {"provider": "openai", "url": api.url, "free": True}}
        monkeypatch.setenv("TALLYRUN_RUNTIME", "api")
        monkeypatch.setenv("TALLYRUN_API", json.dumps(settings["api"]))
        assert run({"tools": ["Edit"]}).reason == "login"
        assert tallyrun.resume("last").result == "Done."
    assert api.requests[1].body["messages"] == api.requests[2].body["messages"]


def test_a_rework_is_one_more_message(api):
    write("a.txt", "END")
    api.script = [Reply(thinking(), edit()), Reply(thinking(), "first"), Reply("second")]
    result = run({"tools": ["Edit"], "review": PASSES_SECOND_TIME})
    assert (result.result, rejected(api)) == ("second", [])
    *earlier, message = api.requests[2].body["messages"]
    assert (len(earlier), json.dumps(message).count("<feedback>")) == (4, 1)
    assert "Do it." not in json.dumps(message)


def test_a_stop_just_after_the_last_reply_loses_neither_it_nor_the_conversation(api, monkeypatch):
    write("a.txt", "END")
    api.script, save = [Reply(edit()), Reply("first"), Reply("second")], Recorder.save

    async def stop_after_answer(self, *entries, said="", **more):
        await save(self, *entries, said=said, **more)
        if said == "first":
            raise Pause("interrupted", "Stopped.")

    monkeypatch.setattr(Recorder, "save", stop_after_answer)
    assert run({"tools": ["Edit"], "review": PASSES_SECOND_TIME}).outcome == "paused"
    assert tallyrun.resume("last").result == "second"
    assert [len(it.body["messages"]) for it in api.requests] == [1, 3, 5]


@pytest.mark.parametrize("why", ["another model", "a long conversation whose cache has expired"])
def test_a_rework_that_starts_afresh_is_told_what_took_effect(api, monkeypatch, why):
    write("a.txt", "END")
    if why != "another model":
        monkeypatch.setattr(start, "LONG_CONVERSATION", 100)
        monkeypatch.setattr(start, "CACHE_SECONDS", 0)
    api.script = [Reply(edit()), Reply("first"), Reply("second")]
    model = "auto" if why == "another model" else "sonnet"
    assert run({"tools": ["Edit"], "review": PASSES_SECOND_TIME, "model": model}).result == "second"
    assert len(api.requests[2].body["messages"]) == 1
    assert '- Edit "a.txt"' in api.requests[2].prompt


@pytest.mark.parametrize(
    ("workspace", "expired", "afresh"),
    [
        ({"workspace": "worktree"}, True, True),
        ({"workspace": "worktree"}, False, False),
        ({}, True, False),
    ],
)
def test_a_late_revision_of_long_work_on_a_branch_starts_afresh(
    api, monkeypatch, workspace, expired, afresh
):
    monkeypatch.setattr(start, "LONG_CONVERSATION", 100)
    monkeypatch.setattr(start, "CACHE_SECONDS", 0 if expired else 300)
    api.script = [Reply(edit()), Reply("first"), Reply(edit()), Reply("second"), Reply("third")]
    steps = {"a": {"prompt": "The task.", "tools": ["Edit"]}}
    repository({"a.txt": "END", "flow.yaml": {"steps": steps, **workspace}})
    tallyrun.run("flow.yaml", runtime="api")
    tallyrun.revise("last", "Use a class.")
    assert tallyrun.revise("last", "Rename it.").result == "third"
    assert (api.requests[-1].turn == 0) == afresh
    told = ("The task.", "second", "Use a class.", "Rename it.", "a.txt")
    assert all(map(api.requests[-1].mentions, told))


def test_a_rework_on_another_model_remembers_a_mail(api, tmp_path):
    agent = LongAgent(turns=6, tokens=4000)
    agent.prepare()
    api.script = agent
    step = agent.step(outbox := tmp_path / "outbox", model="auto", review=PASSES_SECOND_TIME)
    assert run(step).outcome == "failed"
    assert (len({it.model for it in api.requests}), rejected(api)) == (2, [])
    assert agent.mails_in(outbox) == agent.mails


@pytest.mark.parametrize("workspace", [{}, {"workspace": "worktree"}])
def test_an_edit_whose_result_was_lost_is_applied_once(api, monkeypatch, workspace):
    repository({"a.txt": "END"})
    api.script = [Reply(edit(), edit("END", "again END")), Reply("Done.")]
    lose_result_of(monkeypatch, "Edit")
    assert run({"tools": ["Edit"]}, **workspace).outcome == "paused"
    result = tallyrun.resume("last")
    assert (result.outcome, len(api.requests)) == ("complete", 2)
    text = files_on(f"tallyrun/{result.run}")["a.txt"] if workspace else Path("a.txt").read_text()
    assert text == "more again END"


def test_snapshots_leave_no_trace_on_the_branch(api):
    repository({"a.txt": "END"})
    api.script = [Reply(edit()), Reply(edit()), Reply("Done.")]
    result = run({"tools": ["Edit"]}, workspace="worktree")
    assert git("rev-list", "--count", f"main..tallyrun/{result.run}") == "1"
    assert "unfinished" not in git("for-each-ref")


@pytest.mark.parametrize("first", [[], [Reply(edit())]], ids=["at once", "after an edit"])
def test_what_the_user_wrote_during_a_pause_is_not_overwritten(api, first):
    write("a.txt", "END")
    read = Reply(tool("Read", file_path="a.txt"))
    overwrite = Reply(tool("Write", file_path="a.txt", content="the agent's"))
    api.script = [read, LOGIN, *first, overwrite, LOGIN, read, overwrite, Reply("Done.")]
    run({"tools": ["Read", "Edit", "Write"]})
    write("a.txt", "mine END")
    tallyrun.resume("last")
    assert api.requests[2].mentions("changed while you were stopped")
    assert Path("a.txt").read_text().startswith("mine")
    assert tallyrun.resume("last").outcome == "complete"
    assert Path("a.txt").read_text() == "the agent's"  # it has now seen the user's text


@pytest.mark.parametrize("redo", [False, True])
def test_a_mail_whose_result_was_lost_is_uncertain(api, monkeypatch, tmp_path, redo):
    api.script = [Reply(tool("mcp__mail__send", subject="Hello")), Reply("Done.")]
    lose_result_of(monkeypatch, "mcp__mail__send")
    run(LongAgent().step(outbox := tmp_path / "outbox"))
    paused = tallyrun.resume("last")
    assert paused.reason == "uncertain"
    assert 'mcp__mail__send {"subject": "Hello"}' in paused.notes[0]
    assert tallyrun.resume("last", redo=redo).result == "Done."
    assert LongAgent.mails_in(outbox) == ["Hello"] * (1 + redo)
    assert api.requests[1].mentions("may or may not") != redo


def test_an_agent_on_a_runtime_without_conversations_sends_no_mail_twice():
    uses = [{"mcp__mail__send": {"subject": "Hello", "$result": "Sent."}}]
    answer = {"$answer": "Done.", "$tools": uses, "$transient": "Busy.", "$times": 1}
    server = {"mail": {"command": sys.executable, "args": [mcp_server.__file__]}}
    steps = {"work": {"prompt": "Do it.", "tools": ["mcp__mail__send"], "mcp": server}}
    script = write("answers.yaml", {"work": answer})
    first, second = calls(tallyrun.run(write("flow.yaml", {"steps": steps}), script=script))
    assert (len(first.tools), len(second.tools)) == (1, 0)
    assert '- mcp__mail__send {"subject": "Hello"}' in second.prompt


def test_a_secret_is_stored_masked_and_the_agent_still_goes_on(api, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "tok-1234567890abcdef")
    write("a.txt", f"The token is {secret}. " + "Filler. " * 100)
    read = Reply(thinking(), tool("Read", file_path="a.txt"))
    api.script = [read, read, ERRORS["overloaded"], LOGIN, Reply("Done.")]
    monkeypatch.setattr("random.uniform", lambda *_: 0)
    run({"tools": ["Read"]})
    assert api.requests[2].body["messages"] == api.requests[3].body["messages"]  # a retry
    assert (tallyrun.resume("last").result, rejected(api)) == ("Done.", [])
    assert api.requests[-1].mentions("[hidden: SHOP_TOKEN]")
    files = (it for it in Path.home().rglob("*") if it.is_file())
    assert not [it for it in files if secret.encode() in it.read_bytes()]


@pytest.mark.parametrize("window", [9000, 14_000])
def test_a_conversation_that_outgrows_its_context_is_trimmed(api, tmp_path, window):
    agent = LongAgent(2, turns=20, tokens=30_000, thinking=100)
    agent.prepare()
    api.script, api.context_window = stopping_at(agent, 17), window
    run(agent.step(outbox := tmp_path / "outbox"))
    result = tallyrun.resume("last")
    assert (result.outcome, result.cost_usd) == ("complete", pytest.approx(api.bill))
    assert (agent.files_in(), agent.mails_in(outbox)) == (agent.files, agent.mails)
    assert api.requests[-1].mentions("to make room")
    assert all("too long" in it.message for it in rejected(api))


def test_one_result_that_outgrows_the_context_is_shortened(api):
    write("a.txt", "many words\n" * 1500)
    api.script, api.context_window = [Reply(tool("Read", file_path="a.txt")), Reply("Done.")], 2500
    assert run({"tools": ["Read"]}).result == "Done."


def test_a_prompt_that_cannot_fit_fails_with_the_remedy(api):
    api.context_window = 100
    assert "Shorten the prompt" in run({"prompt": "word " * 1000}).notes[0]


@pytest.mark.parametrize(
    ("call", "last", "expected"),
    [
        (edit(), [], "{report}"),
        (edit(), ["Saved."], "{report}\n\nSaved."),
        (tool("Read", file_path="a.txt"), ["42"], "42"),
    ],
)
def test_an_answer_beside_the_last_tool_call_is_kept(api, call, last, expected):
    write("a.txt", "END")
    report = " ".join(["The tide turns twice a day."] * 30)
    api.script = [Reply(report, call), Reply(*last)]
    result = run({"tools": ["Read", "Edit"]})
    assert (result.result, len(api.requests)) == (expected.format(report=report), 2)
    assert report in (result.folder / "transcripts/work.round1.md").read_text()


def test_the_model_sees_an_image_from_a_tool_also_after_a_resume(api, monkeypatch):
    image = base64.b64encode(png()).decode()
    server = {"command": sys.executable, "args": ["-c", TRACKER, image]}
    api.script = [Reply(tool("mcp__tracker__chart")), LOGIN, Reply("A chart.")]
    lose_result_of(monkeypatch, "mcp__tracker__chart")
    run({"tools": ["mcp__tracker__chart"], "mcp": {"tracker": server}})
    assert tallyrun.resume("last").reason == "login"  # not `uncertain`: the tool only reads
    assert tallyrun.resume("last").result == "A chart."
    assert [len(it.images) for it in api.requests] == [0, 1, 1]


def test_a_new_run_from_a_step_stands_alone_and_prune_removes_conversations(api, either):
    write("a.txt", "Long enough to be stored in chunks. " * 100)
    api.script = [Reply(tool("Read", file_path="a.txt")), Reply("Read it.")]
    steps = {
        "work": {"prompt": "Do it.", "tools": ["Read"]},
        "last": {"run": "cat", "stdin": "{{ work }}"},
    }
    first = tallyrun.run(write("flow.yaml", {"steps": steps}))
    second = tallyrun.resume("last", from_step="last")
    with open_store() as store:
        with store.transaction() as db:
            old_runs.forget(db, first.run)
        [copied] = conversations.chain(store, second.run, calls(second)[0].attempt)
        assert "stored in chunks" in copied.tools[0]["result"]
        prune(0)
        with store.transaction() as db:
            assert not any(
                db.execute(it.select()).all() for it in (tables.texts, tables.call_events)
            )


def test_a_step_can_follow_the_conversation_of_another_run(api, monkeypatch):
    api.script = [Reply(thinking(), "A poem."), Reply("A shorter poem.")]
    first = run({"prompt": "Write a poem."})
    with open_store() as store:
        [step] = (it for it in queries.steps_of(store, first.run) if it.path == "work")
    follows = FollowUp(step.details["conversation"], "Make it shorter.")
    usual = AgentJob.run
    monkeypatch.setattr(AgentJob, "run", lambda job, *it: usual(replace(job, follows=follows), *it))
    assert run({"prompt": "Only for a fresh start.", "tools": ["Read"]}).result == "A shorter poem."
    said = [text_of(it["content"]) for it in api.requests[1].body["messages"]]
    assert (said, rejected(api)) == (["Write a poem.", "A poem.", "Make it shorter."], [])


def test_errors_that_are_spread_over_a_long_conversation_do_not_add_up(api, monkeypatch):
    monkeypatch.setattr("random.uniform", lambda *_: 0)
    write("a.txt", "END")
    api.script = [*[Reply(edit()), ERRORS["internal"]] * 8, Reply("Done.")]
    assert run({"tools": ["Edit"]}).result == "Done."
    assert Path("a.txt").read_text() == "more " * 8 + "END"
