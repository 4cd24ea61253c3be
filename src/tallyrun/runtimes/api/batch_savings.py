"""What a batch saves over direct requests, which can count on the prompt cache."""

import json
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from pydantic_ai import (
    CachePoint,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    UserPromptPart,
)

from tallyrun.runtimes.api.client import Question, reported_usage
from tallyrun.runtimes.api.messages import size_of
from tallyrun.runtimes.batching import SharedPrefix
from tallyrun.runtimes.prices import Price, Usage

DISCOUNT = 0.5  # on every kind of token, at both providers
ALWAYS_CACHED = 4096  # tokens: no model needs a longer prompt for caching
BYTES_A_TOKEN = 4


def saving(price: Price, usage: Usage, known: int = 0) -> float:
    """Dollars, for a batched request. Direct, it would have read `known` tokens from the cache."""
    read = max(usage.cache_read, min(known, usage.prompt))
    fresh = min(usage.input, usage.prompt - read)
    direct = Usage(fresh, usage.output, read, cache_write=usage.prompt - read - fresh)
    return price.of(direct) - price.times(DISCOUNT).of(usage)


def conversation_saving(price: Price, messages: Sequence[ModelMessage]) -> float:
    """Over all its batched turns. Direct, each would have read the turn before from the cache."""
    saved, known = 0.0, 0
    for reply in (it for it in messages if isinstance(it, ModelResponse)):
        usage = reported_usage(reply) or Usage()
        if (reply.provider_details or {}).get("processing") == "batch":
            saved += saving(price, usage, known)
        is_cached = usage.input < usage.prompt or usage.prompt >= ALWAYS_CACHED
        known = usage.prompt if is_cached else 0
    return saved


def risky_prefix(question: Question) -> SharedPrefix | None:
    """What it shares with its siblings, if missing that would cost more than going direct."""
    tools = question.parameters.function_tools
    if (tools and len(question.messages) > 1) or not (text := _marked_text(question)):
        return None
    described = [(it.name, it.description, it.parameters_json_schema) for it in tools]
    shared = json.dumps(described).encode() + text
    tokens = len(shared) // BYTES_A_TOKEN
    own = max(0, size_of(question.messages) - len(text)) // BYTES_A_TOKEN
    miss = Usage(cache_write_1h=tokens + own) if tools else Usage(own, cache_write_1h=tokens)
    if (risk := -saving(question.model.price, miss, tokens)) <= 0:
        return None
    key = sha256(question.model.id.encode() + shared).hexdigest()[:32]
    # Without tools only the prefix is cached, so the provider's own count will tell its size.
    return SharedPrefix(key, tokens if tools else len(shared), risk)


def with_long_cache(question: Question) -> Question:
    """With each cache mark good for an hour."""

    def longer(part: Any) -> Any:
        if not isinstance(part, UserPromptPart) or isinstance(part.content, str):
            return part
        pieces = [CachePoint(ttl="1h") if isinstance(it, CachePoint) else it for it in part.content]
        return replace(part, content=pieces)

    first, *later = question.messages
    first = ModelRequest([*map(longer, first.parts)])
    return replace(question, messages=[first, *later], long_cache=True)


def _marked_text(question: Question) -> bytes:
    parts = question.messages[0].parts
    system = "".join(it.content for it in parts if isinstance(it, SystemPromptPart))
    for part in (it for it in parts if isinstance(it, UserPromptPart)):
        match part.content:
            case [str(opening), CachePoint(), *_]:
                return (system + opening).encode()
    return system.encode() if question.shared and not question.shared.text else b""
