"""Runs that wait for a provider's batch API."""

import asyncio
import json
import os
import random
import re
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import forked
from support.batch_apis import AnthropicBatches, OpenAIBatches
from support.batch_kills import AFTER_SUBMITTING, run_with_kills
from support.groups import answer_each
from support.messages_api import HttpError, Reply, thinking, tool
from support.pipelines import calls, log, write
from support.repos import files_on, repository

import tallyrun
from tallyrun import schedule
from tallyrun.engine.batches import collector, timing
from tallyrun.errors import UsageError
from tallyrun.schedule import scheduled_runs, ticks
from tallyrun.service import batches, history
from tallyrun.store import schedules, spending

ITEMS = ["a", "bb", "c\u2028c", "dddd"]
ECHOES = [f"echo {it}" for it in ITEMS]
both = pytest.mark.parametrize("api", [AnthropicBatches, OpenAIBatches], indirect=True)


def echo(request):
    if answers := answer_each(request, "echo {}".format):
        return json.dumps(answers)
    word = re.search(r"Say (.*?) now", request.prompt)[1]
    if request.tools and not request.turn:
        return Reply(thinking(), tool("Read", file_path="note.txt"))
    return Reply(f"echo {word}")


@pytest.fixture
def api(request, monkeypatch):
    with getattr(request, "param", AnthropicBatches)(echo) as server:
        monkeypatch.setenv(server.variable, server.url)
        monkeypatch.setenv("TALLYRUN_API__PROVIDER", server.variable.partition("_")[0].lower())
        monkeypatch.setattr(collector, "APPEAR_SECONDS", 0)
        write("note.txt", "A note.")
        yield server


def flow(items=ITEMS, **step):
    say = {"for_each": items, "prompt": "Say {{ item }} now", "model": "sonnet", **step}
    return write("flow.yaml", {"steps": {"say": say}})


def start(file=None, **options):
    return tallyrun.run(file or flow(), **{"runtime": "api", "batch": True, **options})


def to_the_end(api, result):
    for _ in range(12):
        if result.reason != "batch":
            break
        api.finish()
        result = tallyrun.resume(result.run)
    return result


def held(result):
    """Against the run's cap, and against the day's."""
    with history.open_store() as store, store.transaction() as db:
        assert spending.ahead(db, 10**9) == 0  # no slot is taken
        return [it.held for it in spending.balances(db, 0, [result.run, spending.today(store)])]


def sizes(api):
    return [len(it.bodies) for it in api.batches]


def paid_once(api):
    turns = Counter((it.prompt, it.turn) for it in api.requests if it.usd)
    return set(turns.values()) == {1}


@both
def test_what_is_due_goes_in_one_batch_at_half_price(api):
    waiting = start()
    assert (waiting.outcome, waiting.reason, waiting.cost_usd) == ("paused", "batch", 0)
    assert waiting.resume_at > time.time()
    for_run, for_day = held(waiting)
    assert for_run == for_day == pytest.approx(4 * 16_000 * 5e-6, rel=0.05)
    assert tallyrun.resume().reason == "batch"  # too early, which adds nothing
    assert (sizes(api), len(calls(waiting))) == ([4], 4)
    done = to_the_end(api, waiting)
    assert (done.outcome, done.result, api.direct, held(done)) == ("complete", ECHOES, [], [0, 0])
    assert done.cost_usd == pytest.approx(api.bill)
    assert sum(float(it["cost"] or 0) for it in log(done.folder)) > 0
    assert start(batch=False).cost_usd == pytest.approx(2 * done.cost_usd)


@both
def test_agents_with_tools_go_a_turn_at_a_time(api):
    done = to_the_end(api, start(flow(tools=["Read"], limits={"turns": 2})))
    assert (done.result, sizes(api), api.direct) == (ECHOES, [4, 4], [])
    assert all("A note." in it.tool_results[0] for it in api.requests[4:])
    assert done.cost_usd == pytest.approx(api.bill)


def test_a_long_agent_goes_direct_once_batches_outlast_its_cache(api):
    api.script = [*[Reply(tool("Read", file_path="note.txt"))] * 3, "Done."]
    result = start(flow(["many words " * 6000], tools=["Read"]))
    while result.reason == "batch":
        api.clock.advance(2 * 3600)
        api.finish()
        result = tallyrun.resume()
    assert (result.result, sizes(api), len(api.direct)) == (["Done."], [1, 1], 2)


