"""Finding the passage that an edit quotes, although models seldom copy it to the character."""

import html
import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

_ALIKE = ("'‘’‚", '"“”„', "-‐‑–—")
_PATTERNS = {char: f"[{re.escape(group)}]" for group in _ALIKE for char in group}
_TOKEN = re.compile(r"\s+|\S")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_ON_OWN_LINES = re.compile(r"[ \t]*\r?\n(.*?)\r?\n[ \t]*", re.DOTALL)


@dataclass(frozen=True)
class Change:
    """In the text with this index, `new` replaces what is between `start` and `end`."""

    index: int
    start: int
    end: int
    new: str


def find(texts: Sequence[str], old: str, new: str) -> list[Change]:
    """The places that fit the strictest reading that fits at all. It stops at two."""
    old, new, own_lines = _without_layout(old, new)
    readings = dict.fromkeys([(old, new), *_unescaped(old, new)])
    for search in (_exact, _loose):
        for old, new in readings:
            if found := list(islice(search(texts, old, new), 2)):
                return (
                    [_indented(texts[it.index], it, old, new) for it in found]
                    if own_lines
                    else found
                )
    return []


def _without_layout(old: str, new: str) -> tuple[str, str, bool]:
    """Drop the line breaks and the margin that only set a passage off from its tags."""
    old_lines, new_lines = _ON_OWN_LINES.fullmatch(old), _ON_OWN_LINES.fullmatch(new)
    if not (old_lines and old.strip()):
        # Spaces before the closing tag show that the line breaks are not meant as text.
        return old, new.strip() if new_lines and new[-1] in " \t" else new, False
    old, new = old_lines[1], new_lines[1] if new_lines else new if new.strip() else ""
    lines = [line for it in (old, new if new_lines else "") for line in it.split("\n")]
    margin = min(_indentation(line) for line in lines if line.strip())
    cut = re.compile(rf"^[ \t]{{0,{margin}}}", re.MULTILINE)
    return cut.sub("", old), cut.sub("", new) if new_lines else new, True


def _indented(text: str, change: Change, old: str, new: str) -> Change:
    """The edit lost its margin, so whole lines get the one that the passage has in the draft."""
    line = text.rfind("\n", 0, change.start) + 1
    if text[line : change.start].strip():
        return change
    found = text[line : change.end]
    margin = found[: max(0, _indentation(found) - _indentation(old))]
    if not margin:
        return change
    return Change(change.index, line, change.end, textwrap.indent(new, margin))


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))


def _unescaped(old: str, new: str) -> Iterator[tuple[str, str]]:
    """A model that escaped `old`, as XML or as JSON, has escaped `new` in the same way."""

    def plain(text: str) -> str:
        return _ENTITY.sub(lambda it: html.unescape(it[0]), text)

    if plain(old) != old:
        yield plain(old), plain(new)
    if _from_json(old) != old:
        yield _from_json(old), _from_json(new)


def _from_json(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text}"', strict=False))
    return text


def _exact(texts: Sequence[str], old: str, new: str) -> Iterator[Change]:
    for index, text in enumerate(texts):
        at = -1
        while (at := text.find(old, at + 1)) >= 0:
            yield Change(index, at, at + len(old), new)


def _loose(texts: Sequence[str], old: str, new: str) -> Iterator[Change]:
    """Any white space matches any other, and so do the kinds of quotation marks and dashes."""
    if not (tokens := _TOKEN.findall(old.strip())):
        return
    pattern = re.compile(
        "".join(r"\s++" if it.isspace() else _PATTERNS.get(it) or re.escape(it) for it in tokens)
    )
    new = new.lstrip() if old[0].isspace() else new
    new = new.rstrip() if old[-1].isspace() else new
    for index, text in enumerate(texts):
        at = 0
        while found := pattern.search(text, at):
            yield Change(index, *found.span(), _keeping_form(found[0], tokens, new))
            at = found.start() + 1


def _keeping_form(passage: str, old: list[str], new: str) -> str:
    """`new`, with the draft's own characters where its start and its end repeat `old`."""
    own, tokens = _TOKEN.findall(passage), _TOKEN.findall(new)
    head = _in_common(old, tokens)
    tail = _in_common(old[head:][::-1], tokens[head:][::-1])
    return "".join([*own[:head], *tokens[head : len(tokens) - tail], *own[len(own) - tail :]])


def _in_common(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
