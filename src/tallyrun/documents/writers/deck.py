"""Markdown divided into slides, none of which holds more than fits. Lengths are in points."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tallyrun.documents import blocks
from tallyrun.documents.blocks import Block, Code, Paragraph, Rule, Span, Spans, Table
from tallyrun.documents.writers.style import column_shares, ems

WIDTH, HEIGHT = 860, 385  # of the space under a title
SIZES = (24, 22, 20, 18)  # of the text: the largest that fits is used
SPLIT_SIZE = 20  # for what needs several slides anyway
INDENT, GAP, PADDING = 38, 10, 6
_NOTES = re.compile(r"(speaker(['’]s)? )?notes:\s*|(발표자 )?노트:\s*", re.IGNORECASE)

Content = Paragraph | Code | Table


@dataclass
class Slide:
    title: Spans = ()
    body: list[Content] = field(default_factory=list)
    notes: str = ""
    cover: bool = False
    size: int = SIZES[0]


def divide(markdown: str) -> list[Slide]:
    """A heading of the first two levels, or a rule, starts a slide. "Notes:" starts its notes."""
    groups: list[list[Block]] = [[]]
    for block in blocks.parse(markdown):
        if isinstance(block, Rule) or (isinstance(block, Paragraph) and block.heading in (1, 2)):
            groups.append([])
        if not isinstance(block, Rule):
            groups[-1].append(block)
    return [_slide(group) for group in groups if group]


def compose(title: str, body: str, notes: str, first: bool) -> Slide:
    """From its parts, so that nothing in them can start another slide."""
    content = [it for it in blocks.parse(body) if not isinstance(it, Rule)]
    return Slide([Span(title)], content, notes, cover=_is_brief(content) and (first or not content))


def _slide(group: Sequence[Block]) -> Slide:
    content = [it for it in group if not isinstance(it, Rule)]
    head = content[0] if isinstance(content[0], Paragraph) and content[0].heading else None
    body, notes = content[bool(head) :], ""
    for at, block in enumerate(body):
        if isinstance(block, Paragraph) and (split := _before_notes(block)):
            notes = "\n".join([split[1], *map(_spoken, body[at + 1 :])]).strip()
            body = [*body[:at], *[split[0]] * bool(split[0].text)]
            break
    cover = bool(head and head.heading == 1 and _is_brief(body))
    return Slide(head.spans if head else (), body, notes, cover)


def _before_notes(block: Paragraph) -> tuple[Paragraph, str] | None:
    """Without an empty line above it, "Notes:" is a later line of the last paragraph."""
    at = 0
    for number, line in enumerate(block.text.split("\n")):
        if (number or not block.item) and (found := _NOTES.match(line)):
            kept = _cut(block.spans, 0, max(0, at - 1))
            return replace(block, spans=kept), block.text[at + found.end() :]
        at += len(line) + 1
    return None


def _spoken(block: Content) -> str:
    if isinstance(block, Table):
        return "\n".join(" | ".join(map(blocks.plain, row)) for row in block.rows)
    if isinstance(block, Paragraph) and (item := block.item):
        mark = "-" if item.first is None else f"{item.first + item.position}."
        return f"{'  ' * (block.depth - 1)}{mark} {block.text}"
    return block.text


def _is_brief(body: Sequence[Content]) -> bool:
    plain = all(isinstance(it, Paragraph) and not it.depth for it in body)
    return plain and sum(height(it, SIZES[0]) for it in body) <= 130


def fitted(slide: Slide) -> Iterator[Slide]:
    """The slide at the largest size that fits, or else as several. The first has the notes."""
    for size in SIZES:
        if sum(height(it, size) for it in slide.body) <= HEIGHT:
            yield replace(slide, size=size)
            return
    pages = _pages(slide.body, SPLIT_SIZE)
    for number, body in enumerate(pages, 1):
        title = [*slide.title, Span(f" ({number}/{len(pages)})")]
        yield Slide(title, body, slide.notes if number == 1 else "", size=SPLIT_SIZE)


def _pages(body: Sequence[Content], size: int) -> list[list[Content]]:
    pieces = [piece for block in body for piece in _pieces(block, size)]
    heights = [height(it, size) for it in pieces]
    even = sum(heights) / math.ceil(sum(heights) / HEIGHT)  # so that the last is not one line
    pages: list[list[Content]] = [[]]
    used = 0.0
    for piece, tall, following in zip(pieces, heights, [*heights[1:], 0], strict=True):
        leads = isinstance(piece, Paragraph) and (piece.heading or piece.text.endswith(":"))
        needed = tall + following if leads and tall + following <= HEIGHT else tall
        if pages[-1] and (used + needed > HEIGHT or used >= even):
            pages.append([])
            used = 0
        pages[-1].append(piece)
        used += tall
    return pages


def _pieces(block: Content, size: int) -> list[Content]:
    """Halves, and halves of those, until each fits on a slide."""
    if height(block, size) <= HEIGHT:
        return [block]
    halves: list[Content]
    if isinstance(block, Table):
        head, *rows = block.rows
        if len(rows) < 2:
            raise ValueError("a row of a table is too long for a slide")
        half = len(rows) // 2
        halves = [replace(block, rows=[head, *it]) for it in (rows[:half], rows[half:])]
    else:
        text, half = block.text, len(block.text) // 2
        breaks = (text.rfind(mark, half // 2, half) for mark in ("\n", ". ", " "))
        at = next((it + 1 for it in breaks if it > 0), half)
        if isinstance(block, Code):
            halves = [Code(text[:at].removesuffix("\n")), Code(text[at:])]
        else:
            rest = replace(block, spans=_cut(block.spans, at, len(text)), item=None)
            halves = [replace(block, spans=_cut(block.spans, 0, at)), rest]
    return [piece for it in halves for piece in _pieces(it, size)]


def _cut(spans: Spans, start: int, end: int) -> Spans:
    kept, at = [], 0
    for span in spans:
        if text := span.text[max(0, start - at) : max(0, end - at)]:
            kept.append(replace(span, text=text))
        at += len(span.text)
    return kept


def smaller(size: int) -> int:
    """For code and tables."""
    return round(size * 0.75)


def height(block: Content, size: int) -> float:
    """A little more than it takes, as the viewer's fonts are not known."""
    if isinstance(block, Table):
        return sum(row_heights(block, size)) + 2 * GAP
    if isinstance(block, Code):
        return text_height(block.text, smaller(size), WIDTH - 4 * PADDING, 0.62) + 4 * GAP
    return text_height(block.text, size, WIDTH - INDENT * min(block.depth, 9)) + GAP


def column_widths(table: Table, size: int) -> list[float]:
    return [WIDTH * it for it in column_shares(table, WIDTH / smaller(size))]


def row_heights(table: Table, size: int) -> list[float]:
    widths = [it - 2 * PADDING for it in column_widths(table, size)]
    return [
        2 * PADDING
        + max(
            text_height(blocks.plain(cell), smaller(size), width)
            for cell, width in zip(row, widths, strict=True)
        )
        for row in table.rows
    ]


def text_height(text: str, size: int, width: float, narrow: float = 0.52) -> float:
    room = max(1, width / size)
    lines = sum(max(1, math.ceil(ems(line, narrow) / room)) for line in text.split("\n"))
    return lines * size * (1.22 if text.isascii() else 1.35)  # East Asian fonts are taller
