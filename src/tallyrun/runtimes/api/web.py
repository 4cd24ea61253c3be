"""WebSearch through the model provider's own search."""

from collections.abc import Iterator
from typing import Any

from pydantic_ai import ModelRequest, ModelResponse, NativeToolReturnPart, TextPart
from pydantic_ai.models import ModelRequestParameters

from tallyrun.runtimes.api.client import Client, Question, text_in
from tallyrun.runtimes.protocol import Meter, Model
from tallyrun.runtimes.tools.execute import Result
from tallyrun.runtimes.tools.web import (
    SEARCH_TOKENS,
    SUMMARY_TOKENS,
    WebSearch,
    search_prompt,
    search_result,
)


async def search_provider(asked: WebSearch, client: Client, model: Model, meter: Meter) -> Result:
    """One request with one search, so that the guard counts each and the meter holds for it."""
    question = Question(
        model,
        [ModelRequest.user_text_prompt(search_prompt(asked))],
        ModelRequestParameters(native_tools=[client.one_search]),
        SEARCH_TOKENS,
        effort="low",
        max_output=SUMMARY_TOKENS,
    )
    response, _ = await client.ask(question, meter)
    empty = any(it.content == [] for it in response.parts if isinstance(it, NativeToolReturnPart))
    return search_result(_sources(response), text_in(response), empty=empty)


def _sources(response: ModelResponse) -> Iterator[tuple[str, str]]:
    for part in response.parts:
        if isinstance(part, NativeToolReturnPart):
            hits: Any = part.content  # Anthropic lists them; OpenAI lists them under `sources`
            hits = hits.get("sources") if isinstance(hits, dict) else hits
            yield from (
                (hit["url"], hit.get("title") or "") for hit in hits or () if hit.get("url")
            )
        elif isinstance(part, TextPart):
            cited = (source for citation in part.citations or () for source in citation.sources)
            yield from ((it.url, it.title or "") for it in cited if it.kind == "web")
