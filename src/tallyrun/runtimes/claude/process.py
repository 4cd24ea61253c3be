"""One CLI process's work, from its first request to its last."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tallyrun.runtimes.claude.client import Client, ClientError
from tallyrun.runtimes.claude.hooks import Hooks
from tallyrun.runtimes.claude.pool import Pool
from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.transcript import Block, message_content
from tallyrun.runtimes.protocol import CallFailed, Transient
from tallyrun.runtimes.tools.execute import sendable

SPARE_AFTER = 0.5  # seconds from the prompt; by then the CLI only waits, and the CPU is free


async def run_process(pool: Pool, stream: MessageStream, hooks: Hooks | None = None) -> None:
    """Go on with the stream's transcript. The first request must have its money and its turn."""
    launch, reservations = stream.launch, stream.reservations
    history, message = stream.transcript.for_cli(launch.request.model.id)
    command = launch.command(reservations.limit, reservations.budget)

    def prepare_next() -> None:
        """The next call is often like this one: the next item, step or search."""
        if not history:  # near the cap each request has its own process, with its own limit
            pool.prepare(command)

    try:
        await _Process(pool.take(command, history), stream, hooks, message, prepare_next).run()
    finally:
        reservations.cut_off()


@dataclass
class _Process:
    _client: Client
    _stream: MessageStream
    _hooks: Hooks | None
    _message: Sequence[Block]
    _prepare_next: Callable[[], None]
    _stopping: bool = False

    async def run(self) -> None:
        exchange, watch = asyncio.create_task(self._exchange()), asyncio.create_task(self._watch())
        try:
            await asyncio.shield(exchange)
        except asyncio.CancelledError:
            self._stop(Transient("The call was cancelled."))
            await exchange  # its last messages say which requests went out
            raise
        finally:
            watch.cancel()

    async def _exchange(self) -> None:
        stream, started = self._stream, False
        try:
            if not self._message:  # it goes on as soon as it is initialized
                stream.allow_request()
            await self._initialize()
            started = True
            if not self._message or await self._prompt():
                await self._follow()
                if not self._stopping:
                    return  # it can spend no more, so nobody need wait for its exit
        except ClientError as error:
            stream.end(self._crash(error, started))
        finally:
            self._client.close()
        await asyncio.wait([self._client.ended])

    async def _initialize(self) -> None:
        system = [sendable(self._stream.launch.request.system)]
        if not self._hooks:
            await self._client.request("initialize", systemPrompt=system)
            return
        self._client.serve = self._hooks.serve
        said = await self._client.request("initialize", systemPrompt=system, **self._hooks.declared)
        if not said.get("hook_on_failure_supported") or said.get("hooks_applied") is False:
            raise ClientError("It would not wait for tallyrun's hooks, which enforce the limits.")

    async def _prompt(self) -> bool:
        """False if the call ended before its message was sent."""
        stream = self._stream
        if shared := stream.launch.request.shared:
            await shared.wait()
        if stream.is_over:
            return False
        stream.allow_request()
        message = {"role": "user", "content": message_content(self._message)}
        # Without `client_composed`, the CLI reads the file after an @ and runs a /command.
        self._client.send(type="user", message=message, client_composed=True)
        return True

    async def _follow(self) -> None:
        """Handle its messages, up to the result."""
        waiting = asyncio.get_running_loop().call_later(SPARE_AFTER, self._prepare_next)
        try:
            while True:
                message = await self._client.receive()
                if why := await self._stream.handle(message):
                    self._stop(why)
                if message.get("type") == "result":
                    return
        finally:
            waiting.cancel()

    async def _watch(self) -> None:
        """End a CLI that has frozen. One that is alive notices a silent API by itself."""
        silence = self._stream.launch.silence
        with suppress(TimeoutError):
            while True:
                await asyncio.sleep(silence / 2)
                with suppress(ClientError):
                    await asyncio.wait_for(self._client.request("mcp_status"), silence / 2)
        self._stop(Transient(f"Claude Code was silent for {silence:g} seconds."))

    def _crash(self, error: ClientError, started: bool) -> Exception:
        if started or error.signalled:
            return Transient(f"Claude Code ended early: {error}")
        self._stream.reservations.refused()
        return CallFailed(f"Claude Code did not start: {error}")

    def _stop(self, why: Exception) -> None:
        if not self._stopping:
            self._stopping = True
            self._stream.end(why)
            self._client.interrupt()
