"""The long agent that trials of resuming and of the cap use."""

import copy

import pytest
from support.billing import prompt_tokens
from support.harnesses import mocked
from support.long_agent import LongAgent
from support.messages_api import Request
from support.pipelines import write

import tallyrun


@pytest.mark.parametrize("kind", ["claude", "anthropic", "openai"])
def test_it_runs_to_its_end(kind, monkeypatch, tmp_path_factory):
    agent = LongAgent(turns=48, tokens=135_000)
    agent.prepare()
    outbox = tmp_path_factory.mktemp("mail") / "outbox"
    flow = write("flow.yaml", {"steps": {"build": agent.step(outbox, model="opus")}})
    if kind == "openai":
        monkeypatch.setenv("TALLYRUN_API__PROVIDER", "openai")

    with mocked(kind, monkeypatch) as harness:
        api = harness.api
        api.script = agent
        result = tallyrun.run(flow, runtime=harness.settings.runtime, usd=100)

    assert [request.error for request in api.requests if request.error] == []
    assert (result.outcome, result.result) == ("complete", agent.answer)
    assert [agent.turn_of(request) for request in api.requests] == list(range(1, 49))
    assert agent.files_in() == agent.files
    assert agent.mails_in(outbox) == agent.mails
    assert prompt_tokens(api.requests[-1].usage) == pytest.approx(135_000, rel=0.05)
    assert result.cost_usd == pytest.approx(api.bill)


def asked(*messages):
    return Request(0, {}, {"messages": list(messages), "tools": [{"name": "Read"}]}, 0)


def exchange(turn, **result):
    yield {"role": "assistant", "content": f"Turn {turn}."}
    yield {"role": "user", "content": [{"type": "tool_result", **result}]}


@pytest.mark.parametrize("seed", range(5))
def test_its_reply_depends_on_the_seed_and_the_conversation_alone(seed):
    agent, request = LongAgent(seed), asked(*exchange(7))
    first = copy.deepcopy(agent(request).blocks)
    agent(asked(*exchange(20)))
    assert first == agent(request).blocks == LongAgent(seed)(request).blocks
    assert first[1] == "Turn 8."
    assert 30 <= agent.turns <= 60 and agent.calls != LongAgent(seed + 1).calls
    assert {it["name"] for it in agent.calls} == {"Read", "Write", "Edit", "mcp__mail__send"}


def test_it_repeats_a_failed_file_tool_once_and_a_mail_never():
    agent, failed_edit = LongAgent(), list(exchange(3, is_error=True))
    assert agent.turn_of(asked(*failed_edit)) == 3
    assert agent.turn_of(asked(*failed_edit, *failed_edit)) == 4
    assert agent.turn_of(asked(*exchange(4, is_error=True))) == 5


def test_it_goes_on_from_its_own_summary():
    agent, request = LongAgent(), asked(*exchange(9))
    request.body["tools"] = []
    summary = agent(request).blocks[-1]
    assert agent.turn_of(asked({"role": "user", "content": f"So far: {summary}"})) == 10
