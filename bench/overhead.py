"""Start-up, and the engine's own cost for each step, on the script runtime."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def timed(words, folder, repeats=5):
    """The median CPU seconds, elapsed seconds and peak megabytes of a whole process."""
    env = {**os.environ, "TALLYRUN_HOME": str(Path(folder, "state"))}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    samples = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, env=env, **quiet)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode == 0, words
        cpu = used.ru_utime + used.ru_stime
        samples.append((cpu, time.perf_counter() - began, used.ru_maxrss / 1024))
    return tuple(map(statistics.median, zip(*samples[1:], strict=True)))  # the first warms caches


def chain(folder, steps):
    """The command that runs a chain of agent steps."""
    prompts = {
        f"s{n}": {"prompt": f"After {{{{ s{n - 1} }}}}" if n else "Go"} for n in range(steps)
    }
    lines = (f"  {name}: {json.dumps(step)}\n" for name, step in prompts.items())
    Path(folder, "chain.yaml").write_text("steps:\n" + "".join(lines))
    Path(folder, "answers.yaml").write_text('"*": ok')
    return ["tallyrun", "run", "chain.yaml", "--script", "answers.yaml"]


def line(label, cpu, elapsed, memory):
    return f"{label:24}{cpu:6.2f} s CPU {elapsed:6.2f} s elapsed {memory:5.0f} MB"


def main():
    with tempfile.TemporaryDirectory() as folder:
        for command in ("--help", "runs"):
            print(line(command, *timed(["tallyrun", command], folder, 9)))
        one = timed(chain(folder, 1), folder, 9)
        print(line("a run of 1 step", *one))
        for steps in (10, 1000):
            many = timed(chain(folder, steps), folder, 9 if steps < 100 else 3)
            cpu, elapsed = ((many[n] - one[n]) * 1000 / (steps - 1) for n in (0, 1))
            each = f"each further step {cpu:.2f} ms CPU, {elapsed:.2f} ms elapsed"
            print(line(f"a chain of {steps} steps", *many), each, sep="; ")
