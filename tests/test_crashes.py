"""A few of the benchmark's seeded kills."""

import pytest

from bench import crashes, long_agents


@pytest.mark.parametrize(("runtime", "kills"), [("script", 6), ("claude", 2)])
def test_a_killed_run_resumes_to_the_same_result_and_leaves_nothing_behind(runtime, kills):
    counts = crashes.measure(runtime, kills)
    assert counts.pop("kills") == kills
    assert counts.pop("runs")
    assert counts == {"different": 0, "repeated": 0, "left": 0, "underreported": 0}


@pytest.mark.parametrize(("runtime", "seed"), [("api", 0), ("api", 1), ("claude", 1)])
def test_a_stopped_long_agent_repeats_one_request_at_most_and_no_effect(runtime, seed):
    """Odd seeds work in a worktree."""
    counts, [(stops, extra_cost)] = long_agents.measure(runtime, 2, first=seed, turns=30)
    assert stops == 2
    assert {name: counts[name] for name in long_agents.FAULTS if counts[name]} == {}
    assert extra_cost < 0.1
