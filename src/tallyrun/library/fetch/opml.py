"""Reading OPML, the list of feeds that a feed reader exports."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser

from tallyrun.util.text import one_line

_START = re.compile(r"(?>(?:\s|\ufeff|<\?.*?\?>|<!--.*?-->|<!\w[^>]*>)*)<opml\b", re.S | re.I)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")


@dataclass(frozen=True)
class Feed:
    title: str
    url: str
    line: int


def is_opml(text: str) -> bool:
    return bool(_START.match(text))


def read(text: str) -> list[Feed]:
    """Each feed once, from folders at any depth. Raises ValueError with the cause."""
    if not is_opml(text):
        raise ValueError("It is not OPML.")
    outlines = _Outlines()
    outlines.feed(_BARE_AMPERSAND.sub("&amp;", text))  # or `&copy=1` in a URL would become ©=1
    if not outlines.ended:
        raise ValueError("It is cut off before </opml>.")
    if not outlines.feeds:
        raise ValueError("It lists no feed: no outline has an xmlUrl.")
    return list(outlines.feeds.values())


class _Outlines(HTMLParser):
    """Exports are often not well-formed XML, so an XML parser would refuse them."""

    def __init__(self) -> None:
        super().__init__()
        self.feeds: dict[str, Feed] = {}
        self.ended = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: (value or "").strip() for name, value in attrs}
        if tag == "outline" and given.get("xmlurl") and given.get("iscomment") != "true":
            url = re.sub(r"^feed:(?=//)", "http:", given["xmlurl"]).removeprefix("feed:")
            title = one_line(given.get("title") or given.get("text", ""), 300)
            self.feeds.setdefault(url, Feed(title, url.replace(" ", "%20"), self.getpos()[0]))

    def handle_endtag(self, tag: str) -> None:
        self.ended |= tag == "opml"
