"""Elapsed time and CPU, beside what users would otherwise run."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from support.messages_api import MessagesApi
from support.pipelines import write

import tallyrun
from bench.timing import chain, scratch, timed

BASELINES = Path(__file__).parent / "baselines"
THEIR_PYTHON = Path(__file__).parents[1] / ".cache/baselines/bin/python"
UNEVEN = [[1, 0.2, 0.2, 0.3], [0.2, 1, 0.2, 0.3], [0.2, 0.2, 1, 0.3]]


def langgraph(chains):
    return [THEIR_PYTHON, BASELINES / "on_langgraph.py", json.dumps(chains)]


def start_up():
    with scratch():
        ours, theirs = timed(chain(1), langgraph([[0]]), repeats=25)
    print(
        f"one step, CPU s: {ours.cpu:.2f}, LangGraph {theirs.cpu:.2f}: {ours.cpu / theirs.cpu:.2f}x"
    )


def elapsed(pipeline):
    began = time.perf_counter()
    result = tallyrun.run(pipeline, script="answers.yaml")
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


def four_agents():
    with MessagesApi() as api, scratch(ANTHROPIC_BASE_URL=api.url):
        write("flow.yaml", "steps: {each: {for_each: range(4), prompt: 'Task {{ item }}'}}")
        scripts = ([sys.executable, BASELINES / f"on_{it}.py"] for it in ("asyncio", "sdk"))
        costs = timed(["tallyrun", "run", "flow.yaml"], *scripts, repeats=9)
    ours, bare, sdk = (cost.cpu for cost in costs)
    print(
        f"four agents on claude, CPU s: {ours:.2f}, a script {bare:.2f}: {ours / bare:.2f}x, "
        f"a script on the SDK {sdk:.2f}: {ours / sdk:.2f}x"
    )


def main():
    start_up()
    uneven_graph()
    four_agents()
