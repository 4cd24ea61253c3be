"""Provider errors and stop reasons mean the same on every runtime. The provider is a mock."""

import time
from contextlib import ExitStack

import pytest
from support.chat_api import NO_QUOTA
from support.harnesses import mocked
from support.messages_api import ERRORS, SPEND_LIMITS, MessagesApi, Reply
from support.pipelines import calls, outcomes, write

import tallyrun
from tallyrun.engine.calls import retries
from tallyrun.engine.events import Notice
from tallyrun.runtimes.protocol import CallFailed, ContextFull, Pause, Transient
from tallyrun.runtimes.provider_errors import ProviderError, classify

on_both = pytest.mark.parametrize("runtime", ["claude", "api"])
ONE = "steps: {a: {prompt: x}}"


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(retries, "RETRIES", 0)
    with MessagesApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield api


def run(runtime, pipeline=ONE, **options):
    return tallyrun.run(write("flow.yaml", pipeline), runtime=runtime, **options)


@pytest.mark.parametrize(
    ("runtime", "name"),
    [("api", name) for name in SPEND_LIMITS]
    + [("claude", name) for name in ("own limit", "payment", "tier limit")],
)
def test_a_spend_limit_pauses(api, runtime, name):
    api.script = [SPEND_LIMITS[name]]
    result = run(runtime)
    assert (result.outcome, result.reason, result.cost_usd) == ("paused", "quota", 0)
    # For a 429 the CLI passes on only the status, so that is retried like a rate limit.
    assert bool(result.resume_at) == (runtime == "claude" and SPEND_LIMITS[name].status == 429)


@pytest.mark.parametrize("kind", ["openai", "compatible"])
def test_other_providers_go_through_the_same_classifier(kind, monkeypatch):
    with mocked(kind, monkeypatch) as harness:
        harness.api.script = [NO_QUOTA]
        with pytest.raises(Pause, match="Add credit"):
            harness.call()
        harness.api.context_window = 5
        with pytest.raises(ContextFull):
            harness.call()


@on_both
def test_other_errors_end_alike(api, runtime):
    expected = {"forbidden": "login", "on hold": "login", "unavailable": "outage", "invalid": None}
    for name, reason in expected.items():
        api.script = [ERRORS[name]]
        result = run(runtime)
        assert (result.outcome, result.reason) == ("paused" if reason else "failed", reason), name


@pytest.mark.parametrize("kind", ["claude", "anthropic"])
def test_a_prompt_that_is_too_long_is_told_apart(kind, monkeypatch):
    with mocked(kind, monkeypatch) as harness, pytest.raises(ContextFull):
        harness.api.context_window = 5
        harness.call()


@pytest.mark.parametrize(
    ("known", "raised"),
    [
        ({"status": 429, "retry_after": 3, "message": "You will regain access on ..."}, Transient),
        ({"status": 429, "type": "rate_limit_error", "code": "insufficient_quota"}, Pause),
        ({"status": 500, "message": "credit balance is too low"}, Transient),
        ({"status": 403}, CallFailed),
        ({"type": "overloaded_error"}, Transient),
        ({}, Transient),
    ],
)
def test_a_message_counts_only_where_nothing_else_tells(known, raised):
    assert type(classify(ProviderError(cause="No.", **known))) is raised


@on_both
def test_an_outage_pauses_and_nothing_more_starts(api, runtime):
    pipeline = "steps: {a: {for_each: range(9), prompt: x, concurrency: 1, optional: true}}"
    with api.outage():
        result = run(runtime, pipeline)
    assert (result.outcome, result.reason, result.cost_usd) == ("paused", "outage", 0)
    assert result.resume_at == pytest.approx(time.time() + 60, abs=20)
    assert len(calls(result)) <= 2 and "failed" not in outcomes(result).values()


@on_both
def test_wait_goes_on_when_the_network_is_back(api, runtime, monkeypatch):
    monkeypatch.setattr(retries, "SHORTEST_PAUSE", 0)
    with ExitStack() as outage:
        outage.enter_context(api.outage())

        def watch(event):
            if isinstance(event, Notice) and "outage to end" in event.text:
                outage.close()

        result = run(runtime, wait=True, on_event=watch)
    assert (result.outcome, result.result, len(api.requests)) == ("complete", "OK", 1)


def test_a_500_that_lasts_through_resumes_fails_at_last(api, monkeypatch):
    api.script = [ERRORS["internal"]]
    assert run("api").reason == "outage"
    monkeypatch.setattr(retries, "SERVER_PATIENCE", 0)
    assert tallyrun.resume("last").outcome == "failed"


@pytest.mark.parametrize(
    ("runtime", "stop"),
    [
        ("claude", "pause_turn"),
        *(("api", it) for it in ("pause_turn", "server_timeout", "compaction")),
    ],
)
def test_a_reply_that_the_provider_interrupted_is_not_the_answer(api, runtime, stop):
    api.script = [Reply("First I will", stop=stop), "All of it."]
    result = run(runtime)
    assert (result.outcome, result.result, len(api.requests)) == ("complete", "All of it.", 2)


@on_both
def test_a_reply_that_broke_its_schema_is_discarded(api, runtime, monkeypatch):
    monkeypatch.setattr(retries, "RETRIES", 1)
    api.script = [Reply({"n": 1}, stop="schema_enforcement_failed"), {"n": 2}]
    result = run(runtime, "steps: {a: {prompt: x, output: {n: integer}}}")
    assert (result.outcome, result.result) == ("complete", {"n": 2})
    assert result.cost_usd >= api.bill - 1e-9


@on_both
@pytest.mark.parametrize(
    ("notice", "outcome"),
    [("You've hit your limit · resets 3pm", "paused"), ("Dienst nicht verfügbar.", "failed")],
)
def test_text_of_no_tokens_is_a_notice(api, runtime, notice, outcome):
    api.script = [Reply(notice, output_tokens=0)]
    result = run(runtime)
    assert (result.outcome, result.result) == (outcome, None)
    assert notice in result.notes[0]


def test_a_server_that_counts_no_output_still_answers(monkeypatch):
    with mocked("compatible", monkeypatch) as harness:
        harness.api.script = [Reply("Noon.", output_tokens=0)]
        assert harness.call().text == "Noon."
