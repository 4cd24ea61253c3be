import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.claude import stand_in
from support.pipelines import command, start, until, write

import tallyrun
from tallyrun import schedule
from tallyrun.engine.calls import retries
from tallyrun.schedule import occurrences
from tallyrun.service.history import open_store
from tallyrun.store import queries, schedules
from tallyrun.store.leases import Lease

pytestmark = pytest.mark.filterwarnings("ignore:subprocess .* is still running:ResourceWarning")

DATED = {"a": {"value": "{{ run.date }}"}}
ASKING = {"a": {"prompt": "Go."}}
# Says which process runs it, then waits to be let go.
HELD = {"a": {"run": "echo $PPID >pid; until [ -e go ]; do sleep .05; done", "idempotent": True}}


def night(day, hour=1, minute=0):
    return datetime(2026, 3, day, hour, minute, tzinfo=UTC)


def install(steps, name="flow", answers=None, **choices):
    if answers:
        choices["script"] = write("answers.yaml", answers)
    choices = {"cron": "0 1 * * *", "zone": "UTC", "now": night(1, 0), **choices}
    schedule.install(write(f"{name}.yaml", {"steps": steps}), timer="none", **choices)


def history(name="flow"):
    [found] = [each for each in schedule.schedules(50) if each.name == name]
    return [(it.at.day, it.words) for it in reversed(found.recent)]


def runs():
    with open_store() as store:
        return queries.recent_runs(store, 100)


def queues(now):
    """What a tick would set to work."""
    with open_store() as store:
        with store.transaction() as db:
            installed = schedules.installed(db)
        for each in installed.values():
            occurrences.claim(store, each, now.timestamp())
        occurrences.adopt(store, now.timestamp())
        return occurrences.queues(store, now.timestamp())


def held_process():
    pid = int(until(lambda: Path("pid").exists() and Path("pid").read_text()))
    Path("pid").unlink()
    return pid


def wait_until_idle():
    def idle():
        with open_store() as store, store.transaction() as db:
            return not any(turn.busy for turn in schedules.unfinished(db, "flow"))

    until(idle)


def subjects(inbox):
    return [message["Subject"] for message in inbox.messages]


def test_a_pipelines_own_schedule_starts_nothing_until_it_is_installed():
    write("pipelines/own.yaml", {"schedule": {"cron": "* * * * *"}, "steps": DATED})
    assert schedule.tick(datetime.now(UTC) + timedelta(days=1)) == schedule.Tick([], [])
    assert not runs()


def test_a_run_has_its_local_date_its_inputs_its_cap_and_its_project(project, monkeypatch):
    own = {"cron": "10 4 * * 1-5", "zone": "Asia/Singapore", "inputs": {"a": "own", "b": "own"}}
    steps = {"here": {"run": "pwd"}, "all": {"value": "{{ [run.date, a, b, here | trim] }}"}}
    write("flow.yaml", {"inputs": {"a": None, "b": None}, "schedule": own, "steps": steps})
    schedule.install("flow.yaml", {"b": "given"}, usd=0.5, timer="none", now=night(1, 0))
    monkeypatch.chdir("/")
    assert not schedule.tick(night(1, 20, 9)).entries
    done = schedule.tick(night(1, 20, 10))  # Sunday in UTC
    result = tallyrun.show(done.entries[0].run)
    assert result.result == ["2026-03-02", "own", "given", str(project)]
    assert (done.exit_code, result.cap_usd) == (0, 0.5)


@pytest.mark.parametrize("hour", [1, 2])
@pytest.mark.parametrize("change", ["2026-03-08", "2026-11-01"])
def test_ticks_through_a_clock_change_claim_each_date_once(hour, change):
    day = datetime.fromisoformat(change).replace(tzinfo=UTC)
    first = day - timedelta(days=1)
    install(DATED, cron=f"30 {hour} * * *", zone="America/New_York", now=first)
    with open_store() as store:
        for step in range(3 * 72):
            with store.transaction() as db:
                record = schedules.installed(db)["flow"]
            occurrences.claim(store, record, first.timestamp() + step * 1200)
    assert [day for day, _ in history()] == [(first + timedelta(days=n)).day for n in range(3)]


def test_many_ticks_at_once_make_one_run():
    install({"a": {"run": "echo once >>count"}})
    with ThreadPoolExecutor(2) as pool:
        ticks = list(pool.map(schedule.tick, [night(1)] * 2))
    assert not any(each.problems for each in ticks)
    install({"a": {"run": "echo once >>count"}})  # even from before that time again
    assert not schedule.tick(night(1, 1, 1)).problems
    assert (Path("count").read_text(), len(runs())) == ("once\n", 1)


