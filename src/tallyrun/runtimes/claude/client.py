"""A CLI process, and the JSON lines that we exchange with it.

This is the protocol that the Agent SDK speaks. We do not import the SDK, which takes longer than
starting four CLIs, and can only start a CLI whose task is already known.
"""

import asyncio
import json
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping
from itertools import count
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any

from tallyrun.runtimes.claude.launch import RESUMING, Command
from tallyrun.util.processes import process_group, signal_group

Message = Mapping[str, Any]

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


class ClientError(Exception):
    """The CLI has ended, or has refused a request."""

    def __init__(self, said: str, *, signalled: bool = False) -> None:
        super().__init__(said)
        self.signalled = signalled


class Client:
    """Creating one starts the CLI. It sends no request to the API until it is initialized."""

    serve: Callable[[Message], Awaitable[Message]]  # answers the CLI's requests, once initialized

    def __init__(self, command: Command, history: str = "") -> None:
        self._outbox = asyncio.Queue[bytes]()  # an empty line closes the CLI's input
        self._inbox = asyncio.Queue[Message]()
        self._responses: dict[str, asyncio.Future[Message]] = {}
        self._ids = map(str, count())
        self._serving: set[asyncio.Task[None]] = set()
        self._closed = False
        self._overdue = asyncio.Event()
        self.ended = asyncio.create_task(self._run(command, history))

    def send(self, **message: Any) -> None:
        self._outbox.put_nowait(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Message:
        """The next message that is neither a request nor a response."""
        if not self._inbox.empty():
            return self._inbox.get_nowait()
        return await self._while_alive(asyncio.create_task(self._inbox.get()))

    async def request(self, subtype: str, **fields: Any) -> Message:
        id = next(self._ids)
        self._responses[id] = asyncio.Future()
        self.send(type="control_request", request_id=id, request={"subtype": subtype, **fields})
        response = await self._while_alive(self._responses[id])
        if response["subtype"] == "error":
            raise ClientError(response["error"])
        return response.get("response") or {}

    def interrupt(self) -> None:
        """Unlike a signal, this lets the CLI report what it spent. Signals follow."""
        self.send(type="control_request", request_id="stop", request={"subtype": "interrupt"})
        self._overdue.set()

    def close(self) -> None:
        """Have it exit. It may be saving a refreshed login, so it is not killed at once."""
        self._closed = True
        for task in self._serving:
            task.cancel()
        self._outbox.put_nowait(b"")
        self._overdue.set()

    async def _while_alive(self, awaited: asyncio.Future[Message]) -> Message:
        either: list[asyncio.Future[Any]] = [awaited, self.ended]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not awaited.done():
                raise self.ended.result()
            return awaited.result()
        finally:
            awaited.cancel()

    async def _run(self, command: Command, history: str) -> ClientError:
        """The process's whole life. Returns the error for whoever still waits for it."""
        try:
            with TemporaryDirectory(prefix="tallyrun-") as folder:
                async with process_group(graceful=False) as group:
                    return await self._run_in(Path(folder), group, command, history)
        except (OSError, ValueError) as error:
            return ClientError(str(error))

    async def _run_in(
        self, folder: Path, group: int, command: Command, history: str
    ) -> ClientError:
        settings, conversation = folder / "settings.json", folder / "conversation.jsonl"
        settings.write_text(command.settings, encoding="ascii")
        words = [*_LAUNCHER, *command.words, f"--settings={settings}"]
        if history:
            conversation.write_text(history, encoding="ascii")
            words += [f"--resume={conversation}", *RESUMING]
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
            assert cli.stdin and cli.stdout
            helpers = [*map(asyncio.create_task, (self._write(cli.stdin), self._kill_late(group)))]
            try:
                await self._read(cli.stdout, conversation if history else None)
                status = await cli.wait()
            finally:
                for task in (*helpers, *self._serving):
                    task.cancel()
                signal_group(group, signal.SIGKILL)
                await cli.communicate()
            stderr.seek(0)
            said = " ".join(stderr.read().strip().splitlines()[-5:])
        return ClientError(said or f"Its exit status was {status}.", signalled=status < 0)

    async def _write(self, stdin: asyncio.StreamWriter) -> None:
        while (line := await self._outbox.get()) and not stdin.is_closing():
            stdin.write(line)
        stdin.close()

    async def _read(self, stdout: asyncio.StreamReader, conversation: Path | None) -> None:
        async for line in stdout:
            if not (line.startswith(b"{") and line.endswith(b"\n")):  # a wrapper's, or cut off
                continue
            match message := json.loads(line.decode(errors="replace")):
                case {"type": "control_response", "response": response}:
                    awaited = self._responses.pop(response["request_id"], None)
                    if awaited and not awaited.done():
                        awaited.set_result(response)
                case {"type": "control_request", "request_id": id, "request": request}:
                    if not self._closed:
                        task = asyncio.create_task(self._respond(id, request))
                        self._serving.add(task)
                        task.add_done_callback(self._serving.discard)
                case _:
                    if conversation and message.get("type") == "stream_event":
                        conversation.unlink()  # it has been read, and a kill must leave no copy
                        conversation = None
                    self._inbox.put_nowait(message)

    async def _respond(self, id: str, request: Message) -> None:
        try:
            outcome = {"subtype": "success", "response": await self.serve(request)}
        except Exception as error:
            outcome = {"subtype": "error", "error": str(error)}
        self.send(type="control_response", response={"request_id": id, **outcome})

    async def _kill_late(self, group: int) -> None:
        await self._overdue.wait()
        for number in (signal.SIGTERM, signal.SIGKILL):
            await asyncio.sleep(GRACE)
            signal_group(group, number)
