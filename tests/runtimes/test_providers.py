"""Each provider of the api runtime, and several in one run."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.chat_api import ChatApi
from support.messages_api import HttpError, MessagesApi, Reply, search, thinking, tool
from support.pipelines import calls, write
from support.provider_apis import (
    AzureApi,
    DeepSeekApi,
    GeminiApi,
    GeminiCompatibleApi,
    OllamaApi,
    OpenRouterApi,
)

import tallyrun
from tallyrun import settings
from tallyrun.runtimes import prices
from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.api.shortened import least_tokens

# Each one's mock, the variables for its address and key, and a model.
PROVIDERS = {
    "anthropic": (MessagesApi, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "sonnet"),
    "openai": (ChatApi, "OPENAI_BASE_URL", "OPENAI_API_KEY", "sonnet"),
    "azure": (AzureApi, "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "sonnet"),
    "google": (GeminiApi, "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "haiku"),
    "openrouter": (OpenRouterApi, "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY", "sonnet"),
    "deepseek": (DeepSeekApi, "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY", "haiku"),
    "ollama": (OllamaApi, "OLLAMA_BASE_URL", "OLLAMA_API_KEY", "qwen3:14b"),
}
OFF_PEAK, PEAK = (datetime(2027, 1, 4, hour, tzinfo=UTC) for hour in (20, 2))
PROSE = "The committee reviewed each proposal twice before anyone voted on it. "


@pytest.fixture
def clock(monkeypatch):
    """The hour decides DeepSeek's prices."""

    class Clock:
        time = OFF_PEAK

        @classmethod
        def now(cls, _):
            return cls.time

    monkeypatch.setattr(prices, "datetime", Clock)
    return Clock


@pytest.fixture
def apis(monkeypatch, clock):
    """Starts a provider's mock, and adds the provider to the user's settings."""
    started = {}

    def start(name, script=("Done.",)):
        mock, address, key, _ = PROVIDERS[name]
        started[name] = api = stack.enter_context(mock(script))
        monkeypatch.setenv(address, api.url)
        monkeypatch.setenv(key, f"key-of-{name}")
        write(settings.user_file(), {"runtime": "api", "providers": list(started)})
        return api

    with ExitStack() as stack:
        yield start


def on(name, **more):
    return {"prompt": "Go.", "model": f"{name}:{PROVIDERS[name][3]}", **more}


def run(usd=None, **steps):
    return tallyrun.run(write("flow.yaml", {"steps": steps}), usd=usd)


def reads_and_answers(request):
    if request.turn == 0 and request.tools:
        return Reply(thinking(tokens=3000), tool("Read", file_path="a.txt"))
    return Reply(thinking(tokens=5000), '{"count": 3}')


@pytest.mark.parametrize("name", PROVIDERS)
def test_an_agent_with_tools_and_a_schema_is_booked_at_the_bill(apis, name):
    api = apis(name, reads_and_answers)
    write("a.txt", "three apples")
    result = run(a=on(name, prompt=PROSE * 100, tools=["Read"], output={"count": "integer"}))
    assert (result.outcome, result.result) == ("complete", {"count": 3}), result.notes
    assert "three apples" in json.dumps(api.requests[1].body["messages"])
    assert (result.cost_usd, result.assumed_usd) == (pytest.approx(api.bill), 0)
    assert {it.max_tokens for it in api.requests} == {16_000}
    assert calls(result)[0].model.startswith(f"{name}:")
    if name != "ollama":
        assert api.bill > 0 and api.requests[1].usage["cache_read_input_tokens"] > 1000


@pytest.mark.parametrize("name", ["azure", "google", "openrouter", "deepseek"])
def test_a_model_that_never_stops_stays_under_the_cap(apis, name):
    api = apis(name, [Reply(tool("Glob", pattern="*"), output_tokens=10**6)])
    assert run(0.05, a=on(name, tools=["Glob"])).reason == "budget"
    assert 0.035 < api.bill <= 0.05


