"""Caps, slots, retries and quota pauses."""

import asyncio
import json
import random
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.messages_api import HttpError, MessagesApi, Reply, tool
from support.pipelines import (
    calls,
    command,
    log,
    most_at_once,
    outcomes,
    read_until,
    resume,
    run,
    start,
    write,
)

import tallyrun
from tallyrun.notes import Failed
from tallyrun.service.history import open_store

seeded = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
ONE = "steps: {a: {prompt: x, model: sonnet}}"


def costing(usd, answer="ok", **more):
    return {"$answer": answer, "$usd": usd, **{f"${key}": value for key, value in more.items()}}


def fan_out(items, more=""):
    return f"steps: {{each: {{for_each: range({items}), prompt: x, {more}}}}}"


@pytest.fixture
def api(monkeypatch):
    with MessagesApi() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("TALLYRUN_RUNTIME", "api")
        yield server


def test_a_pipeline_that_states_no_budget_has_one():
    result = run(fan_out(9), {"*": costing(1)})
    assert (result.outcome, result.reason, result.cost_usd) == ("paused", "budget", 5)


def test_at_the_cap_the_run_says_what_it_needs_and_earlier_spend_still_counts():
    paused = run(fan_out(400), {"*": costing(0.25)}, usd=2)
    assert (paused.exit_code, paused.cost_usd, len(paused.notes)) == (4, 2, 1)
    assert "at least $0.25 more" in paused.notes[0]
    assert "failed" not in outcomes(paused).values()
    assert resume().cost_usd == 2
    assert resume(usd=2.25).cost_usd == 2.25


def test_a_step_at_its_own_limit_fails_and_the_limit_covers_rounds_and_reviewers():
    pipeline = fan_out(2, "limits: {usd: 1}, review: {panel: [{name: r, prompt: x}]}")
    answers = {
        "each[0]": costing(0.4, ""),
        "each[1]": costing(0.7),
        "*/*/r": costing(0.4, {"score": 99, "feedback": ""}),
    }
    result = run(pipeline, answers)
    assert (result.outcome, result.cost_usd) == ("failed", pytest.approx(1.5))
    assert "its own limit of $1" in result.notes[0]
    assert "r gave no verdict" in result.notes[1]


def test_a_nested_pipeline_has_its_own_limit_inside_the_runs():
    write("inner.yaml", "limits: {usd: 1}\n" + fan_out(3))
    pipeline = "steps: {n: {pipeline: inner.yaml}}"
    assert run(pipeline, {"n/*": costing(0.5)}).cost_usd == 1
    assert run(pipeline, {"n/*": costing(0.5)}, usd=0.6).reason == "budget"


def test_what_a_failed_agent_spent_counts():
    result = run(ONE, {"a": costing(1.5, error="Broken.")})
    assert (result.outcome, result.cost_usd, result.steps[0].cost_usd) == ("failed", 1.5, 1.5)


def test_two_processes_share_the_days_cap_and_the_slots(monkeypatch):
    monkeypatch.setenv("TALLYRUN_DAY_USD", "3")
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", "2")
    write("flow.yaml", fan_out(12))
    write("answers.yaml", {"*": costing(0.25, seconds=0.2)})
    both = [start("run", "flow.yaml", "--script", "answers.yaml", "--json") for _ in range(2)]
    results = [json.loads(process.communicate()[0]) for process in both]
    assert sum(result["cost_usd"] for result in results) == 3
    assert any("day's cap" in "".join(result["notes"]) for result in results)
    rows = [row for result in results for row in log(result["folder"])]
    running = 0
    for row in sorted(rows, key=lambda row: (row["time"], row["event"] == "start")):
        running += 1 if row["event"] == "start" else -1
        assert running <= 2


def test_a_run_says_when_it_waits_for_another(monkeypatch):
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", "1")
    write("flow.yaml", ONE)
    write("slow.yaml", {"a": {"$answer": "Done.", "$seconds": 60}})
    with start("run", "flow.yaml", "--script", "slow.yaml") as first:
        read_until(first, "started on")

        def make_way(event):
            if "other runs" in getattr(event, "text", ""):
                first.terminate()

        assert run(ONE, {"a": "Done."}, on_event=make_way).outcome == "complete"
    assert first.returncode == 4


