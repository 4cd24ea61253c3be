"""Using a cap well: how much of it is spent, what a pause advises, and stopping without waste."""

import re
import signal
from pathlib import Path

import pytest
from support.long_agent import LongAgent
from support.messages_api import MessagesApi, Reply, search, tool
from support.pipelines import command, read_until, resume, run, start, until, write

import tallyrun


@pytest.fixture
def api(monkeypatch):
    with MessagesApi() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("TALLYRUN_RUNTIME", "api")
        yield server


def flow(**step):
    return write("flow.yaml", {"steps": {"a": {"prompt": "x", "model": "opus", **step}}})


def advised(paused):
    assert paused.reason == "budget"
    return float(re.search(r"--usd (\d+\.\d+)", paused.notes[0])[1])


def test_a_prompt_is_counted_when_its_bound_by_bytes_is_in_the_way(api):
    long = flow(prompt="word " * 40_000)  # 50,000 tokens, and $1 at one for each byte
    assert tallyrun.run(long, usd=5).outcome == "complete"
    assert api.counted == []
    assert tallyrun.run(long, usd=0.4).outcome == "complete"
    assert len(api.counted) == 1
    assert tallyrun.run(long, usd=0.2).reason == "budget"


def test_a_long_agent_finishes_under_the_cap_that_its_pause_advises(api, tmp_path):
    api.script = agent = LongAgent(turns=48, tokens=135_000)
    agent.prepare()
    paused = tallyrun.run(flow(**agent.step(tmp_path / "outbox")), usd=1)
    assert 0.55 < api.bill <= 1
    assert advised(paused) < 8
    api.clock.advance(3600)
    assert tallyrun.resume(usd=advised(paused)).outcome == "complete"


def test_a_long_agent_has_spent_most_of_the_cap_when_it_pauses(api, tmp_path):
    api.script = agent = LongAgent(turns=100, tokens=280_000)
    agent.prepare()
    paused = tallyrun.run(flow(**agent.step(tmp_path / "outbox")), usd=3)
    assert paused.reason == "budget"
    assert 0.8 * 3 <= api.bill <= 3


@pytest.mark.parametrize(
    ("pipeline", "needs"),
    [
        ("steps: {a: {for_each: range(40), prompt: x}}", 10),
        ("steps: {a: {for_each: range(8), prompt: x}, b: {for_each: a, prompt: x}}", 4),
        ("steps: {a: {for_each: range(9), pipeline: in.yaml}, b: {prompt: '{{ a }}'}}", 4.75),
    ],
)
def test_the_advised_cap_covers_the_items_and_steps_that_are_left(pipeline, needs):
    write("in.yaml", "steps: {x: {prompt: x}, y: {prompt: '{{ x }}'}}")
    paid = {"$answer": "Done.", "$usd": 0.25}
    usd = advised(run(pipeline, {"*": paid, "*/*": paid}, usd=0.6))
    done = resume(usd=usd)
    assert (done.outcome, done.cost_usd) == ("complete", needs)
    assert usd < 2 * needs


def test_a_search_that_is_larger_than_was_held_for_fits_in_the_spare_part(api):
    def script(request):
        if request.can_search:
            found = search("q", ["https://example.org/"])
            return Reply(*found, "Found.", added_input=180_000)
        return Reply(tool("WebSearch", query=f"query {len(api.requests)}"))

    api.script = script
    step = flow(model="haiku", tools=["WebSearch"], limits={"searches": 99})
    paused = tallyrun.run(step, usd=0.97)
    assert (paused.reason, paused.cost_usd) == ("budget", pytest.approx(api.bill))
    assert 0.8 < api.bill <= 0.97


def test_a_broken_stream_is_assumed_at_its_counted_prompt(api):
    api.script = [Reply("One. ", "Two.", fault="disconnect", output_tokens=10**6), "Done."]
    result = tallyrun.run(flow(prompt="word " * 40_000))
    assert result.assumed_usd > 0
    assert result.cost_usd == pytest.approx(api.bill)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, "cancel"])
def test_a_stop_lets_requests_end_and_starts_nothing_new(api, how):
    api.script = lambda request: Reply(
        tool("Bash", command="touch ran") if "item 0" in request.prompt else "Done.", delay=3
    )
    items = {"for_each": [0, 1, 2], "concurrency": 2, "prompt": "item {{ item }}"}
    with start("run", flow(**items, tools=["Bash"], workspace="empty")) as process:
        until(lambda: len(api.requests) == 2)
        tallyrun.cancel() if how == "cancel" else process.send_signal(how)
        assert "Waiting for requests in flight" in process.communicate(timeout=30)[1]
    paused = tallyrun.show()
    assert (process.returncode, paused.reason, len(api.requests)) == (4, "interrupted", 2)
    assert (paused.cost_usd, paused.assumed_usd) == (pytest.approx(api.bill), 0)
    assert not list(Path(paused.folder).rglob("ran"))
    api.script = ["Done."]
    assert tallyrun.resume().outcome == "complete"
    assert sum("item 1" in it.prompt for it in api.requests) == 1


def test_a_second_ctrl_c_stops_at_once(api):
    api.script = [Reply("Done.", delay=600)]
    with start("run", flow()) as process:
        until(lambda: api.requests)
        process.send_signal(signal.SIGINT)
        read_until(process, "Ctrl-C again")
        process.send_signal(signal.SIGINT)
        assert "paused (interrupted)" in process.communicate(timeout=30)[1]
    assert tallyrun.show().assumed_usd >= api.bill > 0


def test_the_first_line_gives_the_size_and_the_likely_cost():
    write("flow.yaml", "steps: {a: {for_each: [1, 2, 3], prompt: x, review: {rework: 1}}}")
    script = write("answers.yaml", {"*": {"$answer": "Done.", "$usd": 0.5}})
    first, second = (
        command("run", "flow.yaml", "--script", script).stderr.splitlines()[0] for _ in range(2)
    )
    assert first.endswith("a cap of $5.00; up to 6 agents, likely cost not known yet")
    assert second.endswith("up to 6 agents, likely cost $1.50")
