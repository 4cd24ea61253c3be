"""A few of the benchmark's seeded kills."""

import pytest

from bench import crashes


@pytest.mark.parametrize(("runtime", "kills"), [("script", 6), ("claude", 2)])
def test_a_killed_run_resumes_to_the_same_result_and_leaves_nothing_behind(runtime, kills):
    counts = crashes.measure(runtime, kills)
    assert counts.pop("kills") == kills
    assert counts.pop("runs")
    assert counts == {"different": 0, "repeated": 0, "left": 0, "underreported": 0}
