"""Holds and charges against the mock's true bill, searches included."""

import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import pytest
from support.claude import Till
from support.messages_api import HttpError, Reply, search, tool

from tallyrun.runtimes.protocol import Answer, Pause, Transient

URL = "https://example.org/found"


class Capped(Till):
    cap = 0

    def try_hold(self, usd, *, searches=False):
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
    with pytest.raises(Transient):
        agent(researcher(side, tool("WebSearch", query="lectures")), tools=("WebSearch",))
    assert agent.meter.metered < agent.api.bill <= agent.meter.reported


def test_the_server_searches_once_for_each_call_and_all_are_held_for(agent):
    eight = [block for seed in range(8) for block in search("q", [URL], seed=seed)]
    script = researcher(Reply(*eight, "A summary."), *[tool("WebSearch", query="lectures")] * 3)
    covered = []

    def watching(request):
        covered.append(agent.meter.reported)
        return script(request)

    agent(watching, tools=("WebSearch",))
    searches = [it for it in agent.api.requests if it.can_search]
    assert [it.usage["server_tool_use"]["web_search_requests"] for it in searches] == [1] * 3
    bills = accumulate(it.usd for it in agent.api.requests)
    assert all(bill <= usd for bill, usd in zip(bills, covered, strict=True))
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


def test_a_search_that_is_refused_is_an_error_for_the_model(agent):
    side = HttpError(400, "Web search is not enabled.")
    agent(researcher(side, tool("WebSearch", query="lectures")), tools=("WebSearch",))
    assert "not enabled" in agent.results[0] and agent.meter.guessed == 0


def test_searches_take_turns_where_the_money_allows_only_one(agent):
    agent.meter = Capped(share=0.13)
    agent.meter.cap = 0.13
    script = researcher(found(added_input=15_000), *[tool("WebSearch", query="lectures")] * 3)
    assert agent(script, tools=("WebSearch",)) == Answer("Done.")
    assert agent.meter.guessed == 0 and len(agent.api.requests) == 5


def test_near_the_cap_one_request_is_held_and_none_is_wasted(agent):
    Path("a").write_text("text")
    agent.meter.share = 0
    script = [Reply(tool("Read", file_path="a"))] * 2 + [{"n": 1}]
    assert agent(script, tools=("Read",), schema={"type": "object"}).data == {"n": 1}
    assert len(agent.api.requests) == agent.guard.turns == 3
    assert max(agent.meter.holds) < 0.05  # a full reply costs $0.04
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


def test_old_results_make_way_when_the_next_request_would_not_fit_the_cap(agent):
    Path("a").write_text(("some words " * 20 + "\n") * 170)
    agent.meter = Capped(share=0)
    agent.meter.cap = 0.75
    twice = Reply(*[tool("Read", file_path="a")] * 2)
    with pytest.raises(Pause):
        agent([twice], tools=("Read",))
    assert "removed to make room" in agent.results[0]
    assert all("some words" in it.tool_results[-2] for it in agent.api.requests[1:])
    assert agent.api.bill == pytest.approx(agent.meter.reported) and agent.api.bill < 0.75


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
        agent([Reply("More", "and", fault="disconnect")], tools=("Read",))
    assert (seen, len(agent.api.requests)) == ([2], 4)
