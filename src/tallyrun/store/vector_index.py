"""The findings by their meaning. Importing this needs the `search` extra.

A finding keeps its vector in a byte for each dimension, and the signs alone in a bit for each.
A search reads every finding's signs, and then the vectors of the few hundred that are closest.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from tallyrun.store.database import Store, batches
from tallyrun.store.tables import findings
from tallyrun.util.encoder import Encoder, Vectors

CANDIDATES = 500
MOST_SENTENCES = 16  # of a query
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+(?![a-z\d])|\n")


class Signs:
    """Those of the findings that meet a condition."""

    def __init__(self, db: Connection, model: str, among: ColumnElement[bool]) -> None:
        query = select(findings.c.id, findings.c.signs).where(among, findings.c.model == model)
        with db.execute(query) as result:
            rows = result.cursor.fetchall()  # SQLAlchemy's own rows would double the time
        self._ids = np.array([row[0] for row in rows])
        self._bits = np.frombuffer(b"".join([row[1] for row in rows]), np.uint64)

    def closest(self, vector: Vectors, count: int) -> list[int]:
        own = np.packbits(vector > 0).view(np.uint64)
        distances = np.bitwise_count(self._bits.reshape(-1, len(own)) ^ own).sum(1, np.uint16)
        ids: list[int] = self._ids[np.argsort(distances, kind="stable")[:count]].tolist()
        return ids


def columns(model: str, vector: Vectors) -> dict[str, Any]:
    small = np.rint(vector * 127 / np.abs(vector).max()).astype(np.int8)
    return {"model": model, "signs": np.packbits(vector > 0).tobytes(), "vector": small.tobytes()}


def unpacked(stored: bytes) -> Vectors:
    vector = np.frombuffer(stored, np.int8).astype(np.float32)
    vector /= np.linalg.norm(vector)
    return vector


def encode_query(encoder: Encoder, query: str) -> Vectors:
    """A vector for each sentence: one for all of a long query would be close to nothing."""
    sentences = list(dict.fromkeys(filter(str.strip, _SENTENCE_END.split(query))))
    return encoder.encode(sentences[:MOST_SENTENCES])


def similarities(
    db: Connection, model: str, asked: Vectors, among: ColumnElement[bool], also: Iterable[int]
) -> dict[int, float]:
    """The cosine to the nearest of `asked`, for the closest findings and for those in `also`."""
    signs = Signs(db, model, among)
    ids = set(also).union(*(signs.closest(it, CANDIDATES // len(asked)) for it in asked))
    query = select(*findings.c["id", "model", "vector"])
    return {
        id: float((asked @ unpacked(vector)).max())
        for batch in batches(sorted(ids))
        for id, made_by, vector in db.execute(query.where(findings.c.id.in_(batch)))
        if made_by == model  # in SQL, this would make SQLite scan the index on `model`
    }


def fill(store: Store, encoder: Encoder, most: int) -> int:
    """Give vectors to the newest findings that lack this model's. Returns how many still do."""
    # Two ranges, since the index on `model` cannot answer "is not".
    lacking = (findings.c.model < encoder.name) | (findings.c.model > encoder.name)
    with store.transaction() as db:
        if not (count := db.scalar(select(func.count()).where(lacking))):
            return 0
        newest = select(findings.c.id, findings.c.text).where(lacking).order_by(-findings.c.id)
        rows: Sequence[Any] = db.execute(newest.limit(most)).all()
    vectors = encoder.encode([row.text for row in rows])
    values = [
        {"row": row.id, **columns(encoder.name, vector)}
        for row, vector in zip(rows, vectors, strict=True)
    ]
    if values:
        with store.transaction(synced=False) as db:
            db.execute(findings.update().where(findings.c.id == bindparam("row")), values)
    return count - len(rows)