@pytest.mark.parametrize(
    ("name", "error", "ending"),
    [
        ("google", HttpError(400, "API key not valid.", code="API_KEY_INVALID"), "login"),
        ("google", HttpError(429, code="GenerateRequestsPerDayPerProjectPerModel"), "quota"),
        ("google", HttpError(429, code="GenerateRequestsPerMinutePerProjectPerModel"), "complete"),
        ("google", HttpError(503, "The model is overloaded."), "complete"),
        ("google", HttpError(404, "The model is not found."), "failed"),
        ("azure", HttpError(401, "Access denied due to invalid subscription key."), "login"),
        ("azure", HttpError(404, "The API deployment does not exist."), "failed"),
        ("deepseek", HttpError(402, "Insufficient Balance"), "quota"),
        ("deepseek", HttpError(422, "Invalid Parameters"), "failed"),
        ("openrouter", HttpError(402, "Insufficient credits."), "quota"),
        ("openrouter", HttpError(502, "Provider returned error"), "complete"),
        ("ollama", HttpError(404, "model 'qwen3:14b' not found"), "failed"),
    ],
)
def test_its_errors_pause_retry_or_fail_and_cost_nothing(apis, name, error, ending):
    api = apis(name, [error, "Done."])
    result = run(a=on(name))
    assert (result.reason or result.outcome) == ending, result.notes
    assert (result.cost_usd, len(api.requests)) == (pytest.approx(api.bill), len(calls(result)))


def test_a_prompt_that_azure_filters_may_be_billed_but_has_no_output(apis):
    apis("azure", [HttpError(400, "The prompt was filtered.", code="content_filter")])
    result = run(a=on("azure"))
    assert result.outcome == "failed" and "content filter" in result.notes[0]
    assert 0 < result.assumed_usd < 0.01


def test_all_work_in_one_run_and_each_gets_only_its_own_key(apis, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-of-openai")
    started = {name: apis(name) for name in PROVIDERS}
    result = run(**{name: on(name) for name in PROVIDERS})
    assert result.outcome == "complete"
    assert result.cost_usd == pytest.approx(sum(it.bill for it in started.values()))
    for name, api in started.items():
        [request] = api.requests
        seen = {it for it in PROVIDERS if f"-of-{it}" in json.dumps(request.headers)}
        assert seen == {name} - {"ollama"}  # that key is for ollama.com


def test_a_missing_key_pauses_the_run_before_anything_is_spent(apis, monkeypatch):
    first, _ = apis("deepseek"), apis("google")
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.delenv("ANTHROPIC_API_KEY")  # no step uses it
    paused = run(a=on("deepseek"), b=on("google", after="a"))
    assert (paused.reason, first.requests) == ("login", [])
    assert "providers.google.key" in paused.notes[0]
    monkeypatch.setenv("TALLYRUN_PROVIDERS__GOOGLE__KEY", "a-key-from-a-variable")
    assert tallyrun.resume().outcome == "complete"


def test_one_providers_quota_pauses_only_the_runs_that_use_it(apis):
    limited = apis("deepseek", [HttpError(429, headers={"retry-after": 3600})])
    apis("openrouter")
    assert run(a=on("deepseek")).reason == "quota"
    assert run(a=on("openrouter")).outcome == "complete"
    assert (run(a=on("deepseek")).reason, len(limited.requests)) == ("quota", 1)


def test_a_project_chooses_among_the_users_providers_and_defines_none(apis, monkeypatch):
    google = apis("google")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "not-for-this-project")
    write("tallyrun.yaml", {"models": {"api": {"sonnet": "google:haiku"}}})
    assert run(a={"prompt": "Go.", "model": "sonnet"}).outcome == "complete"
    assert len(google.requests) == 1
    with pytest.raises(tallyrun.UsageError, match=r"add `providers: \[deepseek\]`"):
        run(a=on("deepseek"))
    write("tallyrun.yaml", {"providers": ["deepseek"]})
    with pytest.raises(tallyrun.UsageError, match="A project cannot set 'providers'"):
        run(a=on("deepseek"))


