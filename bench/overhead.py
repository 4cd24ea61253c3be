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


def main():
    with tempfile.TemporaryDirectory() as folder:
        for label, words in {
            "--help": ["tallyrun", "--help"],
            "runs": ["tallyrun", "runs"],
            "a run of 1 step": chain(folder, 1),
        }.items():
            one = timed(words, folder, 9)
            print(f"{label:22}{one[0]:6.2f} s CPU {one[1]:6.2f} s elapsed {one[2]:5.0f} MB")
        for steps in (10, 1000):
            cpu, elapsed, memory = timed(chain(folder, steps), folder, 9 if steps < 100 else 3)
            each = [
                (all - first) * 1000 / (steps - 1)
                for all, first in zip((cpu, elapsed), one, strict=False)
            ]
            print(
                f"{f'a chain of {steps} steps':22}{cpu:6.2f} s CPU {elapsed:6.2f} s elapsed {memory:5.0f} MB;"
                f" each further step {each[0]:.2f} ms CPU, {each[1]:.2f} ms elapsed"
            )
