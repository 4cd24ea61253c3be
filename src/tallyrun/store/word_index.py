"""The findings by their words, in plain tables so that every database gives the same results."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, Subquery, case, func, select

from tallyrun.store.database import upsert
from tallyrun.store.search_terms import terms
from tallyrun.store.tables import postings, term_counts

# What a search may read. A long query is cut down to its rarest terms, which matter most.
MOST_TERMS = 64
MOST_POSTINGS = 150_000

_EVERY = ""  # the term whose count is that of all findings
# These start a term. No word holds a space.
_TRIAL = "trial "  # trials have their own terms, so they cannot change how real findings rank
_TOPIC = "topic "


def entries(texts: Iterable[str], topic: str, trial: bool) -> set[str]:
    """The terms under which a finding with these wordings is listed."""
    words = {_EVERY, *(_TOPIC + it for it in terms(topic))}.union(*map(terms, texts))
    return {_TRIAL * trial + it for it in words}


def lock(db: Connection) -> None:
    """Writing this row locks out other writers until the transaction ends."""
    _count(db, Counter({_EVERY: 0}))


def add(db: Connection, added: Mapping[int, set[str]]) -> None:
    """`added` has the entries that each finding gains, by its id."""
    rows = [
        {"term": term, "finding": id}
        for id, own in added.items()
        for term in own - {_EVERY, _TRIAL}
    ]
    if rows:
        db.execute(postings.insert(), rows)
    if counts := Counter(term for own in added.values() for term in own):
        _count(db, counts)


def matches(db: Connection, query: str, trial: bool) -> tuple[Subquery, int] | None:
    """Each `finding` that shares a word with the query, with its `score`; and a full score."""
    prefix, asked = _TRIAL * trial, terms(query)
    wanted = [prefix + it for it in (_EVERY, *asked, *(_TOPIC + word for word in asked))]
    rows = db.execute(select(term_counts).where(term_counts.c.term.in_(wanted)))
    counts = {row.term: row.findings for row in rows}
    total, room = counts.pop(prefix, 0), MOST_POSTINGS
    weights: dict[str, int] = {}
    for count, term in sorted((count, term) for term, count in counts.items())[:MOST_TERMS]:
        if (room := room - count) < 0 and weights:
            break
        weights[term] = _weight(count, total) // (2 if term.startswith(prefix + _TOPIC) else 1)
    if not weights:
        return None
    score: Any = func.sum(case(weights, value=postings.c.term)).label("score")
    matching = select(postings.c.finding, score).where(postings.c.term.in_(weights))
    full = sum(_weight(counts.get(prefix + it, 1), total) for it in asked)
    return matching.group_by(postings.c.finding).subquery(), full


def _weight(count: int, total: int) -> int:
    """Inverse document frequency, in whole numbers so that equal sums are equal."""
    return round(1000 * math.log(1 + total / count))


def _count(db: Connection, counts: Counter[str]) -> None:
    row = upsert(db, term_counts)
    more = {"findings": term_counts.c.findings + row.excluded.findings}
    db.execute(
        row.on_conflict_do_update(index_elements=["term"], set_=more),
        [{"term": term, "findings": count} for term, count in counts.items()],
    )
