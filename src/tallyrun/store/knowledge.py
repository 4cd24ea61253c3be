"""Findings that outlast their run: adding, searching and forgetting them.

Given an `encoder`, texts are compared by meaning as well as by their words.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, func, select

from tallyrun.errors import UsageError
from tallyrun.store import word_index
from tallyrun.store.database import Store, batches
from tallyrun.store.search_terms import claim
from tallyrun.store.tables import findings
from tallyrun.util.text import one_line

if TYPE_CHECKING:
    from tallyrun.util.encoder import Encoder

MOST_SOURCES = 20
MOST_WORDINGS = 10
MOST_RESULTS = 1000
QUERY_CHARACTERS = 4000
LEAST_SIMILARITY = 0.15  # the cosine below which a finding with none of the words is unrelated
WORDS_WEIGHT = 0.5  # what having all of a query's words adds to the cosine
CATCH_UP = 200  # findings without a vector that each search or addition gives one

_SHOWN = findings.c["text", "topic", "sources", "first", "last", "wordings", "id"]
_NEWEST = (findings.c.last.desc(), findings.c.id.desc())

Key = tuple[str, str]  # a topic and a claim


@dataclass(frozen=True)
class Finding:
    text: str
    topic: str
    sources: Sequence[str]
    first: str  # the earliest and latest dates on which it was found
    last: str
    wordings: Sequence[str] = field(default_factory=list)  # the paraphrases merged into it
    id: int = field(default=0, compare=False)  # once it is stored

    @property
    def source(self) -> str:
        return self.sources[0] if self.sources else ""

    @property
    def date(self) -> str:
        return self.last

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "source": self.source, "date": self.date}


def add(
    store: Store,
    found: Sequence[Finding],
    origin: str,
    trial: bool = False,
    encoder: Encoder | None = None,
) -> list[bool]:
    """Whether each is new. Adding them again from the same origin gives the same answer."""
    found = [replace(it, topic=_topic(it.topic)) for it in found]
    keys = [(it.topic, claim(it.text)) for it in found]
    vectors: dict[Key, dict[str, Any]] = {}
    if encoder and found:
        keys, vectors = _by_meaning(store, encoder, found, trial)
    merged: dict[Key, Finding] = {}
    for key, it in zip(keys, found, strict=True):
        merged[key] = _merge(merged.get(key, it), it)
    new: set[Key] = set()
    for batch in batches(list(merged.items())):  # short transactions, so that runs never wait long
        with store.transaction() as db:
            new.update(_add(db, dict(batch), vectors, origin, trial))
    first = {key: index for index, key in reversed(list(enumerate(keys)))}
    return [key in new and first[key] == index for index, key in enumerate(keys)]


def search(
    store: Store,
    query: str,
    limit: int = 10,
    topic: str | None = None,
    trial: bool = False,
    encoder: Encoder | None = None,
    skip: int = 0,
) -> list[Finding]:
    """The findings that fit the query best, the newest first among equals.

    An empty query gives the newest, after `skip`. Trials and real runs each see only their own.
    """
    query, limit = query[:QUERY_CHARACTERS].strip(), max(0, min(limit, MOST_RESULTS))
    among = (findings.c.trial == trial) & ~findings.c.forgotten
    if topic is not None:
        among &= findings.c.topic == _topic(topic)
    if not query:
        with store.transaction() as db:
            newest = select(*_SHOWN).where(among).order_by(*_NEWEST).offset(skip).limit(limit)
            return [Finding(*row) for row in db.execute(newest)]
    scores = _word_scores(store, query, among, trial, max(limit, 100))
    if encoder:
        scores = _with_meaning(store, encoder, query, among, scores)
    with store.transaction() as db:
        found = _by_id(db, sorted(scores, key=lambda id: -scores[id])[:limit])
    return sorted(found, key=lambda it: (scores[it.id], it.last, it.id), reverse=True)


def everything(store: Store) -> Iterator[Finding]:
    """Those of real runs, by topic, the newest first."""
    kept = select(*_SHOWN).where(~findings.c.trial, ~findings.c.forgotten)
    with store.transaction() as db:
        for row in db.execute(kept.order_by(findings.c.topic, *_NEWEST)):
            yield Finding(*row)


def topics(store: Store) -> dict[str, int]:
    """How many findings of real runs each topic has."""
    kept = select(findings.c.topic, func.count()).where(~findings.c.trial, ~findings.c.forgotten)
    with store.transaction() as db:
        return dict(db.execute(kept.group_by(findings.c.topic).order_by(findings.c.topic)).all())


def is_empty(store: Store, trial: bool = False) -> bool:
    return not search(store, "", 1, trial=trial)


def set_forgotten(store: Store, ids: Sequence[int], forgotten: bool) -> list[Finding]:
    """The row stays, so that the same fact is merged into it, unseen, when it is found again."""
    with store.transaction() as db:
        found = _by_id(db, [id for id in ids if 0 < id < 2**31])
        if unknown := sorted(set(ids) - {it.id for it in found}):
            raise UsageError(f"There is no finding {unknown[0]}.").with_command(
                "`tallyrun knowledge search` shows the numbers."
            )
        for batch in batches(ids):
            db.execute(findings.update().where(findings.c.id.in_(batch)), {"forgotten": forgotten})
    return found


def _topic(name: str) -> str:
    return one_line(name)


def _by_id(db: Connection, ids: Sequence[int]) -> list[Finding]:
    queries = (select(*_SHOWN).where(findings.c.id.in_(batch)) for batch in batches(ids))
    return [Finding(*row) for query in queries for row in db.execute(query)]


def _word_scores(
    store: Store, query: str, among: ColumnElement[bool], trial: bool, limit: int
) -> dict[int, float]:
    """The share of the query's words that each of the best has, rare words counting most."""
    with store.transaction() as db:
        if not (matching := word_index.matches(db, query, trial)):
            return {}
        scores, full = matching
        best = select(findings.c.id, scores.c.score).join(scores, scores.c.finding == findings.c.id)
        best = best.where(among).order_by(scores.c.score.desc(), *_NEWEST).limit(limit)
        return {id: score / full for id, score in db.execute(best)}


