"""Reading RSS, Atom, JSON Feed, OPML, pages and documents. This needs the `fetch` extra."""

import io
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

import feedparser
import lxml.etree
import lxml.html
from w3lib.encoding import html_to_unicode

from tallyrun.documents import kinds, reading
from tallyrun.documents.model import Unreadable
from tallyrun.library.fetch import opml
from tallyrun.library.fetch.junk import refuse_junk
from tallyrun.util.network import FetchError, Page
from tallyrun.util.text import one_line, printable

MOST_TAGS = 100_000  # in a page. Finding the article takes more than linear time.
MOST_FEEDS = 2000  # in an OPML list

_FEED = re.compile(
    r"(?>(?:\s|<\?.*?\?>|<!--.*?-->|<!\w[^>]*>|\]>)*)<(?:\w+:)?(?:rss|feed|RDF)\b", re.S
)
_LONG_ENTITY = re.compile(r"<!ENTITY[^>]{200}")
_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#?\w+;)|&#(?:x([0-9a-f]{4})|([0-9]{5}));", re.I | re.S
)
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)  # lxml drops what follows
_BLOCKS = ("p", "div", "br", "li", "tr", "td", "th", "pre", "blockquote", "h1", "h2", "h3", "h4")

warnings.filterwarnings("ignore", "SOCKS support")  # for trafilatura's downloader, which we skip


@dataclass(frozen=True)
class Item:
    title: str
    url: str
    date: str | None  # ISO 8601: in UTC for a feed's item, the day alone for a page
    text: str


@dataclass(frozen=True)
class ListedFeed(Item):
    """An entry of an OPML list: a source to fetch, with no text of its own."""

    feed: bool = True


@dataclass(frozen=True)
class _Entry:
    """An item whose text may still be HTML, which is worth reading only if the item is kept."""

    item: Item
    html: bool


def read(page: Page, limit: int, asked: str) -> list[Item]:
    """The newest items. The format is detected from the content: servers mislabel feeds."""
    if kinds.looks_like_document(page.body):
        return [_document(page)]
    kind = page.headers.get("content-type", "").lower()
    _, text = html_to_unicode(kind, page.body)
    if "\0" in text[:2000]:
        raise FetchError(f"It is neither a feed nor text, but {kind or 'binary data'}.")
    if opml.is_opml(text):
        return _listed_feeds(page.url, text)
    if _FEED.match(text):
        entries = list(_xml_feed(page.url, text))
    elif (listed := _json_feed(text)) is not None:
        entries = [_json_entry(page.url, it) for it in listed if isinstance(it, dict)]
    else:
        html = "html" in kind or text.lstrip().startswith("<")
        if html and text.count("<") > MOST_TAGS:
            raise FetchError(f"It has over {MOST_TAGS:,} tags.")
        if html:
            refuse_junk(asked, text, _plain(text))
        return [_page(page.url, text, html)]
    entries.sort(key=lambda it: it.item.date or "", reverse=True)
    return [
        replace(it.item, text=_plain(it.item.text) if it.html else _tidy(it.item.text))
        for it in list(dict.fromkeys(entries))[:limit]
    ]


def _listed_feeds(url: str, text: str) -> list[Item]:
    try:
        feeds = opml.read(text)
    except ValueError as error:
        raise FetchError(str(error)) from None
    if len(feeds) > MOST_FEEDS:
        raise FetchError(f"It lists over {MOST_FEEDS:,} feeds.")
    links = ((it.title, _link(url, it.url)) for it in feeds)
    return [ListedFeed(title, link, None, "") for title, link in links if link != url]


def _document(page: Page) -> Item:
    try:
        document = reading.parse(page.body, "It")
    except Unreadable as error:
        raise FetchError(str(error)) from None
    lines = (it.strip("#* ") for it in document.text[:2000].splitlines())
    title = next((it for it in lines if it and not it.startswith("[")), "")
    return Item(one_line(title, 300), page.url, None, _tidy(document.annotated))


