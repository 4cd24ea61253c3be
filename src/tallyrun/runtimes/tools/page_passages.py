"""Choosing the passages of a long page that bear on what an agent looks for. No word is changed."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

from tallyrun.store.search_terms import terms

ROOM = 8000  # characters
PASSAGE = 800  # characters, at most
LONGEST_PAGE = 2_000_000  # characters that are looked through
GAP = "[…]\n"

_HEADING = re.compile(r"(?m)^#{2,6} .{1,200}\n")  # one # may begin a comment in code
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")


def passages_about(page: str, wanted: str) -> str:
    """The whole page if it is short, or if none of those words is in it."""
    if len(page) <= ROOM or not (words := terms(wanted)):
        return page
    passages = list(_passages(page[:LONGEST_PAGE]))
    held = [words & terms(_LINK_TARGET.sub("]", it)) for it in passages]
    if not (counts := Counter(chain.from_iterable(held))):
        return page
    weights = {word: math.log(1 + len(passages) / count) for word, count in counts.items()}
    scores = {n: sum(weights[it] for it in sorted(own)) for n, own in enumerate(held) if own}
    chosen, room = {0}, ROOM - len(passages[0])  # the start has the title and the date
    for best in sorted(scores, key=lambda n: -scores[n]):
        # A heading, a table's header or a caveat is often in the passage before or after.
        around = set(range(max(0, best - 1), min(best + 2, len(passages))))
        if (size := sum(len(passages[n]) for n in around - chosen)) <= room:
            chosen, room = chosen | around, room - size
    shown = passages[0] + "".join(
        _gap("".join(passages[last + 1 : n])) + passages[n] for last, n in pairwise(sorted(chosen))
    )
    missed = len(scores.keys() - chosen)
    return (
        f"{shown.rstrip()}\n\n[This is only a part of a page of {len(page):,} characters. "
        f"Passages left out that have one of your words: {missed}. Try other words, or leave "
        "out `find` to read from the start.]"
    )


def _gap(skipped: str) -> str:
    """With its last heading, or passages that read alike could be about anything."""
    if headings := _HEADING.findall(skipped):
        return f"{GAP}{headings[-1]}{GAP}"
    return GAP if skipped else ""


def _passages(page: str) -> Iterator[str]:
    """They end with a paragraph if they can, or else with a line, a sentence or a word."""
    at = 0
    while len(page) - at > PASSAGE:
        window = page[at : at + PASSAGE]
        ends = (window.rfind(it, PASSAGE // 4) + len(it) for it in ("\n\n", "\n", ". ", "。", " "))
        size = next((it for it in ends if it > PASSAGE // 4), PASSAGE)
        yield window[:size]
        at += size
    yield page[at:]
