"""One CLI process, from its start to its end."""

import asyncio
import json
import logging
import re
import signal
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import claude_agent_sdk as sdk

from tallyrun.runtimes.claude.hooks import bridge, hooks
from tallyrun.runtimes.claude.launch import Launch
from tallyrun.runtimes.claude.quota import Quota
from tallyrun.runtimes.claude.reservations import Reservations
from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.tool_calls import ToolCalls
from tallyrun.runtimes.protocol import Answer, CallFailed, Guard, Meter, Transient
from tallyrun.util.processes import process_group, signal_group

GRACE = 0.4  # seconds for the CLI to end by itself, and again after SIGTERM

# The CLI asks for an object through a tool, and the API takes no other names for a tool's fields.
_FIELD = re.compile(r"[a-zA-Z0-9_.-]{1,64}")

# The SDK logs what it also raises, and Python would print that.
logging.getLogger(sdk.__name__).addHandler(logging.NullHandler())


class _SchemaRefused(CallFailed):
    """The CLI knows only draft 7 of JSON Schema, and refuses any keyword outside it."""


async def run_agent(launch: Launch, guard: Guard, meter: Meter, quota: Quota) -> Answer:
    schema = launch.request.schema or {}
    if all(map(_FIELD.fullmatch, schema.get("properties", ()))):
        with suppress(_SchemaRefused):
            return await _run(launch, guard, meter, quota)
    # The model can still read the schema, and the engine checks the answer against it.
    told = f"Follow this JSON Schema: {json.dumps(schema, ensure_ascii=False)}"
    request = replace(launch.request, schema={"type": "object", "description": told})
    return await _run(replace(launch, request=request), guard, meter, quota)


async def _run(launch: Launch, guard: Guard, meter: Meter, quota: Quota) -> Answer:
    reservations = Reservations(meter, launch.request, launch.helper)
    for tool in launch.served:
        reservations.add([tool.name, tool.description, {"input_schema": tool.schema}])
    for attached in launch.attached:
        reservations.add(attached.label, attached.tokens)
    await reservations.open()
    try:
        with TemporaryDirectory(prefix="tallyrun-") as name:
            tools = ToolCalls(launch.request, guard, reservations, Path(name))
            stream = MessageStream(launch, guard, meter, reservations, tools, quota)
            async with process_group(graceful=False) as group:
                options = launch.options(Path(name), group, reservations.limit, reservations.budget)
                options.mcp_servers = bridge(launch.served, stream.fail)
                await _Process(options, group, stream, launch).run()
            tools.record_unreported()
    finally:
        reservations.close()
    return stream.answer()


async def _message(prompt: str, launch: Launch) -> AsyncIterator[dict[str, Any]]:
    """The prompt as blocks: what siblings share, which is cached; the rest; the attachments."""
    content: list[dict[str, Any]] = [{"type": "text", "text": prompt[launch.mark :]}]
    if shared := prompt[: launch.mark]:
        content.insert(0, {"type": "text", "text": shared, "cache_control": {"type": "ephemeral"}})
    for it in launch.attached:
        source = {"type": "base64", "media_type": it.type, "data": it.data}
        kind = "image" if it.type.startswith("image/") else "document"
        content += [{"type": "text", "text": it.label}, {"type": kind, "source": source}]
    yield {"type": "user", "message": {"role": "user", "content": content}}


class _Process:
    def __init__(
        self,
        options: sdk.ClaudeAgentOptions,
        group: int,
        stream: MessageStream,
        launch: Launch,
    ) -> None:
        self._group, self._stream = group, stream
        self._silence, self._launch = launch.silence, launch
        self._stderr: deque[str] = deque(maxlen=5)
        options = replace(options, hooks=hooks(stream), stderr=self._stderr.append)
        self._client = sdk.ClaudeSDKClient(options)
        self._pending: list[asyncio.Task[None] | asyncio.TimerHandle] = []
        self._ending = False

    async def run(self) -> None:
        exchange = asyncio.create_task(self._exchange())
        self._pending.append(asyncio.create_task(self._watch()))
        try:
            await asyncio.shield(exchange)
        except asyncio.CancelledError:
            self._stop(Transient("The call was cancelled."))
            await exchange  # its last messages say which requests went out
            raise
        finally:
            for each in self._pending:
                each.cancel()

    async def _exchange(self) -> None:
        stream, started = self._stream, False
        try:
            await self._client.connect()
            started = True
            if shared := stream.request.shared:
                await shared.wait()
            if (prompt := stream.begin()) is not None:
                plain = not (self._launch.mark or self._launch.attached)
                await self._client.query(prompt if plain else _message(prompt, self._launch))
                async for message in self._client.receive_response():
                    if why := stream.handle(message):
                        self._stop(why)
        except Exception as error:  # the SDK raises plain Exceptions too
            await asyncio.sleep(0.05)  # for the last lines of stderr
            stream.end(self._crash(error, started))
        finally:
            self._kill_soon()
            await self._client.disconnect()

    async def _watch(self) -> None:
        """End a CLI that has frozen. One that is alive notices a silent API by itself."""
        with suppress(Exception):
            while True:
                await asyncio.sleep(self._silence / 2)
                await asyncio.wait_for(self._client.get_mcp_status(), self._silence / 2)
        self._stop(Transient(f"Claude Code was silent for {self._silence:g} seconds."))

    def _crash(self, error: Exception, started: bool) -> Exception:
        said = " ".join(self._stderr) or str(error)
        if "--json-schema" in said:
            return _SchemaRefused(said)
        signalled = (getattr(error, "exit_code", None) or 0) < 0
        if started or signalled:
            return Transient(f"Claude Code ended early: {said}")
        return CallFailed(f"Claude Code did not start: {said}")

    def _stop(self, why: Exception) -> None:
        if not self._ending:
            self._stream.end(why)
            self._pending.append(asyncio.create_task(self._interrupt()))
            self._kill_soon()

    async def _interrupt(self) -> None:
        """Unlike a signal, this lets the CLI report what it spent."""
        with suppress(Exception):
            await self._client.interrupt()

    def _kill_soon(self) -> None:
        self._ending = True
        later = asyncio.get_running_loop().call_later
        for delay, number in ((GRACE, signal.SIGTERM), (2 * GRACE, signal.SIGKILL)):
            self._pending.append(later(delay, signal_group, self._group, number))
