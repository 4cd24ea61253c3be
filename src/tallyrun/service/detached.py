"""Driving a run in another process: `python -m tallyrun.service.detached MODULE:FUNCTION ARG...`.

Schedules and cluster workers name a function of their own. The servers and slash commands use
`start`, `resume`, `revise` and `decide`, whose process outlives the caller.
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tallyrun.errors import TallyrunError, UsageError
from tallyrun.service.history import open_store
from tallyrun.store import queries
from tallyrun.util import processes
from tallyrun.util.garbage import collect_rarely


def command(function: str, *arguments: str) -> list[str]:
    return processes.python(__name__, function, *arguments)


def start(pipeline: str, inputs: Mapping[str, Any], workspace: Path, **options: Any) -> str:
    """Returns the run's id once it has started. `options` are those of `tallyrun.run`, as JSON."""
    return _send(workspace, "arun", [pipeline, inputs], options)


def resume(
    run: str, usd: float | str | None = None, redo: bool = False, batch: bool | None = None
) -> str:
    return _send_for(run, "aresume", usd=usd, redo=redo, batch=batch)


def revise(run: str, comment: str, step: str | None = None, usd: float | str | None = None) -> str:
    """Returns the id of the new run."""
    return _send_for(run, "arevise", comment=comment, step=step, usd=usd)


def decide(run: str, path: str | None, key: str, approved: bool, comment: str) -> str:
    """`key` is that of the question as it was shown."""
    from tallyrun.engine.events import Decision
    from tallyrun.service import approvals

    run, _ = approvals.record(run, Decision(approved, comment), path, key)
    return _send_for(run, "resume_after_decision")


def _send_for(run: str, function: str, **options: Any) -> str:
    with open_store() as store:
        record = queries.find_run(store, run)
    workspace = Path(record.workspace)
    return _send(workspace if workspace.is_dir() else Path.cwd(), function, [record.id], options)


def _send(workspace: Path, function: str, arguments: list[Any], options: Mapping[str, Any]) -> str:
    """Call a function of `runs` in a new process. Inputs go by stdin, where `ps` shows nothing."""
    with open_store() as store:
        env = {**os.environ, "TALLYRUN_HOME": str(store.home)}
    line = subprocess.run(
        command(f"{__name__}:_receive"),
        input=json.dumps([function, arguments, options]),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        cwd=workspace,
        env=env,
        start_new_session=True,
        check=False,
    ).stdout
    reply = json.loads(line or '{"error": "It stopped at once. Try it at a terminal to see why."}')
    if "error" in reply:
        error = UsageError(reply["error"])
        error.cause = reply.get("cause", "")
        raise error
    return str(reply["run"])


def _receive() -> Coroutine[None, None, None]:
    request = json.load(sys.stdin)
    if os.fork():  # the caller waits only for this parent, so the child leaves it no zombie
        sys.exit()
    return _call(*request)


async def _call(function: str, arguments: list[Any], options: Mapping[str, Any]) -> None:
    from tallyrun.engine.events import Event, RunStarted
    from tallyrun.service import runs

    def watch(event: Event) -> None:
        if isinstance(event, RunStarted):
            _reply(run=event.run.id)

    processes.cancel_on(signal.SIGTERM)
    try:
        with suppress(asyncio.CancelledError):
            _reply(run=(await getattr(runs, function)(*arguments, **options, on_event=watch)).run)
    except TallyrunError as error:
        _reply(error=str(error), cause=getattr(error, "cause", ""))


def _reply(**reply: str) -> None:
    """Only the first reply reaches the caller, who returns when stdout closes."""
    print(json.dumps(reply), flush=True)
    os.dup2(2, 1)


if __name__ == "__main__":
    collect_rarely()
    try:
        asyncio.run(resolve_name(sys.argv[1])(*sys.argv[2:]))
    except TallyrunError as error:
        sys.exit(str(error))