def test_a_scripts_dollars_do_not_use_up_the_real_day(api, monkeypatch):
    monkeypatch.setenv("TALLYRUN_DAY_USD", "1")
    assert run(ONE, {"a": costing(1)}).outcome == "complete"
    assert tallyrun.run("flow.yaml").outcome == "complete"
    assert json.loads(command("cost", "--json").stdout)["total"]["usd"] == pytest.approx(api.bill)


@seeded
@given(st.integers(0, 10**6), st.floats(0, 4), st.integers(1, 6))
def test_spent_and_held_never_pass_a_cap(monkeypatch, seed, cap, slots):
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", str(slots))
    monkeypatch.setenv("TALLYRUN_DAY_USD", "1000")
    rng = random.Random(seed)
    write("inner.yaml", "limits: {usd: 1}\n" + fan_out(3, "limits: {usd: 0.6}"))
    mishaps = [{}, {}, {"transient": "Busy.", "times": 2}, {"error": "Broken."}, {"cut_off": True}]
    answers = {
        f"n[{i}]/each[{j}]": costing(
            rng.uniform(0, 0.5), seconds=rng.uniform(0, 0.01), **rng.choice(mishaps)
        )
        for i in range(3)
        for j in range(3)
    }
    worst = {}

    def look(event):
        if type(event).__name__ == "RunStarted":
            worst["id"] = event.run.id
        with store.transaction() as db:
            spent = dict(db.exec_driver_sql("SELECT name, spent FROM accounts").all())
            for held, names in db.exec_driver_sql("SELECT held, accounts FROM tickets"):
                for name in json.loads(names):
                    spent[name] = spent.get(name, 0) + held
        for name, usd in spent.items():
            if name.startswith(worst["id"]):
                limit = cap if name == worst["id"] else 1 if name.endswith("/") else 0.6
                assert usd <= limit + 1e-9, name

    with open_store() as store:
        pipeline = "steps: {n: {for_each: range(3), pipeline: inner.yaml}}"
        result = run(pipeline, answers, usd=cap, on_event=look)
        assert resume(on_event=look).cost_usd <= cap + 1e-9
    assert result.assumed_usd == 0


@seeded
@given(
    st.lists(st.tuples(st.integers(1, 2), st.integers(1, 2), st.booleans()), min_size=1, max_size=3)
)
def test_nested_pipelines_cannot_deadlock_even_with_one_slot(monkeypatch, levels):
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", "1")
    monkeypatch.setenv("TALLYRUN_DAY_USD", "1000")
    for depth, (width, gate, writes) in enumerate(levels):
        ask = {
            "prompt": "x",
            "tools": ["Write"] * writes,
            "review": {"panel": [{"name": "r", "prompt": "x"}]},
        }
        deeper = {"pipeline": f"p{depth + 1}.yaml"} if depth + 1 < len(levels) else ask
        steps = {"a": ask, "n": {"for_each": f"range({width})", "concurrency": gate, **deeper}}
        write(f"p{depth}.yaml", {"concurrency": gate, "steps": steps})
    verdict = costing(0.01, {"score": 99, "feedback": ""})
    script = write("answers.yaml", {"*" + "/*" * depth: verdict for depth in range(6)})
    result = asyncio.run(asyncio.wait_for(tallyrun.arun("p0.yaml", script=script), 60))
    assert set(outcomes(result).values()) == {"complete"}
    assert most_at_once(result) == 1


def test_a_small_cap_lowers_the_output_limit_before_it_refuses(api):
    write("flow.yaml", ONE)
    assert tallyrun.run("flow.yaml", usd=0.02).outcome == "complete"
    assert 256 <= api.requests[0].max_tokens < 2000
    assert tallyrun.run("flow.yaml", usd=0.001).reason == "budget"
    assert len(api.requests) == 1


def test_an_answer_cut_off_by_a_lowered_limit_pauses_instead_of_failing(api):
    api.script = ["Word. " * 2000]
    assert tallyrun.run(write("flow.yaml", ONE), usd=0.02).reason == "budget"
    assert api.bill <= 0.02
    assert tallyrun.resume(usd=1).result.strip() == ("Word. " * 2000).strip()


