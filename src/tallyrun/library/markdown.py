"""Putting what agents and the web wrote into Markdown, where it can load and run nothing."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import groupby, takewhile
from typing import Any
from urllib.parse import quote

from tallyrun.documents.markdown import escape
from tallyrun.util.text import code_block

# Stored runs import `escape` and `link` from here.
__all__ = ["bullets", "escape", "link", "paragraphs", "without_unknown_urls"]

_URL = re.compile(r"https?://([\w.:@-]*\w)(?:[/?#][!#-'*-;=?-Z_a-z~]*[\w/])?/?", re.ASCII | re.I)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w +#-]*")
_ITEM = re.compile(r"(\s*)([-*+•]|\d{1,3}[.)])\s+(\S.*)")
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_TABLE_RULE = re.compile(r"\|(\s*:?-+:?\s*\|)+")
_ESCAPED_BOLD = re.compile(r"\\\*\\\*([^*\s](?:[^*]*[^*\s])?)\\\*\\\*")
_CODE = re.compile(r"(?<![`\\])(`[^`]+`)(?!`)")

Inline = Callable[[str], str]


def link(title: str, url: str) -> str:
    label = escape(title).replace("]", r"\]")
    return f"[{label}]({quote(url, safe=':/?#@!$&*+,;=%')})"


def without_unknown_urls(value: Any, known: Collection[str]) -> Any:
    """A URL that no source gave may be invented, so only its site's name is kept."""
    if isinstance(value, str):
        return _URL.sub(lambda url: url[0] if url[0] in known else url[1], value)
    if isinstance(value, list):
        return [without_unknown_urls(each, known) for each in value]
    if isinstance(value, dict):
        return {key: without_unknown_urls(each, known) for key, each in value.items()}
    return value


def bullets(items: Iterable[str]) -> str:
    """Each different item once. One of several lines keeps them."""
    texts = (paragraphs(it) if "\n" in it.strip() else escape(it) for it in items)
    return "\n".join("-" + textwrap.indent(it, "  ")[1:] for it in dict.fromkeys(texts) if it)


def paragraphs(text: str) -> str:
    """Keeps lines, lists, tables, quotations, code and bold. Links, images and HTML stay text."""
    lines, blocks = iter(text.splitlines()), []
    prose: list[str] = []
    for line in lines:
        if fence := _FENCE.fullmatch(line):
            code = takewhile(partial(_is_inside, fence[1]), lines)
            blocks += [*_prose(prose), code_block(textwrap.dedent("\n".join(code)))]
            prose = []
        else:
            prose.append(line.rstrip())
    return "\n\n".join([*blocks, *_prose(prose)])


def _is_inside(fence: str, line: str) -> bool:
    return not line.strip().startswith(fence) or bool(line.strip().strip(fence[0]))


def _kind(line: str) -> str:
    if _ITEM.fullmatch(line) or line.startswith("  "):
        return "list"
    if _HEADING.fullmatch(line):
        return "heading"
    return {"": "empty", "|": "table", ">": "quotation"}.get(line[:1], "text")


def _prose(lines: list[str]) -> Iterator[str]:
    inline = partial(_inline, may_link=any("](" in it or "]:" in it for it in lines))
    for kind, group in groupby(lines, _kind):
        run = list(group)
        if kind == "list":
            yield _list(run, inline)
        elif kind == "heading":  # the document's own headings give its structure
            yield from (f"**{escape(it.lstrip('#'))}**" for it in run)
        elif kind == "table" and run[1:] and _TABLE_RULE.fullmatch(run[1]):
            yield _table([run[0], *run[2:]], inline)
        elif kind == "quotation":
            yield "  \n".join(f"> {inline(it[1:])}" for it in run)
        elif kind != "empty":
            yield "  \n".join(map(inline, run))


def _list(lines: list[str], inline: Inline) -> str:
    """Two levels at most. A line without a marker belongs to the item above it."""
    parts: list[str] = []
    top = None  # the indent of the first item
    for line in lines:
        if item := _ITEM.fullmatch(line):
            gap = "\n\n" if top is None else "\n"
            top = len(item[1]) if top is None else top
            marker = item[2] if item[2][0].isdigit() else "-"
            parts.append(f"{gap}{'    ' * (len(item[1]) > top + 1)}{marker} {inline(item[3])}")
        else:
            parts.append(f"  \n{'' if top is None else '    '}{inline(line)}")
    return "".join(parts).strip()


def _table(lines: list[str], inline: Inline) -> str:
    rows = [re.split(r"(?<!\\)\|", it.removeprefix("|").removesuffix("|")) for it in lines]
    width = max(map(len, rows))
    cells = [[*map(inline, row), *[""] * (width - len(row))] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], ["---"] * width, *cells[1:]))


def _inline(line: str, may_link: bool) -> str:
    """Escapes no more than it must, as people also read and copy from the Markdown itself."""
    parts = _CODE.split(line.strip())
    for at in range(0, len(parts), 2):
        # The letters keep the spaces beside code, and show that the line does not start here.
        text = escape(f"{'x' * bool(at)}{parts[at]}x")[bool(at) : -1]
        parts[at] = _ESCAPED_BOLD.sub(r"**\1**", text if may_link else text.replace(r"\[", "["))
    text = "".join(parts)
    return escape(line) if re.fullmatch(r"\d+[.)]", text) else text