@pytest.mark.parametrize("worktree", [False, True])
def test_writers_take_turns_in_a_workspace(api, worktree):
    def writer(request):
        word = re.search(r"Say (.*?) now", request.prompt)[1]
        return "Done." if request.turn else Reply(tool("Write", file_path=word, content=word))

    api.script = writer
    file = flow(["x", "y"], tools=["Write"])
    if worktree:
        repository({file.name: {**json.loads(file.read_text()), "workspace": "worktree"}})
    done = to_the_end(api, start(file))
    files = (
        files_on(f"tallyrun/{done.run}") if worktree else {it: Path(it).read_text() for it in "xy"}
    )
    assert (done.outcome, files["x"], files["y"]) == ("complete", "x", "y")
    assert [it.turn for it in api.requests] == [0, 1, 0, 1]


@both
def test_failed_and_expired_requests_go_again_alone(api):
    api.script = lambda request: HttpError(500) if request.number == 0 else echo(request)
    start()
    api.finish(expire=1)
    done = tallyrun.resume()
    assert (done.result, sizes(api), len(api.direct)) == (ECHOES, [4], 2)
    assert done.cost_usd == pytest.approx(api.bill)


def test_groups_of_items_form_again_and_a_missing_item_is_asked_for_alone(api):
    def without_the_second(request):
        if not (group := answer_each(request, "echo {}".format)):
            return echo(request)
        return {"answers": [it for it in group["answers"] if it["answer"] != "echo w1"]}

    api.script = without_the_second
    words = [f"w{n}" for n in range(8)]
    done = to_the_end(api, start(flow(words, per_call=3)))
    assert (done.result, sizes(api)) == ([f"echo {it}" for it in words], [3, 1])
    assert done.cost_usd == pytest.approx(api.bill)


def test_what_the_cap_has_no_room_for_waits_for_the_next_batch(api):
    api.script = lambda request: Reply(*echo(request).blocks, output_tokens=1000)
    waiting = start(usd=0.06)
    assert held(waiting)[0] <= 0.06
    assert tallyrun.resume().reason == "batch"  # not the cap: that money will return
    done = to_the_end(api, waiting)
    assert (done.result, sizes(api)) == (ECHOES, [2, 2])
    assert start(usd=0.001).reason == "budget"


def test_another_run_cannot_spend_what_a_batch_holds_of_the_day(api, monkeypatch):
    monkeypatch.setenv("TALLYRUN_DAY_USD", "0.1")
    first, second = start(), start(batch=False)
    assert (second.reason, api.direct) == ("batch", [])
    to_the_end(api, first)
    assert tallyrun.resume(second.run).result == ECHOES


@both
@pytest.mark.parametrize("lost", ["create", "created"])
def test_a_batch_that_was_never_confirmed_is_looked_for(api, lost):
    api.on_call = lambda what: what == lost and "drop"
    waiting = start()
    api.on_call = lambda what: None
    for _ in range(3):  # somebody else's, of the same size
        api.add({}).results = dict.fromkeys("wxyz", "canceled")
        api.batches[-1].bodies, api.batches[-1].cancelling = dict.fromkeys("wxyz"), True
        api.batches[-1].input_file = "file_gone"
    done = to_the_end(api, waiting)
    assert (done.result, len(api.batches), len(api.requests)) == (ECHOES, 4, 4)
    assert done.cost_usd == pytest.approx(api.bill)


@both
def test_cancelling_cancels_the_batch_and_keeps_what_it_had_finished(api):
    waiting = start()
    api.work(api.batches[0], 1)
    stopped = history.cancel(waiting.run, wait=0)
    assert (stopped.reason, stopped.resume_at) == ("interrupted", None)
    assert api.batches[0].cancelling
    api.finish()
    schedule.tick()
    assert (held(stopped), history.show().cost_usd) == ([0, 0], pytest.approx(api.bill))
    done = to_the_end(api, tallyrun.resume())
    assert (done.result, sizes(api)) == (ECHOES, [4, 3])


@both
def test_near_its_deadline_what_is_left_goes_direct(api, monkeypatch):
    waiting = start(by="1h")
    api.work(api.batches[0], 1)
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 31 * 60)
    assert "has ended the cancelled batch" in tallyrun.resume().notes[0]
    assert api.batches[0].cancelling
    done = to_the_end(api, waiting)
    assert (done.result, sizes(api), len(api.direct)) == (ECHOES, [4], 3)
    assert done.cost_usd == pytest.approx(api.bill)


