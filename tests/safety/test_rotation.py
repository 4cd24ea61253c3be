"""`rotate` moves on once for each scheduled run."""

from datetime import UTC, datetime, timedelta

from support.pipelines import command, write

import tallyrun
from tallyrun import schedule

MONDAY = datetime(2027, 3, 1, tzinfo=UTC)
PICK = "{{ [rotate(range(7) | list), rotate(range(7) | list, days=1)] }}"


def install(steps):
    write("flow.yaml", {"steps": steps})
    schedule.install("flow.yaml", cron="0 1 * * mon", zone="UTC", timer="none", now=MONDAY)


def week(number):
    schedule.tick(now=MONDAY + timedelta(weeks=number, hours=1))
    return tallyrun.show()


def test_it_advances_by_one_past_missed_times_and_pruning_unless_days_is_given():
    install({"pick": {"value": PICK}})
    assert [week(it).result for it in (0, 1, 5)] == [[0, 0], [1, 0], [2, 0]]
    assert command("prune", "--older-than", "0").returncode == 0
    assert week(6).result == [3, 0]


def test_a_run_keeps_its_place_when_it_is_resumed_or_branched():
    install({"gate": {"run": "test -e open"}, "pick": {"value": PICK, "after": "gate"}})
    _, second, _ = map(week, range(3))
    write("open", "")
    assert tallyrun.resume(second.run).result == [1, 0]
    assert tallyrun.resume(second.run, from_step="pick").result == [1, 0]
