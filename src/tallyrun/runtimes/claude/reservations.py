"""Reserving money for the requests of one CLI process, and charging what they use.

The CLI waits for us after each batch of tool calls, but not before it continues a reply that was
cut off or broke. Its own budget can stop that. So a process runs in one of two ways:

- With a budget of almost nothing, it ends after its first request, and one request is held.
- With a budget just under the price of a full reply, it ends after any reply that is cut off. It
  may still continue one that broke, so two requests are held.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import Meter, Model

ADDED = 500  # tokens that the CLI or a notice may add to a request
ONE_REQUEST = 1e-9  # dollars: a budget that any reply passes


@dataclass
class Reservations:
    meter: Meter
    model: Model
    context: int  # at least the prompt of the next request, in tokens
    caches: bool = False
    searches: Usage | None = None  # what the server may add, if this is a search's own request
    limit: int = 0  # output tokens for one request
    budget: float = ONE_REQUEST
    _open: Usage | None = None  # the worst case of a request that may be under way
    _answering: bool = False  # whether the API has begun to answer it

    @property
    def awaits_headers(self) -> bool:
        return self._open is not None and not self._answering

    def worst(self, limit: int, requests: int = 1) -> float:
        """The most that so many requests in a row can cost, if the cache serves none of them."""
        prompts = (self.context + ADDED + n * (limit + ADDED) for n in range(requests))
        return sum(self.model.price.of(self._worst_usage(it, limit)) for it in prompts)

    async def hold_first(self, *, more: bool) -> None:
        """Choose the output limit and the budget. `more`: further requests are likely."""
        self.limit = await self.meter.output_limit(self.worst)
        if more and self.hold_next():
            full_reply = self.limit * self.model.price.rates(0).output / 1e6
            self.budget = max(ONE_REQUEST, 0.99 * full_reply)

    def hold_next(self) -> bool:
        """Hold two requests, unless parallel calls need that money."""
        usd = self.worst(self.limit, 2)
        return usd <= self.meter.share and self.meter.try_hold(usd)

    def request_allowed(self) -> None:
        self._open = self._worst_usage(self.context + ADDED, self.limit)

    def request_sent_early(self) -> bool:
        """The CLI sent a request without asking. False if there is no money for one more."""
        self.cut_off()
        self.request_allowed()
        return self.meter.try_hold(self.worst(self.limit, 2))

    def refused(self) -> None:
        """The request was rejected or never sent, so it costs nothing."""
        if self.awaits_headers:
            self._open = None

    def began(self, counts: Mapping[str, Any]) -> None:
        self._answering = True
        if not self.searches:  # a search's input is still growing
            self._open = replace(_usage(counts, Usage()), output=self.limit)

    def ended(self, counts: Mapping[str, Any]) -> None:
        if self._open and self._answering:
            known = Usage(output=self.limit) if self.searches else self._open
            self._charge(_usage(counts, known), assumed=False)

    def cut_off(self) -> None:
        """A request that is still open will never report its usage, so charge its worst case."""
        if self._open:
            self._charge(self._open, assumed=True)

    def _charge(self, usage: Usage, *, assumed: bool) -> None:
        self._open, self._answering = None, False
        self.context = usage.prompt + usage.output
        self.meter.charge(usage, assumed=assumed, model=self.model if self.searches else None)

    def _worst_usage(self, prompt: int, limit: int) -> Usage:
        added = self.searches or Usage()
        usage = Usage(input=prompt + added.input, output=limit, searches=added.searches)
        return self.model.price.worst_case(usage) if self.caches else usage


def _usage(counts: Mapping[str, Any], known: Usage) -> Usage:
    """The API's counts. Those that end a reply may omit what its start reported."""

    def count(name: str, otherwise: int) -> int:
        return otherwise if counts.get(name) is None else int(counts[name])

    hour = (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")
    hour = hour or known.cache_write_1h
    written = count("cache_creation_input_tokens", 0) or known.cache_write + known.cache_write_1h
    return Usage(
        input=count("input_tokens", 0) or known.input,
        output=count("output_tokens", known.output),
        cache_read=count("cache_read_input_tokens", 0) or known.cache_read,
        cache_write=max(0, written - hour),
        cache_write_1h=hour,
        searches=(counts.get("server_tool_use") or {}).get("web_search_requests") or 0,
    )
