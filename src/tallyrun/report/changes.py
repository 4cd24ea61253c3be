"""What changed between two drafts: by line, then by word inside the lines that differ.

This is a patience diff. It takes n log n time on any input, where difflib can take n cubed.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

Kind = Literal["same", "removed", "added", "skipped"]

CONTEXT = 120  # characters kept on each side of a change
_DEPTH = 4  # how many times to recurse into the text between two matches
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# Compiled on first use, as ranges this wide take milliseconds.
_WORD = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|."


class Piece(NamedTuple):
    kind: Kind
    text: str


def changes(old: str, new: str) -> list[Piece]:
    """The pieces join to `old` without the added ones, and to `new` without the removed ones."""
    pieces = []
    for lines in _pairs(_LINE.findall(old), _LINE.findall(new)):
        words = (
            [lines]
            if lines[0] == lines[1]
            else _pairs(re.findall(_WORD, lines[0]), re.findall(_WORD, lines[1]))
        )
        for before, after in words:
            if before == after:
                pieces.append(Piece("same", before))
            else:
                pieces += [Piece("removed", before), Piece("added", after)]
    runs = groupby((it for it in pieces if it.text), lambda it: it.kind)
    return [Piece(kind, "".join(it.text for it in run)) for kind, run in runs]


def abridged(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """Mark long unchanged text as `skipped`, keeping some context around each change."""
    for index, (kind, text) in enumerate(pieces):
        if kind != "same" or len(text) < 3 * CONTEXT:
            yield Piece(kind, text)
            continue
        head, tail = text[:CONTEXT], text[-CONTEXT:]
        if index > 0:
            yield Piece("same", head.rpartition("\n")[0] or head.rpartition(" ")[0])
        yield Piece("skipped", "")
        if index < len(pieces) - 1:
            yield Piece("same", tail.partition("\n")[2] or tail.partition(" ")[2])


def _pairs(old: list[str], new: list[str], depth: int = _DEPTH) -> Iterator[tuple[str, str]]:
    """Pairs of a section of `old` and the section of `new` that replaces it."""
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    start, end = "".join(old[:head]), "".join(old[len(old) - tail :])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    yield start, start
    if depth and old and new and (anchors := _anchors(old, new)):
        left = right = 0
        for at, to in [*anchors, (len(old), len(new))]:
            if (left, right) != (at, to):
                yield from _pairs(old[left:at], new[right:to], depth - 1)
            yield "".join(old[at : at + 1]), "".join(new[to : to + 1])
            left, right = at + 1, to + 1
    else:
        yield "".join(old), "".join(new)
    yield end, end


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Positions of the longest in-order sequence of parts that are unique on both sides."""
    in_old, in_new = Counter(old), Counter(new)
    place = {part: n for n, part in enumerate(new) if in_old[part] == in_new[part] == 1}
    matches = [(n, place[part]) for n, part in enumerate(old) if part in place and part.strip()]
    ends: list[tuple[int, int]] = []  # of the best chain of each length
    before = {}
    for match in matches:
        length = bisect_left(ends, match[1], key=lambda it: it[1])
        before[match] = ends[length - 1] if length else None
        ends[length : length + 1] = [match]
    chain, last = [], ends[-1] if ends else None
    while last:
        chain.append(last)
        last = before[last]
    return chain[::-1]
