"""Markdown as a flat list of blocks, which is how Word and PowerPoint hold text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from markdown_it.tree import SyntaxTreeNode

from tallyrun.documents.markup import inert_tokens

_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_LOOKS = {"strong": "bold", "em": "italic", "s": "struck"}


@dataclass(frozen=True)
class Span:
    text: str
    bold: bool = False
    italic: bool = False
    struck: bool = False
    code: bool = False
    link: str | None = None


Spans = Sequence[Span]


@dataclass(frozen=True)
class Item:
    """A paragraph's place at the start of a list's item."""

    list: int  # tells one list from the next
    first: int | None  # the list's first number; None for bullets
    position: int


@dataclass(frozen=True)
class Paragraph:
    spans: Spans
    heading: int = 0  # its level, if it is one
    depth: int = 0  # how many lists it is in
    item: Item | None = None
    quoted: bool = False

    @property
    def text(self) -> str:
        return plain(self.spans)


@dataclass(frozen=True)
class Code:
    text: str
    depth: int = 0


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[Spans]]  # the first is the header
    aligns: Sequence[str]  # left, center or right


@dataclass(frozen=True)
class Rule:
    pass


Block = Paragraph | Code | Table | Rule


def parse(markdown: str) -> list[Block]:
    """As safe as `inert_html`: nothing is loaded, and only web and mail addresses are links."""
    root = SyntaxTreeNode(inert_tokens(markdown))
    return list(_blocks(root, Paragraph(()), count(1)))


def plain(spans: Spans) -> str:
    return "".join(span.text for span in spans)


def _blocks(parent: SyntaxTreeNode, like: Paragraph, lists: Iterator[int]) -> Iterator[Block]:
    for node in parent.children:
        match node.type:
            case "heading" | "paragraph":
                level = int(node.tag[1]) if node.type == "heading" else 0
                yield replace(like, spans=list(_spans(node, Span(""))), heading=level)
            case "bullet_list" | "ordered_list":
                yield from _items(node, replace(like, depth=like.depth + 1), lists)
            case "blockquote":
                yield from _blocks(node, replace(like, quoted=True), lists)
            case "fence" | "code_block":
                yield Code(node.content.rstrip("\n").expandtabs(4), like.depth)
            case "table":
                yield _table(node)
            case "hr":
                yield Rule()


def _items(parent: SyntaxTreeNode, like: Paragraph, lists: Iterator[int]) -> Iterator[Block]:
    first = int(parent.attrs.get("start", 1)) if parent.type == "ordered_list" else None
    this = next(lists)
    for position, node in enumerate(parent.children):
        blocks = list(_blocks(node, like, lists))
        own = blocks and isinstance(blocks[0], Paragraph) and blocks[0].depth == like.depth
        opening = blocks.pop(0) if own else like
        assert isinstance(opening, Paragraph)
        spans = _ticked(opening.spans)
        boxed = spans is not opening.spans and first is None  # the box stands in for the bullet
        yield replace(opening, spans=spans, item=None if boxed else Item(this, first, position))
        yield from blocks


def _ticked(spans: Spans) -> Spans:
    if spans and (box := _BOXES.get(spans[0].text[:4])):
        return [replace(spans[0], text=box + spans[0].text[4:]), *spans[1:]]
    return spans


def _table(node: SyntaxTreeNode) -> Table:
    rows = [row.children for part in node.children for row in part.children]
    aligns = [str(it.attrs.get("style", "left")).removeprefix("text-align:") for it in rows[0]]
    return Table([[list(_spans(cell, Span(""))) for cell in row] for row in rows], aligns)


def _spans(parent: SyntaxTreeNode, like: Span) -> Iterator[Span]:
    for node in parent.children:
        if node.type in ("softbreak", "hardbreak"):  # people mean the lines that they write
            yield replace(like, text="\n")
        elif node.type == "code_inline":
            yield replace(like, text=node.content, code=True)
        elif node.type == "link":
            yield from _spans(node, replace(like, link=str(node.attrs["href"])))
        elif node.type in _LOOKS:
            yield from _spans(node, Span(**{**vars(like), _LOOKS[node.type]: True}))
        elif node.children:
            yield from _spans(node, like)
        elif node.content:
            yield replace(like, text=node.content)
