"""Workers as real processes, each a machine with a name and a home of its own."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from support.pipelines import until


class Machine:
    def __init__(self, folder, name, **variables):
        self.name = name
        self.home = Path(folder, name)
        self.home.mkdir(exist_ok=True)
        own = {"HOME": str(self.home), "TALLYRUN_HOME": str(self.home / "state")}
        self.env = {**os.environ, **own, "TALLYRUN_MACHINE": name, **variables}
        self.process = None

    def command(self, *words):
        return subprocess.run(
            ["tallyrun", *map(str, words)],
            env=self.env,
            cwd=self.home,
            capture_output=True,
            encoding="utf-8",
        )

    def start(self, *words):
        with (self.home / "worker.log").open("w") as log:
            self.process = subprocess.Popen(
                ["tallyrun", "worker", *map(str, words)], env=self.env, cwd=self.home, stderr=log
            )
        return self

    @property
    def log(self):
        return (self.home / "worker.log").read_text(encoding="utf-8")

    @property
    def lease(self):
        return re.findall(r"Worker (\w+) on", self.log)[-1]

    def ready(self, times=1):
        until(lambda: self.log.count("is ready") >= times or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def drivers(self):
        return [int(pid) for pid in re.findall(r"driven by process (\d+)", self.log)]

    def signal(self, number):
        """As if to the whole machine: the worker, and the process in which it drives a run."""
        running = [pid for pid in self.drivers()[-1:] if _parent(pid) == self.process.pid]
        for pid in (self.process.pid, *running):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        if self.process and self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()


def _parent(pid):
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).ppid()
    return None


class Machines:
    def __init__(self, folder):
        self._folder = folder
        self._all = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for machine in self._all:
            machine.kill()

    def add(self, name, **variables):
        self._all.append(Machine(self._folder, name, **variables))
        return self._all[-1]

    def workers(self, *names, slots=2):
        """All start at the same moment."""
        started = [self.add(name).start("--slots", slots) for name in names]
        return [machine.ready() for machine in started]
