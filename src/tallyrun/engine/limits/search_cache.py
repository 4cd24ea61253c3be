"""A search that is repeated soon is sent, and paid for, once. The agent is told its age."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tallyrun.runtimes.protocol import ToolUse
from tallyrun.settings import Search
from tallyrun.store import web_cache
from tallyrun.store.database import Store
from tallyrun.store.records import RunRecord
from tallyrun.util.text import counted

MAX_WAIT = 30  # seconds at most, to wait for the same search that another agent is making


@dataclass(frozen=True)
class SearchCache:
    """One run's view of the stored results, and the searches that it is making now."""

    store: Store
    run: RunRecord
    settings: Search
    mask: Callable[[Any], Any]
    under_way: dict[str, asyncio.Event] = field(default_factory=dict)

    def key(self, arguments: Mapping[str, Any]) -> str:
        """Spacing and empty options mean nothing to a search. Letter case can, as in `OR`."""
        given = {name: it for name, it in arguments.items() if it}
        given["query"] = str(given.get("query")).split()
        run, service = self.run, self.settings.model_dump(include={"provider", "url", "searxng"})
        # A schedule runs to find what is new since its last run, however recent that was.
        among = run.workspace if run.options.get("rotation") is None else run.id
        return json.dumps([among, service, given], sort_keys=True)

    def find(self, arguments: Mapping[str, Any]) -> ToolUse | None:
        if not (kept := web_cache.kept_search(self.store, self.key(arguments), self._oldest())):
            return None
        minutes = round(max(0, time.time() - kept.made) / 60)
        age = counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")
        notice = (
            f"These results are from the same search {age} ago, so it was not sent again. If you "
            "need newer ones, repeat it."
        )
        result = f"{notice}\n\n{kept.result}"
        return ToolUse("WebSearch", arguments, result, urls=tuple(kept.urls), reused=True)

    def keep(self, use: ToolUse) -> None:
        found = web_cache.KeptSearch(self.run.id, time.time(), *self.mask([use.result, use.urls]))
        web_cache.keep_search(self.store, self.key(use.arguments), found, self._oldest())

    def _oldest(self) -> float:
        return time.time() - 60 * self.settings.reuse_minutes


class Searcher:
    """One step's use of the cache. It waits for others for a part of its `timeout` at most."""

    def __init__(self, searches: SearchCache, timeout: float) -> None:
        self._cache, self._under_way = searches, searches.under_way
        self._max_wait = min(MAX_WAIT, timeout / 4)
        self._asked: set[str] = set()  # in this call
        self._leading: set[str] = set()

    async def earlier(self, arguments: Mapping[str, Any]) -> ToolUse | None:
        """What the same search found. After None, make it, and say how it `ended`."""
        key = self._cache.key(arguments)
        if key in self._asked:  # the agent wants newer results, or those broke off
            return None
        self._asked.add(key)
        if ended := self._under_way.get(key):
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), self._max_wait)
        if found := self._cache.find(arguments):
            return found
        if key not in self._under_way:
            self._under_way[key] = asyncio.Event()
            self._leading.add(key)
        return None

    def ended(self, use: ToolUse) -> None:
        if use.outcome == "ok" and use.urls:
            self._cache.keep(use)
        self._release({self._cache.key(use.arguments)})

    def call_ended(self) -> None:
        """Nobody must wait for a search that was cut short."""
        self._release(self._asked)
        self._asked.clear()

    def _release(self, keys: set[str]) -> None:
        for key in keys & self._leading:
            self._leading.remove(key)
            self._under_way.pop(key).set()
