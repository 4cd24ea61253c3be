"""Child processes that cannot outlive us, even after `kill -9`."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from tallyrun.util.secrets import is_withheld

MAX_OUTPUT = 32 * 2**20

# Leads a process group and waits on a pipe that only we hold. When the pipe closes, because we
# are done or dead, it ends the group.
_WATCHDOG = "trap '' TERM; echo; read _; {} kill -KILL 0"
_GRACE = "kill -TERM 0; kill -CONT 0; sleep 1;"  # so that children can end their own


class TooMuchOutput(Exception):
    """A command printed more than MAX_OUTPUT bytes."""


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str
    timed_out: bool = False


def environment() -> dict[str, str]:
    """What a command inherits."""
    return {name: value for name, value in os.environ.items() if not is_withheld(name)}


def python(module: str, *words: str) -> list[str]:
    """The command that runs a module of ours. With -P, no local file can shadow a module."""
    return [sys.executable, "-P", "-m", module, *words]


def cancel_on(*numbers: signal.Signals) -> list[int]:
    """Have these signals cancel the current task. Each one that arrives is added to the list."""
    task, received = asyncio.current_task(), list[int]()
    assert task

    def cancel(number: int) -> None:
        received.append(number)
        task.cancel(number)

    for number in numbers:
        asyncio.get_running_loop().add_signal_handler(number, cancel, number)
    return received


def is_ctrl_c(cancelled: asyncio.CancelledError) -> bool:
    """Whether `cancel_on` cancelled the task for SIGINT."""
    return cancelled.args == (signal.SIGINT,)


@asynccontextmanager
async def process_group(*, graceful: bool = True) -> AsyncIterator[int]:
    """The id of a new process group, whose members end when the block or this process does.

    If we are killed, a graceful group has a second to clean up. An agent could spend in that time.
    """
    pipe, script = subprocess.PIPE, _WATCHDOG.format(_GRACE if graceful else "")
    watchdog = await asyncio.to_thread(
        subprocess.Popen, ["/bin/sh", "-c", script], stdin=pipe, stdout=pipe, process_group=0
    )
    with watchdog:
        try:
            assert watchdog.stdout
            await asyncio.to_thread(watchdog.stdout.readline)  # its trap is set
            yield watchdog.pid
        finally:
            signal_group(watchdog.pid, signal.SIGKILL)


def signal_group(group: int, number: signal.Signals) -> None:
    """Signal a group that `process_group` gave, if any of it is left."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


async def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str] = {},
    stdin: str = "",
    inherit: bool = True,
    seconds: float | None = None,
) -> Finished:
    """Run a command to its end. Cancelling this ends the command and all that it started."""
    # Files, not pipes: a daemon that the command leaves behind would hold a pipe open for ever.
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        async with process_group() as group:
            child = await asyncio.create_subprocess_exec(
                *(word.encode(errors="surrogateescape") for word in argv),
                cwd=cwd,
                env={**environment(), **env} if inherit else env,
                stdin=given,
                stdout=out,
                stderr=err,
                process_group=group,
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds) as limit:
                    await _wait(child, out, err)
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
        return Finished(await child.wait(), stdout, stderr, limit.expired())


async def _wait(child: asyncio.subprocess.Process, *outputs: IO[bytes]) -> None:
    """However this ends, the child has ended and been reaped."""
    ended = asyncio.ensure_future(child.wait())
    try:
        while not ended.done():
            await asyncio.wait([ended], timeout=0.05)
            if sum(os.fstat(file.fileno()).st_size for file in outputs) > MAX_OUTPUT:
                raise TooMuchOutput
    finally:
        if not ended.done():
            with suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGKILL)  # child.kill() could reap it before asyncio does
            await ended
