"""What is particular to the api runtime. The rest is in test_contract.py."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import billing
from support.harnesses import mocked
from support.messages_api import HttpError, Reply, tool
from support.recorders import RecordingMeter
from support.web_server import WebServer

from tallyrun.errors import UsageError
from tallyrun.runtimes.api import ApiRuntime, client
from tallyrun.runtimes.prices import FREE
from tallyrun.runtimes.protocol import CallFailed, Pause, Transient
from tallyrun.settings import Api, Settings

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def on(*kinds):
    return pytest.mark.parametrize("harness", kinds, indirect=True)


everywhere = on("anthropic", "openai", "compatible")


@pytest.fixture
def harness(request, monkeypatch):
    with mocked(request.param, monkeypatch) as harness:
        yield harness


def set_api(harness, **changes):
    api = Api(**{**dict(harness.settings.api), **changes})
    harness.settings = harness.settings.model_copy(update={"api": api})


def test_making_the_runtime_imports_nothing_heavy():
    code = (
        "import sys; from tallyrun.runtimes.api import ApiRuntime"
        "\nfrom tallyrun.settings import Settings"
        "\nApiRuntime(Settings()).check_tools(('Read',))"
        "\nassert not {'pydantic_ai', 'anthropic', 'openai', 'httpx2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "markdownify", None)
    with pytest.raises(UsageError, match=r"pip install 'tallyrun\[api\]'"):
        ApiRuntime(Settings())


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_tiers_rise_in_price_and_can_be_chosen(provider):
    runtime = ApiRuntime(Settings(api=Api(provider=provider)))
    prices = [runtime.model(tier).price.rates(0).output for tier in ("haiku", "sonnet", "opus")]
    assert 0 < prices[0] < prices[1] < prices[2]
    small = runtime.model("haiku")
    chosen = Settings(api=Api(provider=provider), models={"api": {"opus": small.id}})
    assert ApiRuntime(chosen).model("opus") == small


def test_only_a_server_of_ones_own_can_be_free(monkeypatch):
    own = Api(provider="openai", url="http://localhost:11434/v1", free=True)
    assert ApiRuntime(Settings(api=own)).model("qwen3:8b").price == FREE
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    with pytest.raises(UsageError, match="which charges"):
        ApiRuntime(Settings(api=Api(free=True)))


@pytest.mark.parametrize("url", ["localhost:11434", "http://", "http://host:port/v1"])
def test_a_bad_url_is_a_usage_error(url):
    with pytest.raises(UsageError, match=r"api\.url"):
        ApiRuntime(Settings(api=Api(url=url)))


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("Agent", "has no tool"), ("Reed", "mean 'Read'")],
)
def test_a_tool_that_is_not_here_is_refused_with_a_remedy(name, remedy):
    with pytest.raises(UsageError, match=remedy):
        ApiRuntime(Settings()).check_tools((name,))


@on("anthropic", "openai")
@pytest.mark.parametrize("key", ["", "two\nlines", "“quoted”"])
def test_a_missing_or_mangled_key_pauses_before_anything_is_held(harness, monkeypatch, key):
    variable = f"{harness.settings.api.provider.upper()}_API_KEY"
    monkeypatch.setenv(variable, key)
    with pytest.raises(Pause, match=variable) as pause:
        harness.call()
    assert pause.value.reason == "login" and not harness.meter.holds


@on("anthropic", "compatible")
@pytest.mark.parametrize("key", [None, "their-key"])
def test_another_party_gets_nothing_from_the_environment(harness, monkeypatch, key):
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "dummy")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway-Key: dummy\nAuthorization: dummy")
    set_api(harness, url=harness.api.url, key=key)
    harness.call()
    headers = harness.api.requests[0].headers
    assert "dummy" not in str(headers)
    assert headers.get("authorization") == (key and f"Bearer {key}")


@on("compatible")
@pytest.mark.parametrize("name", ["anthropic:claude-opus-5", "gateway/openai:x", "http://a.test/"])
def test_a_models_name_is_only_a_name(harness, name):
    set_api(harness, free=True)
    harness.settings.models["api"]["sonnet"] = name
    harness.api.script = [HttpError(404)]
    with pytest.raises(CallFailed, match="models: "):
        harness.call()
    assert [request.model for request in harness.api.requests] == [name]


@everywhere
def test_neither_a_redirect_nor_a_proxy_takes_a_local_request_elsewhere(harness, monkeypatch):
    with mocked("compatible", monkeypatch) as other, WebServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        harness.api.script = [HttpError(307, headers={"location": f"{other.api.url}/responses"})]
        with pytest.raises(CallFailed, match="redirects"):
            harness.call()
    assert len(harness.api.requests) == 1 and not other.api.requests
    assert harness.meter.held == 0


@on("anthropic", "compatible")
@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"<html>Welcome</html>", "check `api.url`"),
        (b"data: {oops\n\n", "127.0.0.1"),
        (b'event: message_delta\ndata: {"a": 1}\n\n', "127.0.0.1"),
    ],
)
def test_a_server_that_is_no_model_gives_no_traceback(harness, body, named):
    with WebServer({"/v1/messages": (200, {}, body), "/chat/completions": (200, {}, body)}) as web:
        set_api(harness, url=web.url)
        with pytest.raises(Transient, match=named):
            harness.call()


@everywhere
@pytest.mark.parametrize("status", [400, 401, 403, 500])
def test_a_key_that_the_server_repeats_is_never_shown(harness, status):
    set_api(harness, key="sk-very-secret")
    harness.api.script = [HttpError(status, "x" * 390 + " sk-very-secret is wrong")]
    with pytest.raises((CallFailed, Pause, Transient)) as raised:
        harness.call()
    assert "sk-very" not in str(raised.value) and raised.value.__cause__ is None


@everywhere
def test_retry_after_reaches_the_engine(harness):
    harness.api.script = [HttpError(429, headers={"retry-after": "7"})]
    with pytest.raises(Transient) as raised:
        harness.call()
    assert raised.value.wait == 7


@everywhere
@pytest.mark.parametrize("fault", ["hang", "stall", "eof", "overloaded"])
def test_an_answer_that_never_ends_stays_held(harness, monkeypatch, fault):
    monkeypatch.setattr(client, "STALL_SECONDS", 0.3)
    harness.api.script = [Reply("Half an answer", fault=fault), "Retried."]
    with pytest.raises(Transient):
        harness.call()
    assert len(harness.api.requests) == 1 and harness.meter.held >= harness.api.bill > 0


@on("anthropic", "compatible")
def test_a_server_that_is_down_costs_nothing(harness):
    with WebServer() as gone:
        set_api(harness, url=gone.url)
    with pytest.raises(Transient):
        harness.call()
    assert harness.meter.events == ["hold", "release"]


@on("openai", "compatible")
def test_usage_that_is_not_reported_is_assumed_at_what_was_held(harness):
    harness.api.usage = False
    harness.will_answer("Done.", after=[("Glob", {"pattern": "*"})])
    assert harness.call(tools=("Glob",)).text == "Done."
    assumed = list(map(harness.model.price.of, harness.meter.assumed))
    assert assumed == pytest.approx(harness.meter.holds) and len(assumed) == 2


@everywhere
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=8)
@given(text=st.text(min_size=1), times=st.integers(1, 400), reads=st.integers(0, 3))
def test_the_hold_covers_the_densest_tokeniser(harness, monkeypatch, text, times, reads):
    monkeypatch.setattr(billing, "BYTES_A_TOKEN", 1)
    Path("a").write_text("가나다 " * times * 10, encoding="utf-8")
    calls = [tool("Read", file_path="a")] * reads
    harness.meter = RecordingMeter()
    harness.api.requests.clear()
    harness.api.script = [Reply(text, *calls, output_tokens=4000), Reply("!", output_tokens=4000)]
    harness.call(text * times, text, tools=("Read", "Grep"))
    pairs = zip(harness.meter.holds, harness.api.requests, strict=True)
    assert all(held >= request.usd for held, request in pairs)


@on("anthropic")
def test_only_an_agent_with_tools_uses_the_cache(harness):
    harness.call("word " * 2000)
    assert not harness.api.requests.pop().mentions("cache_control")
    harness.will_answer("Done.", after=[("Glob", {"pattern": "*"})])
    harness.call("word " * 2000, tools=("Glob",))
    _, first, second = harness.meter.charges
    assert second.cache_read == first.cache_write > 2000


@on("anthropic", "openai")
def test_effort_is_passed_on(harness):
    harness.call(effort="low")
    assert '"effort": "low"' in json.dumps(harness.api.requests[0].body)


@on("compatible")
def test_a_compatible_server_gets_the_output_limit_that_it_knows(harness):
    harness.call(effort="low")
    assert harness.api.requests[0].body["sent"]["max_tokens"] == harness.meter.limit


@everywhere
@pytest.mark.parametrize("text", ['{"n": "one"}', "one", '{"n": NaN}', "[" * 2000])
def test_a_schema_is_enforced_by_the_server_and_never_retried(harness, text):
    harness.will_answer(text)
    answer = harness.call(schema=SCHEMA)
    [request] = harness.api.requests
    assert request.schema["properties"] == SCHEMA["properties"]
    assert (answer.text, answer.data) == (text, {"n": "one"} if 'one"' in text else None)


@pytest.mark.parametrize(
    ("harness", "fields"),
    [
        ("anthropic", {"free": {"type": "object"}}),
        ("openai", {"free": {"type": "object"}}),
        ("anthropic", {"any": {"type": "array"}}),
        ("anthropic", {f"optional{n}": {"type": "string"} for n in range(40)}),
    ],
    indirect=["harness"],
)
def test_a_schema_that_the_provider_would_change_or_refuse_is_told_instead(harness, fields):
    harness.settings.models["api"] = {"sonnet": "claude-sonnet-4-6"} if len(fields) > 1 else {}
    harness.will_answer({"free": {"a": 1}})
    assert harness.call(schema={"type": "object", "properties": fields}).data == {"free": {"a": 1}}
    [request] = harness.api.requests
    assert request.schema is None and all(name in request.prompt for name in fields)


@on("compatible")
@pytest.mark.parametrize(
    "first", ["It is one.", "", Reply(tool("Glob"), stop="max_tokens"), {"n": "one"}, {"n": 1}]
)
def test_a_grammar_is_applied_only_after_the_tools(harness, first):
    harness.api.script = [Reply(tool("Glob", pattern="*")), first, {"n": 1}]
    assert harness.call(tools=("Glob",), schema=SCHEMA).data == {"n": 1}
    offered = [(request.tools, request.schema) for request in harness.api.requests]
    assert offered == [(["Glob"], None)] * 2 + [([], SCHEMA)] * (first != {"n": 1})
    assert all(each.mentions('"required"') == bool(each.schema) for each in harness.api.requests)


@on("compatible")
def test_the_last_turn_goes_to_the_answer_under_its_grammar(harness):
    harness.guard.max_turns, harness.guard.notices = 2, {2: "This is your last turn."}
    harness.api.script = lambda asked: (
        {"n": 1} if asked.schema else Reply(tool("Glob", pattern="*"))
    )
    assert harness.call(tools=("Glob",), schema=SCHEMA).data == {"n": 1}


@on("openai", "compatible")
@pytest.mark.parametrize("arguments", ['{"file_path": ', "[1]", "", json.dumps({"path": "a"})])
def test_garbled_arguments_get_an_answer(harness, arguments):
    harness.api.script = [Reply(tool("Read") | {"input": arguments}), "Done."]
    assert harness.call(tools=("Read",)).text == "Done."
    assert "file_path: Field required" in harness.api.requests[1].tool_results[0]


@everywhere
def test_a_tool_call_in_a_cut_off_reply_is_not_run(harness):
    harness.api.script = [Reply(tool("Write", file_path="a", content="ha"), stop="max_tokens")]
    assert harness.call(tools=("Write",)).cut_off and not Path("a").exists()


@everywhere
def test_text_that_is_not_unicode_does_not_crash_a_call(harness):
    harness.call("caf\udce9", "")
    assert harness.api.requests[0].prompt == "caf?"


@on("anthropic")
def test_who_pays_names_the_server(harness):
    payer = asyncio.run(ApiRuntime(harness.settings).payer())
    assert payer == f"API key ({harness.api.url.removeprefix('http://')})"
