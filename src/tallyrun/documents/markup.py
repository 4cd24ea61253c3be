"""Markdown from agents and the web, as HTML that runs nothing and loads nothing."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

from tallyrun.util.text import printable

_FOLLOWABLE = re.compile(r"https?://[^/]|mailto:[^?]+$", re.IGNORECASE)
_EAST_ASIAN = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3]")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def inert_html(markdown: str, styles: Mapping[str, str] = {}, *, breaks: bool = False) -> str:
    """Raw HTML stays text, an image becomes a link, and only web and mail addresses are links.

    `styles` gives inline CSS by tag, for mail clients that ignore style sheets. With `breaks`,
    lines are kept as they were written.
    """
    parser, blocks = _parser(), inert_tokens(markdown)
    for block in blocks:
        for token in (block, *(block.children or ())):
            if breaks and token.type == "softbreak":
                token.type = "hardbreak"
            if token.nesting >= 0 and token.tag in styles:
                token.attrSet("style", f"{styles[token.tag]};{token.attrGet('style') or ''}")
    return str(parser.renderer.render(blocks, parser.options, {}))


def inert_tokens(markdown: str) -> list[Token]:
    blocks = _parser().parse(printable(markdown))
    for block in blocks:
        if block.children:
            block.children = list(_safe_tokens(block.children))
    return blocks


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "linkify": True, "maxNesting": 40}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough", "linkify"])
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # notes.md is not a URL
    # Accept every link here, so that only _safe_tokens decides which are safe.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.before("linkify", "line_break", _line_break)
    return parser


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beside **"this"**, but Korean joins a particle to it."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    for mark in state.delimiters[known:] if state.src[start] == "*" else ():
        mark.open |= bool(_EAST_ASIAN.match(before) and after.strip())
        mark.close |= bool(_EAST_ASIAN.match(after) and before.strip())
    return True


def _line_break(state: StateInline, silent: bool) -> bool:
    """<br> is the only way to break a line in a table's cell."""
    if not (found := _BREAK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


def _safe_tokens(tokens: list[Token]) -> Iterator[Token]:
    target = None  # of the link that we are inside
    for token in tokens:
        if token.type == "link_open":
            target = str(token.attrs["href"])
            yield from _opening(target)
        elif token.type == "link_close":
            yield from _closing(target or "")
            target = None
        elif token.type == "image" and target is not None:
            yield _text(token.content)
        elif token.type == "image":
            source = str(token.attrs["src"])
            yield from (*_opening(source), _text(token.content or "image"), *_closing(source))
        else:
            yield token


def _opening(target: str) -> Iterator[Token]:
    if _FOLLOWABLE.match(target):
        yield Token("link_open", "a", 1, attrs={"href": target, "rel": "noopener noreferrer"})


def _closing(target: str) -> Iterator[Token]:
    """A target that cannot be linked, such as a file's path, is shown as text."""
    if _FOLLOWABLE.match(target):
        yield Token("link_close", "a", -1)
    elif target:
        yield _text(f" ({_parser().normalizeLinkText(target)})")


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)
