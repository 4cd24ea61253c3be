"""What the pages say about runs, spend, schedules and findings."""

import re
from datetime import UTC, date, datetime, timedelta

from support.pages import parse, text, texts
from support.pipelines import calls, run, write

import tallyrun
from tallyrun import schedule
from tallyrun.service.history import open_store
from tallyrun.service.prune import prune
from tallyrun.store import knowledge, spending, tables
from tallyrun.store.records import Spend, StepRecord


def get(client, path=""):
    return parse(client.get(path).raise_for_status().text)


def change(*statements):
    with open_store() as store, store.transaction() as db:
        for statement in statements:
            db.execute(statement)


def test_spend_has_today_the_current_cap_and_pruned_days(client, monkeypatch):
    for step, usd, ago in [("old", 1.5, 1), ("new", 0.02, 0)]:
        result = run(f"steps: {{{step}: {{prompt: x}}}}", {step: {"$answer": "A.", "$usd": 1}})
        id, day = result.run, str(date.today() - timedelta(days=ago))
        with open_store() as store, store.transaction() as db:  # real money, unlike the script's
            spending.charge(db, calls(result)[0].id, [day], Spend(usd))
    monkeypatch.setenv("TALLYRUN_DAY_USD", "7")
    today = get(client, "spend?days=1")
    assert texts(today, ".tiles dd")[:2] == ["$0.02 of $7.00", "$6.98"]
    assert texts(today, ".ranked")[:2] == ["flow: new $0.02", f"{id} $0.02"]
    assert texts(get(client, "spend"), ".ranked")[:2] == ["flow: old $1.50", "flow: new $0.02"]
    week = get(client, "spend?days=7").select(".chart rect")
    assert [it["height"] for it in week] == ["0.00%"] * 5 + ["100.00%", "1.33%"]
    prune(0)
    page = get(client, "spend")
    assert texts(page, ".tiles dd")[1] == "$1.52" and not page.select(".ranked a")
    assert texts(page, ".ranked")[:2] == ["flow: old $1.50", "flow: new $0.02"]


def test_a_paused_fan_out_counts_every_item_and_names_no_command(client):
    flow = "steps: {s: {for_each: [1, 2, 3, 4], concurrency: 1, prompt: '{{ item }}'}}"
    run(flow, {"s[*]": {"$answer": "A.", "$usd": 0.2}}, usd=0.5)
    page = get(client, "runs/last")
    assert "2 of 4 items" in text(page.select_one("#step-s"))
    assert texts(page, "#graph li") == ["s 2 done, paused"]
    assert "its cap of $0.50" in text(page.select_one("#notes"))
    assert "is enough to finish" in text(page.select_one("[id^=resume]"))
    assert "tallyrun resume" not in text(page.main) and not page.select("#heading button")
    assert "scripted" in text(page.select_one("#tiles")) and "scripted" in text(get(client).table)


def test_rounds_are_shown_from_the_first_verdict(client):
    flow = "steps: {d: {prompt: x, review: {panel: [{name: critic, prompt: Judge.}]}}}"
    drafts = [{"$answer": "A.", "$usd": 0.1}, {"$answer": "B.", "$usd": 5}]
    result = run(flow, {"d": drafts, "d/*/critic": {"score": 10, "feedback": "Dull."}}, usd=1)
    assert result.outcome == "paused"
    page = get(client, "runs/last")
    assert texts(page, "#reviews tr")[1:3] == ["critic 10", "Mean 10"]
    assert texts(page, "#reviews pre") == ["Dull."]


def test_a_failed_command_shows_the_end_of_its_output(client):
    run("steps: {c: {run: 'seq 5000; echo The $((1 + 1))nd cause; exit 1'}}")
    note = get(client, "runs/last").select_one("#notes li")
    assert text(note).endswith("5000 The 2nd cause All of it") and len(text(note)) < 200
    whole = get(client, f"http://localhost{note.a['href']}").select_one("#content pre").text
    assert whole.split()[:5000] == [str(n) for n in range(1, 5001)]
    row = text(get(client, "runs/last").select_one("#step-c small"))
    assert row.startswith("seq 5000;") and row.endswith("… The 2nd cause")
    step = get(client, "runs/last/step?path=c")
    assert step.select_one("#why a")["href"] == note.a["href"]


def test_a_running_run_shows_its_graph_and_what_its_agents_do(client):
    flow = "steps: {a: {prompt: x}, b: {prompt: '{{ a }}', tools: [Read]}, c: {value: '{{ b }}'}}"
    reads = {"$answer": "B.", "$tools": [{"Read": {"file_path": "flow.yaml"}}]}
    call = calls(run(flow, {"a": "A.", "b": reads}), "b")[0]
    change(  # back to the moment before b answered
        tables.leases.insert().values(id="live", expires=2**40),
        tables.runs.update().values(outcome="running", ended=None, lease="live"),
        tables.steps.delete().where(tables.steps.c.path != "a"),
        tables.calls.update()
        .where(tables.calls.c.id == call.id)
        .values(outcome="running", lease="live"),
        tables.tickets.insert().values(lease="live", held=0, accounts=[], waiting=False),
        tables.call_events.delete().where(tables.call_events.c.kind == "said"),
    )
    page = get(client, "runs/last")
    assert texts(page, "#graph li") == ["a complete", "b running", "c waiting"]
    assert len(page.select("#graph path")) == 2 and not page.select("#revise")
    assert texts(page, "#now p") == ['Last used Read {"file_path": "flow.yaml"}']
    assert not page.select("#queued")
    change(
        tables.tickets.update().values(waiting=True, call=call.id),
        tables.tickets.insert().values(lease="live", held=0, accounts=[], waiting=False),
    )
    waiting, queued = texts(get(client, "runs/last"), "#now li")
    assert "the day's cap" in waiting and "In the queue: 1 agent." in queued
    assert "waits for other agents" in text(get(client).table)

    change(
        tables.tickets.delete(),
        tables.calls.update().filter_by(id=call.id).values(outcome="retried", error="Overloaded."),
        tables.runs.update().values(stop=True),
    )
    page = get(client, "runs/last")
    stopping, retrying = texts(page, "#now li")
    assert stopping.startswith("stopping") and retrying.endswith("again shortly. Overloaded.")
    assert not page.select("#cancel") and "waits" not in text(get(client).table)

    change(  # a step that stores nothing while it works
        tables.runs.update().values(stop=False),
        tables.steps.insert().values(
            vars(StepRecord("complete", path="b")) | {"run": tallyrun.show().run}
        ),
    )
    page = get(client, "runs/last")
    assert texts(page, "#graph li")[2] == "c running" and texts(page, "#now li") == [
        "c value, running"
    ]


