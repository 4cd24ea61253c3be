"""A search that several of a run's agent calls make is sent, and paid for, once."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from tallyrun.runtimes.protocol import ToolUse

MAX_WAIT = 30  # seconds at most, to wait for the same search that another agent is making
_AGAIN = "This run has made that search already, so it was not sent again. Use its results:"


@dataclass(frozen=True)
class SearchCache:
    found: dict[str, ToolUse] = field(default_factory=dict)
    under_way: dict[str, asyncio.Event] = field(default_factory=dict)


class Searcher:
    """One step's use of the cache. It waits for others for a part of its `timeout` at most."""

    def __init__(self, searches: SearchCache, timeout: float) -> None:
        self._found, self._under_way = searches.found, searches.under_way
        self._max_wait = min(MAX_WAIT, timeout / 4)
        self._asked: set[str] = set()  # in this call
        self._leading: set[str] = set()

    async def earlier(self, arguments: Mapping[str, Any]) -> ToolUse | None:
        """What the same search found. After None, make it, and say how it `ended`."""
        key = _key(arguments)
        if (
            key in self._asked
        ):  # the agent repeats its own search, perhaps because the results broke off
            return None
        self._asked.add(key)
        if ended := self._under_way.get(key):
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), self._max_wait)
        if found := self._found.get(key):
            return replace(found, arguments=arguments, result=f"{_AGAIN}\n\n{found.result}")
        if key not in self._under_way:
            self._under_way[key] = asyncio.Event()
            self._leading.add(key)
        return None

    def ended(self, use: ToolUse) -> None:
        key = _key(use.arguments)
        if use.outcome == "ok" and use.urls:
            self._found[key] = use
        self._release({key})

    def call_ended(self) -> None:
        """Nobody must wait for a search that was cut short."""
        self._release(self._asked)
        self._asked.clear()

    def _release(self, keys: set[str]) -> None:
        for key in keys & self._leading:
            self._leading.remove(key)
            self._under_way.pop(key).set()


def _key(arguments: Mapping[str, Any]) -> str:
    """Spacing and empty options mean nothing to a search. Letter case can, as in `OR`."""
    given = {name: it for name, it in arguments.items() if it}
    return json.dumps({**given, "query": str(given.get("query")).split()}, sort_keys=True)
