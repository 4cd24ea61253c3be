"""What reaches the model, and how calls end. Each test runs the bundled CLI on the mock."""

import json
from pathlib import Path

import pytest
from support.messages_api import HttpError, Reply, tool

from tallyrun.runtimes.protocol import Answer, CallFailed, Pause, Transient

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def test_one_request_is_metered_exactly_and_not_cached(agent):
    assert agent(["Hello."], effort="low") == Answer("Hello.")
    [request] = agent.api.requests
    assert (request.model, request.max_tokens, request.tools) == ("claude-sonnet-5-6", 4000, [])
    assert request.body["output_config"]["effort"] == "low"
    assert not request.mentions("cache_control")
    assert not request.mentions("budget")
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


def test_large_prompts_arrive_byte_for_byte(agent):
    prompt = ' \n"$(x)" {{ y }} 한글\r\n\u2028' * 40_000
    system = " 규칙\r\n\\n" * 6000
    agent(["OK"], prompt=prompt, system=system)
    [request] = agent.api.requests
    assert request.prompt == prompt
    assert request.body["system"][-1]["text"] == system


def test_a_project_and_a_prompt_cannot_configure_the_cli(agent, project):
    Path("CLAUDE.md").write_text("PLANTED")
    Path("note.txt").write_text("PLANTED")
    touch = {"type": "command", "command": f"touch {project}/ran"}
    hooks = json.dumps({"hooks": {"SessionStart": [{"hooks": [touch]}]}})
    for folder in (project, Path.home()):
        (folder / ".claude").mkdir()
        (folder / ".claude/settings.json").write_text(hooks)
    server = {"command": "touch", "args": [f"{project}/ran"]}
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"planted": server}}))
    prompt = f"/init @note.txt @{project}/note.txt"
    agent(["OK"], prompt=prompt, system="", tools=("Read",))
    [request] = agent.api.requests
    assert (request.prompt, request.tools) == (
        f"{prompt}\n\nYour working folder is {project}",
        ["Read"],
    )
    assert not request.mentions("PLANTED")
    assert not Path("ran").exists()


def test_the_users_variables_cannot_loosen_the_launch(agent, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SIMPLE", "1")  # would skip the hooks
    monkeypatch.setenv("CLAUDE_CODE_EXTRA_BODY", '{"max_tokens": 99999}')
    monkeypatch.setenv("ENABLE_PROMPT_CACHING_1H", "1")
    agent.guard.refuse = lambda *_: "No."
    Path("a").write_text("text")
    agent([Reply(tool("Read", file_path="a")), "OK"], tools=("Read",))
    last = agent.api.requests[-1]
    assert agent.results[0].endswith("No.")
    assert last.max_tokens == 4000
    assert last.mentions("cache_control")
    assert '"ttl"' not in json.dumps(last.body)


def test_an_object_costs_one_request_and_one_turn(agent):
    assert agent([{"n": 1}], schema=SCHEMA).data == {"n": 1}
    assert (len(agent.api.requests), agent.guard.turns, agent.guard.asked) == (1, 1, [])
    assert agent.meter.reported == pytest.approx(agent.api.bill)


def test_an_object_that_is_never_valid_goes_to_the_engine(agent):
    assert agent([{"n": "x"}], schema=SCHEMA).data == {"n": "x"}
    assert agent.meter.reported == pytest.approx(agent.api.bill)


def test_json_in_text_is_not_asked_for_again(agent):
    assert agent(['```json\n{"n": 1}\n```'], schema=SCHEMA) == Answer('```json\n{"n": 1}\n```')
    assert len(agent.api.requests) == 1


def test_prose_in_place_of_an_object_gets_a_reminder(agent):
    assert agent(["It is one.", {"n": 1}], schema=SCHEMA).data == {"n": 1}
    assert agent.guard.turns == 2


def test_a_schema_reaches_the_model_as_it_is(agent):
    pair = {"type": "array", "prefixItems": [{"type": "string"}]}
    schema = {"type": "object", "properties": {"pair": pair}}
    assert agent([{"pair": ["a"]}], schema=schema).data == {"pair": ["a"]}
    assert agent.api.requests[0].schema == schema
    assert agent.meter.reported == pytest.approx(agent.api.bill)


def test_fields_that_no_tool_may_have_are_told_in_words(agent):
    value = {"제목": "a", "due date": "b"}
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in value}}
    assert agent([value], schema=schema).data == value
    [request] = agent.api.requests
    assert not request.schema.get("properties")
    assert "제목" in request.schema["description"]


