import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest
from support.messages_api import MessagesApi, Reply, tool
from support.recorders import RecordingMeter
from support.search_apis import FEES, KEY, SearchServer
from support.web_server import WebServer

import tallyrun
from tallyrun.errors import UsageError
from tallyrun.runtimes.protocol import Pause
from tallyrun.runtimes.tools.execute import ToolError
from tallyrun.runtimes.tools.search_apis import SERVICES, SearchApi, check_search
from tallyrun.runtimes.tools.web import WebSearch
from tallyrun.settings import Search, user_file

PAGES = {f"https://site{n}.example/a": f"Fact {n}.\n\n" + "More text. " * 2000 for n in range(20)}


@pytest.fixture
def server():
    with SearchServer(lambda query: {} if query == "nothing" else PAGES) as server:
        yield server


@pytest.fixture
def meter():
    return RecordingMeter()


def search(settings, meter, query="강의 & class"):
    return asyncio.run(SearchApi(Search(**settings), meter)(WebSearch(query=query)))


@pytest.mark.parametrize("provider", FEES)
def test_a_search_is_held_and_charged_and_gives_only_passages(server, meter, provider):
    result = search(server.settings(provider), meter)
    assert result.text.startswith("A title\nhttps://site0.example/a\nFact 0.\nMore text.")
    assert len(result.urls) >= 8 and all(url in result.text for url in result.urls)
    assert len(result.text) < 9000
    assert meter.events == ["hold", "charge", "release"]
    assert meter.holds == [meter.models[0].price.of(*meter.charges)] == server.fees
    assert search(server.settings(provider), meter, "nothing").text == "Nothing found."


def test_a_search_that_does_not_fit_is_not_sent(server):
    with pytest.raises(Pause):
        search(server.settings("brave"), RecordingMeter(pause_after=0))
    assert not server.seen


def test_a_rate_limit_is_waited_out_and_costs_nothing(server, meter):
    server.faults = [(429, {"Retry-After": "0"}, b"{}")] * 2
    assert search(server.settings("tavily") | {"usd": 0.004}, meter).urls
    assert (len(server.seen), len(meter.charges), meter.holds) == (3, 1, [0.004] * 3)


@pytest.mark.parametrize(
    ("fault", "cause", "charged", "assumed"),
    [
        ((401, {}, KEY.encode()), "check `search` and its key", 0, 0),
        ((432, {}, b"{}"), "limit of the user's plan", 0, 0),
        ((503, {}, b""), "again later", 0, 0),
        ((200, {}, b"<html>"), "not a list of results", 1, 0),
        (None, "no whole answer", 0, 1),
    ],
)
def test_a_failure_is_a_tool_error_with_an_honest_charge(
    server, meter, fault, cause, charged, assumed
):
    server.faults = [fault]
    with pytest.raises(ToolError, match=cause) as raised:
        search(server.settings("tavily"), meter)
    assert KEY not in str(raised.value)
    assert (len(meter.charges), len(meter.assumed), meter.held) == (charged, assumed, 0)


def test_a_query_that_the_service_would_refuse_is_not_sent(server, meter):
    with pytest.raises(ToolError, match="too long"):
        search(server.settings("brave"), meter, "word " * 51)
    assert not server.seen and not meter.events


def test_the_key_goes_only_to_its_own_host(server, meter, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_API_KEY", f"{KEY}\n")
    monkeypatch.setitem(SERVICES, "brave", replace(SERVICES["brave"], url=server.url))
    assert search({"provider": "brave"}, meter).urls
    with WebServer() as other:
        server.faults = [(307, {"Location": other.url}, b"")]
        with pytest.raises(ToolError, match="HTTP 307"):
            search({"provider": "brave"}, meter)
        with pytest.raises(UsageError, match=r"search\.key"):
            search({"provider": "brave", "url": other.url}, meter)
    assert not other.seen


def test_searxng_needs_its_address():
    with pytest.raises(UsageError, match=r"search\.searxng"):
        check_search(Search(provider="searxng"), ("WebSearch",))


def run(runtime, settings, script, monkeypatch):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(json.dumps({"search": settings}))
    step = {"prompt": "Look it up.", "tools": ["WebSearch"]}
    Path("look.yaml").write_text(json.dumps({"steps": {"look": step}}))
    with MessagesApi(script) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        return tallyrun.run("look.yaml", runtime=runtime), api


@pytest.mark.parametrize(("runtime", "provider"), [("api", "tavily"), ("claude", "brave")])
def test_a_run_pays_the_fees_and_makes_no_side_request(server, monkeypatch, runtime, provider):
    ask = Reply(tool("WebSearch", query="one"), tool("WebSearch", query="two"))
    script = [ask, f"See https://site0.example/a and {KEY}"]
    result, api = run(runtime, server.settings(provider), script, monkeypatch)
    assert result.outcome == "complete" and KEY not in result.result
    _, last = api.requests
    assert ["Fact 7." in it for it in last.tool_results] == [True, True]
    assert result.cost_usd == pytest.approx(api.bill + 2 * FEES[provider])


def test_a_missing_key_stops_a_run_before_it_spends(monkeypatch):
    with pytest.raises(UsageError, match="TAVILY_API_KEY"):
        run("api", {"provider": "tavily"}, [], monkeypatch)
