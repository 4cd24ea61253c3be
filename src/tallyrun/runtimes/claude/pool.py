"""Hiding the CLI's start and exit behind the time that agents spend waiting for the model."""

import asyncio

from tallyrun.runtimes.claude.child import Child
from tallyrun.runtimes.claude.launch import Command

MAX_SPARES = 3  # of up to 115 MB each, much of it shared with the other CLIs
LIFETIME = 900  # seconds until a spare that nobody took is ended


class Pool:
    """A spare is a CLI that was started early. It has no prompt, so it sends no request.

    Only a call that would have started the very same command gets it. No CLI is used twice.
    """

    def __init__(self) -> None:
        self._spares: dict[Command, Child] = {}  # the oldest first
        self._alive: set[Child] = set()

    def take(self, command: Command, history: str) -> Child:
        """A stored conversation can only be given to a CLI as it starts."""
        spare = None if history else self._spares.pop(command, None)
        return spare if spare and spare in self._alive else self._start(command, history)

    def prepare(self, command: Command) -> None:
        """Have a spare ready for this command."""
        if self._spares.get(command) in self._alive:
            return
        spare = self._spares[command] = self._start(command)
        expiry = asyncio.get_running_loop().call_later(LIFETIME, self._drop, command, spare)
        spare.ended.add_done_callback(lambda _: expiry.cancel())
        if len(self._spares) > MAX_SPARES:
            self._drop(*next(iter(self._spares.items())))

    async def close(self) -> None:
        """Returns when every CLI has exited."""
        self._spares.clear()
        for child in self._alive:
            child.close()
        await asyncio.gather(*(it.ended for it in self._alive))

    def _start(self, command: Command, history: str = "") -> Child:
        child = Child(command, history)
        self._alive.add(child)
        child.ended.add_done_callback(lambda _: self._alive.remove(child))
        return child

    def _drop(self, command: Command, spare: Child) -> None:
        if self._spares.get(command) is spare:
            self._spares.pop(command).close()
