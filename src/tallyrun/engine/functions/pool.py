"""The child processes that call a run's own functions.

A process makes one call at a time, so killing it stops that call and no other. It serves the code
of one folder in one run, so it never holds another pipeline's modules. It is reused between calls.
"""

import asyncio
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from tallyrun import notes
from tallyrun.definition.model import Function
from tallyrun.engine.context import Context
from tallyrun.errors import CutOff, StepFailed
from tallyrun.util import processes
from tallyrun.util.text import printable

MAX_PROCESSES = 64  # for one folder; further calls wait
EXIT_SECONDS = 5  # for a process to flush its files and run its `atexit` handlers

Mask = Callable[[str], str]
Imports = tuple[str | None, set[Path] | None]  # a folder, and the only modules that it may provide


class FunctionPool:
    def __init__(self, mask: Mask, neighbours: Mapping[str, set[Path]]) -> None:
        self._mask = mask
        self._neighbours = neighbours  # see `Protected`
        self._folders: dict[str | None, _Workers] = {}

    @asynccontextmanager
    async def worker(self, function: Function) -> AsyncIterator["Worker"]:
        """A process that is ready to call this function."""
        folder = str(function.path.parent) if function.path else None
        if folder not in self._folders:
            self._folders[folder] = _Workers(
                (folder, self._neighbours.get(folder or "")), self._mask
            )
        workers = self._folders[folder]
        worker = await workers.take()
        try:
            yield worker
        finally:
            await workers.give_back(worker)

    async def close(self) -> None:
        await asyncio.gather(*(workers.close() for workers in self._folders.values()))


class _Workers:
    """One folder's processes. They start one by one while calls wait, so quick calls need few."""

    def __init__(self, imports: Imports, mask: Mask) -> None:
        self._imports = imports
        self._mask = mask
        self._all: set[Worker] = set()
        self._idle = asyncio.Queue[Worker | Exception]()
        self._waiting = 0
        self._growing: asyncio.Task[None] | None = None

    async def take(self) -> "Worker":
        while True:
            self._waiting += 1
            self._grow_if_short()
            try:
                found = await self._idle.get()
            finally:
                self._waiting -= 1
            if isinstance(found, Exception):
                raise StepFailed(f"Cannot start a Python process for the function: {found}")
            if found.ready:
                return found
            await self.give_back(found)

    async def give_back(self, worker: "Worker") -> None:
        if worker.ready:
            self._idle.put_nowait(worker)
        else:
            await self._remove(worker)
            self._grow_if_short()

    async def close(self) -> None:
        if self._growing:
            self._growing.cancel()
            await asyncio.wait([self._growing])
        await asyncio.gather(*(worker.close() for worker in self._all))

    async def _remove(self, worker: "Worker") -> None:
        await worker.close()
        self._all.discard(worker)

    def _short(self) -> bool:
        return self._waiting > self._idle.qsize() and len(self._all) < MAX_PROCESSES

    def _grow_if_short(self) -> None:
        if self._short() and (self._growing is None or self._growing.done()):
            self._growing = asyncio.create_task(self._grow())

    async def _grow(self) -> None:
        while self._short():
            self._all.add(worker := Worker())
            try:
                await worker.start(self._imports, self._mask)
                self._idle.put_nowait(worker)
            except Exception as error:
                await self._remove(worker)
                if self._all:  # the system allows no more, so the calls share those that there are
                    return
                self._idle.put_nowait(error)


class Worker:
    """The parent's side of one child process."""

    def __init__(self) -> None:
        self._resources = AsyncExitStack()
        self._idle = False

    @property
    def ready(self) -> bool:
        return self._idle and not self._exited.done()

    async def start(self, imports: Imports, mask: Mask) -> None:
        keep = self._resources
        self._outputs = [_Output(keep, mask, it) for it in (sys.stdout, sys.stderr)]
        group = await keep.enter_async_context(processes.process_group())
        ours, theirs = map(keep.enter_context, socket.socketpair())
        self._replies, self._requests = await asyncio.open_connection(sock=ours, limit=sys.maxsize)
        keep.callback(self._requests.close)
        with theirs:
            self._child = await asyncio.create_subprocess_exec(
                *processes.python("tallyrun.engine.functions.child", str(theirs.fileno())),
                env={**os.environ, "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=self._outputs[0].pipe,
                stderr=self._outputs[1].pipe,
                pass_fds=[theirs.fileno()],
                process_group=group,
            )
        self._exited = asyncio.ensure_future(self._child.wait())
        keep.push_async_callback(self._kill, group)
        await self._exchange((sys.path, *imports), "It")

    async def call(
        self, function: Function, here: Context, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        """What the function returned. If this is cancelled, the process is not used again."""
        packed = {name: pickle.dumps(it) for name, it in vars(here).items() if name != "store"}
        request = (vars(function), pickle.dumps((args, kwargs)), packed)
        reply = await self._exchange(request, function.ref)
        if "error" in reply:
            raise StepFailed(reply["error"])
        here.notes.extend(map(notes.from_json, reply["notes"]))
        return reply["value"]

    async def close(self) -> None:
        """End the process and all that it started. A call in progress is killed at once."""
        async with self._resources:
            if self.ready:
                self._idle = False
                self._requests.write_eof()
                await asyncio.wait([self._exited], timeout=EXIT_SECONDS)

    async def _exchange(self, request: object, name: str) -> Any:
        self._idle = False
        self._requests.write(pickle.dumps(request))
        reply = asyncio.ensure_future(self._read_reply())
        try:
            # A process that it forked may keep the socket open after its death.
            await asyncio.wait([reply, self._exited], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answered = not reply.cancel()
        if not (answered and reply.result().endswith(b"\n")):
            status = await asyncio.shield(self._exited)
            raise CutOff(f"{name} crashed: its process ended with status {status}.")
        for output in self._outputs:
            output.flush()
        self._idle = True
        return json.loads(reply.result())

    async def _read_reply(self) -> bytes:
        with suppress(ConnectionError):
            return await self._replies.readline()
        return b""

    async def _kill(self, group: int) -> None:
        processes.signal_group(group, signal.SIGKILL)
        if self._child.returncode is None:  # it may have left the group
            with suppress(ProcessLookupError):
                os.kill(self._child.pid, signal.SIGKILL)
        await asyncio.shield(self._exited)


class _Output:
    """Passes on what a process prints, in whole lines, so that the mask sees each secret whole."""

    def __init__(self, keep: AsyncExitStack, mask: Mask, stream: TextIO) -> None:
        self._mask = mask
        self._stream = stream
        self._pending = bytearray()
        self._source, self.pipe = os.pipe()
        os.set_blocking(self._source, False)
        loop = asyncio.get_running_loop()
        loop.add_reader(self._source, self._read)
        keep.callback(os.close, self._source)
        keep.callback(os.close, self.pipe)
        keep.callback(loop.remove_reader, self._source)
        keep.callback(self.flush)

    def flush(self) -> None:
        self._read()
        self._write(len(self._pending))

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._pending += (chunk := os.read(self._source, 2**20))
            if (end := chunk.rfind(b"\n")) >= 0 or len(self._pending) > processes.MAX_OUTPUT:
                self._write(len(self._pending) - len(chunk) + end + 1)

    def _write(self, size: int) -> None:
        text = self._pending[:size].decode(errors="replace")
        del self._pending[:size]
        if text:
            with suppress(OSError, UnicodeError):  # a closed log must not fail the step
                self._stream.write(printable(self._mask(text)).removesuffix("\n") + "\n")
                self._stream.flush()
