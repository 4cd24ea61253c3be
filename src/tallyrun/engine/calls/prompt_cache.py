"""Calls that begin with the same text pay for it once, through the provider's prompt cache.

No text is moved or changed for this. A prompt is cached only once its answer has begun, so
the first call goes slightly ahead of the others.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile

from tallyrun.runtimes.prices import Rates
from tallyrun.runtimes.protocol import Request

SHORTEST = 2048  # characters: about 512 tokens, under which no model caches; marks are then free
WORTH = 0.005  # dollars; siblings wait only if together they save this much
HEAD_START = 5  # seconds, at most
LIFETIME = 270  # seconds; the cache forgets after 300


@dataclass
class Prefix:
    """The protocol of the same name says how runtimes use it."""

    text: str
    used: float = field(default_factory=time.monotonic)
    _led: bool = False
    _cached: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait(self) -> None:
        if self._led:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._cached.wait(), HEAD_START)
            self.cached()
        self._led = True

    def cached(self) -> None:
        self._cached.set()


@dataclass
class Siblings:
    """The unfinished calls that have one model, system prompt, set of tools and opening."""

    preamble: int  # characters that come before the prompt
    size: int = 0
    unsent: dict[int, Request] = field(default_factory=dict)
    prefix: Prefix | None = None

    def share(self, request: Request) -> Prefix | None:
        prefix, now = self.prefix, time.monotonic()
        if prefix and now < prefix.used + LIFETIME and _opens(request.prompt, prefix.text):
            prefix.used = now
            return prefix
        rates = request.model.price.rates(0)
        if not self.unsent or rates.cache_read >= rates.input:
            return None
        text = _common_lines([it.prompt for it in (request, *self.unsent.values())])
        if _saving(request, rates, self.preamble, text, len(self.unsent)) < WORTH:
            return None
        self.prefix = Prefix(text)
        return self.prefix


class PromptCache:
    """Finds the siblings among one run's calls. `tool_size` is as in the Runtime protocol."""

    def __init__(self, tool_size: int) -> None:
        self._tool_size = tool_size
        self._groups: dict[object, Siblings] = {}

    @contextmanager
    def join(self, request: Request) -> Iterator[Callable[[], Prefix | None]]:
        """From before the call waits for a slot, until it ends.

        Gives a function to call as it starts, for what it should cache or read from the cache.
        """
        preamble = len(request.system) + self._tool_size * len(request.tools)
        manner = request.model.id, request.effort, request.tools, repr(request.schema)
        # First those that share a long opening, then all that share enough for a cache to hold.
        openings = request.prompt[:SHORTEST], request.prompt[: max(0, SHORTEST - preamble)]
        keys = ((manner, request.system, opening) for opening in openings)
        groups = {key: self._groups.setdefault(key, Siblings(preamble)) for key in keys}

        def share() -> Prefix | None:
            for group in groups.values():
                del group.unsent[id(request)]
            return next(filter(None, (it.share(request) for it in groups.values())), None)

        for group in groups.values():
            group.size += 1
            group.unsent[id(request)] = request
        try:
            yield share
        finally:
            for key, group in groups.items():
                group.unsent.pop(id(request), None)
                group.size -= 1
                if not group.size:
                    del self._groups[key]


def _common_lines(prompts: list[str]) -> str:
    """The lines that all prompts start with. Providers refuse a blank block before or after."""
    texts = sorted(prompt.rstrip() for prompt in prompts)
    # A prefix of the first and the last in sorted order is a prefix of all.
    pairs = zip(texts[0].split("\n")[:-1], texts[-1].split("\n")[:-1], strict=False)
    lines = "".join(f"{line}\n" for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return lines if lines.strip() else ""


def _opens(prompt: str, text: str) -> bool:
    return not text or (prompt.startswith(text) and len(prompt.rstrip()) > len(text))


def _saving(request: Request, rates: Rates, preamble: int, text: str, readers: int) -> float:
    """Dollars, at four characters a token, less the premium on writing to the cache."""
    shared = preamble + len(text)
    if shared < SHORTEST:
        return 0
    if request.tools:  # each of them would write it
        return readers * shared * (rates.cache_write - rates.cache_read) / 4e6
    # Claude Code cannot mark a system prompt without marking the whole of each prompt too.
    written = shared + (0 if text else (readers + 1) * len(request.prompt))
    gain = readers * shared * (rates.input - rates.cache_read)
    return (gain - written * max(0, rates.cache_write - rates.input)) / 4e6
