"""Finding the citations in a text or an object that the evidence does not support."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from tallyrun.engine.agent.answers import count_words
from tallyrun.errors import StepFailed
from tallyrun.library.citations.attribution import NEAR, is_attributed, is_cited
from tallyrun.library.citations.evidence import Evidence
from tallyrun.library.citations.urls import is_url, urls_in

UNSEEN = " (unverified link)"
MISQUOTED = " (not found in the cited page)"
SHORTEST = 4  # words; anything shorter in quotation marks is a name or a figure of speech
MOST_QUOTATIONS = 1000  # each is a search of its pages

_QUOTE_FIELDS = ("quote", "quotes", "quotation", "quotations")
_FENCED = re.compile(r"^[ \t]*```.*?^[ \t]*```", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"`[^`\n]*`")
# A blank line, unless it follows a colon, or the start of a list item or a table row.
_BREAK = re.compile(r"(?<![:\r])\r?\n[ \t]*\r?\n|\n(?=[ \t]*(?:[-*+|]|\d+[.)]) )")
_QUOTATION = re.compile(
    r"""
      (?<![A-Za-z0-9=\[]) "(?!\s) [^"]* " | (?<!\[) “ [^“”]* ” | „ [^„“”]* [“”]
    | « [^«»]* » | 「 [^「」]* 」
    | (?: ^>(?![ ]*[-–—]) [^"“„«「\n]*+ (?:\n|\Z) )+
    """,
    re.VERBOSE | re.MULTILINE,
)
_LABEL = re.compile(r"\[\^?(\w{1,40})\]")
_DEFINITION = re.compile(rf"^(?:[-*] )?{_LABEL.pattern}(?!\()(.*)", re.MULTILINE)

Mark = tuple[int, str]


class Audit:
    """`marked` returns a value with its faults marked. The faults are also collected here."""

    def __init__(self, evidence: Evidence) -> None:
        self.unseen: list[str] = []
        self.misquoted: list[str] = []
        self._evidence = evidence
        self._quotations = 0

    def marked(self, value: Any, around: set[str] | None = None, *, quote: bool = False) -> Any:
        """`around` is what can be quoted from the pages that the enclosing object cites."""
        if isinstance(value, str):
            return self._text(value, around or set(), quote)
        if isinstance(value, list):
            return [self.marked(each, around, quote=quote) for each in value]
        if not isinstance(value, Mapping):
            return value
        around = self._evidence.quotable(_links(value))
        return {
            key: self.marked(each, around, quote=key.lower() in _QUOTE_FIELDS)
            for key, each in value.items()
        }

    def _text(self, text: str, around: set[str], quote: bool) -> str:
        if is_url(text) and self._evidence.page(text):
            return text  # even with characters that would end an address in prose
        prose = _blanked(_FENCED, text)
        quoted = [(text, len(text), around)] if quote else self._quoted(prose, around)
        marks = [*self._unseen(prose)]
        marks += [(end, MISQUOTED) for words, end, texts in quoted if self._wrong(words, texts)]
        pieces, done = [], 0
        for at, mark in sorted(marks):
            pieces += [text[done:at], "" if text.startswith(mark, at) else mark]
            done = at
        return "".join([*pieces, text[done:]])

    def _unseen(self, prose: str) -> Iterator[Mark]:
        outside_code = _blanked(_CODE, prose)
        for url, end in urls_in(prose):
            before = prose[max(0, end - len(url) - NEAR) : end - len(url)]
            cited = is_cited(url, before, in_code=outside_code[end - 1] == " ")
            if cited and not self._evidence.page(url):
                self.unseen.append(url)
                wrapped = prose[end - len(url) - 1 : end - len(url)] + prose[end : end + 1]
                yield end + (wrapped in ("()", "<>", "``")), UNSEEN  # a link stays whole

    def _quoted(self, prose: str, around: set[str]) -> Iterator[tuple[str, int, set[str]]]:
        """Each quotation of a source, its end, and the texts of the pages cited beside it."""
        notes = {it[1]: next(urls_in(it[2]), None) for it in _DEFINITION.finditer(prose)}
        edges = [0, *(it.end() for it in _BREAK.finditer(prose)), len(prose)]
        for start, end in pairwise(edges):
            block = prose[start:end]
            found = [it for it in _QUOTATION.finditer(_blanked(_CODE, block)) if "://" not in it[0]]
            if not found:
                continue
            cited = [*urls_in(block), *filter(None, map(notes.get, _LABEL.findall(block)))]
            texts = self._evidence.quotable(url for url, _ in cited) if cited else around
            for it in found:
                words = block[it.start() : it.end()].rstrip()
                before = block[max(0, it.start() - 2 * NEAR) : it.start()]
                after = block[it.end() : it.end() + NEAR]
                if texts and is_attributed(before, words, after, texts):
                    yield words, start + it.start() + len(words), texts

    def _wrong(self, quotation: str, texts: set[str]) -> bool:
        quotation = quotation.removesuffix(MISQUOTED)
        if not texts or count_words(quotation) < SHORTEST:
            return False
        self._quotations += 1
        if self._quotations > MOST_QUOTATIONS:
            raise StepFailed(f"It has over {MOST_QUOTATIONS:,} quotations. Check it in parts.")
        if self._evidence.says(texts, quotation) or self._evidence.names(quotation):
            return False
        self.misquoted.append(quotation)
        return True


def _links(fields: Mapping[str, Any]) -> Iterator[str]:
    """The addresses that an object gives as fields, or in a list such as `sources`."""
    for value in fields.values():
        for each in value if isinstance(value, list) else [value]:
            link = each.get("url") if isinstance(each, Mapping) else each
            if isinstance(link, str) and is_url(link):
                yield link


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[0]), text)
