"""What was read from the web: by each run, and last from each URL."""

import time
from collections.abc import Iterable
from hashlib import sha256

from sqlalchemy import select

from tallyrun.network import Page
from tallyrun.store.database import Store, upsert
from tallyrun.store.tables import host_pauses, pages, sightings

KEPT_SECONDS = 35 * 24 * 3600  # long enough for a monthly run
_HEADERS = ("content-type", "etag", "last-modified")  # and never a cookie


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
    """Keep an answer that can be asked after, and drop those that have long gone unused."""
    headers = {name: page.headers[name] for name in _HEADERS if name in page.headers}
    about = {"url": page.url, "headers": headers, "charset": page.charset}
    row = {"key": _key(url), "used": time.time(), "about": about, "body": page.body}
    stale = pages.c.used < time.time() - KEPT_SECONDS
    with store.transaction() as db:
        db.execute(pages.delete().where(stale | (pages.c.key == row["key"])))
        if headers.keys() - {"content-type"}:
            db.execute(upsert(db, pages).on_conflict_do_nothing(), row)


def paused_until(store: Store, host: str) -> float:
    with store.transaction() as db:
        return db.scalar(select(host_pauses.c.until).where(host_pauses.c.host == _key(host))) or 0


def pause_host(store: Store, host: str, until: float) -> None:
    with store.transaction() as db:
        row = upsert(db, host_pauses).values(host=_key(host), until=until)
        db.execute(row.on_conflict_do_update(index_elements=["host"], set_={"until": until}))


def _key(*texts: str) -> str:
    return sha256(ascii(texts).encode()).hexdigest()[:32]
