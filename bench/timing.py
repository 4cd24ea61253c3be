"""Timing whole processes."""

import os
import statistics
import subprocess
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

from support.pipelines import write


class Cost(NamedTuple):
    cpu: float  # seconds, children included
    elapsed: float

    def __str__(self):
        return f"{self.cpu:6.2f} s CPU {self.elapsed:6.2f} s elapsed"


@contextmanager
def scratch(**variables):
    """An empty project with a store of its own, as the current folder."""
    with TemporaryDirectory() as folder, chdir(folder):
        home = str(Path(folder, "state"))
        with mock.patch.dict(os.environ, TALLYRUN_HOME=home, **variables):
            yield


def once(words):
    began = time.perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, words
    return Cost(used.ru_utime + used.ru_stime, time.perf_counter() - began)


def timed(*commands, repeats=5):
    """Each command's median. They take turns, after one round that warms the caches."""
    rounds = [[once(words) for words in commands] for _ in range(repeats + 1)][1:]
    each = zip(*rounds, strict=True)
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in each]


def chain(steps, answer="ok"):
    """The command that runs a chain of agent steps on the script runtime."""
    lines = [f'  s{n}: {{prompt: "After {{{{ s{n - 1} }}}}"}}\n' for n in range(1, steps)]
    file = write(f"chain{steps}.yaml", "steps:\n  s0: {prompt: Go}\n" + "".join(lines))
    return ["tallyrun", "run", file, "--script", write(f"answers{len(answer)}.yaml", {"*": answer})]
