"""Holds and charges against the mock's true bill, with the web tools' side requests."""

import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.claude import Till, stand_in
from support.messages_api import Reply, search, tool

from tallyrun.runtimes.protocol import Answer, Pause, Transient

URL = "https://example.org/found"


class Capped(Till):
    cap = 0

    def try_hold(self, usd):
        return self.metered + self.guessed + usd <= self.cap and super().try_hold(usd)


def researcher(side, *calls, rounds=1):
    """Makes these tool calls in each round. `side` answers the side requests."""

    def script(request):
        if request.can_search or not request.tools:
            return side
        return Reply(*calls) if request.turn < rounds else "Done."

    return script


def found(**more):
    return Reply(*search("q", [URL]), "A summary.", **{"added_input": 40_000, **more})


class Pages(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.asked.append(self.path)
        moved = {"/near": "/page", "/far": f"https://localhost:{self.server.server_port}/private"}
        body = b"<p>%s</p>" % (b"word " * (30_000 if self.path == "/long" else 1))
        self.send_response(302 if self.path in moved else 200)
        self.send_header("location", moved.get(self.path, ""))
        self.send_header("content-type", "text/html")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def site(monkeypatch):
    """The CLI fetches only over TLS."""
    key, certificate = Path.home() / "key", Path.home() / "certificate"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    names = "subjectAltName=IP:127.0.0.1,DNS:localhost"
    subprocess.run([*make.split(), names, "-keyout", key, "-out", certificate], check=True)
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.asked, server.url = [], f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def fetch(url):
    return tool("WebFetch", url=url, prompt="Sum it up.")


@pytest.mark.parametrize("model", ["sonnet", "haiku"])
def test_searches_are_metered_exactly_and_give_their_urls(agent, model):
    script = researcher(found(), *[tool("WebSearch", query="lectures")] * 2, rounds=2)
    agent(script, tools=("WebSearch",), model=model)
    assert [use.urls for use in agent.guard.uses] == [(URL,)] * 4
    assert {r.model for r in agent.api.requests if r.can_search} == {"claude-haiku-5-5"}
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


def test_a_long_search_is_charged_at_the_long_prompt_price(agent):
    script = researcher(found(added_input=120_000), tool("WebSearch", query="lectures"), rounds=2)
    agent(script, tools=("WebSearch",))
    assert agent.meter.reported == pytest.approx(agent.api.bill)


@pytest.mark.parametrize("fault", ["disconnect", "drop"])
def test_a_search_that_breaks_is_assumed(agent, fault):
    side = found(fault=fault, output_tokens=4000)
    agent(researcher(side, tool("WebSearch", query="lectures")), tools=("WebSearch",))
    assert agent.meter.metered < agent.api.bill <= agent.meter.reported


def test_side_requests_count_when_the_cli_dies_before_reporting_them(agent, site, monkeypatch):
    stand_in(monkeypatch, "relay(lambda m: sys.exit(1) if m['type'] == 'result' else [m])")
    calls = tool("WebSearch", query="lectures"), fetch(f"{site.url}/long")
    assert agent(researcher(found(), *calls), tools=("WebSearch", "WebFetch")) == Answer("Done.")
    assert agent.meter.metered + 0.02 < agent.api.bill <= agent.meter.reported


def test_fetch_follows_a_redirect_only_on_the_same_host(agent, site):
    calls = fetch(f"{site.url}/near"), fetch(f"{site.url}/far"), fetch("https://www.localhost/")
    agent(researcher("A summary.", *calls), tools=("WebFetch",))
    assert sorted(site.asked) == ["/far", "/near", "/page"]
    assert sorted((use.outcome, use.urls) for use in agent.guard.uses) == [
        ("denied", ()),
        ("ok", ()),
        ("ok", (f"{site.url}/near",)),
    ]
    assert agent.api.requests[-1].mentions("could redirect to localhost")
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


def test_a_fetch_whose_summary_breaks_is_assumed(agent, site):
    side = Reply("Half", "more", fault="disconnect", output_tokens=4000)
    agent(researcher(side, fetch(f"{site.url}/long")), tools=("WebFetch",))
    assert agent.meter.metered < agent.api.bill <= agent.meter.reported


def test_no_request_follows_a_side_request_that_passes_the_clis_budget(agent, site):
    agent.meter.share = 0
    side = Reply("A summary.", added_input=200_000)
    with pytest.raises(Transient) as raised:
        agent(researcher(side, fetch(f"{site.url}/long")), tools=("WebFetch",))
    assert (raised.value.wait, len(agent.api.requests)) == (0, 2)
    assert [use.outcome for use in agent.guard.uses] == ["ok"]
    assert agent.meter.reported == pytest.approx(agent.api.bill)


def test_a_researcher_fits_in_a_fifth_of_three_dollars(agent, site):
    agent.meter = Capped(share=0.6, limit=16_000)
    agent.meter.cap = 0.6
    calls = tool("WebSearch", query="lectures"), fetch(f"{site.url}/page")
    script = researcher(found(added_input=15_000), *calls, rounds=5)
    assert agent(script, tools=("WebSearch", "WebFetch")) == Answer("Done.")
    assert agent.meter.guessed == 0


def test_an_agent_that_uses_up_its_budget_asks_to_be_relaunched(agent):
    Path("a").write_text("text")
    agent.meter.share = 0
    with pytest.raises(Transient) as raised:
        agent([Reply(tool("Read", file_path="a"), output_tokens=2000)], tools=("Read",))
    assert raised.value.wait == 0
    assert agent.guard.uses
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


@pytest.mark.parametrize("last", ["Done.", {"n": 1}])
def test_an_answer_that_crosses_the_budget_is_kept(agent, last):
    Path("a").write_text("text")
    agent.meter.share = 0
    script = [
        Reply(tool("Read", file_path="a"), output_tokens=3000),
        Reply(last, output_tokens=4000),
    ]
    schema = {"type": "object"} if isinstance(last, dict) else None
    answer = agent(script, tools=("Read",), schema=schema)
    assert (answer.data or answer.text) == last


@pytest.mark.parametrize(
    "reply",
    [
        Reply(tool("Read", file_path="a"), output_tokens=1000),
        Reply(tool("WebSearch", query="lectures"), output_tokens=1000),
        Reply("More", stop="max_tokens"),
        Reply("More", "and", fault="disconnect", output_tokens=4000),
    ],
    ids=["reads", "searches", "max_tokens", "disconnects"],
)
def test_a_runaway_stays_under_the_cap(agent, reply):
    Path("a").write_text("some words\n" * 1000)
    agent.meter = Capped(share=0.25)
    agent.meter.cap = 0.25
    agent.api.script = lambda request: found() if request.can_search else reply
    with pytest.raises(Pause):
        for _ in range(20):
            with suppress(Transient):
                agent(tools=("Read", "WebSearch"))
    assert 0.04 < agent.api.bill <= agent.meter.reported + 1e-9 <= 0.25


def test_the_cli_does_not_run_on_while_we_are_held_up(agent):
    turn, seen = agent.guard.turn, []

    def slow_turn():
        if agent.guard.turns == 1:
            time.sleep(0.7)
            seen.append(len(agent.api.requests))
        return turn()

    agent.guard.turn = slow_turn
    with pytest.raises(Transient):
        agent([Reply("More", "and", fault="disconnect")])
    assert (seen, len(agent.api.requests)) == ([2], 4)
