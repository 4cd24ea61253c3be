"""A few of the benchmark's seeds: the cap holds through the real engine and runtimes."""

import pytest

from bench import runaway


@pytest.mark.parametrize("runtime", ["claude", "api"])
@pytest.mark.parametrize("seed", [2, 5, 10, 13])  # max_tokens, a mix, disconnects, searches
def test_runaways_reach_the_cap_and_never_pass_it(seed, runtime):
    scenario = runaway.Scenario.of(seed)
    spend = runaway.measure(scenario, runtime)
    assert scenario.cap / 3 < spend.true <= scenario.cap
    assert spend.reported >= spend.true - 1e-9