def test_an_agent_stopped_by_the_cap_carries_on_from_its_tool_results(api, project):
    write("big.txt", "needle\n" + "hay\n" * 2000)
    api.script = lambda request: (
        "Found."
        if request.mentions("needle")
        else Reply(tool("Read", file_path=f"{project}/big.txt"))
    )
    write("flow.yaml", "steps: {a: {prompt: x, model: sonnet, tools: [Read]}}")
    assert tallyrun.run("flow.yaml", usd=0.02).reason == "budget"
    assert (tallyrun.resume(usd=1).result, len(api.requests)) == ("Found.", 2)


def test_an_unpriced_model_is_refused_before_anything_runs(api):
    with pytest.raises(tallyrun.FileError, match="No price is known for the model 'mystery-1'"):
        tallyrun.run(write("flow.yaml", "steps: {a: {prompt: x, model: mystery-1}}"))
    assert api.requests == []


def test_a_busy_provider_is_retried_after_the_time_it_asks_for(api):
    api.script = [
        HttpError(429, headers={"retry-after": "1"}),
        HttpError(529, headers={"retry-after": "0"}),
        "Done.",
    ]
    result = tallyrun.run(write("flow.yaml", ONE))
    first, second, _ = calls(result)
    assert (result.result, first.outcome) == ("Done.", "retried")
    assert second.started - first.ended >= 1
    assert result.cost_usd == pytest.approx(api.bill)


def test_fewer_agents_run_at_once_while_throttled(api):
    busy = HttpError(429, headers={"retry-after": "0"})
    api.script = lambda request: busy if request.number < 5 else Reply("ok", delay=0.05)
    result = tallyrun.run(write("flow.yaml", fan_out(5)))
    first, second = [call for call in calls(result) if call.answer][:2]
    assert second.started >= first.ended


def test_retries_are_bounded():
    result = run(ONE, {"a": costing(0.1, transient="Overloaded.")})
    assert result.typed_notes == [Failed("a", "Overloaded. Gave up after 7 tries.")]
    assert result.cost_usd == pytest.approx(0.7)


def test_a_silent_agent_times_out_is_tried_once_more_and_counts_as_assumed():
    result = run("steps: {a: {prompt: x, limits: {timeout: 0.1}}}", {"a": costing(1, seconds=60)})
    assert "No answer within its timeout of 0.1 s" in result.notes[0]
    assert (len(calls(result)), result.cost_usd, result.assumed_usd) == (2, 2, 2)


def test_a_quota_pause_stops_every_run_on_the_account_and_uses_no_retries(api):
    api.script = [HttpError(429, headers={"retry-after": "7200"})]
    write("flow.yaml", ONE)
    first, second = tallyrun.run("flow.yaml"), tallyrun.run("flow.yaml")
    assert (first.reason, second.reason, len(api.requests)) == ("quota", "quota", 1)
    assert second.resume_at == first.resume_at > time.time() + 7000


def test_cost_breaks_spend_down_and_names_the_limit_that_would_cut_it():
    searching = costing(0.5, tools=[{"WebSearch": {"query": "q"}}] * 4)
    pipeline = "steps: {a: {prompt: x}, find: {for_each: [1, 2], prompt: x, tools: [WebSearch]}}"
    result = run(pipeline, {"a": costing(0.25), "find[*]": searching})
    found = json.loads(command("cost", "last", "--json").stdout)
    assert {name: it["usd"] for name, it in found["steps"].items()} == {
        "flow: find": 1,
        "flow: a": 0.25,
    }
    assert (list(found["models"]), list(found["runs"])) == (["haiku", "sonnet"], [result.run])
    assert (
        "flow: find. It made 4 searches an item: lower `limits.searches`."
        in command("cost", "last").stdout
    )


def test_agents_share_a_nested_pipelines_limit_instead_of_queueing_for_it(api):
    api.script = [Reply("ok", delay=0.2)]
    write("inner.yaml", "limits: {usd: 0.2}\n" + fan_out(4))
    tallyrun.run(write("flow.yaml", "steps: {n: {pipeline: inner.yaml}}"))
    assert 4000 <= api.requests[0].max_tokens <= 5000
