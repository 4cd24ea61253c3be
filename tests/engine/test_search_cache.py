"""A search that is repeated soon is paid for once."""

import time
from types import SimpleNamespace

import pytest
from support.messages_api import HttpError, MessagesApi, Reply, search, tool
from support.pipelines import calls, run, write

import tallyrun
from tallyrun.engine.limits import search_cache
from tallyrun.settings import Search

URL = "https://tides.example/table"
FOUND = Reply(*search("q", [URL]), "High water is at noon.", delay=0.3)


@pytest.fixture(autouse=True)
def endless_patience(monkeypatch):
    """So that waiting for a search that nobody is making hangs the test."""
    monkeypatch.setattr(search_cache, "MAX_WAIT", 1000)


def searching(monkeypatch, queries, found=lambda: FOUND, times=1, **step):
    def script(request):
        if request.can_search:
            return found()
        if request.turn == times:
            return f"See {URL} for it." if URL in request.tool_results[-1] else "Nothing."
        query = request.prompt.partition("Find ")[2].partition("\n")[0]
        return Reply(tool("WebSearch", query=query, allowed_domains=[]))

    step = {"for_each": queries, "prompt": "Find {{ item }}", "tools": ["WebSearch"], **step}
    with MessagesApi(script) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        result = tallyrun.run(write("flow.yaml", {"steps": {"each": step}}))
    assert result.cost_usd - result.assumed_usd == pytest.approx(api.bill)
    return result, sum(it.can_search for it in api.requests)


def test_agents_that_make_one_search_together_all_get_its_results(monkeypatch):
    review = {"checks": [{"call": "citations"}]}
    result, sent = searching(monkeypatch, ["the tides", "the  tides", "the moon"], review=review)
    assert (result.outcome, result.result, sent) == ("complete", [f"See {URL} for it."] * 3, 2)
    uses = [use for call in calls(result) for use in call.tools]
    assert [(use["outcome"], use["urls"]) for use in uses] == [("ok", [URL])] * 3
    assert all("High water is at noon." in use["result"] for use in uses)


def test_a_search_that_found_nothing_is_made_again(monkeypatch):
    replies = iter([Reply(*search("q", []), "No hits."), FOUND])
    result, sent = searching(monkeypatch, ["tides", "tides"], lambda: next(replies), concurrency=1)
    assert (result.result, sent) == (["Nothing.", f"See {URL} for it."], 2)


def test_an_agent_that_asks_twice_gets_new_results_for_all(monkeypatch):
    replies = iter([Reply(*search("q", [URL]), "High wa"), FOUND, FOUND])
    step = {"times": 2, "concurrency": 1}
    result, sent = searching(monkeypatch, ["tides", "tides"], lambda: next(replies), **step)
    given = [["at noon" in use["result"] for use in call.tools] for call in calls(result)]
    assert (given, sent) == ([[False, True], [True, True]], 3)


def test_nobody_waits_for_a_search_whose_call_has_ended(monkeypatch):
    monkeypatch.setenv("TALLYRUN_RUNTIME", "api")
    replies = iter([HttpError(529, headers={"retry-after": "0"}), FOUND, FOUND])
    result, _ = searching(monkeypatch, ["tides", "tides"], lambda: next(replies))
    assert result.result == [f"See {URL} for it."] * 2
    assert sorted(call.outcome for call in calls(result)) == ["answered", "answered", "retried"]


def test_a_script_keeps_its_own_result_for_each_search():
    def answer(text):
        return {"$answer": "ok", "$tools": [{"WebSearch": {"query": "q", "$result": text}}]}

    pipeline = "steps: {a: {for_each: [1, 2], prompt: x, tools: [WebSearch], concurrency: 1}}"
    result = run(pipeline, {"a[0]": answer(URL), "a[1]": answer("other")})
    assert [call.tools[0]["result"] for call in calls(result)] == [URL, "other"]


@pytest.fixture
def on_api(monkeypatch):
    monkeypatch.setenv("TALLYRUN_RUNTIME", "api")


def test_a_later_run_is_told_the_age_of_results_and_old_ones_are_not_used(monkeypatch, on_api):
    real, review = time.time, {"checks": [{"call": "citations"}]}

    def after(minutes):
        monkeypatch.setattr(time, "time", lambda: real() + 60 * minutes)
        result, sent = searching(monkeypatch, ["tides"], review=review)
        assert (result.outcome, result.result) == ("complete", [f"See {URL} for it."])
        return sent, "14 minutes ago" in calls(result)[0].tools[0]["result"]

    assert [after(0), after(14), after(16)] == [(1, False), (0, True), (1, False)]
    monkeypatch.setenv("TALLYRUN_SEARCH__REUSE_MINUTES", "0")
    assert after(17) == (1, False)


def test_newer_results_are_not_counted_against_the_limit(monkeypatch, on_api):
    searching(monkeypatch, ["tides"])
    result, sent = searching(monkeypatch, ["tides"], times=3, limits={"searches": 1})
    uses = [(it["outcome"], it["reused"]) for it in calls(result)[0].tools]
    assert (uses, sent) == ([("ok", True), ("ok", False), ("denied", False)], 1)


def test_results_stay_within_a_project_a_service_and_a_scheduled_run():
    def key(id="1", workspace="/a", rotation=None, **settings):
        record = SimpleNamespace(id=id, workspace=workspace, options={"rotation": rotation})
        return search_cache.SearchCache(None, record, Search(**settings), None).key({"query": "q"})

    others = [key(workspace="/b"), key(provider="brave"), key(rotation=0), key("2", rotation=1)]
    assert key() == key("2") and len({key(), *others}) == 5