def test_time_spent_waiting_for_money_is_not_work(client):
    answers = {"s[*]": {"$answer": "A.", "$usd": 0.6, "$seconds": 0.3}}
    result = run("steps: {s: {for_each: [1, 2], prompt: '{{ item }}'}}", answers, usd=1)
    first, second = calls(result)
    assert first.waited == 0 and 0.2 < second.waited <= second.ended - second.started

    change(  # as if another run had held the money for a minute
        tables.calls.update().filter_by(id=second.id).values(waited=60, ended=second.started + 61),
        tables.runs.update().values(ended=second.started + 61),
    )
    page = get(client, "runs/last")
    assert re.fullmatch(r"\d\.\ds and 5\d\.\ds idle", texts(page, "#tiles dd")[1])
    assert texts(page, "#calls .number")[2] == "1.0s"


def test_a_long_graph_opens_where_the_run_stands(client):
    chain = {f"s{n}": {"value": "x", "after": [f"s{n - 1}"] if n else []} for n in range(120)}
    chain["s110"] = {"approve": "Go on?", "after": "s109"}
    run({"steps": chain})
    assert texts(get(client, "runs/last"), "#graph li")[9:11] == ["s109 complete", "s110 paused"]
    assert len(get(client, "runs/last?graph=1").select("#graph li")) == 100


def test_refusals_name_no_command_and_remarks_are_not_problems(client):
    write(
        "own.py",
        "from tallyrun import context as c\ndef go(): c().remark('A'); c().degrade('B')",
    )
    id = run("steps: {a: {call: 'own.py:go'}}").run
    page = get(client, "runs/last")
    assert (texts(page, "#notes li"), texts(page, "#remarks li")) == (["a: B"], ["A"])
    replies = (
        client.post(f"runs/{id}/approve"),
        client.post("knowledge/forget"),
        client.get("runs/x"),
    )
    assert [text(parse(it.text).select_one("#message")) for it in replies] == [
        f"The run '{id}' is not waiting for approval.",
        "There is no finding 0.",
        "There is no run 'x'.",
    ]


def test_runs_are_found_by_their_inputs_and_the_filter_stays(client):
    flow = "inputs: {topic: {}}\nsteps: {a: {value: x}}"
    first, _ = (run(flow, {}, {"topic": it}).run for it in ('Über "빵" 100%', "Cats"))
    for word in ("über", '"빵"', "100%"):
        page = parse(client.get("", params={"q": word, "outcome": "complete"}).text)
        assert texts(page, ".runs a") == [first]
    assert page.select_one("[role=search] [name=outcome]")["value"] == "complete"


def test_every_finding_can_be_reached_forgotten_and_followed_up(client):
    day = "2026-01-01"
    found = [knowledge.Finding(f"Cell {n} lasts", f"t{n % 2}", [], day, day) for n in range(260)]
    with open_store() as store:
        knowledge.add(store, found, "test")
    for query, shown in [("", 260), ("q=cell", 260), ("topic=t1", 130), ("q=cell&topic=t1", 130)]:
        last = get(client, f"knowledge?{query}&page=99")
        assert text(last.select_one(".pager span")).endswith(f"{shown} of {shown}")

    id = last.select_one("[name=finding]")["value"]
    after = parse(client.post("knowledge/forget", data={"finding": id, "topic": "t1"}).text)
    assert texts(after, ".chips [aria-current]") == ["t1 129"]
    assert after.select_one("#undo [name=finding]")["value"] == id
    assert "All 260" in text(parse(client.post("knowledge/restore", data={"finding": id}).text))

    swarm = last.select("[name=swarm] option")[1]["value"]
    asked = client.post("knowledge/follow-up", data={"swarm": swarm, "text": "<b>Why?"})
    assert texts(parse(asked.text), "#requests p") == [f"{swarm} <b>Why?"]
    assert not parse(client.post("knowledge/drop").text).select("#requests")


def test_a_schedule_is_not_caught_up_after_a_pause(client):
    flow, script = write("flow.yaml", "steps: {a: {value: Done.}}"), write("answers.yaml", {})
    past = datetime.now(UTC) - timedelta(days=2)
    schedule.install(flow, cron="0 1 1 * *", zone="UTC", timer="none", script=script, now=past)

    def press(action):
        return parse(client.post(f"schedules/{action}", data={"schedule": "flow"}).text)

    assert texts(press("pause"), "main h2") == ["flow paused"]
    assert schedule.tick(past + timedelta(days=100)).entries == []
    assert "01:00 UTC" in texts(press("continue"), "dd")[0]
    assert schedule.tick().entries == []
