"""WebSearch through the provider or the user's SearXNG."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel, ValidationError
from pydantic_ai import ModelRequest, ModelResponse, NativeToolReturnPart, TextPart
from pydantic_ai.models import ModelRequestParameters

from tallyrun.runtimes.api.client import Client, Question, text_in
from tallyrun.runtimes.protocol import Meter, Model
from tallyrun.runtimes.tools.execute import Result, ToolError
from tallyrun.runtimes.tools.web import (
    SEARCH_TOKENS,
    SUMMARY_TOKENS,
    WebSearch,
    get_page,
    search_prompt,
    search_result,
)

MAX_HITS = 10


class _Hit(BaseModel):
    url: str
    title: str | None = None
    content: str | None = None

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.title, self.url, (self.content or "")[:500])))


class _Hits(BaseModel):
    results: list[_Hit]


async def search_searxng(asked: WebSearch, server: str) -> Result:
    query = urlencode({"q": asked.query, "format": "json"})
    try:
        page = await get_page(
            f"{server.rstrip('/').removesuffix('/search')}/search?{query}", private=True
        )
        hits = _Hits.model_validate_json(page.body).results[:MAX_HITS]
    except (ToolError, ValidationError):
        # Without the cause, which names the server and perhaps its password.
        raise ToolError(
            "The search server gave no results. Its owner should check `search.searxng`, and "
            "that the server's `search.formats` has json."
        ) from None
    return Result("\n\n".join(map(str, hits)) or "Nothing found.", tuple(hit.url for hit in hits))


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