def test_an_agent_whose_provider_has_no_search_uses_another_of_the_users(apis):
    found = Reply(*search("q", ["https://example.org/a"]), "It is blue.")
    anthropic = apis("anthropic", [found])
    google = apis("google", [Reply(tool("WebSearch", query="q")), "See https://example.org/a."])
    result = run(a=on("google", tools=["WebSearch"]))
    assert (result.outcome, len(anthropic.requests)) == ("complete", 1)
    assert result.cost_usd == pytest.approx(anthropic.bill + google.bill)


@pytest.mark.parametrize("provider", ["ollama", "openai"])
@pytest.mark.parametrize(("sentences", "outcome"), [(200, "complete"), (450, "failed")])
def test_a_prompt_that_the_server_shortened_fails_its_step(provider, sentences, outcome):
    with OllamaApi(["No findings."]) as api:
        mine = {"provider": provider, "url": api.url, "free": True}
        write(settings.user_file(), {"runtime": "api", "api": mine})
        result = run(a={"prompt": PROSE * sentences, "model": "qwen3:14b"})
    assert (result.outcome, len(api.requests)) == (outcome, 1)
    assert outcome == "complete" or "OLLAMA_CONTEXT_LENGTH=16384" in result.notes[0]


@pytest.mark.parametrize("text", [" " * 9000, "=" * 9000, "a" * 9000, "\n" * 9000])
def test_text_that_a_tokeniser_may_shrink_is_not_taken_for_a_shortened_prompt(text):
    assert least_tokens(text) <= 1


@pytest.mark.parametrize(
    ("mock", "model", "price"),
    [
        (GeminiCompatibleApi, "gemini-3.5-flash-lite", {"input": 0.3, "output": 2.5}),
        (AzureApi, "gpt-6.2-sol", None),
    ],
)
def test_a_proxy_that_copies_openai_is_metered_and_has_tools(mock, model, price):
    write("a.txt", "three apples")
    with mock(reads_and_answers) as api:
        url = api.url + "/openai/v1" * (mock is AzureApi)
        chosen = {"runtime": "api", "api": {"provider": "openai", "url": url}}
        write(settings.user_file(), chosen | {"prices": {model: price} if price else {}})
        result = run(a={"prompt": "Go.", "model": model, "tools": ["Read"]})
    assert (result.outcome, result.cost_usd) == ("complete", pytest.approx(api.bill))


@pytest.mark.parametrize(
    ("provider", "url", "kind", "key"),
    [
        ("openai", "https://api.deepseek.com/v1", "deepseek", "DEEPSEEK_API_KEY"),
        ("openai", "https://ours.openai.azure.com/openai/v1", "azure", "AZURE_OPENAI_API_KEY"),
        ("openai", "https://api.deepseek.com.example.org/v1", "openai", ""),
        ("deepseek", "http://api.deepseek.com", "deepseek", ""),
        ("deepseek", "https://openrouter.ai/api/v1", "deepseek", ""),
        ("ollama", "https://ollama.com/v1", "ollama", "OLLAMA_API_KEY"),
    ],
)
def test_an_address_gets_a_variables_key_only_if_it_is_that_providers(
    monkeypatch, provider, url, kind, key
):
    for _, _, variable, _ in PROVIDERS.values():
        monkeypatch.setenv(variable, variable)
    endpoint = Endpoint.of(settings.Api(provider=provider, url=url), {})
    assert (endpoint.kind, endpoint.key, endpoint.free) == (kind, key, False)


def test_a_price_that_rises_at_peak_hours_is_followed_request_by_request(apis, clock):
    def script(request):
        clock.time = PEAK
        return reads_and_answers(request)

    api = apis("deepseek", script)
    Path("a.txt").touch()
    result = run(a=on("deepseek", tools=["Read"]))
    first, second = (it.usd for it in api.requests)
    assert result.cost_usd == pytest.approx(first + 2 * second)


def test_openrouter_is_told_the_price_that_was_held_for(apis):
    api = apis("openrouter")
    run(a=on("openrouter"))
    sent = api.requests[0].body["sent"]
    assert sent["provider"]["max_price"] == {"prompt": 2, "completion": 10}
