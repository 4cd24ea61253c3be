"""The likely cost and time of a run, and how often that range has been right.

Of n earlier values in order, a new one from the same source is as likely to fall in any of the
n + 1 gaps. So a range between two of them has a known chance, whatever the distribution.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

FEWEST = 5  # runs, for a range
MOST = 20  # so that the range follows a change
TAIL = 0.1  # the share of runs to leave out at each end

Basis = Literal["same inputs", "same files", "any version"]


@dataclass(frozen=True)
class Sample:
    """A finished run."""

    version: str
    inputs: Mapping[str, Any]
    usd: float
    seconds: float


@dataclass(frozen=True)
class Range:
    low: float
    median: float
    high: float

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True)
class Likely:
    usd: Range
    seconds: Range
    chance: float  # that a run like these falls in a range
    runs: int
    basis: Basis


@dataclass(frozen=True)
class BackTest:
    runs: int
    expected: float  # the sum of the chances that were stated
    usd_inside: int
    seconds_inside: int


def likely(earlier: Sequence[Sample], version: str, inputs: Mapping[str, Any]) -> Likely | None:
    """Uses the most similar runs of which there are enough. `earlier` is oldest first."""
    same = [it for it in earlier if it.version == version]
    kinds: dict[Basis, Sequence[Sample]] = {
        "same inputs": [it for it in same if inputs.items() <= it.inputs.items()],
        "same files": same,
        "any version": earlier,
    }
    for basis, runs in kinds.items():
        if len(runs := runs[-MOST:]) >= FEWEST:
            gaps = len(runs) + 1
            outside = max(1, int(gaps * TAIL))
            usd = _range([it.usd for it in runs], outside)
            seconds = _range([it.seconds for it in runs], outside)
            return Likely(usd, seconds, 1 - 2 * outside / gaps, len(runs), basis)
    return None


def back_test(samples: Sequence[Sample]) -> BackTest | None:
    """Compare each run with the range that the runs before it predicted."""
    trials = [
        (run, said)
        for n, run in enumerate(samples)
        if (said := likely(samples[:n], run.version, run.inputs))
    ]
    if not trials:
        return None
    return BackTest(
        runs=len(trials),
        expected=sum(said.chance for _, said in trials),
        usd_inside=sum(said.usd.holds(run.usd) for run, said in trials),
        seconds_inside=sum(said.seconds.holds(run.seconds) for run, said in trials),
    )


def _range(values: list[float], outside: int) -> Range:
    values.sort()
    return Range(values[outside - 1], median(values), values[-outside])
