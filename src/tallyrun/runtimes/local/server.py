"""Starts the embedded server as a child process, and shows what it is doing meanwhile."""

import asyncio
import json
import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, Any

from tallyrun.runtimes.protocol import CallFailed
from tallyrun.settings import Local
from tallyrun.util.processes import environment, process_group, python


@dataclass(frozen=True)
class Server:
    url: str
    key: str = field(repr=False)
    context: int  # tokens
    tools: bool  # whether its chat template shows tools to the model
    tiny: bool
    process: asyncio.subprocess.Process


@asynccontextmanager
async def serving(model: str, options: Local) -> AsyncIterator[Server]:
    """A server that ends when the block or this process does. Raises CallFailed."""
    key = secrets.token_urlsafe()
    config = {"model": model, "key": key, **options.model_dump()}
    with TemporaryFile() as log:
        async with process_group() as group:
            child = await asyncio.create_subprocess_exec(
                *python(f"{__package__}.serve"),
                env=_environment(),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                process_group=group,
            )
            try:
                assert child.stdin
                child.stdin.write(f"{json.dumps(config)}\n".encode())
                yield Server(key=key, process=child, **await _ready(child, log))
            finally:
                with suppress(ProcessLookupError):
                    child.kill()
                await child.wait()


def _environment() -> dict[str, str]:
    token = {name: value for name, value in os.environ.items() if name == "HF_TOKEN"}
    # Threads that spin for long while they wait make a busy machine several times slower.
    return {"GOMP_SPINCOUNT": "3000", **environment(), **token}


async def _ready(child: asyncio.subprocess.Process, log: IO[bytes]) -> dict[str, Any]:
    assert child.stdout
    bar = _Bar()
    async for line in child.stdout:
        match json.loads(line):
            case {"progress": [doing, done, total]}:
                bar.show(doing, done, total)
            case {"ready": ready}:
                return dict(ready)
            case {"error": message}:
                raise CallFailed(message)
    status = await child.wait()
    log.seek(0)
    last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    raise CallFailed(
        f"The embedded server ended with status {status} before it was ready. "
        f"Check the free memory, or choose another model in `models.local`. {last_words}".strip()
    )


class _Bar:
    """Redraws one line in a terminal. In a pipe, or above a live display, adds a few lines."""

    WIDTH = 20

    def __init__(self) -> None:
        self._shown: tuple[str, int, int] | None = None

    def show(self, doing: str, done: int, total: int) -> None:
        redraw = sys.stderr.isatty() and sys.stderr is sys.__stderr__
        percent = 100 * done // total if total else 100
        state = (doing, total, percent if redraw else percent // 10)
        if state == self._shown:
            return
        self._shown = state
        line = doing
        if total:
            filled = "#" * (self.WIDTH * percent // 100)
            line += f" [{filled:.<{self.WIDTH}}] {percent}% of {total / 1e6:,.0f} MB"
        print(line, end="\r" if redraw and percent < 100 else "\n", file=sys.stderr, flush=True)
