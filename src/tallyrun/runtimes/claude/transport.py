"""Connecting the SDK to a CLI that is running already.

The SDK's own transport starts one only when its system prompt and tools are known.
"""

import json
import logging
from collections.abc import AsyncIterator, Sequence
from typing import Any

import claude_agent_sdk as sdk

from tallyrun.runtimes.claude.child import Child

# The SDK logs what it also raises, and Python would print that.
logging.getLogger(sdk.__name__).addHandler(logging.NullHandler())


class ChildTransport(sdk.Transport):
    def __init__(self, child: Child, system: str, servers: Sequence[str]) -> None:
        self._child = child
        # What the SDK would have passed as flags goes in its first request.
        self._late = {"systemPrompt": [system], "sdkMcpServers": list(servers)}

    async def connect(self) -> None:
        """The pool has started it."""

    def is_ready(self) -> bool:
        return not self._child.ended.done()

    async def write(self, data: str) -> None:
        if self._late:
            initialize = json.loads(data)
            initialize["request"] |= self._late
            data, self._late = json.dumps(initialize) + "\n", {}
        self._child.write(data)

    def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        return self._child.messages()

    async def end_input(self) -> None:
        self._child.close()

    async def close(self) -> None:
        self._child.close()
