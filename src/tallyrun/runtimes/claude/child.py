"""A CLI's process, from its start to its exit."""

import asyncio
import json
import signal
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any

from tallyrun.runtimes.claude.launch import Command
from tallyrun.util.processes import process_group, signal_group

GRACE = 0.4  # seconds for the CLI to end by itself, and again after SIGTERM
MAX_MESSAGE = 256 * 2**20

# Becomes the CLI, which Linux then kills the moment that we die. Its process group ends too, but
# on a busy machine that can be a request later.
_DIE_WITH_PARENT = """
import _signal, ctypes, os, sys
ctypes.CDLL(None).prctl(1, _signal.SIGKILL)  # PR_SET_PDEATHSIG
for ignored in (_signal.SIGPIPE, _signal.SIGXFSZ):  # by Python, and exec would pass that on
    _signal.signal(ignored, _signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])
"""
_LAUNCHER = [sys.executable, "-I", "-S", "-c", _DIE_WITH_PARENT] if sys.platform == "linux" else []


class Exited(Exception):
    """The CLI has ended, or could not be started."""

    def __init__(self, said: str, *, signalled: bool = False) -> None:
        super().__init__(said)
        self.signalled = signalled


class Child:
    """Creating one starts the CLI. It sends no request to the API until it is written to."""

    def __init__(self, command: Command, history: str = "") -> None:
        self._input = asyncio.Queue[str]()  # an empty line closes it
        self._output = asyncio.Queue[dict[str, Any] | None]()  # None is the end
        self._overdue = asyncio.Event()
        self.launched = asyncio.Event()  # it is running, or has failed to
        self.ended = asyncio.create_task(self._run(command, history))

    def write(self, line: str) -> None:
        self._input.put_nowait(line)

    async def messages(self) -> AsyncIterator[dict[str, Any]]:
        """Raises Exited after the last one."""
        while (message := await self._output.get()) is not None:
            yield message
        raise self.ended.result()

    def kill_soon(self) -> None:
        """It may be saving a refreshed login, so it is never killed at once."""
        self._overdue.set()

    def close(self) -> None:
        self.write("")
        self.kill_soon()

    async def _run(self, command: Command, history: str) -> Exited:
        try:
            with TemporaryDirectory(prefix="tallyrun-") as folder:
                async with process_group(graceful=False) as group:
                    return await self._run_in(Path(folder), group, command, history)
        except (OSError, ValueError) as error:
            return Exited(str(error))
        finally:
            self.launched.set()
            self._output.put_nowait(None)

    async def _run_in(self, folder: Path, group: int, command: Command, history: str) -> Exited:
        settings, conversation = folder / "settings.json", folder / "conversation.jsonl"
        settings.write_text(command.settings, encoding="ascii")
        words = [*_LAUNCHER, *command.words, f"--settings={settings}"]
        if history:
            conversation.write_text(history, encoding="ascii")
            words.append(f"--resume={conversation}")
        with (folder / "stderr").open("w+", encoding="utf-8", errors="replace") as stderr:
            cli = await asyncio.create_subprocess_exec(
                *words,
                cwd=command.folder,
                env=dict(command.env),
                stdin=PIPE,
                stdout=PIPE,
                stderr=stderr,
                process_group=group,
                limit=MAX_MESSAGE,
            )
            self.launched.set()
            assert cli.stdin and cli.stdout
            helpers = [*map(asyncio.create_task, (self._feed(cli.stdin), self._kill_late(group)))]
            try:
                await self._read(cli.stdout, conversation if history else None)
                status = await cli.wait()
            finally:
                for task in helpers:
                    task.cancel()
                signal_group(group, signal.SIGKILL)
                await cli.communicate()
            stderr.seek(0)
            said = " ".join(stderr.read().strip().splitlines()[-5:])
        return Exited(said or f"Its exit status was {status}.", signalled=status < 0)

    async def _feed(self, stdin: asyncio.StreamWriter) -> None:
        while (line := await self._input.get()) and not stdin.is_closing():
            stdin.write(line.encode())
        stdin.close()

    async def _read(self, stdout: asyncio.StreamReader, conversation: Path | None) -> None:
        async for line in stdout:
            if line.startswith(b"{") and line.endswith(b"\n"):  # else a wrapper's, or cut off
                message = json.loads(line.decode(errors="replace"))
                if conversation and message.get("type") == "stream_event":
                    conversation.unlink()  # it has been read, and a kill must leave no copy
                    conversation = None
                self._output.put_nowait(message)

    async def _kill_late(self, group: int) -> None:
        await self._overdue.wait()
        for number in (signal.SIGTERM, signal.SIGKILL):
            await asyncio.sleep(GRACE)
            signal_group(group, number)
