"""Which finding a new one repeats in other words. Importing this needs the `search` extra."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from tallyrun.store.database import Store
from tallyrun.store.same_fact import OTHER_SOURCE, SAME_SOURCE, same_fact
from tallyrun.store.tables import findings
from tallyrun.store.vector_index import Signs, unpacked
from tallyrun.util.encoder import Encoder, Vectors

NEIGHBOURS = 10  # that each new finding is compared with


@dataclass(frozen=True)
class Statement:
    claim: str
    text: str
    sources: Sequence[str]
    vector: Vectors


def claims(
    store: Store, encoder: Encoder, topic: str, trial: bool, given: Sequence[Statement]
) -> list[str]:
    """For each, the claim of the stored or earlier finding that it repeats, or else its own."""
    among = (findings.c.topic == topic) & (findings.c.trial == trial)
    with store.transaction() as db:
        signs = Signs(db, encoder.name, among)
    vectors, resolved = np.array([it.vector for it in given]), list[str]()
    for n, it in enumerate(given):
        near = [*_stored(store, signs.closest(it.vector, NEIGHBOURS))]
        for m in np.argsort(-(vectors[:n] @ it.vector))[:NEIGHBOURS]:
            near += [given[m]] * (resolved[m] == given[m].claim)
        near.sort(key=lambda other: (other.claim != it.claim, -float(other.vector @ it.vector)))
        resolved.append(next((o.claim for o in near if _repeats(it, o, encoder)), it.claim))
    return resolved


def _stored(store: Store, ids: Sequence[int]) -> Iterator[Statement]:
    query = select(*findings.c["claim", "text", "sources", "vector"]).where(findings.c.id.in_(ids))
    with store.transaction() as db:
        rows = db.execute(query.order_by(findings.c.id)).all()
    return (Statement(it.claim, it.text, it.sources, unpacked(it.vector)) for it in rows)


def _repeats(new: Statement, old: Statement, encoder: Encoder) -> bool:
    least = OTHER_SOURCE if set(new.sources).isdisjoint(old.sources) else SAME_SOURCE
    close = float(new.vector @ old.vector) >= least
    return new.claim == old.claim or (close and same_fact(new.text, old.text, encoder))
