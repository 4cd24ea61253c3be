"""A forecast, for a person to read."""

import math
from collections.abc import Callable, Iterator

from tallyrun.cli import terminal
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.forecast import graph
from tallyrun.forecast.ceilings import Ceilings
from tallyrun.forecast.ranges import FEWEST, Range
from tallyrun.report.wording import dollars, duration
from tallyrun.service.forecasting import Forecast
from tallyrun.util.text import counted

_BASES = {
    "same inputs": "of these files",
    "same files": "of these files, with other inputs too",
    "any version": "including some from before the files were edited",
}


def show(found: Forecast) -> None:
    terminal.show_table(("STEP", "AFTER", "AGENTS", "DOES"), _rows(found.ceilings, ""))
    lines = [("Most agents", _agents(found)), ("Most spend", _spend(found)), *_likely(found)]
    if set(found.runtimes) - {found.runtime}:
        lines.insert(0, ("Runtimes", ", ".join(found.runtimes)))
    terminal.show("".join(f"\n{head:13}{text}" for head, text in lines))


def _rows(level: Ceilings, indent: str) -> Iterator[tuple[str, ...]]:
    waits = graph.waits(level)
    for it in level.steps:
        agents = f"{it.agents:,.0f}" if math.isfinite(it.agents) else "any"
        after = ", ".join(waits[it.step.name])
        yield indent + it.step.name, after, agents if it.agents else "", graph.does(it)
        yield from _rows(it.inner, f"{indent}│ ") if it.inner else ()


def _agents(found: Forecast) -> str:
    most, steps = found.ceilings.agents, [it for it in found.ceilings.every() if it.agents]
    if math.isinf(most):
        step = [it.path for it in steps if math.isinf(it.agents)][-1]
        return f"no bound: the `rework` or `limits.items` of {step} is not known before the run"
    if loose := [it.path for it in steps if it.items == EffectiveLimits.items]:
        return f"{most:,.0f}. To narrow that, set `maxItems` or `limits.items` for {loose[0]}"
    return f"{most:,.0f}"


def _spend(found: Forecast) -> str:
    if math.isinf(found.most_usd):
        return "not known: `limits.usd` depends on the date, or on an input to give with -i"
    if found.most_usd == found.cap_usd:
        return f"{dollars(found.most_usd)}, the run's cap"
    why = "by its steps' own limits" if found.ceilings.agents else "as it starts no agent"
    return f"{dollars(found.most_usd)}, {why}"


def _likely(found: Forecast) -> Iterator[tuple[str, str]]:
    samples, on = found.past.samples, f"on the {found.runtime} runtime"
    if found.trouble:
        yield "Likely cost", f"not known. {found.trouble}"
    elif likely := found.likely:
        over = ", which may be more than it can spend" * (likely.usd.high > found.most_usd)
        yield "Likely cost", _range(likely.usd, dollars) + over
        yield "Likely time", f"{_range(likely.seconds, duration)}, not counting pauses"
        yield "Based on", f"the last {likely.runs} runs {on}, {_BASES[likely.basis]}"
        yield "", f"{likely.chance:.0%} of runs like those fall in each range"
    else:
        yield "Likely cost", f"too little history: {len(samples)} of {FEWEST} whole runs {on}"
        if samples:
            yield (
                "So far",
                ", ".join(f"{dollars(it.usd)} in {duration(it.seconds)}" for it in samples),
            )
    if found.past.capped:
        yield (
            "Left out",
            f"{counted(found.past.capped, 'run')} paused at a cap, so it may cost more",
        )
    if test := found.back_test:
        inside = f"cost {test.usd_inside}, time {test.seconds_inside}, expected {test.expected:.0f}"
        yield "Back-test", f"of your {counted(test.runs, 'run')}, inside the range before: {inside}"


def _range(it: Range, unit: Callable[[float], str]) -> str:
    return f"{unit(it.low)} to {unit(it.high)} (median {unit(it.median)})"
