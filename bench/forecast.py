"""Does the likely range hold what it says? Seeded histories of runs on the real engine.

    make bench ONLY=forecast

Each history is a series of runs of one pipeline (a plan, a fan-out, a reviewed draft) whose
scripted costs and times are drawn at random. Every run is held against the range that
`tallyrun check` would have shown before it. No model is called, so this tests the method, and says
nothing of how steady real agents' costs are.
"""

import json
import os
import random
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import tallyrun
from tallyrun.service import forecasting, project

PIPELINE = """
limits: {usd: 1000}
steps:
  plan: {prompt: VERSION, output: {topics: {type: array, maxItems: 5}}}
  research: {for_each: plan.topics, prompt: "{{ item }}"}
  draft: {prompt: "{{ research }}", review: {panel: [{name: judge, prompt: Judge}]}}
"""

# The spread of a call's cost, and its scale for run n of a history of `length`.
KINDS = {
    "steady": (0.3, lambda n, length: 1),
    "heavy tail": (1.5, lambda n, length: 1),
    "edited half way, to 3x": (0.3, lambda n, length: 3 if n >= length // 2 else 1),
    "growing 3% a run": (0.3, lambda n, length: 1.03**n),
}


def answers(rng, spread, scale):
    def priced(answer):
        size = scale * rng.lognormvariate(0, spread)
        return {"$answer": answer, "$usd": 0.01 * size, "$seconds": min(0.01 * size, 0.5)}

    topics, rounds = rng.randint(2, 5), rng.choice([1, 1, 1, 2, 2, 3])
    scores = {n: 90 if n == rounds else 50 for n in range(1, rounds + 1)}
    return {
        "plan": priced({"topics": list(range(topics))}),
        **{f"research[{n}]": priced("Notes.") for n in range(topics)},
        "draft": [priced("Draft.") for _ in scores],
        **{
            f"draft/round{n}/judge": priced({"score": score, "feedback": "More."})
            for n, score in scores.items()
        },
    }


def measure(kind, seed, length):
    """The forecast after a history, with its back-test."""
    rng, (spread, scale) = random.Random(f"{kind} {seed}"), KINDS[kind]
    with TemporaryDirectory() as folder, chdir(folder):
        env = {"TALLYRUN_HOME": f"{folder}/state", "TALLYRUN_DAY_USD": "1000"}
        with mock.patch.dict(os.environ, env):
            for n in range(length):
                edited = kind.startswith("edited") and scale(n, length) > 1
                Path("flow.yaml").write_text(
                    PIPELINE.replace("VERSION", "New" if edited else "Old")
                )
                Path("answers.yaml").write_text(json.dumps(answers(rng, spread, scale(n, length))))
                assert tallyrun.run("flow.yaml", script="answers.yaml").outcome == "complete"
            return forecasting.forecast(project.load("flow.yaml"), {}, "script")


def main(seeds=3, length=40):
    print(f"{'history':24}  runs  stated  cost inside  time inside")
    for kind in KINDS:
        tests = [measure(kind, seed, length).back_test for seed in range(seeds)]
        runs = sum(it.runs for it in tests)
        stated, usd, seconds = (
            sum(getattr(it, name) for it in tests) / runs
            for name in ("expected", "usd_inside", "seconds_inside")
        )
        print(f"{kind:24}  {runs:4}  {stated:6.0%}  {usd:11.0%}  {seconds:11.0%}", flush=True)
