"""Elapsed time and CPU, beside what users would otherwise run."""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from support import swarms
from support.messages_api import MessagesApi
from support.pipelines import write

import tallyrun
from bench.timing import chain, scratch, timed

BASELINES = Path(__file__).parent / "baselines"
THEIR_PYTHON = Path(__file__).parents[1] / ".cache/baselines/bin/python"
UNEVEN = [[1, 0.2, 0.2, 0.3], [0.2, 1, 0.2, 0.3], [0.2, 0.2, 1, 0.3]]
SLOTS, SWARMS, NIGHTS = 4, 7, 3


def langgraph(chains):
    return [THEIR_PYTHON, BASELINES / "on_langgraph.py", json.dumps(chains)]


def start_up_and_steps():
    with scratch():
        commands = (chain(1), langgraph([[0]]), chain(200), langgraph([[0] * 200]))
        ours, theirs, our_chain, their_chain = timed(*commands, repeats=9)
    print(
        f"one step, CPU s: {ours.cpu:.2f}, LangGraph {theirs.cpu:.2f}: {ours.cpu / theirs.cpu:.2f}x"
    )
    ours, theirs = (our_chain.cpu - ours.cpu) / 0.199, (their_chain.cpu - theirs.cpu) / 0.199
    print(f"each step of 200, CPU ms: {ours:.2f}, LangGraph {theirs:.2f}: {ours / theirs:.2f}x")


def elapsed(pipeline, inputs=None):
    began = time.perf_counter()
    result = tallyrun.run(pipeline, inputs, script="answers.yaml")
    assert result.outcome == "complete", result.notes
    return time.perf_counter() - began


def uneven_graph():
    steps, answers = {}, {}
    for n, waits in enumerate(UNEVEN):
        for place, seconds in enumerate(waits):
            steps[f"s{n}_{place}"] = {"prompt": f"{{{{ s{n}_{place - 1} }}}}" if place else "Go"}
            answers[f"s{n}_{place}"] = {"$answer": "ok", "$seconds": seconds}
    with scratch():
        write("flow.yaml", {"steps": steps}), write("answers.yaml", answers)
        ours = statistics.median(elapsed("flow.yaml") for _ in range(5))
        theirs = statistics.median(
            float(subprocess.check_output(langgraph(UNEVEN))) for _ in range(3)
        )
    ideal = max(map(sum, UNEVEN))
    print(f"uneven graph, elapsed / ideal: {ours / ideal:.2f}x, LangGraph {theirs / ideal:.2f}x")


def night(seed):
    """Elapsed over the lower bound: ours as measured, the others with no overhead at all."""
    rng = random.Random(seed)
    answers = {
        path: it for n in range(SWARMS) for path, it in swarms.answers(f"swarms[{n}]").items()
    }
    answers |= swarms.CASCADE
    seconds = {path: 3 * rng.lognormvariate(0, 0.6) for path in answers}
    with scratch():
        for n in range(SWARMS):
            swarms.swarm(f"swarm{n}")
        script = {path: it if "$answer" in it else {"$answer": it} for path, it in answers.items()}
        write(
            "answers.yaml", {path: {**it, "$seconds": seconds[path]} for path, it in script.items()}
        )
        ours = elapsed("night")
    explorers, writers = (
        [t for path, t in seconds.items() if it in path] for it in ("explore", "synth")
    )
    cascade = [seconds[path] for path in swarms.CASCADE]
    longest = max(max(explorers[3 * n : 3 * n + 3]) + writers[n] for n in range(SWARMS)) + max(
        cascade
    )
    batches = sum(
        max(it[n : n + SLOTS])
        for it in (explorers, writers, cascade)
        for n in range(0, len(it), SLOTS)
    )
    total = sum(seconds.values())
    return [it / max(longest, total / SLOTS) for it in (ours, batches, total)]


def four_agents():
    with MessagesApi() as api, scratch(ANTHROPIC_BASE_URL=api.url):
        write("flow.yaml", "steps: {each: {for_each: range(4), prompt: 'Task {{ item }}'}}")
        commands = ["tallyrun", "run", "flow.yaml"], [sys.executable, BASELINES / "on_asyncio.py"]
        ours, theirs = (cost.cpu for cost in timed(*commands))
    print(f"four agents on claude, CPU s: {ours:.2f}, a script {theirs:.2f}: {ours / theirs:.2f}x")


def main():
    start_up_and_steps()
    uneven_graph()
    four_agents()
    ours, batches, single = map(statistics.mean, zip(*map(night, range(NIGHTS)), strict=True))
    print(
        f"night, elapsed / bound: {ours:.2f}x, batches {batches:.2f}x, one at a time {single:.2f}x"
    )