def test_a_time_is_not_lost_with_the_processes_that_claimed_it():
    install(DATED)
    [[run]] = queues(night(1))
    with open_store() as store, Lease(store) as lease:
        assert occurrences.take(lease, run, night(1).timestamp())
        assert not occurrences.take(lease, run, night(1).timestamp())
    assert [it.status for it in schedule.tick(night(1, 1, 1)).entries] == ["complete"]
    assert [it.run for it in runs()] == [run]


def test_after_downtime_one_run_catches_up_and_the_list_shows_the_rest():
    install(DATED)
    queues(night(1))  # claimed just before the power went
    schedule.tick(night(5, 9))
    assert (len(runs()), tallyrun.show().result) == (1, "2026-03-05")
    shown = command("schedule", "list").stdout
    assert "Sun 2026-03-01 01:00  missed (" in shown
    assert "Mon 2026-03-02 01:00  missed 3 times" in shown
    assert "Thu 2026-03-05 01:00  complete, caught up" in shown


def test_a_long_run_is_not_overlapped_and_holds_up_nothing_else():
    install(HELD)
    install(DATED, "other", now=night(2, 0))
    schedule.tick(night(1), wait=False)
    held_process()
    done = schedule.tick(night(2))
    assert {(it.schedule, it.status) for it in done.entries} == {
        ("flow", "skipped"),
        ("other", "complete"),
    }
    Path("go").touch()
    wait_until_idle()
    assert [(it.schedule, it.status) for it in schedule.tick(night(2, 2)).entries] == [
        ("flow", "complete")
    ]
    assert history() == [(1, "complete"), (2, "skipped (the last run was still going)")]


def test_a_failure_is_told_once_and_never_retried(inbox):
    install({"a": {"run": "echo broken >&2; exit 1"}}, now=datetime.now(UTC) - timedelta(days=1))
    done = command("tick", "--json")
    assert (done.returncode, json.loads(done.stdout)["entries"][0]["status"]) == (1, "failed")
    assert schedule.tick() == schedule.Tick([], [])
    assert subjects(inbox) == ["tallyrun: flow failed"]
    assert "broken" in inbox.messages[0].get_body(("plain",)).get_content()


def test_a_quota_pause_holds_its_schedule_until_the_reset(inbox, api, monkeypatch):
    reset = int(time.time()) + 7200
    info = {"status": "rejected", "resetsAt": reset}
    event = {"type": "rate_limit_event", "rate_limit_info": info, "uuid": "u", "session_id": "s"}
    edit = f"lambda m: [m, {event!r}] if 'requesting' in json.dumps(m) else [m]"
    stand_in(monkeypatch, f"relay({edit})", loggedIn=True)
    install(ASKING)
    assert schedule.tick(night(1)).exit_code == 4
    paused = tallyrun.show()
    assert (paused.reason, paused.resume_at, paused.payer) == ("quota", reset, "subscription")
    assert queues(night(2)) == queues(night(3)) == []
    schedule.tick(night(3))
    assert subjects(inbox) == ["tallyrun: flow paused (quota)"]
    assert history() == [(1, "paused (quota)"), (2, "missed (a later time runs)"), (3, "due")]
    with open_store() as store:
        assert occurrences.queues(store, reset - 1) == []
        [[first, _]] = occurrences.queues(store, reset)
    assert first == paused.run
    tallyrun.cancel(paused.run)
    assert [len(queue) for queue in queues(night(3))] == [1]


def test_an_outage_pauses_and_a_later_tick_goes_on(api, monkeypatch):
    monkeypatch.setattr(retries, "RETRIES", 0)
    monkeypatch.setattr(retries, "SHORTEST_PAUSE", 0)
    with api.outage():
        paused = tallyrun.run(write("flow.yaml", {"steps": ASKING}), runtime="api")
    assert paused.reason == "outage"
    until(lambda: time.time() > paused.resume_at)
    schedule.tick()
    assert tallyrun.show(paused.run).result == "OK"


def test_after_the_reset_paused_runs_go_on_and_the_time_that_waited_catches_up():
    install(ASKING, answers={"a": {"$pause": "quota"}})
    schedule.tick(night(1))
    by_hand = tallyrun.run("flow.yaml", script="answers.yaml")
    write("answers.yaml", {"a": "Done."})
    until(lambda: time.time() > by_hand.resume_at)
    assert schedule.tick(night(2)).exit_code == 0
    assert history() == [(1, "complete"), (2, "complete, caught up")]
    assert [it.outcome for it in runs()] == ["complete"] * 3


