"""The two ways to reach an MCP server: as a child process, and over HTTP."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from tallyrun.definition.model import Server
from tallyrun.runtimes.tools.mcp_client.variables import COMMON
from tallyrun.util.network import is_loopback
from tallyrun.util.processes import MAX_OUTPUT, process_group, signal_group

GRACE = 0.5  # seconds to end once its input is closed, and again after SIGTERM
KEPT = 20_000  # bytes of error output
_TOO_LONG = f"It sent a message of over {MAX_OUTPUT // 2**20} MB."


class ErrorLog:
    """The latest errors, to show if the server fails."""

    def __init__(self) -> None:
        self._said = b""

    def add(self, said: bytes) -> None:
        self._said = (self._said + said)[-KEPT:]

    def __str__(self) -> str:
        return self._said.decode(errors="replace")


@asynccontextmanager
async def as_child(server: Server, folder: Path, errors: ErrorLog) -> AsyncIterator[Any]:
    """Unlike the library's own child, this one ends even if we are killed."""
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read(stdout: asyncio.StreamReader) -> None:
        with to_client, suppress(anyio.BrokenResourceError):
            try:
                async for line in stdout:
                    with suppress(ValueError):  # servers print banners too
                        message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                        await to_client.send(SessionMessage(message))
            except ValueError:
                errors.add(_TOO_LONG.encode())

    async def write(stdin: asyncio.StreamWriter) -> None:
        async for each in from_client:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            stdin.write(f"{text}\n".encode())

    async def listen(stderr: asyncio.StreamReader) -> None:
        while said := await stderr.read(KEPT):
            errors.add(said)

    with to_client, incoming, outgoing, from_client:
        async with process_group() as group:
            child = await _start(server, folder, group)
            assert child.stdin and child.stdout and child.stderr
            pumps = read(child.stdout), write(child.stdin), listen(child.stderr)
            tasks = [asyncio.create_task(pump) for pump in pumps]
            try:
                yield incoming, outgoing
            finally:
                child.stdin.close()
                await _end(child, group)
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)


async def _start(server: Server, folder: Path, group: int) -> asyncio.subprocess.Process:
    pipe = asyncio.subprocess.PIPE
    inherited = {name: os.environ[name] for name in COMMON if name in os.environ}
    if "-m" in server.command:  # or `python -m` would import what agents write in the workspace
        inherited["PYTHONSAFEPATH"] = "1"
    return await asyncio.create_subprocess_exec(
        *server.command,
        cwd=folder,
        env={**inherited, "PWD": str(folder), **server.env},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        process_group=group,
        limit=MAX_OUTPUT,
    )


async def _end(child: asyncio.subprocess.Process, group: int) -> None:
    """Ask before killing: a killed `docker run` leaves its container running."""
    for number in (None, signal.SIGTERM, signal.SIGKILL):
        if number:
            signal_group(group, number)
        with suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), GRACE)
            return


@asynccontextmanager
async def over_http(server: Server, errors: ErrorLog) -> AsyncIterator[Any]:
    async def watch(response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream)
        if response.is_error and response.request.method == "POST":
            errors.add(f"HTTP {response.status_code} {response.reason_phrase}\n".encode())

    async with (
        httpx2.AsyncClient(
            headers={**server.headers, "accept-encoding": "identity"},
            timeout=httpx2.Timeout(None, connect=10),  # it is the engine that limits a call's time
            trust_env=not is_loopback(httpx2.URL(server.url).host),
            event_hooks={"response": [watch]},
        ) as client,
        streamable_http_client(server.url, http_client=client) as streams,
    ):
        yield streams


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_OUTPUT:
                raise httpx2.ReadError(_TOO_LONG)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
