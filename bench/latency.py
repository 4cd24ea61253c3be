"""The waits that a user feels, as the mock sees them: before the first request, and between agents.

scripts/isolated python -m bench latency
"""

import json
import statistics
import time
from itertools import pairwise

from support.messages_api import MessagesApi, Reply
from support.pipelines import write

from bench.speed import BASELINES
from bench.timing import once, scratch

MODELS = ["haiku", "sonnet", "opus", "claude-opus-4-8"]
AGENTS = len(MODELS)
REPEATS = 5
THINKING = 1.2  # seconds until the mock answers; a real model takes longer


def chain(name, runtime, models):
    """Each agent has its own instructions and tools, and is given the answer of the one before."""
    steps = {}
    for n in range(AGENTS):
        tools = ", ".join(["Read", "Grep", "Glob", "WebFetch"][: n + 1])
        about = {"name": f"{name}{n}", "description": "A", "tools": tools, "model": models[n]}
        write(f".claude/agents/{name}{n}.md", f"---\n{json.dumps(about)}\n---\nBe specialist {n}.")
        prompt = f"After {{{{ s{n - 1} }}}}" if n else "Go"
        steps[f"s{n}"] = {"agent": f"{name}{n}", "prompt": prompt}
    return ["tallyrun", "run", write(f"{name}.yaml", {"steps": steps}), "--runtime", runtime]


def waits(api, command):
    """Seconds until the first request, and the mean from a reply's last byte to the next one."""
    api.requests.clear()
    began = time.monotonic()
    once(command)
    assert len(api.requests) == AGENTS
    gaps = (after.started - before.ended for before, after in pairwise(api.requests))
    return api.requests[0].started - began, statistics.mean(gaps)


def main():
    with MessagesApi([Reply("OK", delay=THINKING)]) as api, scratch(ANTHROPIC_BASE_URL=api.url):
        sides = {
            "a bare script of `claude -p`": ["sh", BASELINES / "chain.sh", str(AGENTS)],
            "`claude`, one model": chain("same", "claude", ["sonnet"] * 4),
            "`claude`, a new model at each step": chain("mixed", "claude", MODELS),
            "`api`": chain("api", "api", MODELS),
        }
        rounds = [[waits(api, it) for it in sides.values()] for _ in range(REPEATS)]
    print("| | To the first request | Between agents | Of the script's gap |\n|---|--:|--:|--:|")
    medians = [
        [statistics.median(it) for it in zip(*side, strict=True)]
        for side in zip(*rounds, strict=True)
    ]
    for name, (first, gap) in zip(sides, medians, strict=True):
        print(f"| {name} | {first:.2f} s | {gap:.3f} s | {gap / medians[0][1]:.2f} |")
