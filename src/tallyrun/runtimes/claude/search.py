"""WebSearch: one request, in a process of its own, that lets the server search once.

The CLI's own WebSearch lets the server search eight times, and reports the cost only when the
process ends.
"""

import asyncio
from dataclasses import replace

from tallyrun.runtimes.claude.launch import Launch
from tallyrun.runtimes.claude.pool import Pool
from tallyrun.runtimes.claude.process import run_process
from tallyrun.runtimes.claude.quota import Quota
from tallyrun.runtimes.claude.reservations import Reservations
from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.transcript import Transcript, text_in
from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import CallFailed, Conversation, Guard, Meter, Model, Request
from tallyrun.runtimes.tools.execute import Result, ToolError
from tallyrun.runtimes.tools.web import (
    SEARCH_TOKENS,
    SUMMARY_TOKENS,
    WebSearch,
    search_prompt,
    search_result,
)

ONE_SEARCH = {"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}]}
SETUP = 2000  # tokens that the CLI and the server add to the prompt


class Searches:
    """An agent's searches. They run side by side as far as the money allows."""

    def __init__(
        self, pool: Pool, launch: Launch, model: Model, guard: Guard, meter: Meter, quota: Quota
    ) -> None:
        agent = launch.request
        request = Request(agent.path, agent.round, agent.agent, "", "", model, agent.workspace)
        request = replace(request, effort="low")
        self._launch = replace(launch, request=request, extra_body=ONE_SEARCH)
        self._pool, self._guard, self._meter, self._quota = pool, guard, meter, quota
        self._running: dict[object, float] = {}  # what each holds
        self._ended = asyncio.Event()
        self._holding = asyncio.Lock()

    async def __call__(self, asked: WebSearch) -> Result:
        transcript = Transcript(Conversation())
        prompt = {"type": "text", "text": search_prompt(asked)}
        transcript.add({"kind": "prompt", "content": [prompt]})
        transcript.add_date()
        reservations = Reservations(
            self._meter,
            self._launch.request.model,
            transcript.size(SETUP),
            searches=Usage(input=SEARCH_TOKENS, searches=1),
            limit=SUMMARY_TOKENS,
        )
        stream = MessageStream(self._launch, transcript, reservations, self._guard, self._quota)
        await self._hold(stream, reservations.worst(SUMMARY_TOKENS))
        try:
            await run_process(self._pool, stream)
        finally:
            del self._running[stream]
            self._meter.try_hold(sum(self._running.values()))
            self._ended.set()
        try:
            stream.check()
        except CallFailed as error:  # an organization can turn searching off
            raise ToolError(f"The search failed. {error}") from None
        blocks = transcript.last["content"]
        found = [it["content"] for it in blocks if it["type"] == "web_search_tool_result"]
        hits = (hit for each in found if isinstance(each, list) for hit in each)
        pages = ((hit["url"], hit.get("title") or "") for hit in hits)
        return search_result(pages, text_in(blocks), empty=[] in found)

    async def _hold(self, search: object, usd: float) -> None:
        async with self._holding:
            while self._running and not self._meter.try_hold(
                sum(self._running.values()) + usd, searches=True
            ):
                self._ended.clear()
                await self._ended.wait()
            if not self._running:
                await self._meter.hold(usd, searches=True)
            self._running[search] = usd