@pytest.mark.parametrize("by", ["20m", "31m"])
def test_a_deadline_that_is_too_near_for_the_work_means_no_batch(api, by):
    events = []
    done = start(flow(tools=["Read"]), by=by, on_event=events.append)
    assert sum("Too little time" in str(it) for it in events) == 1
    assert (done.result, api.batches, paid_once(api)) == (ECHOES, [], True)


def test_a_batch_that_never_ends_does_not_cost_the_deadline(api, monkeypatch):
    reserved = held(start())[0]
    monkeypatch.setattr(timing, "CANCEL_SECONDS", 0)
    done = tallyrun.resume(batch=False)
    assert (done.result, held(done)) == (ECHOES, [0, 0])
    assert done.cost_usd == pytest.approx(api.bill + reserved)


def test_wait_collects_without_walking_the_pipeline_at_each_look(api, monkeypatch):
    monkeypatch.setattr(timing, "SHORTEST_WAIT", -1)
    monkeypatch.setattr(timing, "LONGEST_WAIT", -1)
    looks, events = [], []
    api.on_call = lambda what: looks.append(what) or (len(looks) == 6 and api.finish())
    assert start(wait=True, on_event=events.append).result == ECHOES
    assert sum(type(it).__name__ == "RunStarted" for it in events) == 2


def test_wait_stays_when_a_tick_puts_the_run_off(api, monkeypatch):
    monkeypatch.setattr(timing, "SHORTEST_WAIT", -0.9)
    monkeypatch.setattr(timing, "LONGEST_WAIT", -0.9)

    def watch(event):
        if "Waiting for a batch" in str(event) and not api.batches[0].ended:
            api.finish()
            run = history.show().run
            with history.open_store() as store, store.transaction() as db:
                schedules.resume_from(db, run, time.time() - 1)

    assert start(wait=True, on_event=watch).result == ECHOES


def test_instructions_of_600_tokens_are_cached_in_a_batch(api):
    prompt = "Be careful with each word.\n" * 90 + "Say {{ item }} now"
    to_the_end(api, start(flow([f"w{n}" for n in range(8)], prompt=prompt)))
    assert sum(it.usage["cache_read_input_tokens"] > 512 for it in api.requests) == 7


RULES = "Be careful with each word.\n" * 1000
WORDS = [f"w{n}" for n in range(8)]


@pytest.mark.parametrize(
    ("place", "tools", "hits", "batched"),
    [
        ("prompt", [], 1, [1, 3, 4]),
        ("agent", [], 0, [1, 3]),
        ("agent", ["Read"], 1, [1, 4, 7, 4]),
        ("prompt", ["Read"], 0, [1, 4, 3]),
    ],
)
def test_long_instructions_are_batched_only_while_that_saves(api, place, tools, hits, batched):
    write("agents/careful.md", f"---\nname: careful\ndescription: Careful.\n---\n{RULES}")
    step = {"agent": "careful"} if place == "agent" else {"prompt": RULES + "Say {{ item }} now"}
    api.cache_hits, events = hits, []
    result = start(flow(WORDS, tools=tools, **step))
    assert "7 more will follow, once it is known" in result.notes[0]
    assert (tallyrun.resume().reason, sizes(api)) == ("batch", [1])  # too early
    while result.reason == "batch":
        reserved, before = held(result)[0], api.bill
        api.clock.advance(40 * 60)
        api.finish()
        assert api.bill - before <= reserved
        result = tallyrun.resume(on_event=events.append)
    assert (result.result, sizes(api)) == ([f"echo {it}" for it in WORDS], batched)
    assert (result.cost_usd, paid_once(api)) == (pytest.approx(api.bill), True)
    assert sum("miss the prompt cache" in str(it) for it in events) == 1 - hits
    misses = sum(not it.usage["cache_read_input_tokens"] for it in api.requests)
    assert misses == 1 if hits else misses <= sum(batched) + 1


def test_a_trial_that_expires_does_not_hold_up_the_rest(api):
    start(flow(WORDS, prompt=RULES + "Say {{ item }} now"))
    api.finish(expire=1)
    assert to_the_end(api, tallyrun.resume()).outcome == "complete"
    assert (sizes(api), len(api.direct)) == ([1, 3, 4], 1)