def _with_meaning(
    store: Store, encoder: Encoder, query: str, among: ColumnElement[bool], words: dict[int, float]
) -> dict[int, float]:
    from tallyrun.store import vector_index

    vector_index.fill(store, encoder, CATCH_UP)
    asked = vector_index.encode_query(encoder, query)
    with store.transaction() as db:
        cosines = vector_index.similarities(db, encoder.name, asked, among, words)
    close = (id for id, cosine in cosines.items() if cosine >= LEAST_SIMILARITY)
    return {
        id: cosines.get(id, LEAST_SIMILARITY) + WORDS_WEIGHT * words.get(id, 0)
        for id in (*words, *close)
    }


def _by_meaning(
    store: Store, encoder: Encoder, found: Sequence[Finding], trial: bool
) -> tuple[list[Key], dict[Key, dict[str, Any]]]:
    """The keys, where a paraphrase has that of what it repeats; and each key's vector."""
    from tallyrun.store import paraphrases, vector_index

    vector_index.fill(store, encoder, CATCH_UP)
    by_topic = defaultdict(list)
    vectors: dict[Key, dict[str, Any]] = {}
    for it, vector in zip(found, encoder.encode([it.text for it in found]), strict=True):
        said = paraphrases.Statement(claim(it.text), it.text, it.sources, vector)
        by_topic[it.topic].append(said)
        vectors.setdefault((it.topic, said.claim), vector_index.columns(encoder.name, vector))
    claims = {
        topic: iter(paraphrases.claims(store, encoder, topic, trial, given))
        for topic, given in by_topic.items()
    }
    return [(it.topic, next(claims[it.topic])) for it in found], vectors


def _merge(known: Finding, again: Finding) -> Finding:
    wordings: dict[str, str] = {}
    for text in dict.fromkeys([known.text, *known.wordings, again.text, *again.wordings]):
        wordings.setdefault(claim(text), text)
    return replace(
        known,
        sources=list(dict.fromkeys([*known.sources, *again.sources]))[:MOST_SOURCES],
        first=min(known.first, again.first),
        last=max(known.last, again.last),
        wordings=list(wordings.values())[1 : MOST_WORDINGS + 1],
    )


def _add(
    db: Connection,
    given: Mapping[Key, Finding],
    vectors: Mapping[Key, Mapping[str, Any]],
    origin: str,
    trial: bool,
) -> list[Key]:
    """The key of each that is new to this origin."""

    def entries(it: Finding) -> set[str]:
        return word_index.entries([it.text, *it.wordings], it.topic, trial)

    word_index.lock(db)
    held = select(*_SHOWN, findings.c.claim, findings.c.origin).where(
        findings.c.trial == trial,
        findings.c.topic.in_({topic for topic, _ in given}),
        findings.c.claim.in_([said for _, said in given]),
    )
    stored = {(row.topic, row.claim): row for row in db.execute(held)}
    new, added = [], {}
    for key, it in given.items():
        if row := stored.get(key):
            known = Finding(*row[: len(_SHOWN)])
            it = _merge(known, it)
            db.execute(findings.update().where(findings.c.id == row.id), _values(it))
            added[row.id] = entries(it) - entries(known)
        else:
            values = {**_values(it), "claim": key[1], "origin": origin, "trial": trial}
            insert = findings.insert().returning(findings.c.id)
            added[db.scalar(insert, {**values, **vectors.get(key, {})})] = entries(it)
        if not row or row.origin == origin:
            new.append(key)
    word_index.add(db, added)
    return new


def _values(it: Finding) -> dict[str, Any]:
    return {name: value for name, value in vars(it).items() if name != "id"}
