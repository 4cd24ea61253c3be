"""Reserving money before one CLI process can spend it, and charging what it uses.

The CLI waits for us after each batch of tool calls, but not before it continues a reply that was
cut off. So the hold always covers one request more than was allowed, and all that the CLI's
own budget would still allow. Searches and fetches make side requests, on the helper model, whose
usage is reported only when the process ends.
"""

import asyncio
import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from typing import Any

from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import Meter, Model, Request

# All in tokens. Text is counted at one token a byte until the API has counted it.
PREAMBLE = 1500  # what the CLI adds to the first request,
TOOL = 1500  # to describe a tool,
LATER_REQUEST = 500  # to each later request,
PER_RESULT = 50  # and around each result
MEDIA = {"image": 5000, "document": 60_000}
SEARCH_INPUT = 40_000  # added by the server to one WebSearch: assumed, as nothing bounds it
FETCH_INPUT = 150_000  # the CLI passes on 100,000 characters of a page

MAX_SEARCHES = 8  # by the server, for one WebSearch
CONTINUED = 1.25  # what a continuation writes is paid for again as the next one's input


class Reservations:
    def __init__(self, meter: Meter, request: Request, helper: Model) -> None:
        self.limit = 0  # output tokens for one request
        self.budget = 0.0  # the CLI stops after the reply or the tool call that passes this
        self.totals: Mapping[str, Mapping[str, Any]] | None = None  # by model, in the CLI's result
        self._meter, self._request, self._helper = meter, request, helper
        self._context = _first_size(request)  # at least the prompt of the newest request
        self._open_request: Usage | None = None  # the worst case of a request that may be under way
        self._answering = False  # whether the API has begun to answer it
        self._metered = 0.0
        self._reported: list[Usage] = []
        self._any_cut = False
        self._running: dict[str, Usage] = {}  # side requests, by the id of their tool call
        self._searches: list[Usage] = []
        self._fetched = 0.0  # at least what the finished fetches cost
        self._sides = 0
        self._side_ended = asyncio.Event()
        self._raising = asyncio.Lock()

    @property
    def in_flight(self) -> bool:
        return self._open_request is not None

    @property
    def awaits_headers(self) -> bool:
        return self.in_flight and not self._answering

    async def open(self) -> None:
        """Choose the output limit and the CLI's budget, and hold enough to start."""
        self.limit = await self._meter.output_limit(self._least)
        held = self._least(self.limit)
        ample = held * (4 if self._request.tools else 1)
        # Half of the share is kept for later, longer requests.
        self.budget = min(ample, self._budget_for(self._meter.share / 2))
        least = self._budget_for(held)
        if self.budget <= least or not self._meter.try_hold(self._needed()):
            self.budget = least

    def add(self, content: Any, more_tokens: int = 0) -> None:
        """Count a tool's description or result, or a notice, which the next request will carry."""
        self._context += PER_RESULT + _size(content) + more_tokens

    async def hold_next(self) -> bool:
        """Hold enough for the next request.

        False if that does not fit beside the worst-case reservations for side requests:
        ending the process reveals what they really cost.
        """
        self.cut_off()
        if self._meter.try_hold(self._needed()):
            return True
        if self._sides:
            return False
        await self._meter.hold(self._needed())
        return True

    def request_allowed(self) -> None:
        self._open_request = self._worst_usage(self._context)

    def request_sent_early(self) -> bool:
        """The CLI sent a request without asking. False if there is no money for one more."""
        self.cut_off()
        self.request_allowed()
        return self._meter.try_hold(self._needed())

    def refused(self) -> None:
        """The request was rejected or never sent, so it costs nothing."""
        if self.awaits_headers:
            self._open_request = None

    def began(self, counts: Mapping[str, Any]) -> None:
        self._open_request, self._answering = replace(_usage(counts), output=self.limit), True
        estimate, self._context = self._context, self._open_request.prompt
        if estimate - self._context > self.limit:  # enough to be worth giving back now
            self._meter.try_hold(self._needed())

    def ended(self, counts: Mapping[str, Any]) -> None:
        if self._open_request and self._answering:
            usage = _usage(counts, self._open_request)
            self._reported.append(usage)
            self._metered += self._request.model.price.of(usage)
            self._book(usage, assumed=False)

    def cut_off(self) -> None:
        """A request that is still open will never report its usage, so charge its worst case."""
        if self._open_request:
            self._any_cut = True
            self._book(self._open_request, assumed=True)

    async def hold_side(self, call: str, tool: str, arguments: Mapping[str, Any]) -> None:
        """Hold enough for the request that WebSearch or WebFetch is about to make."""
        async with self._raising:
            worst = _side_worst(tool, self.limit, _size(arguments))
            while not self._meter.try_hold(self._needed(worst)):
                if not self._running:
                    await self._meter.hold(self._needed(worst))
                    break
                self._side_ended.clear()
                await self._side_ended.wait()
            self._running[call] = worst
            self._sides += 1

    def side_ended(self, call: str, details: Any, text: str) -> None:
        """Narrow a side request's worst case by its tool's result."""
        worst = self._running.pop(call, None)
        if worst is None:
            return
        self._side_ended.set()
        found = details if isinstance(details, dict) else {}
        if found.get("searchCount"):
            self._searches.append(replace(worst, searches=found["searchCount"]))
        elif worst.searches or (not found and "API" in text):  # it may have been cut off
            self._charge(worst, self._helper, assumed=True)
        elif 200 <= found.get("code", 0) < 300:
            unused = max(0, FETCH_INPUT - 2 * found.get("bytes", FETCH_INPUT))
            self._fetched += self._side_cost([replace(worst, input=worst.input - unused)])

    def close(self) -> None:
        """Make the final charges, once the process has ended."""
        self.cut_off()
        totals = self.totals
        unreported = [*self._running.values(), *self._searches]
        if totals is not None:
            if self._sides or not self._any_cut:
                for name, total in totals.items():
                    self._charge_rest(name, total)
            # A search whose stream broke looks like any other, but is missing from the count.
            counted = sum(total.get("webSearchRequests", 0) for total in totals.values())
            missing = max(0, sum(usage.searches for usage in self._searches) - counted)
            costliest = sorted(self._searches, key=lambda usage: -usage.searches)
            unreported, self._fetched = [*self._running.values(), *costliest[:missing]], 0
        for usage in unreported:
            self._charge(usage, self._helper, assumed=True)
        if self._fetched:
            self._meter.try_hold(self._fetched)  # so that it counts as assumed spend
        else:
            self._meter.release()

    def _book(self, usage: Usage, *, assumed: bool) -> None:
        self._open_request, self._answering = None, False
        self._context += usage.output + LATER_REQUEST
        self._meter.charge(usage, assumed=assumed)

    def _charge(self, usage: Usage, model: Model, *, assumed: bool = False) -> None:
        other = None if model.id == self._request.model.id else model
        self._meter.charge(usage, assumed=assumed, model=other)

    def _charge_rest(self, name: str, total: Mapping[str, Any]) -> None:
        """Charge what the CLI counted for a model beyond the replies that we saw."""
        model = self._helper if name == self._helper.id else self._request.model
        seen = self._reported if model.id == self._request.model.id else []
        columns = zip(*map(astuple, [_total(total), *seen]), strict=True)
        rest = [max(0, first - sum(others)) for first, *others in columns]
        if not any(rest):
            return
        # A long prompt costs more per token, so several requests must not be priced as one,
        # unless the CLI's own sum shows that one of them was long.
        count = max(1, self._sides)
        parts = [Usage(*((n + i) // count for n in rest)) for i in range(count)]
        if sum(map(model.price.of, [*parts, *seen])) < total.get("costUSD", 0) - 1e-9:
            parts = [Usage(*rest)]
        for usage in parts:
            self._charge(usage, model)

    def _worst_usage(self, prompt: int) -> Usage:
        """The most that a request can use. An agent without tools caches only what it shares."""
        usage = Usage(input=prompt, output=self.limit)
        caches = self._request.tools or self._request.shared
        return self._request.model.price.worst_case(usage) if caches else usage

    def _worst_cost(self, prompt: int) -> float:
        return self._request.model.price.of(self._worst_usage(prompt))

    def _two_requests(self) -> float:
        return self._worst_cost(self._context) + self._worst_cost(
            self._context + self.limit + LATER_REQUEST
        )

    def _least(self, limit: int) -> float:
        """The smallest hold on which an agent with this output limit can work."""
        self.limit = limit
        sides = [_side_worst(t, limit, 0) for t in self._request.tools if t.startswith("Web")]
        costliest = max(map(self._helper.price.of, sides), default=0)
        return max(self._two_requests(), self._worst_cost(self._context) + costliest)

    def _budget_for(self, held: float) -> float:
        return max(1e-6, (held - self._worst_cost(self._context + LATER_REQUEST)) / CONTINUED)

    def _side_cost(self, usages: Iterable[Usage]) -> float:
        return sum(map(self._helper.price.of, usages))

    def _needed(self, *starting: Usage) -> float:
        """The most that can be spent, beyond what is charged, before the CLI next waits for us."""
        left = max(0, self.budget - self._metered)
        flight = self._request.model.price.of(self._open_request) if self._open_request else 0
        # While tools run no new request can start, so side requests use the money held for those.
        in_tools = flight + self._fetched + self._side_cost([*self._running.values(), *starting])
        # Had the fetches cost more than the budget has left, the CLI would not go on.
        going_on = min(self._fetched, left) + self._two_requests()
        continuing = CONTINUED * left + self._worst_cost(self._context + LATER_REQUEST)
        return self._side_cost(self._searches) + max(in_tools, going_on, continuing)


def _side_worst(tool: str, limit: int, asked: int) -> Usage:
    if tool == "WebSearch":
        return Usage(input=SEARCH_INPUT + PREAMBLE + asked, output=limit, searches=MAX_SEARCHES)
    return Usage(input=FETCH_INPUT + PREAMBLE + asked, output=limit)


def _first_size(request: Request) -> int:
    tools = TOOL * len(request.built_in_tools)
    schema = _size(request.schema) + LATER_REQUEST if request.schema else 0
    return PREAMBLE + tools + schema + _size(request.system) + _size(request.prompt)


def _size(content: Any) -> int:
    match content:
        case str():
            return len(content.encode(errors="replace"))
        case list():
            return sum(map(_size, content))
        case {"type": "image" | "document" as kind, "source": _}:
            return MEDIA[kind]
    return _size(json.dumps(content, ensure_ascii=False, default=dict))


def _usage(counts: Mapping[str, Any], known: Usage = Usage()) -> Usage:  # noqa: B008 - frozen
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
    )


def _total(total: Mapping[str, Any]) -> Usage:
    hour = total.get("cacheCreationEphemeral1hInputTokens", 0)
    return Usage(
        input=total.get("inputTokens", 0),
        output=total.get("outputTokens", 0),
        cache_read=total.get("cacheReadInputTokens", 0),
        cache_write=total.get("cacheCreationInputTokens", 0) - hour,
        cache_write_1h=hour,
        searches=total.get("webSearchRequests", 0),
    )
