"""The prompt cache: exact prefixes that ended at a breakpoint, until they expire."""

import hashlib
import itertools
import math
import time
from dataclasses import dataclass

from support.billing import SHORTEST_CACHED, as_blocks, compact, of_model, prompt_blocks

LIFETIMES = {"5m": 300, "30m": 1800, "1h": 3600}  # the second is OpenAI's
LOOKBACK = 20  # positions that are searched for an entry, from each breakpoint


class Clock:
    """Real time, which a test can move on."""

    def __init__(self):
        self._ahead = 0

    def __call__(self):
        return time.monotonic() + self._ahead

    def advance(self, seconds):
        self._ahead += seconds


@dataclass
class _Entry:
    ready: float
    lifetime: float
    used: float

    def serves(self, now):
        return self.ready <= now < self.used + self.lifetime


@dataclass
class _Prefix:
    key: bytes
    size: int
    position: int
    ttl: str | None  # if it ends at a breakpoint


class PromptCache:
    def __init__(self):
        self._entries = {}

    def use(self, body, sizes, now, delay=0):
        """The input side of a request's usage. What it writes serves once its answer begins, and
        what it reads gets its whole lifetime again."""
        prefixes = list(_prefixes(body, sizes))
        shortest = of_model(SHORTEST_CACHED, body["model"])
        marked = [it for it in prefixes if it.ttl and it.size >= shortest]
        read = 0
        for prefix in prefixes:
            entry = self._entries.get(prefix.key)
            if entry and entry.serves(now) and any(_reaches(mark, prefix) for mark in marked):
                read, entry.used = prefix.size, now
        for mark in marked:
            old = self._entries.get(mark.key, _Entry(0, 0, -math.inf))
            if old.used + old.lifetime <= now:
                self._entries[mark.key] = _Entry(now + delay, LIFETIMES[mark.ttl], now + delay)
        for_an_hour = max([read, *(it.size for it in marked if it.ttl == "1h")])
        cached = max([read, *(it.size for it in marked)])
        return {
            "input_tokens": sum(sizes) - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": cached - for_an_hour,
                "ephemeral_1h_input_tokens": for_an_hour - read,
            },
        }


def _reaches(mark, prefix):
    return prefix.size <= mark.size and mark.position - prefix.position < LOOKBACK


def _prefixes(body, sizes):
    digest = hashlib.sha256(body["model"].encode())
    thinking = body.get("thinking", {})
    # Changing one of these keeps the tools and the system prompt, and loses the messages.
    settings = [body.get("tool_choice"), thinking.get("type"), thinking.get("budget_tokens")]
    position, before = 0, None
    for (role, block), size in zip(prompt_blocks(body), itertools.accumulate(sizes), strict=True):
        in_messages = role not in ("tools", "instructions")
        digest.update(_bytes([role, content_of(block), settings if in_messages else None]))
        kind = block.get("type")
        position += not (kind == before and kind in ("tool_use", "tool_result"))  # a run is one
        before, mark = kind, block.get("cache_control")
        yield _Prefix(digest.digest(), size, position, mark.get("ttl", "5m") if mark else None)


def _bytes(value):
    return compact(value).encode(errors="replace")


def content_of(block):
    """What the model reads of a block, without the ways in which clients write the same thing."""
    match block.get("type"):
        case "text":
            return block["text"]
        case "tool_use" | "server_tool_use":
            return [block["id"], block["name"], block["input"]]
        case "tool_result":
            parts = [content_of(part) for part in as_blocks(block.get("content"))]
            return [block["tool_use_id"], parts, bool(block.get("is_error"))]
        case "web_search_tool_result":
            return block["tool_use_id"]
    return {key: block[key] for key in sorted(block) if key != "cache_control"}
