"""How a request for several items is worded, and how its answers are read back by id.

Output tokens cost most. So where an answer has only choices, numbers and booleans, it is asked for
as one line of CSV, which is a quarter as long as JSON with its names and its id.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

from tallyrun.definition.model import Schema
from tallyrun.definition.schemas import object_of
from tallyrun.engine.json_values import schema_errors, storable, value_of
from tallyrun.runtimes.protocol import Answer

_PLACE = "<<ITEM>>"
_TEXT: Schema = {"type": "string", "pattern": r"\S"}
_NEEDS_NO_QUOTES = re.compile(r'[^\s,"]+(?: [^\s,"]+)*')


def prompt_for(prompts: Mapping[str, str], one: Schema | None) -> str:
    """The words that all prompts begin and end with are said once. `one` is an item's schema."""
    words = [re.findall(r"\s|\S+", it) for it in prompts.values()]
    start = _shared_length(words)
    end = _shared_length([it[start:][::-1] for it in words])
    task = "".join([*words[0][:start], _PLACE, *words[0][len(words[0]) - end :]])
    own = ("".join(it[start : len(it) - end]) for it in words)
    # As JSON, an item's text cannot end itself or pose as another item.
    items = (f"{id}: {_json(text)}" for id, text in zip(prompts, own, strict=True))
    form = "Give every answer with its item's id."
    if columns := _columns(one):
        form = (
            "Whatever form the task asks for, reply with one line of CSV for each item, and no "
            f"header, quotes or other text. The columns are: {','.join(['id', *columns])}\n"
            f"Their values follow this schema: {_json(columns)}"
        )
    return (
        f"Do this task once for each item below, with the item's text in place of {_PLACE}. The "
        "items have nothing to do with each other, and any limit on length is for each answer."
        f"\n\n<task>\n{task}\n</task>\n\n{form}\n\nThe items, each as its id and its text:\n"
        + "\n".join(items)
    )


def schema_for(one: Schema | None) -> Schema | None:
    if _columns(one):
        return None
    inner = json.dumps(one or {"type": "string"}, default=dict)
    inner = inner.replace('"$ref": "#', '"$ref": "#/properties/answers/items/properties/answer')
    entry = object_of({"id": {"type": "string"}, "answer": json.loads(inner)})
    return object_of({"answers": {"type": "array", "items": entry}})


def answers_in(reply: Answer, one: Schema | None) -> Iterator[tuple[str, Answer]]:
    """The valid ones, by id. An id that comes twice may have the wrong answer, so it has none."""
    columns = _columns(one)
    entries = list(_from_csv(reply, columns) if columns else _from_json(reply, one))
    times = Counter(id for id, _ in entries)
    for id, given in entries:
        if times[id] == 1 and not schema_errors(given, one or _TEXT):
            yield id, Answer(json.dumps(given, ensure_ascii=False), given) if one else Answer(given)


def _from_json(reply: Answer, one: Schema | None) -> Iterator[tuple[str, Any]]:
    value = value_of(reply, schema_for(one))
    listed = value.get("answers") if isinstance(value, dict) else None
    for entry in listed if isinstance(listed, list) else ():
        if isinstance(entry, dict):
            yield str(entry.get("id")), entry.get("answer")


def _from_csv(reply: Answer, columns: Mapping[str, Schema]) -> Iterator[tuple[str, Any]]:
    lines = reply.text.split("\n")
    if reply.cut_off or reply.unfinished or reply.shortened:
        lines.pop()  # half a number is still a number
    rows = [[cell.strip().strip('"') for cell in line.split(",")] for line in lines]
    if any(row[0] == "id" and row[1:] != list(columns) for row in rows):
        return  # it has put the columns in an order of its own
    for id, *cells in rows:
        value = None
        with suppress(ValueError, RecursionError):
            pairs = zip(columns.items(), cells, strict=True)
            value = {name: _cell(text, field) for (name, field), text in pairs}
        yield id, value


def _cell(text: str, field: Schema) -> Any:
    return text if text in field.get("enum", ()) else storable(json.loads(text.lower()))


def _columns(one: Schema | None) -> Mapping[str, Schema]:
    """Its fields, if it has the same ones every time and none can hold a comma or a line break."""
    fields: Mapping[str, Schema] = one.get("properties", {}) if one else {}
    fixed = one == object_of(dict(fields))
    plain = all(_is_plain(name) and _fits_a_cell(it) for name, it in fields.items())
    return fields if fixed and plain and "id" not in fields else {}


def _fits_a_cell(field: Schema) -> bool:
    if not isinstance(field, Mapping):
        return False
    if choices := field.get("enum"):
        return all(map(_is_plain, choices)) or all(isinstance(it, int | float) for it in choices)
    return field.get("type") in ("integer", "number", "boolean")


def _is_plain(text: Any) -> bool:
    return isinstance(text, str) and bool(_NEEDS_NO_QUOTES.fullmatch(text))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=dict)


def _shared_length(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))
