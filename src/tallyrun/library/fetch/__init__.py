"""The standard function `fetch`: a feed or a page as a list of items."""

import asyncio
import math
import re
import time
from collections.abc import Collection
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from types import ModuleType
from urllib.parse import urlsplit

from tallyrun.engine.context import context
from tallyrun.engine.functions.in_process import in_thread
from tallyrun.library.arguments import require, require_count, require_flag, require_text
from tallyrun.library.locks import named_lock
from tallyrun.settings import user_file
from tallyrun.store import web_cache
from tallyrun.store.database import Store
from tallyrun.util import network
from tallyrun.util.installed import require_extra
from tallyrun.util.network import FetchError, Page, PrivateAddress
from tallyrun.util.text import one_line

GAP_SECONDS = 1
LONGEST_WAIT = 30  # for a host that says Retry-After. One that asks for more counts as unavailable.
LONGEST_PAUSE = 12 * 3600  # so that one bad answer cannot block tomorrow's run too
WORD_CHARACTERS = 10

_HEADERS = {
    "User-Agent": f"tallyrun/{version('tallyrun')} (feed reader)",
    "Accept": "application/atom+xml, application/rss+xml, application/feed+json, text/html, "
    "*/*;q=0.5",
}
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}

_free_at: dict[str, float] = {}  # by host, when the gap after its last answer is over


async def fetch(
    url: str,
    private: bool = False,
    limit: int = 20,
    words: int = 2000,
    timeout: float = 30,
    gap: float | None = None,
) -> list[dict[str, str | bool | None]]:
    """The newest `limit` items, each `{title, url, date, text}` with at most `words` words."""
    require_text(url=url)
    require_flag(private=private)
    require_count(limit=limit, words=words)
    for name, it in {"timeout": timeout, "gap": gap or 0}.items():
        require(name, it, type(it) in (int, float) and 0 <= it < math.inf, "a number of seconds")
    here, url, feeds = context(), url.strip(), await in_thread(_reader)
    # A step's value, such as a swarm's file, can only ask for a private address.
    only_asks = private and "private" not in here.trusted
    allowed = here.settings.private_hosts if only_asks else private
    try:
        page = await _download(here.store, url, allowed, timeout, gap)
        items = await in_thread(lambda: feeds.read(page, limit, url))
    except FetchError as error:
        here.degrade(_why(url, error, only_asks))
        return []
    texts = [(it.url, f"{it.title}\n\n{it.text}".strip()) for it in items]
    asked = [(url, text) for at, text in texts if at == page.url]  # before any redirect
    web_cache.see(here.store, here.run, texts + asked)
    return [{**vars(it), "text": _cut(it.text, words)} for it in items]


def _reader() -> ModuleType:
    require_extra("fetch", "`fetch`")
    from tallyrun.library.fetch import feeds

    return feeds


def _why(url: str, error: FetchError, asked: bool) -> str:
    cause = str(error) if url in str(error) else f"{url}: {error}"
    if isinstance(error, PrivateAddress):
        remedy = f"add it to `private_hosts` in {user_file()}" if asked else "set `private: true`"
        cause += f" To allow that, {remedy}."
    return "No items. " + one_line(re.sub(r"//[^/\s]*@", "//", cause), 500)


async def _download(
    store: Store, url: str, private: bool | Collection[str], timeout: float, gap: float | None
) -> Page:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise FetchError("That is not a valid http or https URL.") from None
    if gap is None:
        gap = 0 if network.is_loopback(parts.hostname or "") else GAP_SECONDS
    host = parts.netloc.lower()
    async with named_lock("host", host):
        kept = web_cache.kept_page(store, url)
        known = kept.headers if kept else {}
        conditions = {ask: known[name] for name, ask in _CONDITIONS.items() if name in known}
        for _ in range(2):
            await _wait(store, host)
            try:
                page = await network.get(
                    url, headers=_HEADERS | conditions, private=private, timeout=timeout
                )
            finally:
                _free_at[host] = time.time() + gap
            if (until := _retry_at(page)) is None:
                break
            web_cache.pause_host(store, host, until)
        page = kept if kept and page.status == 304 else page
        if not 200 <= page.status < 300:
            raise FetchError(f"It answered with HTTP {page.status}.")
        web_cache.keep_page(store, url, page)
        return page


async def _wait(store: Store, host: str) -> None:
    until = web_cache.paused_until(store, host)
    if until > time.time() + LONGEST_WAIT:
        raise FetchError(f"Its host asked for no requests until {time.ctime(until)}.")
    await asyncio.sleep(max(until, _free_at.get(host, 0)) - time.time())


def _retry_at(page: Page) -> float | None:
    asked = page.headers.get("retry-after", "").strip()
    if page.status in (429, 503):
        with suppress(ValueError, OverflowError):
            now = time.time()
            until = (
                now + int(asked) if asked.isdigit() else parsedate_to_datetime(asked).timestamp()
            )
            return min(until, now + LONGEST_PAUSE)
    return None


def _cut(text: str, words: int) -> str:
    ends = [it.end() for it in re.finditer(r"\S+", text[: words * WORD_CHARACTERS])][:words]
    return text if not ends or ends[-1] == len(text) else f"{text[: ends[-1]]}…"
