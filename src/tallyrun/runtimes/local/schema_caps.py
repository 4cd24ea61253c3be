"""Limits that make a tiny model finish. Left alone, it may fill its context with one string."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from jsonschema import Draft202012Validator

ITEMS = 4
CHARACTERS = 5000  # for all the strings of an object together
SHORTEST, LONGEST = 80, 400  # characters that one string may be held to

_SENTENCES = re.compile(r".*(?:[.!?](?=\s|$)|[。！？])", re.DOTALL)
_HOLDS_SCHEMAS = ("anyOf", "oneOf", "prefixItems", "items", "additionalProperties")


class SchemaCaps:
    """A schema with a limit on each string and list. Strings that reach it get a clean ending.

    Optional fields are left out, as a tiny model fills in whatever it is offered.
    """

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._length = min(max(CHARACTERS // max(_strings(schema), 1), SHORTEST), LONGEST)
        self.schema = self._bounded(schema)
        self._room_left = self._bounded(schema, spare=1)

    def _bounded(self, schema: Any, spare: int = 0) -> Any:
        """`spare` is taken off each limit that we add. The schema's own limits stay."""
        inner = partial(self._bounded, spare=spare)
        if isinstance(schema, list):
            return [inner(each) for each in schema]
        if not isinstance(schema, Mapping):
            return schema
        bounded = dict(schema)
        if "properties" in schema:
            bounded["properties"] = _offered(schema)
        for key in bounded.keys() & {"properties", "$defs"}:
            bounded[key] = {name: inner(each) for name, each in bounded[key].items()}
        for key in bounded.keys() & _HOLDS_SCHEMAS:
            bounded[key] = inner(schema[key])
        if _is(schema, "array"):
            bounded.setdefault("maxItems", _most_items(schema) - spare)
            bounded["items"] = bounded.get("items") or inner({"type": "string"})
        if _is_free_text(schema):
            longest = max(self._length, 2 * schema.get("minLength", 0))
            bounded.setdefault("maxLength", longest - spare)
        return bounded

    def reached(self, data: Any) -> bool:
        """Whether a string or a list ran into a limit of ours, so that more may be missing."""
        return data is not None and not Draft202012Validator(self._room_left).is_valid(data)

    def tidy(self, data: Any) -> Any:
        """The object, with each string that ran into the limit ended at a sentence or a word."""
        if isinstance(data, dict):
            return {key: self.tidy(each) for key, each in data.items()}
        if isinstance(data, list):
            return [self.tidy(each) for each in data]
        if isinstance(data, str) and len(data) == self._length:
            return whole_sentences(data) or data[:-1].rsplit(" ", 1)[0] + "…"
        return data


def whole_sentences(text: str) -> str:
    """The text up to its last full stop, or nothing if that is less than half of it."""
    match = _SENTENCES.match(text)
    return match[0] if match and 2 * len(match[0]) >= len(text) else ""


def _is(schema: Mapping[str, Any], kind: str) -> bool:
    stated = schema.get("type", ())
    return kind in ([stated] if isinstance(stated, str) else stated)


def _is_free_text(schema: Mapping[str, Any]) -> bool:
    return _is(schema, "string") and not schema.keys() & {"enum", "const", "pattern", "format"}


def _offered(schema: Mapping[str, Any]) -> dict[str, Any]:
    """An object's required fields, or all of them if it requires none."""
    fields = schema.get("properties", {})
    return {name: it for name, it in fields.items() if name in (schema.get("required") or fields)}


def _most_items(schema: Mapping[str, Any]) -> int:
    return int(schema.get("maxItems", max(ITEMS, schema.get("minItems", 0))))


def _strings(schema: Any) -> int:
    """How many strings the fullest answer holds."""
    if not isinstance(schema, Mapping):
        return 0
    if _is(schema, "array"):
        return _most_items(schema) * _strings(schema.get("items") or {"type": "string"})
    return _is_free_text(schema) + sum(map(_strings, _offered(schema).values()))
