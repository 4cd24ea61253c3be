"""WebFetch, and WebSearch through the provider or the user's SearXNG."""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel, Field, ValidationError
from pydantic_ai import ModelRequest, ModelResponse, NativeToolReturnPart, TextPart
from pydantic_ai.models import ModelRequestParameters

from tallyrun.documents import kinds, reading
from tallyrun.documents.model import Unreadable
from tallyrun.runtimes.api.client import Client, Question, text_in
from tallyrun.runtimes.protocol import Meter, Model
from tallyrun.runtimes.tools.execute import Result, ToolError
from tallyrun.util import network, processes

# The provider adds search results to the prompt and promises no limit, so this is an allowance.
SEARCH_TOKENS = 100_000
SUMMARY_TOKENS = 4000
CONVERT_SECONDS = 20
MAX_HITS = 10


class WebFetch(BaseModel):
    """Read a web page as Markdown."""

    url: str


class WebSearch(BaseModel):
    """Search the web."""

    query: str = Field(min_length=1, max_length=1000)


class _Hit(BaseModel):
    url: str
    title: str | None = None
    content: str | None = None

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.title, self.url, (self.content or "")[:500])))


class _Hits(BaseModel):
    results: list[_Hit]


async def fetch(asked: WebFetch) -> Result:
    page = await _get(asked.url, headers={"Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"})
    return Result(await page_text(page), tuple(dict.fromkeys((asked.url, page.url))))


async def page_text(page: network.Page) -> str:
    """What a model can read of a page."""
    if kinds.looks_like_document(page.body):
        try:
            return (await asyncio.to_thread(reading.parse, page.body, page.url)).annotated
        except Unreadable as error:
            raise ToolError(str(error)) from None
    kind = page.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if not (kind.startswith("text/") or kind.endswith(("json", "xml"))):
        raise ToolError(f"{page.url} is {kind}, not text.")
    # In a process of its own, which can be stopped: some HTML takes minutes to convert.
    command = [sys.executable, "-P", str(Path(__file__).with_name("page_text.py"))]
    job = {"body": page.body.decode("latin-1"), "charset": page.charset, "html": "html" in kind}
    try:
        async with asyncio.timeout(CONVERT_SECONDS):
            done = await processes.run(command, cwd=Path("/"), stdin=json.dumps(job))
    except (TimeoutError, processes.TooMuchOutput):
        done = None
    if not done or done.status:
        raise ToolError(f"{page.url} is too complex to read.")
    return done.stdout or "[The page has no text.]"


async def search_searxng(asked: WebSearch, server: str) -> Result:
    query = urlencode({"q": asked.query, "format": "json"})
    try:
        page = await _get(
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
    prompt = (
        "Search the web once for the query below. Then, for each useful result, give its URL and "
        f"the facts in it that bear on the query. Add nothing of your own.\n\nQuery: {asked.query}"
    )
    question = Question(
        model,
        [ModelRequest.user_text_prompt(prompt)],
        ModelRequestParameters(native_tools=[client.one_search]),
        SEARCH_TOKENS,
        effort="low",
        max_output=SUMMARY_TOKENS,
    )
    response, _ = await client.ask(question, meter)
    urls = tuple(dict.fromkeys(_sources(response)))
    if not urls:  # whatever the model wrote is then not from the web
        if any(it.content == [] for it in response.parts if isinstance(it, NativeToolReturnPart)):
            return Result("Nothing found.")
        raise ToolError("The search gave no results.")
    return Result("\n".join(["Results:", *urls, "", text_in(response)]), urls)


def _sources(response: ModelResponse) -> Iterator[str]:
    for part in response.parts:
        if isinstance(part, NativeToolReturnPart):
            hits: Any = part.content  # Anthropic lists them; OpenAI lists them under `sources`
            hits = hits.get("sources") if isinstance(hits, dict) else hits
            yield from (hit["url"] for hit in hits or () if hit.get("url"))
        elif isinstance(part, TextPart):
            cited = (source for citation in part.citations or () for source in citation.sources)
            yield from (source.url for source in cited if source.kind == "web")


async def _get(url: str, **options: Any) -> network.Page:
    try:
        page = await network.get(url, **options)
    except network.FetchError as error:
        raise ToolError(str(error)) from None
    if page.status != 200:
        raise ToolError(f"{page.url} answered with HTTP status {page.status}.")
    return page
