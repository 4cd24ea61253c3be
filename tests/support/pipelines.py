"""Writing small pipelines and running them, from Python or as the command."""

import csv
import json
import subprocess
import textwrap
import time
from pathlib import Path

import tallyrun
from tallyrun.service.history import open_store
from tallyrun.store import queries


def write(name, content):
    """Text is dedented; anything else is written as JSON, which is YAML too."""
    file = Path(name)
    file.parent.mkdir(parents=True, exist_ok=True)
    text = textwrap.dedent(content) if isinstance(content, str) else json.dumps(content)
    file.write_text(text, encoding="utf-8")
    return file


def run(pipeline, answers=None, inputs=None, **options):
    """Run a pipeline's text on the script runtime. It sends and remembers, unless told not to."""
    options.setdefault("for_real", True)
    script = write("answers.yaml", answers or {})
    return tallyrun.run(write("flow.yaml", pipeline), inputs, script=script, **options)


def resume(answers=None, **options):
    if answers is not None:
        write("answers.yaml", answers)
    return tallyrun.resume("last", **options)


def outcomes(result):
    return {step.path: step.outcome for step in result.steps}


def calls(result, path=None):
    with open_store() as store:
        return [it for it in queries.calls_of(store, result.run) if path in (None, it.path)]


def most_at_once(result):
    """By the order of the live log's rows, the most agents that ever ran together."""
    running = most = 0
    for row in log(result.folder):
        running += 1 if row["event"] == "start" else -1
        most = max(most, running)
    return most


def log(folder):
    with Path(folder, "subagent_log.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def command(*words, **options):
    return subprocess.run(
        ["tallyrun", *map(str, words)], capture_output=True, encoding="utf-8", **options
    )


def start(*words, **options):
    pipe = subprocess.PIPE
    return subprocess.Popen(
        ["tallyrun", *map(str, words)], stdout=pipe, stderr=pipe, encoding="utf-8", **options
    )


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def read_until(process, text):
    """Read a running command's progress up to the line that holds the text."""
    for line in process.stderr:
        if text in line:
            return line
    raise AssertionError(f"it ended without saying {text!r}")
