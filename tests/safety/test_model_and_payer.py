"""The model, the payer and the CLI are the ones that the user chose, or the run says so."""

import asyncio
import os
import time
from pathlib import Path

import pytest
from support.claude import stand_in
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import calls, log, write

import tallyrun
from tallyrun.runtimes.claude.auth import connect
from tallyrun.runtimes.prices import FREE, price_of
from tallyrun.runtimes.protocol import Model, Pause
from tallyrun.runtimes.reply_model import reply_model
from tallyrun.service.doctor import examine
from tallyrun.settings import Settings, user_file

LOGIN = {"loggedIn": True, "authMethod": "claude.ai"}
both = pytest.mark.parametrize("runtime", ["claude", "api"])


@pytest.fixture
def api(monkeypatch):
    with MessagesApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield api


def flow(**step):
    return write("flow.yaml", {"steps": {"ask": {"prompt": "Go.", **step}}})


@pytest.mark.parametrize("model", ["claude-opus-4-1", "claude-opus-4-20250514"])
def test_the_cli_sends_the_older_model_that_was_named(api, model):
    result = tallyrun.run(flow(model=model))
    assert result.outcome == "complete"
    assert [it.model for it in api.requests] == [it.model for it in calls(result)] == [model]


@both
def test_another_models_reply_is_an_error_logged_and_priced_as_that_model(api, runtime):
    api.script = [Reply(tool("Write", file_path="a", content="a"), model="claude-opus-5-6")]
    result = tallyrun.run(flow(model="claude-opus-4-1", tools=["Write"]), runtime=runtime, usd=20)
    assert (result.outcome, len(api.requests), Path("a").exists()) == ("failed", 1, False)
    assert "claude-opus-4-1 was asked for, but claude-opus-5-6 answered" in result.steps[0].error
    assert calls(result)[0].model == log(result.folder)[-1]["model"] == "claude-opus-5-6"
    assert result.cost_usd == pytest.approx(api.bill)


@both
def test_a_dated_version_of_the_named_model_is_accepted(api, runtime):
    api.script = [Reply("OK", model="claude-haiku-4-5-20251001")]
    result = tallyrun.run(flow(model="claude-haiku-4-5"), runtime=runtime)
    assert (result.result, calls(result)[0].model) == ("OK", "claude-haiku-4-5-20251001")
    assert result.cost_usd == pytest.approx(api.bill)


@pytest.mark.parametrize(
    ("asked", "answered", "accepted"),
    [
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", "claude-opus-4-1-20250805", True),
        ("claude-opus-4-1@20250805", "anthropic/claude-opus-4.1", True),
        ("claude-opus-4-0", "claude-opus-4-20250514", True),
        ("claude-sonnet-5-6[1m]", "claude-sonnet-5-6", True),
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("my-deployment", "gpt-6-luna", True),
        ("gpt-4o", "gpt-4o-mini", False),
        ("claude-sonnet-5", "claude-sonnet-5-6", False),
        ("claude-sonnet-5-6", "qwen3:14b", False),
    ],
)
def test_which_names_mean_the_same_model(asked, answered, accepted):
    model, error = reply_model(Model(asked, price_of("gpt-4o", "openai", {})), answered)
    assert (model.id, error is None) == (answered, accepted)
    assert reply_model(Model(asked, FREE), answered) == (Model(answered, FREE), None)


def past_the_limit(monkeypatch, after):
    """The CLI tells of limits only on a subscription, so a stand-in adds the event."""
    until = int(time.time()) + 7200
    info = {"status": "rejected", "overageStatus": "allowed", "isUsingOverage": True}
    event = {"type": "rate_limit_event", "uuid": "u", "session_id": "s"}
    event["rate_limit_info"] = {**info, "resetsAt": until}
    edit = f"lambda m: [m, {event!r}] if {after!r} in json.dumps(m) else [m]"
    stand_in(monkeypatch, f"os.environ['ANTHROPIC_API_KEY'] = 'dummy'; relay({edit})", **LOGIN)
    return until


def billed(result):
    return any("extra usage, which is billed" in note for note in result.notes)


def test_extra_usage_pauses_until_the_user_allows_it(api, monkeypatch):
    until = past_the_limit(monkeypatch, '"message_start"')
    result = tallyrun.run(flow())
    assert (result.outcome, result.reason, result.resume_at) == ("paused", "quota", until)
    assert "extra_usage: true" in result.notes[0]
    assert billed(result) and result.cost_usd >= api.bill
    assert (tallyrun.resume("last").outcome, len(api.requests)) == ("paused", 1)

    write(user_file(), {"claude": {"extra_usage": True}})
    result = tallyrun.resume("last")
    assert (result.outcome, billed(result)) == ("complete", True)
    assert "real money" in result.payer


def test_an_answer_that_was_billed_is_kept_and_the_next_run_pauses(api, monkeypatch):
    past_the_limit(monkeypatch, '"message_stop"')
    result = tallyrun.run(flow())
    assert (result.result, billed(result)) == ("OK", True)
    assert (tallyrun.run(flow()).reason, len(api.requests)) == ("quota", 1)


def test_a_project_cannot_allow_extra_usage():
    write("tallyrun.yaml", {"claude": {"extra_usage": True}})
    with pytest.raises(tallyrun.UsageError, match="A project cannot set"):
        tallyrun.run(flow())


def connection(**settings):
    return asyncio.run(connect(Settings(**settings)))


def test_a_login_goes_to_a_gateway_only_if_the_user_says_so(monkeypatch):
    stand_in(monkeypatch, **LOGIN)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.invalid")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(Pause, match="would be sent your login"):
        connection()
    assert connection(billing="subscription").payer == "subscription"


def test_a_cloud_provider_does_not_pay_in_place_of_a_subscription(monkeypatch):
    stand_in(monkeypatch, authMethod="third_party", apiProvider="bedrock")
    assert connection().payer == "bedrock"
    with pytest.raises(Pause, match="bedrock, which would bill you"):
        connection(billing="subscription")


def test_an_old_cli_on_path_is_not_used(api, monkeypatch):
    bundled = Path(os.environ["CLAUDE_BIN"]).resolve()
    old = stand_in(monkeypatch, version="2.1.357").rename(write("bin/claude", "").absolute())
    monkeypatch.delenv("CLAUDE_BIN")
    monkeypatch.setenv("PATH", f"{old.parent}:{os.environ['PATH']}")
    checkup = asyncio.run(examine({}))
    [cli] = (it.detail for it in checkup.checks if it.name == "cli")
    assert (checkup.ok, Path(cli.partition(" at ")[2]).resolve()) == (True, bundled)
    monkeypatch.setenv("CLAUDE_BIN", "claude")
    with pytest.raises(tallyrun.UsageError, match="unset CLAUDE_BIN"):
        connection()
