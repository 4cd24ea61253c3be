"""WebFetch, and what every runtime's WebSearch has in common."""

import asyncio
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from tallyrun.documents import kinds, reading
from tallyrun.documents.model import Unreadable
from tallyrun.runtimes.tools.execute import Result, ToolError
from tallyrun.runtimes.tools.page_passages import passages_about
from tallyrun.util import network, processes

# The provider adds search results to the prompt and promises no limit, so this is an allowance.
SEARCH_TOKENS = 100_000
SUMMARY_TOKENS = 4000
CONVERT_SECONDS = 20


class WebFetch(BaseModel):
    """Read a web page as Markdown."""

    url: str
    find: str = Field(
        "",
        max_length=1000,
        description="Keywords in the page's language, to get only the passages that have them. "
        "Without them, a long page is cut off.",
    )


class WebSearch(BaseModel):
    """Search the web."""

    query: str = Field(min_length=1, max_length=1000)


async def fetch(asked: WebFetch) -> Result:
    page = await get_page(
        asked.url, headers={"Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}
    )
    text = await page_text(page)
    if asked.find:
        text = await asyncio.to_thread(passages_about, text, asked.find)
    return Result(text, tuple(dict.fromkeys((asked.url, page.url))))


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


def search_prompt(asked: WebSearch) -> str:
    return (
        "Search the web once for the query below. Then, for each useful result, give its URL and "
        f"the facts in it that bear on the query. Add nothing of your own.\n\nQuery: {asked.query}"
    )


def search_result(found: Iterable[tuple[str, str]], summary: str, *, empty: bool) -> Result:
    """`found` has URLs with their titles. `empty`: the search ran, and had no hits."""
    titles: dict[str, str] = {}
    for url, title in found:
        titles[url] = titles.get(url) or " ".join(title.split())
    if not titles:  # whatever the model wrote is then not from the web
        if empty:
            return Result("Nothing found.")
        raise ToolError("The search gave no results.")
    hits = (f"{title}\n{url}".strip() for url, title in titles.items())
    return Result("\n\n".join([*hits, summary]), tuple(titles))


async def get_page(url: str, **options: Any) -> network.Page:
    try:
        page = await network.get(url, **options)
    except network.FetchError as error:
        raise ToolError(str(error)) from None
    if page.status != 200:
        raise ToolError(f"{page.url} answered with HTTP status {page.status}.")
    return page