@both
def test_a_choice_among_texts_is_enforced_and_not_spelt_out_in_each_prompt(api):
    api.script = ['{"kind": "bug"}']
    done = to_the_end(api, start(flow(["a"], output={"kind": {"enum": ["bug", "wish"]}})))
    assert done.result == [{"kind": "bug"}]
    assert api.requests[0].schema["properties"]["kind"]["enum"] == ["bug", "wish"]
    assert "wish" not in api.requests[0].prompt


@both
def test_a_schedule_submits_and_a_later_tick_collects(api, monkeypatch):
    def here(store, runs, now):
        asyncio.run(scheduled_runs.drive(str(now), *runs))

    monkeypatch.setattr(ticks, "launch", here)
    monkeypatch.setattr(ticks, "_wait", lambda *_: [])
    now = datetime.now(UTC)
    due = now + timedelta(minutes=1)
    cron = f"{due.minute} {due.hour} * * *"
    schedule.install(flow(), cron=cron, zone="UTC", runtime="api", by="6h", timer="none", now=now)
    first = schedule.tick(due)
    assert (first.entries[0].reason, first.exit_code, sizes(api)) == ("batch", 0, [4])
    api.finish()
    assert schedule.tick(due + timedelta(minutes=2)).entries[0].status == "complete"


def test_a_refused_batch_holds_nothing_and_says_how_to_go_on(api):
    api.on_call = lambda what: HttpError(404)
    refused = start()
    assert (refused.resume_at, held(refused)) == (None, [0, 0])
    assert "--no-batch" in refused.notes[0]
    assert tallyrun.resume(batch=False).result == ECHOES


def test_without_batches_it_is_an_error_before_anything_starts(api, monkeypatch):
    with pytest.raises(UsageError, match="claude has no batches"):
        start(runtime="claude")
    monkeypatch.setenv("TALLYRUN_API__PROVIDER", "google")
    with pytest.raises(UsageError, match="cannot be batched"):
        start()
    assert start(runtime=None, script=write("answers.yaml", {"say[*]": "x"})).outcome == "complete"


def test_deadlines():
    night = datetime(2030, 1, 1, 23, 0)
    assert batches.deadline("7:00", night) == datetime(2030, 1, 2, 7, 0)
    assert batches.deadline("1h30m", night) == datetime(2030, 1, 2, 0, 30)
    assert batches.deadline("2030-02-01 08:00", night) == datetime(2030, 2, 1, 8, 0)
    for bad in ("", "soon", "25:00", "7", "2029-01-01"):
        with pytest.raises(UsageError, match="Give --by"):
            batches.deadline(bad, night)


@pytest.mark.parametrize(
    ("api", "seed"), [(AnthropicBatches, 0), (OpenAIBatches, 1)], indirect=["api"]
)
def test_kills_before_a_commit_neither_lose_a_batch_nor_pay_for_it_twice(api, seed):
    result, killed_after = run_with_kills(api, seed, kills=3, first=AFTER_SUBMITTING)
    assert "created" in killed_after and held(result) == [0, 0]


def test_kills_neither_lose_a_batch_nor_pay_for_it_twice(api, tmp_path):
    chance, process = random.Random(1), None
    moments = ["create", "created", "retrieve", "results", "created"]

    def kill(what):
        if process and what == moment:
            time.sleep(chance.uniform(0, 0.01))
            process.kill()
            process.join()
            return what == "create" and "drop"
        return None

    api.on_call = kill
    words = ["run", str(flow(tools=["Read"])), "--runtime", "api", "--batch"]
    for moment in moments:  # noqa: B007
        process = forked.start(words, tmp_path, dict(os.environ), os.devnull, tmp_path / "err")
        process.join(120)
        assert process.exitcode == -9, (tmp_path / "err").read_text()
        words, process = ["resume"], None
        api.finish()
        if not api.batches:  # it takes two looks to be sure that there is none
            with history.open_store() as store:
                for _ in range(2):
                    asyncio.run(batches.collect(store, history.show().run))
    done = to_the_end(api, tallyrun.resume())
    assert (done.result, sizes(api), paid_once(api)) == (ECHOES, [4, 4], True)
    assert done.cost_usd == pytest.approx(api.bill)
