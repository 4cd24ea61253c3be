"""What the mock charges, from a table kept apart from the product's: each checks the other."""

import hashlib
import json
import math
import time

BYTES_A_TOKEN = 4
SEARCH_USD = 0.01
SHORTEST_CACHED = 1024  # tokens

# Dollars for a million tokens of input, output and cache reads. The first matching name applies.
PRICES = {
    "claude-haiku-4": (1, 5, 0.1),
    "claude-haiku-5": (0.1, 0.5, 0.01),
    "claude-sonnet-4": (3, 15, 0.3),
    "claude-sonnet-5-": (2, 10, 0.1),
    "claude-sonnet-5": (2, 10, 0.2),
    "claude-opus-5-": (4, 20, 0.2),
    "claude-opus": (5, 25, 0.5),
    "claude-fable-5-2": (8, 40, 0.2),
}
LONG_PROMPT = {"claude-haiku-5": (100_000, 5)}  # above so many tokens, so many times the price


def tokens(block):
    text = block.get("text")
    if text is None:
        bare = {key: value for key, value in block.items() if key != "cache_control"}
        text = json.dumps(bare, ensure_ascii=False, separators=(",", ":"))
    return math.ceil(len(text.encode(errors="replace")) / BYTES_A_TOKEN)


def dollars(model, usage):
    """The price of one request. A cache write costs 1.25 times the input, or 2 for an hour."""
    name = next((name for name in PRICES if model.startswith(name)), None)
    if name is None:
        raise LookupError(f"The mock has no price for {model}.")
    given, made, read = PRICES[name]
    written = usage["cache_creation"]
    millionths = (
        usage["input_tokens"] * given
        + usage["output_tokens"] * made
        + usage["cache_read_input_tokens"] * read
        + written["ephemeral_5m_input_tokens"] * given * 1.25
        + written["ephemeral_1h_input_tokens"] * given * 2
    )
    prompt = usage["input_tokens"] + usage["cache_read_input_tokens"] + sum(written.values())
    above, times = LONG_PROMPT.get(name, (math.inf, 1))
    searches = usage["server_tool_use"]["web_search_requests"]
    return millionths * (times if prompt > above else 1) / 1e6 + searches * SEARCH_USD


class PromptCache:
    """Prefixes that ended at a `cache_control` mark. Nothing expires."""

    def __init__(self):
        self._stored = {}  # from when each can be read

    def use(self, body, delay=0):
        """The input side of a request's usage. What it writes serves once its answer begins."""
        now = time.monotonic()
        prefix = hashlib.sha256(body["model"].encode())
        size = read = cached = 0
        lifetime, marked = "5m", set()
        for block in _blocks(body):
            bare = {key: value for key, value in block.items() if key != "cache_control"}
            prefix.update(json.dumps(bare).encode())
            size += tokens(block)
            if self._stored.get(prefix.digest(), math.inf) <= now:
                read = size
            if block.get("cache_control") and size >= SHORTEST_CACHED:
                cached, lifetime = size, block["cache_control"].get("ttl", "5m")
                marked.add(prefix.digest())
        self._stored = dict.fromkeys(marked, now + delay) | self._stored
        read = min(read, cached)
        written = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}
        return {
            "input_tokens": size - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": written | {f"ephemeral_{lifetime}_input_tokens": cached - read},
        }


def marks(body):
    return sum("cache_control" in block for block in _blocks(body))


def _blocks(body):
    """A request's blocks, in the order in which they are cached."""
    blocks = list(body.get("tools", []))
    for content in [body.get("system", []), *(message["content"] for message in body["messages"])]:
        blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
    if "cache_control" in body:  # automatic caching marks the last block
        blocks[-1] = {**blocks[-1], "cache_control": body["cache_control"]}
    return [b for b in blocks if not b.get("text", "").startswith("x-anthropic-billing-header")]
