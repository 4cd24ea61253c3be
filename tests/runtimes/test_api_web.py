import asyncio
import json
from urllib.parse import parse_qs, urlsplit

import pytest
from support.harnesses import mocked
from support.messages_api import Reply, search, tool
from support.web_server import WebServer

from tallyrun.runtimes.api import ApiRuntime
from tallyrun.runtimes.protocol import Pause
from tallyrun.runtimes.tools import web as shared
from tallyrun.runtimes.tools.execute import ToolError
from tallyrun.runtimes.tools.search_apis import SearchApi
from tallyrun.settings import Search
from tallyrun.util import network

URLS = ("https://one.example/a", "https://two.example/b")
ASK = Reply(tool("WebSearch", query="강의 & class"))


@pytest.fixture(params=["anthropic", "openai"])
def provider(request, monkeypatch):
    with mocked(request.param, monkeypatch) as harness:
        yield harness


@pytest.fixture
def compatible(monkeypatch):
    with mocked("compatible", monkeypatch) as harness:
        yield harness


@pytest.fixture
def server():
    with WebServer() as server:
        yield server


def test_a_search_is_one_held_and_charged_request_on_the_small_model(provider):
    provider.api.script = [ASK, Reply(*search("q", URLS), "Facts.", added_input=90_000), "Done."]
    assert provider.call(tools=("WebSearch",)).text == "Done."
    first, inner, last = provider.api.requests
    assert [each.can_search for each in (first, inner, last)] == [False, True, False]
    uses = inner.body.get("sent", {}).get("max_tool_calls") or inner.body["tools"][0]["max_uses"]
    assert uses == 1 and provider.guard.asked == [("WebSearch", {"query": "강의 & class"})]
    assert provider.guard.uses[0].urls == URLS
    assert all(text in last.tool_results[0] for text in (*URLS, "Facts."))
    [small] = provider.meter.models
    assert small.id == inner.model != first.model
    assert provider.meter.holds[1] >= small.price.of(provider.meter.charges[1])
    assert small.price.of(provider.meter.charges[1]) == pytest.approx(inner.usd)


def test_a_refused_search_is_not_sent(provider):
    provider.guard.refuse = lambda tool, arguments: "No searches are left."
    provider.api.script = [ASK, "Done."]
    provider.call(tools=("WebSearch",))
    assert not any(request.can_search for request in provider.api.requests)


def test_a_search_that_does_not_fit_pauses(provider):
    provider.meter.pause_after = 1
    provider.api.script = [ASK]
    with pytest.raises(Pause):
        provider.call(tools=("WebSearch",))
    assert len(provider.api.requests) == 1


def test_an_answer_from_memory_is_not_passed_off_as_a_search(provider):
    provider.api.script = [ASK, "I recall https://made.example/up", "Done."]
    provider.call(tools=("WebSearch",))
    [use] = provider.guard.uses
    assert (use.outcome, use.urls) == ("error", ()) and "made.example" not in use.result


def test_another_server_searches_only_through_the_users_back_end(compatible, server):
    assert not ApiRuntime(compatible.settings).can_search()
    hits = [{"url": url, "title": "A title", "content": "Facts.", "score": 1} for url in URLS]
    server.pages["/search"] = (200, {}, json.dumps({"results": hits}).encode())
    chosen = {"search": Search(searxng=f"{server.url}/")}
    compatible.settings = compatible.settings.model_copy(update=chosen)
    assert ApiRuntime(compatible.settings).can_search()
    compatible.api.script = [ASK, "Done."]
    compatible.call(tools=("WebSearch",))
    assert parse_qs(urlsplit(server.seen[0][0]).query)["q"] == ["강의 & class"]
    [use] = compatible.guard.uses
    assert use.urls == URLS and "Facts." in use.result


@pytest.mark.parametrize("page", [(403, {}, b""), (200, {}, b"<html>"), (200, {}, b"[]")])
def test_a_broken_back_end_is_a_tool_error(server, page):
    server.pages["/search"] = page
    with pytest.raises(ToolError, match=r"search\.searxng"):
        asyncio.run(SearchApi(Search(searxng=server.url), None)(shared.WebSearch(query="q")))


def test_fetch_refuses_a_private_address_even_if_the_guard_does_not(compatible, server):
    compatible.will_answer("Done.", after=[("WebFetch", {"url": server.url, "prompt": "Sum up."})])
    compatible.call(tools=("WebFetch",))
    [use] = compatible.guard.uses
    assert (use.outcome, use.urls, server.seen) == ("error", (), [])
    assert "private address" in use.result


@pytest.fixture
def fetch(server, monkeypatch):
    """Fetches from the test's server, whose address passes for a public one."""
    monkeypatch.setattr(network, "is_public", lambda address: str(address) == "127.0.0.1")

    def fetch(kind, body, status=200):
        server.pages["/old"] = (301, {"Location": "/new"}, b"")
        server.pages["/new"] = (status, {"Content-Type": kind}, body)
        return asyncio.run(shared.fetch(shared.WebFetch(url=f"{server.url}/old")))

    return fetch


def test_a_page_becomes_markdown_with_both_its_urls(fetch, server):
    html = "<script>x()</script><nav>Menu</nav><h1>강의</h1><p>See <a href='/b'>a_b</a>.</p>"
    result = fetch("text/html", html.encode())
    assert result.text == "# 강의\n\nSee [a_b](/b)."
    assert result.urls == (f"{server.url}/old", f"{server.url}/new")


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text/plain; charset=euc-kr", "강의".encode("euc-kr")),
        ("text/html", "<meta charset=euc-kr>강의".encode("euc-kr")),
        ("Application/JSON; charset=nonsense", "\ufeff강의".encode()),
    ],
)
def test_a_page_is_read_in_its_own_encoding(fetch, kind, body):
    assert fetch(kind, body).text == "강의"


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (("image/png", b"PNG"), "not text"),
        (("application/pdf", b"%PDF-1.7"), "is damaged"),
        (("text/html", b"Gone", 404), "status 404"),
        (("text/html", b"<div>" * 3000 + b"x"), "too complex"),
    ],
)
def test_what_cannot_be_read_is_an_error(fetch, page, cause):
    with pytest.raises(ToolError, match=cause):
        fetch(*page)