def _xml_feed(url: str, text: str) -> Iterator[_Entry]:
    if _LONG_ENTITY.search(text):
        raise FetchError("It defines XML entities that could expand without bound.")
    try:
        # Given anything but a stream, feedparser would take it for a file or a URL to open.
        feed = feedparser.parse(
            io.BytesIO(_AMPERSAND.sub(_repaired, text.lstrip()).encode()),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,  # only its text is kept
            resolve_relative_uris=False,
        )
    except Exception:  # its lenient parser can raise any exception
        feed = None
    if feed is None or (feed.bozo and not feed.entries):
        raise FetchError("Its feed is broken, and no item can be read.")
    for entry in feed.entries:
        bodies = [*entry.get("content", ()), entry.get("summary_detail") or {}]
        body = max(bodies, key=lambda it: len(it.get("value", "")))
        title = entry.get("title", "")
        if "html" in entry.get("title_detail", {}).get("type", ""):
            title = _plain(title)
        moment = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
        date = _date("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*moment)) if moment else None
        link = entry.get("link", "")
        if link == entry.get("id") and "/" not in link:  # a bare id, which feedparser took for one
            link = ""
        item = Item(one_line(title, 300), _link(url, link), date, body.get("value", ""))
        yield _Entry(item, "html" in body.get("type", ""))


def _repaired(found: re.Match[str]) -> str:
    """feedparser garbles text after a bare &, and gives up at an emoji written as two halves."""
    if found[0] == "&":
        return "&amp;"
    code = int(found[1], 16) if found[1] else int(found[2] or 0)
    return "\N{REPLACEMENT CHARACTER}" if 0xD800 <= code <= 0xDFFF else found[0]


def _json_feed(text: str) -> list[Any] | None:
    with suppress(ValueError, RecursionError):
        data = json.loads(text)
        if isinstance(data, dict) and "jsonfeed.org" in str(data.get("version")):
            if not isinstance(items := data.get("items"), list):
                raise FetchError("Its feed has no list of items.")
            return items
    return None


def _json_entry(url: str, entry: dict[str, Any]) -> _Entry:
    def first(*names: str) -> str:
        return next((it for name in names if isinstance(it := entry.get(name), str) and it), "")

    item = Item(
        one_line(first("title"), 300),
        _link(url, first("url", "external_url")),
        _date(first("date_published", "date_modified")),
        first("content_text", "content_html", "summary"),
    )
    return _Entry(item, html=not first("content_text") and bool(first("content_html")))


def _page(url: str, text: str, html: bool) -> Item:
    title, date = "", None
    if html:
        import trafilatura

        found = trafilatura.bare_extraction(
            text,
            url=url,
            with_metadata=True,
            include_comments=False,
            date_extraction_params={"extensive_search": False, "original_date": True},  # no guess
        )
        if isinstance(found, trafilatura.settings.Document):
            title, date, text = found.title or "", found.date, found.text or ""
        else:
            text = _plain(text)
    if not (text := _tidy(text)):
        raise FetchError("It has no text. A page that needs JavaScript cannot be read.")
    return Item(one_line(title, 300), url, date, text)


def _link(base: str, link: str) -> str:
    """An item with no web address of its own is cited by its feed's."""
    with suppress(ValueError):
        url = urljoin(base, link.strip())
        if urlsplit(url).scheme in ("http", "https") and url.isprintable():
            return url.replace(" ", "%20")
    return base


def _date(written: str) -> str | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(written)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        return moment.astimezone(UTC).isoformat(timespec="seconds")
    return None


def _plain(html: str) -> str:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    tree = lxml.etree.fromstring(b"<body>" + printable(_PAGE_END.sub("", html)).encode(), parser)
    lxml.etree.strip_elements(tree, "script", "style", "noscript", with_tail=False)
    parts = []
    for event, it in lxml.etree.iterwalk(tree, events=("start", "end", "comment", "pi")):
        parts += ["\n" * (it.tag in _BLOCKS), (it.text if event == "start" else it.tail) or ""]
    lines = (" ".join(line.split()) for line in "".join(parts).splitlines())
    return _tidy("\n".join(filter(None, lines)))


def _tidy(text: str) -> str:
    return printable(text).strip()
