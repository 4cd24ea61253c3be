"""WebSearch through a search API of the user's choice, with no request to a model.

Brave and Tavily choose the passages of each page that bear on the query, so only those are read.
"""

import asyncio
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from pydantic import BaseModel, ValidationError

from tallyrun.errors import UsageError
from tallyrun.runtimes.prices import Price, Usage
from tallyrun.runtimes.protocol import Meter, Model
from tallyrun.runtimes.tools.execute import Result, ToolError
from tallyrun.runtimes.tools.web import WebSearch, get_page
from tallyrun.settings import Search, user_file

if TYPE_CHECKING:
    import httpx2

PASSAGE_TOKENS = 2048  # about, for all of a search's results
SECONDS = 30
RETRY_WAITS = (1, 2, 4)  # seconds, after each 429 that names no wait
MAX_WAIT = 15

_ONE_SEARCH = Usage(searches=1)


class _Hit(BaseModel):
    url: str
    title: str | None = None
    content: str | None = None
    snippets: list[str] | None = None  # Brave's name for it


class _Hits(BaseModel):
    results: list[_Hit]


class _Grounding(BaseModel):
    generic: list[_Hit] = []


class _Context(BaseModel):
    grounding: _Grounding


@dataclass(frozen=True)
class _Service:
    name: str
    url: str
    path: str
    variable: str  # that holds its key
    usd: float  # list price of one search
    headers: Callable[[str], dict[str, str]]  # for a key
    body: Callable[[str], dict[str, Any]]  # for a query
    hits: Callable[[bytes], list[_Hit]]
    max_words: int = 400
    max_characters: int = 400


SERVICES = {
    "brave": _Service(
        "Brave",
        "https://api.search.brave.com",
        "/res/v1/llm/context",
        "BRAVE_SEARCH_API_KEY",
        0.005,
        lambda key: {"X-Subscription-Token": key},
        lambda query: {
            "q": query,
            "maximum_number_of_urls": 10,
            "maximum_number_of_tokens": PASSAGE_TOKENS,
            "maximum_number_of_tokens_per_url": PASSAGE_TOKENS // 4,
        },
        lambda body: _Context.model_validate_json(body).grounding.generic,
        max_words=50,
    ),
    "tavily": _Service(
        "Tavily",
        "https://api.tavily.com",
        "/search",
        "TAVILY_API_KEY",
        0.008,
        lambda key: {"Authorization": f"Bearer {key}"},
        # The basic depth costs one credit, and a chunk has up to 500 characters.
        lambda query: {
            "query": query,
            "search_depth": "basic",
            "max_results": 8,
            "chunks_per_source": 2,
        },
        lambda body: _Hits.model_validate_json(body).results,
    ),
}


def check_search(settings: Search, tools: tuple[str, ...]) -> None:
    """Raise UsageError if these tools need a search API that lacks its key or address."""
    if "WebSearch" not in tools:
        return
    if settings.provider in SERVICES:
        _key(settings, SERVICES[settings.provider])
    elif settings.provider and not settings.searxng:
        raise UsageError(f"Set `search.searxng` to your SearXNG server's address in {user_file()}.")


class SearchApi:
    """One agent call's searches. They go one at a time, since its meter has a single hold."""

    def __init__(self, settings: Search, meter: Meter) -> None:
        self._settings, self._meter = settings, meter
        self._searching = asyncio.Lock()

    async def __call__(self, asked: WebSearch) -> Result:
        if not (service := SERVICES.get(self._settings.provider or "")):
            return await _search_searxng(asked, self._settings.searxng or "")
        words = asked.query.split()
        query = " ".join(words)
        if len(query) > service.max_characters or len(words) > service.max_words:
            raise ToolError("The query is too long. Search for a few keywords.")
        async with self._searching:
            response = await self._send(service, query)
            for usual in RETRY_WAITS:
                if response.status_code != 429:
                    break
                named = response.headers.get("retry-after", "")
                await asyncio.sleep(min(int(named) if named.isdecimal() else usual, MAX_WAIT))
                response = await self._send(service, query)
        if response.status_code != 200:
            # Without the body, which may repeat the key.
            status = response.status_code
            raise ToolError(f"{service.name} refused the search: HTTP {status}. {_remedy(status)}")
        try:
            return _result(service.hits(response.content))
        except ValidationError:
            raise ToolError(f"{service.name}'s answer is not a list of results.") from None

    async def _send(self, service: _Service, query: str) -> "httpx2.Response":
        """Hold the fee, send, and charge. No redirect is followed: it would take the key along."""
        import httpx2

        settings, meter = self._settings, self._meter
        url = (settings.url or service.url).rstrip("/") + service.path
        headers = {"Accept": "application/json", **service.headers(_key(settings, service))}
        price = Price(search=service.usd if settings.usd is None else settings.usd)
        model = Model(f"{settings.provider}:search", price)
        await meter.hold(price.search)
        try:
            async with asyncio.timeout(SECONDS), httpx2.AsyncClient(timeout=None) as client:
                response = await client.post(url, headers=headers, json=service.body(query))
        except (httpx2.ConnectError, httpx2.InvalidURL, httpx2.UnsupportedProtocol):
            raise ToolError(f"{service.name} cannot be reached.") from None
        except BaseException as error:  # it may have run, and so may be billed
            meter.charge(_ONE_SEARCH, assumed=True, model=model)
            if isinstance(error, httpx2.HTTPError | TimeoutError):
                raise ToolError(f"{service.name} gave no whole answer.") from None
            raise
        else:
            if response.is_success:
                meter.charge(_ONE_SEARCH, model=model)
            return response
        finally:
            meter.release()


def _key(settings: Search, service: _Service) -> str:
    """The service's own variable is sent only to the service's own address."""
    usual = "" if settings.url else os.environ.get(service.variable, "")
    key = (settings.key.get_secret_value() if settings.key else usual).strip()
    if not re.fullmatch(r"[!-~]+", key):
        variable = "" if settings.url else f"{service.variable}, or "
        raise UsageError(
            f"Searching with {service.name} needs a valid key. "
            f"Set {variable}`search.key` in {user_file()}."
        )
    return key


def _remedy(status: int) -> str:
    if status in (402, 429, 432, 433):
        return "A limit of the user's plan is reached."
    return "Try again later." if status >= 500 else "The user should check `search` and its key."


async def _search_searxng(asked: WebSearch, server: str) -> Result:
    query = urlencode({"q": asked.query, "format": "json"})
    try:
        page = await get_page(
            f"{server.rstrip('/').removesuffix('/search')}/search?{query}", private=True
        )
        return _result(_Hits.model_validate_json(page.body).results[:10], 500)
    except (ToolError, ValidationError):
        # Without the cause, which names the server and perhaps its password.
        raise ToolError(
            "The search server gave no results. Its owner should check `search.searxng`, and "
            "that the server's `search.formats` has json."
        ) from None


def _result(hits: list[_Hit], most: int = 2 * PASSAGE_TOKENS) -> Result:
    """`most` is in characters, for each page. Only a page's own entry starts after a blank line."""

    def lines(hit: _Hit) -> Iterable[str]:
        passages = (hit.content or "\n".join(hit.snippets or ()))[:most]
        title = " ".join((hit.title or "").split())
        return filter(str.strip, (title, hit.url, *passages.splitlines()))

    text = "\n\n".join("\n".join(lines(hit)) for hit in hits)
    return Result(text or "Nothing found.", tuple(hit.url for hit in hits))
