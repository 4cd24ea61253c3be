"""Runs in processes of their own, which outlive the server or the request that asked for them."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tallyrun.errors import TallyrunError, UsageError
from tallyrun.service.history import open_store
from tallyrun.store import queries
from tallyrun.util import processes


def start(pipeline: str, inputs: Mapping[str, Any], workspace: Path, **options: Any) -> str:
    """Gives the run's id once it is going. `options` are those of `tallyrun.run`, as JSON."""
    return _launch(workspace, {"pipeline": pipeline, "inputs": inputs, "options": options})


def resume(run: str, usd: float | str | None = None, redo: bool = False) -> str:
    return _take_up(run, {"options": {"usd": usd, "redo": redo}})


def decide(run: str, path: str | None, key: str, approved: bool, comment: str) -> str:
    """`key` is that of the question as it was shown."""
    from tallyrun.engine.events import Decision
    from tallyrun.service import approvals

    run, _ = approvals.record(run, Decision(approved, comment), path, key)
    return _take_up(run, {"options": {}, "decided": True})


def _take_up(run: str, order: Mapping[str, Any]) -> str:
    with open_store() as store:
        record = queries.find_run(store, run)
    workspace = Path(record.workspace)
    return _launch(workspace if workspace.is_dir() else Path.cwd(), {"run": record.id, **order})


def _launch(workspace: Path, order: Mapping[str, Any]) -> str:
    with open_store() as store:
        env = {**os.environ, "TALLYRUN_HOME": str(store.home)}
    said = subprocess.run(
        processes.python(__name__),
        input=json.dumps(order),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        cwd=workspace,
        env=env,
        start_new_session=True,
        check=False,
    ).stdout
    reply = json.loads(said or '{"error": "It stopped at once. Try it at a terminal to see why."}')
    if "error" in reply:
        raise UsageError(reply["error"])
    return str(reply["run"])


def _reply(**reply: str) -> None:
    """Only the first is heard: closing stdout is what lets the caller go."""
    print(json.dumps(reply), flush=True)
    os.dup2(2, 1)


async def _obey(order: Mapping[str, Any]) -> None:
    from tallyrun.engine.events import Event, RunStarted
    from tallyrun.service import approvals, runs

    def watch(event: Event) -> None:
        if isinstance(event, RunStarted):
            _reply(run=event.run.id)

    options: Any = {**order["options"], "on_event": watch}
    if "decided" in order:
        task = asyncio.create_task(approvals.go_on(order["run"], options))
    elif "run" in order:
        task = asyncio.create_task(runs.aresume(order["run"], **options))
    else:
        task = asyncio.create_task(runs.arun(order["pipeline"], order["inputs"], **options))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        _reply(run=(await task).run)
    except TallyrunError as error:
        _reply(error=str(error))


if __name__ == "__main__":
    given = json.load(sys.stdin)
    if not os.fork():  # the caller reaps the parent; this child is nobody's to wait for
        with suppress(asyncio.CancelledError):
            asyncio.run(_obey(given))