@pytest.mark.parametrize(
    ("steps", "usd", "day_usd", "resumed"),
    [(ASKING, 5, 0.5, True), (ASKING, 0.5, 5, False), ({"a": {"approve": "Yes?"}}, 5, 5, False)],
    ids=["the day's cap", "the run's cap", "approval"],
)
def test_only_a_pause_that_ends_by_itself_is_resumed(monkeypatch, steps, usd, day_usd, resumed):
    monkeypatch.setenv("TALLYRUN_DAY_USD", str(day_usd))
    script = write("answers.yaml", {"a": {"$usd": 1}})
    paused = tallyrun.run(write("flow.yaml", {"steps": steps}), script=script, usd=usd)
    assert paused.outcome == "paused"
    assert queues(datetime.now(UTC)) == []
    assert queues(datetime.now(UTC) + timedelta(days=1, hours=1)) == [[paused.run]] * resumed


def test_a_crash_and_a_shutdown_are_resumed_and_a_cancelled_run_is_not(inbox):
    install({"first": {"run": "echo paid >>count"}, "a": {**HELD["a"], "after": "first"}})
    for number in (signal.SIGKILL, signal.SIGTERM):
        schedule.tick(night(1), wait=False)
        os.kill(held_process(), number)
        wait_until_idle()
    schedule.tick(night(1), wait=False)
    held_process()
    assert tallyrun.cancel().outcome == "paused"
    wait_until_idle()
    schedule.tick(night(1))
    assert queues(night(1, 23)) == []
    assert (Path("count").read_text(), len(runs()), subjects(inbox)) == ("paid\n", 1, [])


def test_ctrl_c_on_a_tick_stops_its_run_for_good():
    install(HELD, now=datetime.now(UTC) - timedelta(days=1))
    with start("tick") as tick:
        held_process()
        tick.send_signal(signal.SIGINT)
    assert (tick.returncode, tallyrun.show().reason) == (130, "interrupted")
    assert queues(datetime.now(UTC)) == []


def test_a_run_that_keeps_crashing_is_left_to_a_person(inbox):
    install({"a": {"run": "echo try >>count; kill -9 $PPID", "idempotent": True}})
    assert [schedule.tick(night(1)).exit_code for _ in range(5)] == [1, 1, 1, 1, 0]
    assert Path("count").read_text() == "try\n" * 3
    [message] = inbox.messages
    assert "died 3 times" in message.get_body(("plain",)).get_content()


def test_a_changed_payer_is_refused_and_told_once(inbox, api, monkeypatch):
    stand_in(monkeypatch, loggedIn=True)
    install(ASKING)
    assert schedule.schedules()[0].payer == "subscription"  # though there is a key too
    stand_in(monkeypatch, loggedIn=False)
    for day in (1, 2):
        done = schedule.tick(night(day))
        assert done.exit_code == 1
        assert "changed from subscription to API key" in done.entries[0].problem
    assert (api.requests, runs(), subjects(inbox)) == ([], [], ["tallyrun: flow could not start"])


def test_an_expired_login_pauses_and_alerts_once(inbox):
    install(ASKING, answers={"a": {"$pause": "login"}})
    assert [schedule.tick(at).exit_code for at in (night(1), night(1, 2), night(2))] == [4, 0, 4]
    assert subjects(inbox) == ["tallyrun: flow paused (login)"]


def test_a_notice_outlasts_a_long_outage(inbox):
    install(DATED)
    Path("flow.yaml").unlink()
    inbox.refuse = {"me@example.com"}
    assert sum(bool(schedule.tick(night(1)).problems) for _ in range(30)) == 10
    inbox.refuse = set()
    for _ in range(35):
        schedule.tick(night(1))
    assert len(inbox.messages) == 1


def test_a_full_log_is_kept_beside_the_new_one():
    install(DATED)
    with open_store() as store:
        log = write(store.home / "schedules.log", "x" * 5 * 2**20)
    schedule.tick(night(1))
    assert log.stat().st_size < 1000
    assert log.with_suffix(".log.1").stat().st_size == 5 * 2**20


def test_a_notice_that_reached_nobody_is_tried_again(inbox):
    install(DATED)
    Path("flow.yaml").unlink()
    inbox.refuse = {"me@example.com"}
    assert "Could not notify you" in schedule.tick(night(1)).problems[0]
    inbox.refuse = set()
    for _ in range(2):
        assert not schedule.tick(night(1)).problems
    [message] = inbox.messages
    assert "no pipeline file" in message.get_body(("plain",)).get_content()
