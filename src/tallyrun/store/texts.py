"""Long texts are stored once for each run, as chunks. The rows that hold them list the chunks."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from tallyrun.store.database import batches, upsert
from tallyrun.store.tables import texts
from tallyrun.util import chunks

_INLINE = 400  # characters
_MARK = "\0chunks:"  # a text that itself starts with this is never left inline
_LISTED = re.compile(re.escape(json.dumps(_MARK)[:-1]) + r'([0-9a-f ]+)"')


def pack(db: Connection, run: str, data: Any) -> Any:
    """Store the long texts in JSON data, and give the data with references in their place."""
    found: dict[str, str] = {}

    def reference(text: str) -> str:
        if len(text) <= _INLINE and not text.startswith(_MARK):
            return text
        parts = [(chunks.digest(it), it) for it in chunks.split(text)]
        found.update(parts)
        return _MARK + " ".join(digest for digest, _ in parts)

    packed = _map_texts(data, reference)
    _insert(db, run, found)
    return packed


def unpack(db: Connection, run: str, data: Any) -> Any:
    if not (found := _referenced(db, run, data)):
        return data

    def whole(text: str) -> str:
        if not text.startswith(_MARK):
            return text
        return "".join(found[it] for it in text.removeprefix(_MARK).split())

    return _map_texts(data, whole)


def copy(db: Connection, source: str, target: str, packed: Any) -> None:
    """Give another run the chunks that this data refers to."""
    _insert(db, target, _referenced(db, source, packed))


def _referenced(db: Connection, run: str, packed: Any) -> dict[str, str]:
    digests = {it for listed in _LISTED.findall(json.dumps(packed)) for it in listed.split()}
    columns = texts.c["digest", "text"]
    queries = (select(*columns).where(_among(run, some)) for some in batches(list(digests)))
    return {digest: text for query in queries for digest, text in db.execute(query)}


def _insert(db: Connection, run: str, found: dict[str, str]) -> None:
    for some in batches(sorted(found)):  # in order, so that two writers cannot deadlock
        known = set(db.scalars(select(texts.c.digest).where(_among(run, some))))
        if rows := [
            {"run": run, "digest": it, "text": found[it]} for it in some if it not in known
        ]:
            db.execute(upsert(db, texts).on_conflict_do_nothing(), rows)


def _among(run: str, digests: Sequence[str]) -> ColumnElement[bool]:
    return (texts.c.run == run) & texts.c.digest.in_(digests)


def _map_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {key: _map_texts(value, change) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_map_texts(value, change) for value in data]
    return data