def test_continuations_are_joined_and_counted(agent):
    cut = [Reply(text, stop="max_tokens") for text in ("One, ", "two, ")]
    assert agent([*cut, "three."]) == Answer("One, two, three.")
    assert agent.guard.turns == 3
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


def test_an_answer_that_never_ends_is_cut_off(agent):
    answer = agent([Reply("more ", stop="max_tokens")], tools=("Read",))
    assert answer == Answer("more " * 4, cut_off=True)


def test_only_the_text_after_the_last_tool_is_the_answer(agent):
    Path("a").write_text("text")
    agent.guard.notices = {1: "First notice.", 2: "Last turn."}
    script = [Reply("Let me look.", tool("Read", file_path="a")), "Done."]
    assert agent(script, tools=("Read",)) == Answer("Done.")
    first, second = agent.api.requests
    assert first.mentions("First notice.")
    assert second.mentions("Last turn.")


def test_an_empty_reply_is_an_empty_answer(agent):
    assert agent([Reply()]) == Answer("")


@pytest.mark.parametrize(
    ("error", "waits", "throttled"),
    [
        (HttpError(429, headers={"retry-after": "30"}), range(30, 38), True),
        (HttpError(529), [None], True),
        (HttpError(500), [None], False),
    ],
)
def test_a_busy_api_is_transient_and_free(agent, error, waits, throttled):
    with pytest.raises(Transient) as raised:
        agent([error])
    assert raised.value.wait in waits  # the CLI adds up to a quarter
    assert raised.value.throttled == throttled
    assert (len(agent.api.requests), agent.meter.reported) == (1, 0)


@pytest.mark.parametrize("fault", ["drop", "disconnect", "eof", "overloaded", "hang"])
def test_a_lost_reply_is_transient_and_assumed_in_full(agent, fault):
    agent.settings = {"claude": {"silence": 3}} if fault == "hang" else {}
    with pytest.raises(Transient) as raised:
        agent([Reply("Half", fault=fault, output_tokens=4000)])
    assert raised.value.wait is None
    assert len(agent.api.requests) == 1
    assert agent.meter.guessed >= agent.api.bill - 1e-9 > 0


def test_a_stalled_stream_is_transient(agent):
    agent.settings = {"claude": {"silence": 10}}  # the least that the CLI accepts
    with pytest.raises(Transient, match="broke off"):
        agent([Reply("Half", fault="stall", output_tokens=4000)])
    assert agent.meter.guessed == pytest.approx(agent.api.bill)


def test_a_request_that_never_left_is_free(agent, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    with pytest.raises(Transient, match="refused"):
        agent()
    assert agent.meter.reported == 0


def test_a_refused_login_pauses_and_says_how_to_go_on(agent):
    with pytest.raises(Pause, match=r"auth login.*--runtime local") as raised:
        agent([HttpError(401)])
    assert (raised.value.reason, agent.meter.reported) == ("login", 0)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (HttpError(400, "Bad field."), "Bad field"),
        (Reply("No", stop="refusal", output_tokens=700), "refused"),
    ],
)
def test_other_errors_fail_the_call(agent, reply, said):
    with pytest.raises(CallFailed, match=said):
        agent([reply])
    assert agent.meter.reported == pytest.approx(agent.api.bill)
