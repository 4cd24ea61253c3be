"""What a run has seen of the web."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from tallyrun.library.citations.urls import page_key, possible_keys, urls_in

# Where words are not spaced, or take endings, each character is compared as a word.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_UNSPOKEN = re.compile(r'\]\([^()\s]*(?: "[^"\n]*")?\)|\[\d+\]|[\u00ad\u200b]')  # links, footnotes
_TITLE = re.compile(r"(?:\A|\n\n)(.+)\nhttps?://")  # in search results
_LEFT_OUT = re.compile(r"…|\.\.\.|\. \. \.|\[[^\[\]]*\]\w*")


@dataclass(eq=False)
class Page:
    url: str  # as a tool or a source spelt it
    texts: set[str] = field(default_factory=set)  # its exact text, if we have it
    found_in: set[str] = field(default_factory=set)  # search results with its own passages
    in_part: bool = False  # only some passages were fetched

    @property
    def quotable(self) -> set[str]:
        """A search may have shown a passage that the fetch left out."""
        return self.texts | self.found_in if self.in_part else self.texts


class Evidence:
    """Extends `shared` without changing it. Take `lock` to change one that threads share."""

    def __init__(self, shared: "Evidence | None" = None) -> None:
        self.lock = threading.Lock()
        self._shared = shared
        self._pages: dict[str, Page] = {}
        self._unread: list[str] = []  # texts whose links are not among the pages yet
        self._names: list[str] = []  # the run's queries, and the titles that they found
        self._words = cache(_words)

    def add_page(self, url: str, text: str = "") -> None:
        """Record a page, with its text if we have it. Links in the text count as seen too."""
        page = self._pages.setdefault(page_key(url), Page(url))
        if text.strip() and text not in page.texts:
            page.texts.add(text)
            self._unread.append(text)

    def add_tool_result(
        self, use: Mapping[str, Any], verbatim_fetch: bool, verbatim_search: bool = False
    ) -> None:
        """Note what a tool call returned. Either tool may give only a model's summary."""
        verbatim = use["name"] == "WebFetch" and verbatim_fetch
        if use["name"] == "WebSearch":
            titles = _TITLE.findall(use["result"])
            self._names += map(_words, (str(use["arguments"].get("query")), *titles))
        for url in use["urls"] if use["outcome"] == "ok" else ():
            self.add_page(url, use["result"] if verbatim else "")
            page = self._pages[page_key(url)]
            if use["name"] == "WebSearch" and verbatim_search:
                page.found_in.add(use["result"])
            elif verbatim and use.get("arguments", {}).get("find"):
                page.in_part = True

    def add_links(self, value: Any) -> None:
        if isinstance(value, str):
            for url, _ in urls_in(value):
                self.add_page(url)
        elif isinstance(value, list | Mapping):
            for each in value.values() if isinstance(value, Mapping) else value:
                self.add_links(each)

    def page(self, url: str) -> Page | None:
        if self._shared and (page := self._shared.page(url)):
            return page
        meant = list(possible_keys(url))
        with self.lock:
            while self._unread and self._pages.keys().isdisjoint(meant):
                self.add_links(self._unread.pop())
            return next(filter(None, map(self._pages.get, meant)), None)

    def quotable(self, urls: Iterable[str]) -> set[str]:
        """The texts that a quotation of these pages must come from. Empty if one is missing."""
        texts = [page.quotable for page in set(map(self.page, urls)) if page]
        return set().union(*texts) if all(texts) else set()

    def names(self, quotation: str) -> bool:
        """Whether these words are from one of the run's own queries or a result's title."""
        words = _words(quotation)
        own = any(words in name for name in self._names)
        return own or bool(self._shared and self._shared.names(quotation))

    def says(self, texts: Iterable[str], quotation: str) -> bool:
        """Whether one text has these words in this order. Case and punctuation may differ."""
        parts = [it for it in map(_words, _LEFT_OUT.split(quotation)) if it.strip()]
        ways = [[_words(quotation)], parts]  # the dots or brackets may be the page's own
        return any(_in_order(way, self._words(text)) for text in texts for way in ways)


def _words(text: str) -> str:
    plain = unicodedata.normalize("NFKC", _UNSPOKEN.sub("", text)).casefold()
    return f" {' '.join(_WORD.findall(plain))} "


def _in_order(parts: Sequence[str], text: str) -> bool:
    at = 0
    for part in parts:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part) - 1
    return True
