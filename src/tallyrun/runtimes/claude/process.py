"""One CLI process, from its start to its end."""

import asyncio
import logging
import signal
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import claude_agent_sdk as sdk

from tallyrun.runtimes.claude.hooks import Hooks
from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.transcript import Block, message_content
from tallyrun.runtimes.protocol import CallFailed, Transient
from tallyrun.util.processes import process_group, signal_group

GRACE = 0.4  # seconds for the CLI to end by itself, and again after SIGTERM

# The SDK logs what it also raises, and Python would print that.
logging.getLogger(sdk.__name__).addHandler(logging.NullHandler())


async def run_process(stream: MessageStream, hooks: Hooks | None = None) -> None:
    """Go on with the stream's transcript. The first request must have its money and its turn."""
    launch, reservations = stream.launch, stream.reservations
    history, message = stream.transcript.for_cli(launch.request.model.id)
    try:
        with TemporaryDirectory(prefix="tallyrun-") as name:
            async with process_group(graceful=False) as group:
                options = launch.options(Path(name), group, reservations.limit, reservations.budget)
                if hooks:
                    options.mcp_servers, options.hooks = hooks.servers(), hooks.matchers()
                if history:
                    options.resume = str(Path(name, "conversation.jsonl"))
                    Path(options.resume).write_text(history, encoding="ascii")
                await _Process(options, group, stream, message).run()
    finally:
        reservations.cut_off()


async def _from_user(blocks: Sequence[Block]) -> AsyncIterator[dict[str, Any]]:
    yield {"type": "user", "message": {"role": "user", "content": message_content(blocks)}}


class _Process:
    def __init__(
        self,
        options: sdk.ClaudeAgentOptions,
        group: int,
        stream: MessageStream,
        message: Sequence[Block],
    ) -> None:
        self._group, self._stream, self._message = group, stream, message
        self._silence, self._history = stream.launch.silence, options.resume
        self._stderr: deque[str] = deque(maxlen=5)
        self._client = sdk.ClaudeSDKClient(replace(options, stderr=self._stderr.append))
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
            if not self._message:  # it goes on as soon as it has started
                stream.allow_request()
            await self._client.connect()
            started = True
            if self._message:
                if shared := stream.launch.request.shared:
                    await shared.wait()
                if stream.is_over:
                    return
                stream.allow_request()
                await self._client.query(_from_user(self._message))
            async for message in self._client.receive_response():
                if why := await stream.handle(message):
                    self._stop(why)
                if self._history and isinstance(message, sdk.StreamEvent):
                    Path(self._history).unlink()  # so that a kill leaves no copy behind
                    self._history = None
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
        signalled = (getattr(error, "exit_code", None) or 0) < 0
        if started or signalled:
            return Transient(f"Claude Code ended early: {said}")
        self._stream.reservations.refused()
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
