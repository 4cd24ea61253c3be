"""Fetched pages, recent searches, hosts that asked us to wait, and what each run has seen."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from sqlalchemy import func, select

from tallyrun.store import conversations
from tallyrun.store.database import Store, batches, retried, upsert
from tallyrun.store.tables import calls, host_pauses, pages, searches, sightings
from tallyrun.util.network import Page

KEPT_SECONDS = 35 * 24 * 3600  # long enough for a monthly run
_HEADERS = ("content-type", "etag", "last-modified")  # and never a cookie


@dataclass(frozen=True)
class KeptSearch:
    run: str
    made: float
    result: str
    urls: Sequence[str]


def see(store: Store, run: str, texts: Iterable[tuple[str, str]]) -> None:
    """Record that a run was given these URLs, each with its text."""
    rows = [{"run": run, "key": _key(url, text), "url": url, "text": text} for url, text in texts]
    if rows:
        with store.transaction() as db:
            db.execute(upsert(db, sightings).on_conflict_do_nothing(), rows)


def kept_page(store: Store, url: str) -> Page | None:
    with store.transaction() as db:
        row = db.execute(select(pages).where(pages.c.key == _key(url))).first()
    return Page(status=200, body=row.body, **row.about) if row else None


def keep_page(store: Store, url: str, page: Page) -> None:
    """Cache a page that supports conditional requests, and drop pages that are long unused."""
    headers = {name: page.headers[name] for name in _HEADERS if name in page.headers}
    about = {"url": page.url, "headers": headers, "charset": page.charset}
    row = {"key": _key(url), "used": time.time(), "about": about, "body": page.body}
    stale = pages.c.used < time.time() - KEPT_SECONDS
    with store.transaction() as db:
        db.execute(pages.delete().where(stale | (pages.c.key == row["key"])))
        if headers.keys() - {"content-type"}:
            db.execute(upsert(db, pages).on_conflict_do_nothing(), row)


@retried
def kept_search(store: Store, search: str, since: float) -> KeptSearch | None:
    query = select(*searches.c["run", "made", "result", "urls"]).filter_by(key=_key(search))
    with store.transaction() as db:
        row = db.execute(query.where(searches.c.made > since)).first()
    return KeptSearch(*row) if row else None


@retried
def keep_search(store: Store, search: str, found: KeptSearch, since: float) -> None:
    """Results from before `since` are dropped."""
    with store.transaction(synced=False) as db:
        db.execute(searches.delete().where(searches.c.made <= since))
        row = upsert(db, searches).values(key=_key(search), **vars(found))
        db.execute(row.on_conflict_do_update(index_elements=["key"], set_=vars(found)))


def paused_until(store: Store, host: str) -> float:
    with store.transaction() as db:
        return db.scalar(select(host_pauses.c.until).where(host_pauses.c.host == _key(host))) or 0


def pause_host(store: Store, host: str, until: float) -> None:
    with store.transaction() as db:
        row = upsert(db, host_pauses).values(host=_key(host), until=until)
        db.execute(row.on_conflict_do_update(index_elements=["host"], set_={"until": until}))


class Reader:
    """What a run has seen of the web.

    Each method returns only what is new since its last call, as every item of a fan-out may ask.
    """

    def __init__(self, store: Store, run: str) -> None:
        self._store, self._run = store, run
        self._keys: set[str] = set()
        self._calls: set[tuple[int, float]] = set()  # SQLite gives a deleted row's id out again

    @retried
    def fetched(self) -> list[tuple[str, str]]:
        """URLs with their text. A URL seen both in a feed and as a page comes twice."""
        ours = sightings.c.run == self._run
        with self._store.transaction() as db:
            if db.scalar(select(func.count()).where(ours)) == len(self._keys):
                return []
            new = sorted(set(db.scalars(select(sightings.c.key).where(ours))) - self._keys)
            query = select(*sightings.c["url", "text"]).where(ours).order_by(sightings.c.key)
            parts = (query.where(sightings.c.key.in_(keys)) for keys in batches(new))
            found = [(url, text) for part in parts for url, text in db.execute(part)]
        self._keys.update(new)
        return found

    @retried
    def tool_uses(self) -> list[Mapping[str, Any]]:
        """The tool calls of agent calls that have ended."""
        ended = select(calls.c.id, calls.c.started).where(
            calls.c.run == self._run, calls.c.ended.is_not(None)
        )
        with self._store.transaction() as db:
            new = sorted(set(map(tuple, db.execute(ended).all())) - self._calls)
            parts = (calls.c.id.in_(ids) for ids in batches([id for id, _ in new]))
            made = (it for part in parts for it in conversations.read(db, self._run, part))
            found = [use for call in made for use in call.tools]
        self._calls.update(new)
        return found


def _key(*texts: str) -> str:
    return sha256(ascii(texts).encode()).hexdigest()[:32]
