import json
from datetime import UTC, date, datetime, timedelta
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import command, write

from tallyrun import FileError, UsageError, schedule
from tallyrun.definition import cron_times
from tallyrun.service import project

STEPS = "steps: {a: {value: 1}}\n"
# Changes at 02:00, at midnight, at 23:00, and by half an hour.
ZONES = ["America/New_York", "America/Santiago", "America/Nuuk", "Australia/Lord_Howe", "UTC"]


def upcoming(cron, zone, start, count):
    write("flow.yaml", STEPS)
    found = schedule.upcoming("flow.yaml", start, count, cron=cron, zone=zone)
    return [each.isoformat(timespec="minutes") for each in found]


def test_a_time_that_the_clocks_skip_comes_right_after_the_gap():
    assert upcoming("30 2 * * *", "America/New_York", "2026-03-07", 3) == [
        "2026-03-07T02:30-05:00",
        "2026-03-08T03:00-04:00",
        "2026-03-09T02:30-04:00",
    ]


def test_a_time_that_the_clocks_repeat_comes_once():
    assert upcoming("30 1 * * *", "America/New_York", "2026-11-01", 2) == [
        "2026-11-01T01:30-04:00",
        "2026-11-02T01:30-05:00",
    ]
    in_the_second_passing = "2026-11-01T01:10-05:00"
    assert upcoming("30 1 * * *", "America/New_York", in_the_second_passing, 1) == [
        "2026-11-02T01:30-05:00"
    ]


@given(st.sampled_from(ZONES), st.sampled_from([0, 1, 2, 3, 23]), st.sampled_from([0, 15, 30]))
def test_a_daily_time_comes_once_for_each_date_of_a_year(zone, hour, minute):
    cron, moment, dates = f"{minute} {hour} * * *", datetime(2026, 1, 1, tzinfo=UTC).timestamp(), []
    for _ in range(365):  # each from the last, as ticks go
        moment = next(cron_times.after(cron, zone, moment)).timestamp()
        dates.append(cron_times.local_date(cron, zone, moment))
    assert dates[0] - date(2025, 12, 31) <= timedelta(days=2)
    assert dates == [dates[0] + timedelta(days=n) for n in range(365)]


def test_an_hourly_schedule_keeps_to_elapsed_time_through_a_change():
    start = datetime(2026, 11, 1, 3, tzinfo=UTC).timestamp()
    found = islice(cron_times.after(cron_times.cron("@hourly"), "America/New_York", start), 6)
    assert [each.timestamp() - start for each in found] == [3600 * n for n in range(1, 7)]


def test_weekdays_in_singapore_include_the_monday_that_is_sunday_in_utc():
    write("flow.yaml", "schedule: {cron: 10 4 * * 1-5, zone: asia/singapore}\n" + STEPS)
    done = command("schedule", "next", "flow.yaml", "--from", "2026-01-02", "-n", 3, "--json")
    assert json.loads(done.stdout) == [f"2026-01-0{day}T04:10:00+08:00" for day in (2, 5, 6)]


def test_counting_includes_the_start():
    assert upcoming("@daily", "UTC", "2026-05-01", 1) == ["2026-05-01T00:00+00:00"]


def test_each_mistake_in_a_schedule_has_its_line():
    text = """\
        inputs: {size: {default: 1}, topic: }
        schedule:
          cron: 61 1 * * *
          zone: Seoul
          inputs:
            sise: 2
            size: many
            topic: "{{ run.date }}"
        steps: {a: {value: 1}}
    """
    with pytest.raises(FileError) as raised:
        project.load(write("flow.yaml", text))
    words = {3: "bad minute", 4: "Asia/Seoul", 6: "'size'?", 7: "whole number", 8: "template"}
    assert [it.line for it in raised.value.problems] == list(words)
    assert all(words[it.line] in str(it) for it in raised.value.problems)


@pytest.mark.parametrize(
    "cron", ["* * * *", "* * * * * *", "0 0 30 2 *", "@reboot", "0 0 L,1 * *x"]
)
def test_a_line_that_names_no_time_is_refused(cron):
    with pytest.raises(UsageError, match="names no time"):
        upcoming(cron, "UTC", None, 1)


@given(st.lists(st.text("0129*/,-#LWmon", min_size=1, max_size=5), min_size=5, max_size=5))
def test_any_line_is_taken_or_refused_in_words(fields):
    try:
        line = cron_times.cron(" ".join(fields))
    except cron_times.DefinitionError as error:
        assert "names no time" in str(error)
    else:
        assert next(cron_times.after(line, "UTC", 0)).timestamp() > 0
