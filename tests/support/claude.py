"""Calling the claude runtime, on the bundled CLI or on a stand-in for it."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from support.recorders import RecordingGuard, RecordingMeter
from tallyrun.runtimes.claude import ClaudeRuntime
from tallyrun.runtimes.protocol import Request
from tallyrun.settings import Settings


class Till(RecordingMeter):
    """A meter that also prices what is charged."""

    price = None
    metered = guessed = 0.0

    def charge(self, usage, *, assumed=False, model=None):
        super().charge(usage, assumed=assumed, model=model)
        usd = (model.price if model else self.price).of(usage)
        self.held = max(0, self.held - usd)
        if assumed:
            self.guessed += usd
        else:
            self.metered += usd

    @property
    def reported(self):
        return self.metered + self.guessed + self.held


class Agent:
    """One agent on the mock. Change `guard`, `meter` or `settings` before calling it."""

    def __init__(self, api):
        self.api, self.guard, self.meter, self.settings = api, RecordingGuard(), Till(), {}
        self.runtime = None

    async def start(self, script=None, model="sonnet", **fields):
        self.api.script = script or self.api.script
        self.runtime = self.runtime or ClaudeRuntime(Settings(**self.settings))
        model = self.runtime.model(model)
        self.meter.price = model.price
        request = Request("step", 1, "agent", "Be brief.", "Go.", model, Path.cwd())
        return await self.runtime.call(replace(request, **fields), self.guard, self.meter)

    def __call__(self, script=None, **fields):
        async def call():
            try:
                return await self.start(script, **fields)
            finally:
                await self.runtime.close()

        return asyncio.run(call())

    @property
    def results(self):
        """The tool results that the model was last sent."""
        return self.api.requests[-1].tool_results


def working_here():
    """Every process, but this one, that is in the test's folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and Path(process.cwd()) == Path.cwd():
                found.append(process.cmdline())
    return found


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def clis(parent=None):
    """The ids of the CLIs that a process is running; by default, this one."""
    found = set()
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            if child.name() == "claude" and child.status() != psutil.STATUS_ZOMBIE:
                found.add(child.pid)
    return found


_STAND_IN = """#!{python}
import json, os, subprocess, sys, time
BUNDLED = {bundled!r}
def say(**message):
    print(json.dumps(message), flush=True)
def relay(edit=lambda message: [message]):
    command = [BUNDLED, *sys.argv[1:]]
    cli = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    for line in cli.stdout:
        for message in edit(json.loads(line)):
            say(**message)
if "--version" in sys.argv:
    print({version!r}, "(Claude Code)")
elif "auth" in sys.argv:
    say(**{status!r})
else:
    exec({code!r})
"""


def stand_in(monkeypatch, code="relay()", version="9.0.0", **status):
    """Make CLAUDE_BIN a program that runs `code`, in which `relay(edit)` runs the bundled CLI and
    passes on its messages, each replaced by the list that `edit` gives."""
    path = Path.home() / "stand-in"
    fields = {"python": sys.executable, "bundled": os.environ["CLAUDE_BIN"], "version": version}
    path.write_text(_STAND_IN.format(code=code, status={"loggedIn": False} | status, **fields))
    path.chmod(0o755)
    monkeypatch.setenv("CLAUDE_BIN", str(path))
    return path
