"""What a reader has asked of a swarm's next run: a focus, or a follow-up question."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from tallyrun.store.database import Store
from tallyrun.store.tables import steering


@dataclass(frozen=True)
class Request:
    id: int
    swarm: str
    text: str


def add(store: Store, project: str, swarm: str, text: str) -> Request:
    row = {"project": project, "swarm": swarm, "text": text}
    with store.transaction() as db:
        id = db.execute(steering.insert().returning(steering.c.id), row).scalar_one()
    return Request(id, swarm, text)


def waiting(store: Store, project: str, swarm: str | None = None) -> list[Request]:
    query = select(*steering.c["id", "swarm", "text"]).order_by(steering.c.id)
    query = query.where(steering.c.project == project, ~steering.c.closed)
    with store.transaction() as db:
        return [Request(*row) for row in db.execute(query) if swarm in (None, row.swarm)]


def close(store: Store, ids: Sequence[int]) -> None:
    """The rows stay: SQLite would give out their ids again, and a resume would close those."""
    with store.transaction() as db:
        db.execute(steering.update().where(steering.c.id.in_(ids)), {"closed": True})
