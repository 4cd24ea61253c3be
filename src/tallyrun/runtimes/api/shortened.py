"""Noticing that a server cut a prompt to fit its context, and answered as if it had read it all."""

import math
import re
from collections.abc import Iterator, Sequence

from pydantic_ai import ModelMessage, ThinkingPart, ToolCallPart, ToolDefinition

from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.protocol import CallFailed

# Tokenisers first split text about so, and never join two of these pieces into one token.
_PIECE = re.compile(r"[^\w\r\n]?[^\W\d_]+|\d{1,3}|[^\w\s]+")
# Scripts that are written without spaces, where a piece is a whole clause.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
TOLERANCE = 0.9  # for a tokeniser that joins some words
LEAST_CONTEXT = 256  # tokens: a shorter prompt fits any server


def check_whole(
    messages: Sequence[ModelMessage],
    tools: Sequence[ToolDefinition],
    reported: int,
    endpoint: Endpoint,
) -> None:
    """Raise if the server counted fewer tokens than any tokeniser could make of the prompt."""
    texts = [*_texts(messages), *(tool.description or "" for tool in tools)]
    least = sum(map(least_tokens, texts))
    if least > LEAST_CONTEXT and reported < TOLERANCE * least:
        raise CallFailed(
            f"{endpoint.host} read only {reported:,} tokens of a prompt that has at least "
            f"{least:,}, so its answer was not used. Give the model a larger context, or shorten "
            "the prompt. For Ollama, start the server with "
            f"OLLAMA_CONTEXT_LENGTH={2 ** math.ceil(math.log2(3 * least))} or more."
        )


def least_tokens(text: str) -> int:
    spaced, characters = _UNSPACED.subn(" ", text)
    pieces = sum(1 for _ in _PIECE.finditer(spaced))
    return min(pieces, len(spaced) // 4) + characters // 3


def _texts(messages: Sequence[ModelMessage]) -> Iterator[str]:
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCallPart):
            yield from (it for it in part.args_as_dict().values() if isinstance(it, str))
        elif not isinstance(part, ThinkingPart):  # chat templates drop earlier thinking
            content = getattr(part, "content", "")
            blocks = content if isinstance(content, list | tuple) else [content]
            yield from (it for it in blocks if isinstance(it, str))
