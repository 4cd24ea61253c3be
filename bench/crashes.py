"""Kills runs at seeded random moments, resumes them, and compares with an unbroken run."""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil
from support.messages_api import MessagesApi, Reply

KILLS_A_RUN = 4
FILES = {
    "flow.yaml": """
steps:
  plan: {prompt: Plan, output: {parts: array}}
  each: {for_each: plan.parts, pipeline: part.yaml, with: {name: "{{ item }}"}}
  sum: {prompt: "Sum {{ each }}"}
  all: {value: "{{ each }} {{ sum }}"}
""",
    "part.yaml": """
inputs: {name: {}}
steps:
  draft:
    prompt: "Write {{ name }}"
    review: {checks: [{run: "sleep 0.05"}], panel: [{name: judge, prompt: Judge}]}
  stamp: {run: "sleep 0.05; cat", stdin: "{{ name }}: {{ draft }}", idempotent: true}
""",
}
PLAN, LOW, HIGH = {"parts": list("abc")}, *({"score": n, "feedback": "More."} for n in (50, 90))


def scripted():
    def slow(answer):
        return {"$answer": answer, "$seconds": 0.05, "$usd": 0.001}

    rounds = {"*/draft/round1/judge": slow(LOW), "*/draft/round2/judge": slow(HIGH)}
    return {"plan": slow(PLAN), "sum": slow("v1"), "*/draft": [slow("v1"), slow("v2")], **rounds}


def mocked(request):
    if request.schema:
        answer = PLAN if not request.mentions("Judge") else HIGH if request.mentions("v2") else LOW
    else:
        answer = "v2" if request.mentions("<feedback>") else "v1"
    return Reply(answer, delay=0.05)


class Trial:
    def __init__(self, folder, runtime, url):
        self.folder = Path(folder).resolve()
        for name, text in {**FILES, "answers.yaml": json.dumps(scripted())}.items():
            (self.folder / name).write_text(text)
        self.env = {
            **os.environ,
            "TALLYRUN_HOME": str(self.folder / "state"),
            "TALLYRUN_RUNTIME": runtime,
            "TALLYRUN_SCRIPT": "answers.yaml",
            "ANTHROPIC_BASE_URL": url,
        }

    def start(self):
        words = ["resume"] if self.rows("SELECT id FROM runs") else ["run", "flow.yaml"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            ["tallyrun", *words, "--json"], cwd=self.folder, env=self.env, **pipes
        )

    def finish(self):
        printed, said = self.start().communicate()
        assert printed, said
        return json.loads(printed)

    def kill_after(self, seconds):
        """Whether the kill came before the run's end."""
        with self.start() as process:
            process.stderr.readline()
            time.sleep(seconds)
            process.kill()
        return self.rows("SELECT outcome FROM runs") == [("running",)]

    def rows(self, query):
        file = self.folder / "state/tallyrun.db"
        if not file.exists():
            return []
        with closing(sqlite3.connect(file)) as db:
            return db.execute(query).fetchall()

    def repeats(self):
        """Calls that were started although the same call had already been answered."""
        answered, repeats = set(), 0
        for path, round, outcome in self.rows("SELECT path, round, outcome FROM calls ORDER BY id"):
            repeats += (path, round) in answered
            if outcome == "answered":
                answered.add((path, round))
        return repeats

    def survivors(self):
        """Processes still working in the trial's folder, once they have had time to end."""
        deadline = time.monotonic() + 10
        while True:
            found = []
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    found += [process] * (process.cwd() == str(self.folder))
            if not found or time.monotonic() > deadline:
                return len(found)
            time.sleep(0.05)


def measure(runtime, kills):
    """Counts of what happened. All but `kills` and `runs` are faults."""
    counts = Counter(kills=0, runs=0, different=0, repeated=0, left=0, underreported=0)
    with MessagesApi(mocked) as api:
        with tempfile.TemporaryDirectory() as folder:
            unbroken = Trial(folder, runtime, api.url).finish()
        assert unbroken["outcome"] == "complete", unbroken["notes"]
        while counts["kills"] < kills:
            rng, billed = random.Random(counts["runs"]), api.bill
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(folder, runtime, api.url)
                for _ in range(min(KILLS_A_RUN, kills - counts["kills"])):
                    if not trial.kill_after(rng.uniform(0, unbroken["seconds"] * 0.6)):
                        break
                    counts["kills"] += 1
                    counts["left"] += trial.survivors()
                result = trial.finish()
                counts["runs"] += 1
                counts["repeated"] += trial.repeats()
                counts["different"] += any(
                    result[it] != unbroken[it] for it in ("outcome", "result")
                )
                counts["underreported"] += result["cost_usd"] < api.bill - billed - 1e-9
    return counts


def main(kills=200, runtimes=("script", "claude")):
    for runtime in runtimes:
        print(f"kill -9 on {runtime}:", dict(measure(runtime, kills)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--runtime", dest="runtimes", nargs="+", default=["script", "claude"])
    main(**vars(parser.parse_args()))
