"""Findings that outlast their run, and searching them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Select, case, func, select

from tallyrun.store.database import Store, batches, upsert
from tallyrun.store.search_terms import claim, terms
from tallyrun.store.tables import findings, postings, term_counts
from tallyrun.util.text import one_line

MOST_SOURCES = 20
MOST_RESULTS = 1000
QUERY_CHARACTERS = 4000
# What a search may read. A long query is cut down to its rarest terms, which matter most.
MOST_TERMS = 64
MOST_POSTINGS = 150_000

_EVERY = ""  # the term whose count is that of all findings
_TRIAL = "trial "  # starts each of a trial's terms; no other term holds a space
_SHOWN = findings.c["text", "topic", "sources", "first", "last"]
_NEWEST = (findings.c.last.desc(), findings.c.id.desc())


@dataclass(frozen=True)
class Finding:
    text: str
    topic: str
    sources: Sequence[str]
    first: str  # the earliest and latest dates on which it was found
    last: str

    @property
    def source(self) -> str:
        return self.sources[0] if self.sources else ""

    @property
    def date(self) -> str:
        return self.last

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "source": self.source, "date": self.date}


def add(store: Store, found: Sequence[Finding], origin: str, trial: bool = False) -> list[bool]:
    """Whether each is new. Adding them again from the same origin gives the same answer."""
    keys = [(_topic(it.topic), claim(it.text)) for it in found]
    merged: dict[tuple[str, str], Finding] = {}
    for key, it in zip(keys, found, strict=True):
        merged[key] = _merge(merged.get(key, replace(it, topic=key[0])), it)
    rows = [(key[1], it, _indexed(terms(it.text), trial)) for key, it in merged.items()]
    new: set[tuple[str, str]] = set()
    for batch in batches(rows):  # short transactions, so that running pipelines never wait long
        with store.transaction() as db:
            new.update(_add(db, batch, origin, trial))
    first = {key: index for index, key in reversed(list(enumerate(keys)))}
    return [key in new and first[key] == index for index, key in enumerate(keys)]


def search(
    store: Store, query: str, limit: int = 10, topic: str | None = None, trial: bool = False
) -> list[Finding]:
    """The findings that share the rarest words with the query, the newest first among equals.

    An empty query gives the newest. Trials and real runs each see only their own findings.
    """
    chosen: Select[Any] = select(*_SHOWN).limit(max(0, min(limit, MOST_RESULTS)))
    chosen = chosen.where(findings.c.trial == trial)
    if topic is not None:
        chosen = chosen.where(findings.c.topic == _topic(topic))
    with store.transaction() as db:
        if query.strip():
            if not (weights := _weights(db, terms(query[:QUERY_CHARACTERS]), trial)):
                return []
            score = func.sum(case(weights, value=postings.c.term)).label("score")
            matching = select(postings.c.finding, score).where(postings.c.term.in_(weights))
            scores = matching.group_by(postings.c.finding).subquery()
            chosen = chosen.join(scores, scores.c.finding == findings.c.id)
            chosen = chosen.order_by(scores.c.score.desc())
        return [Finding(**row._asdict()) for row in db.execute(chosen.order_by(*_NEWEST))]


def everything(store: Store) -> Iterator[Finding]:
    """Those of real runs, by topic, the newest first."""
    with store.transaction() as db:
        for row in db.execute(
            select(*_SHOWN).where(~findings.c.trial).order_by(findings.c.topic, *_NEWEST)
        ):
            yield Finding(*row)


def _topic(name: str) -> str:
    return one_line(name)


def _indexed(words: Iterable[str], trial: bool) -> set[str]:
    """Trials have their own terms in the index, so they cannot change how real findings rank."""
    return {_TRIAL * trial + word for word in words}


def _merge(known: Finding, again: Finding) -> Finding:
    return replace(
        known,
        sources=list(dict.fromkeys([*known.sources, *again.sources]))[:MOST_SOURCES],
        first=min(known.first, again.first),
        last=max(known.last, again.last),
    )


def _add(
    db: Connection, rows: Sequence[tuple[str, Finding, set[str]]], origin: str, trial: bool
) -> list[tuple[str, str]]:
    """The topic and claim of each that is new to this origin."""
    _count(db, Counter({_EVERY: 0}))  # writing this row first locks out other writers
    held = select(findings).where(
        findings.c.trial == trial,
        findings.c.topic.in_({it.topic for _, it, _ in rows}),
        findings.c.claim.in_([said for said, _, _ in rows]),
    )
    stored = {(row.topic, row.claim): row for row in db.execute(held)}
    new, index = [], []
    counts: Counter[str] = Counter()
    for said, it, words in rows:
        if row := stored.get((it.topic, said)):
            known = Finding(*(row._mapping[column] for column in _SHOWN))
            db.execute(findings.update().where(findings.c.id == row.id), vars(_merge(known, it)))
        else:
            values = {**vars(it), "claim": said, "origin": origin, "trial": trial}
            id = db.scalar(findings.insert().returning(findings.c.id), values)
            index += [{"term": word, "finding": id} for word in words]
            counts.update([*_indexed([_EVERY], trial), *words])
        if not row or row.origin == origin:
            new.append((it.topic, said))
    if index:
        db.execute(postings.insert(), index)
    if counts:
        _count(db, counts)
    return new


def _count(db: Connection, counts: Counter[str]) -> None:
    row = upsert(db, term_counts)
    more = {"findings": term_counts.c.findings + row.excluded.findings}
    db.execute(
        row.on_conflict_do_update(index_elements=["term"], set_=more),
        [{"term": term, "findings": count} for term, count in counts.items()],
    )


def _weights(db: Connection, asked: set[str], trial: bool) -> dict[str, int]:
    """Each term's inverse document frequency, in whole numbers so that equal sums are equal."""
    [every] = _indexed([_EVERY], trial)
    wanted = term_counts.c.term.in_([every, *_indexed(asked, trial)])
    rows = db.execute(select(term_counts).where(wanted))
    counts = {row.term: row.findings for row in rows}
    total, room = counts.pop(every, 0), MOST_POSTINGS
    weights: dict[str, int] = {}
    for count, term in sorted((count, term) for term, count in counts.items())[:MOST_TERMS]:
        if (room := room - count) < 0 and weights:
            break
        weights[term] = round(1000 * math.log(1 + total / count))
    return weights
