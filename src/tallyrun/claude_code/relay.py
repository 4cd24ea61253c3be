"""What a slash command asks of the engine.

A run has its own process, so Claude Code's timeouts do not end it. The user's text arrives in a
file, so no shell or option parser reads it.
"""

import re
import time
from collections.abc import Iterable
from pathlib import Path

from tallyrun.definition.yaml_file import read_text
from tallyrun.errors import UsageError
from tallyrun.report.result import Result, result_of
from tallyrun.service import detached, history, project
from tallyrun.store import leases, queries


def start(name: str, file: str, switches: Iterable[str]) -> str:
    """Start a pipeline on a file's text. Returns the run's id."""
    text = take_text(file)
    declared = project.load(name).pipeline.inputs
    inputs: dict[str, object] = dict.fromkeys(list(declared)[:1], text) if text else {}
    for switch in switches:
        # The command is allowed in advance, so it must not reach an input that names a command.
        if switch not in declared or declared[switch].default is not False:
            raise UsageError(f"'{name}' has no input '{switch}' to turn on. Leave it out.")
        inputs[switch] = True
    return detached.start(name, inputs, Path.cwd())


def decide(run: str, key: str, approved: bool, file: str | None) -> str:
    comment = take_text(file) if file else ""
    return detached.decide(run, None, key, approved, comment)


def revise(run: str, file: str, step: str | None) -> str:
    """Returns the new run's id."""
    return detached.revise(run, take_text(file), step)


def take_text(file: str) -> str:
    """Read the file and remove it, before a pipeline can take it for part of the project."""
    if not re.fullmatch(r"\.tallyrun-[\w-]+\.txt", file):
        raise UsageError("The text must be in the current folder, in a file named .tallyrun-*.txt.")
    text = read_text(Path(file))
    Path(file).unlink()
    return text.strip()


def wait(run: str, seconds: float) -> Result:
    """The run's result when it stops, or its current state after `seconds`."""
    deadline = time.monotonic() + seconds
    with history.open_store() as store:
        id = queries.find_run(store, run).id
        while (record := queries.find_run(store, id)).lease and time.monotonic() < deadline:
            time.sleep(0.25)
            leases.reap(store)
        return result_of(store, record)
