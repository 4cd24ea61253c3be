"""One CLI process's work, from its first request to its last."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import Any

from tallyrun.runtimes.claude.child import Child, Exited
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
    if history:
        command = command.resuming(tools=bool(hooks and hooks.has_tools))

    def prepare_next() -> None:
        """The next call is often like this one: the next item, step or search."""
        if not history:
            pool.prepare(command)

    child = pool.take(command, history)
    try:
        await child.launched.wait()  # so that it starts while the SDK is imported, which is slow
        await _Process(child, stream, hooks, message, prepare_next).run()
    finally:
        child.close()
        reservations.cut_off()


async def _from_user(blocks: Sequence[Block]) -> AsyncIterator[dict[str, Any]]:
    yield {"type": "user", "message": {"role": "user", "content": message_content(blocks)}}


class _Process:
    def __init__(
        self,
        child: Child,
        stream: MessageStream,
        hooks: Hooks | None,
        message: Sequence[Block],
        prepare_next: Callable[[], None],
    ) -> None:
        from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

        from tallyrun.runtimes.claude.transport import ChildTransport

        self._child, self._stream, self._message = child, stream, message
        self._prepare_next = prepare_next
        servers, matchers = (hooks.servers(), hooks.matchers()) if hooks else ({}, None)
        self._client = ClaudeSDKClient(
            ClaudeAgentOptions(mcp_servers=servers, hooks=matchers, verbatim_prompts=True),
            ChildTransport(child, sendable(stream.launch.request.system), list(servers)),
        )
        self._pending: list[asyncio.Task[None] | asyncio.TimerHandle] = []
        self._stopping = False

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
            if not self._message:  # it goes on as soon as it is connected
                stream.allow_request()
            await self._client.connect()
            started = True
            if not self._message or await self._prompt():
                await self._follow()
                if not self._stopping:
                    return  # it can spend no more, so nobody need wait for its exit
        except Exception as error:  # the SDK raises plain Exceptions too
            stream.end(self._crash(error, started))
        finally:
            await self._client.disconnect()
        await asyncio.wait([self._child.ended])

    async def _prompt(self) -> bool:
        """False if the call ended before its message was sent."""
        stream = self._stream
        if shared := stream.launch.request.shared:
            await shared.wait()
        if stream.is_over:
            return False
        stream.allow_request()
        await self._client.query(_from_user(self._message))
        return True

    async def _follow(self) -> None:
        """Handle its messages, up to the result."""
        self._pending.append(asyncio.get_running_loop().call_later(SPARE_AFTER, self._prepare_next))
        async for message in self._client.receive_response():
            if why := await self._stream.handle(message):
                self._stop(why)

    async def _watch(self) -> None:
        """End a CLI that has frozen. One that is alive notices a silent API by itself."""
        silence = self._stream.launch.silence
        with suppress(Exception):
            while True:
                await asyncio.sleep(silence / 2)
                await asyncio.wait_for(self._client.get_mcp_status(), silence / 2)
        self._stop(Transient(f"Claude Code was silent for {silence:g} seconds."))

    def _crash(self, error: Exception, started: bool) -> Exception:
        if started or (isinstance(error, Exited) and error.signalled):
            return Transient(f"Claude Code ended early: {error}")
        self._stream.reservations.refused()
        return CallFailed(f"Claude Code did not start: {error}")

    def _stop(self, why: Exception) -> None:
        if not self._stopping:
            self._stopping = True
            self._stream.end(why)
            self._pending.append(asyncio.create_task(self._interrupt()))
            self._child.kill_soon()

    async def _interrupt(self) -> None:
        """Unlike a signal, this lets the CLI report what it spent."""
        with suppress(Exception):
            await self._client.interrupt()
