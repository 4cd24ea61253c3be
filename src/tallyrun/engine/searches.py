"""A search that the run's agents repeat is made, and paid for, once."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tallyrun.runtimes.protocol import ToolUse

PATIENCE = 30  # seconds to wait for the same search that another agent is making
_AGAIN = "This run has made that search already, so it was not sent again. Use its results:"


class Searches:
    def __init__(self) -> None:
        self._ended: dict[str, asyncio.Event] = {}
        self._found: dict[str, ToolUse] = {}

    async def earlier(self, arguments: Mapping[str, Any]) -> ToolUse | None:
        """What the same search found. After None, make it, and say how it `ended`."""
        key = _key(arguments)
        if ended := self._ended.get(key):
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), PATIENCE)
            ended.set()  # its agent may have been stopped, and nobody else need wait to learn that
        else:
            self._ended[key] = asyncio.Event()
        if found := self._found.get(key):
            return replace(found, arguments=arguments, result=f"{_AGAIN}\n\n{found.result}")
        return None

    def ended(self, use: ToolUse) -> None:
        key = _key(use.arguments)
        if use.outcome == "ok" and use.urls:
            self._found.setdefault(key, use)
        if ended := self._ended.get(key):
            ended.set()


def _key(arguments: Mapping[str, Any]) -> str:
    """Spacing means nothing to a search. Letter case can, as in `OR`."""
    query = " ".join(str(arguments.get("query")).split())
    return json.dumps({**arguments, "query": query}, sort_keys=True)
