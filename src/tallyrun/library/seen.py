"""The standard functions `unseen` and `mark_seen`.

They are separate so that an item is marked only after its work is done, and a failed one returns.
"""

import json
from hashlib import sha256
from typing import Any

from tallyrun.engine.context import context
from tallyrun.errors import UsageError, suggest
from tallyrun.library.arguments import require, require_text
from tallyrun.store import queries, seen
from tallyrun.util.text import one_line

Key = str | list[str] | None


def unseen(items: list[Any], topic: str, key: Key = None) -> list[Any]:
    """The items that no other run has marked under this topic, each once and in order."""
    here = context()
    own, shared = _keyed(items, topic, key, False), _keyed(items, topic, key, True)
    known = seen.by_others(here.store, here.run, [*own, *shared])
    marks = zip(own, shared, strict=True)
    return [item for item, its in zip(own.values(), marks, strict=True) if known.isdisjoint(its)]


def mark_seen(items: list[Any], topic: str, key: Key = None, shared: bool = False) -> int:
    """Hide these items from `unseen` in this project, or in all if `shared`. Returns the count."""
    require("shared", shared, isinstance(shared, bool), "true or false")
    here, keyed = context(), _keyed(items, topic, key, shared)
    seen.add(here.store, here.run, list(keyed))
    return len(keyed)


def _keyed(items: list[Any], topic: str, key: Key, shared: bool) -> dict[str, Any]:
    require("items", items, isinstance(items, list), "a list")
    require_text(topic=topic)
    fields = key if isinstance(key, list) else [] if key is None else [key]
    require("key", key, all(isinstance(it, str) for it in fields), "a field's name, or a list")
    # Neither a trial nor another project with the same topic may hide items from a real run.
    run = queries.find_run(context().store, context().run)
    scope = [topic, run.trial] if shared else [topic, run.trial, run.workspace]
    keyed: dict[str, Any] = {}
    for number, item in enumerate(items, 1):
        identity = _values(item, fields, number) if fields else item
        digest = sha256(json.dumps([scope, identity], sort_keys=True).encode()).hexdigest()[:32]
        if keyed.setdefault(digest, item) != item:  # marking one would hide the other
            raise UsageError(
                f"Two different items have the key {one_line(', '.join(identity), 60)}. "
                "Give `key` a field that is unique, or a list of fields."
            )
    return keyed


def _values(item: Any, fields: list[str], number: int) -> list[str]:
    """As text, so that 7 in a JSON export is the same as 7 in a CSV."""
    require("items", item, isinstance(item, dict), "mappings when there is a `key`")
    for name in fields:
        if name not in item:
            raise UsageError(f"Item {number} has no field '{name}'. {suggest(name, item)}")
    values = ["" if item[name] is None else str(item[name]) for name in fields]
    if not any(values):
        raise UsageError(f"Item {number} has an empty '{fields[0]}'. Fill it in, or change `key`.")
    return values
