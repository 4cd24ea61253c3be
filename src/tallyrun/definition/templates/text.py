"""How a value becomes text. There is one way, and it is never a Python repr."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_MAX_INDENT = 40  # columns of indent in an outline; what is nested further stays JSON

_HEADING_LENGTH = 120
_HEADING_FIELDS = ("title", "name", "topic", "label", "id", "path", "url")


class Sections(list[Any]):
    """A `for_each` step's values. As text, each is a section headed by its item."""

    def __init__(self, values: Iterable[Any], items: Iterable[Any]) -> None:
        super().__init__(values)
        self._items = list(items)

    def __str__(self) -> str:
        pairs = enumerate(zip(self._items, self, strict=True), 1)
        return "\n\n".join(
            f"## {heading(item) or f'Item {number}'}\n\n{as_text(value)}"
            for number, (item, value) in pairs
        )


def as_text(value: Any) -> str:
    """Text as it is, None as nothing, Sections as sections, and all else as JSON."""
    if value is None:
        return ""
    if isinstance(value, str | Sections):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def heading(item: Any) -> str:
    """One short line that stands for an item."""
    if isinstance(item, Mapping):
        named = (item.get(field) for field in _HEADING_FIELDS)
        texts = (value for value in item.values() if isinstance(value, str))
        item = next((each for each in (*named, *texts) if each not in (None, "")), item)
    line = " ".join(as_text(item).strip().partition("\n")[0].split())
    return line if len(line) <= _HEADING_LENGTH else line[: _HEADING_LENGTH - 3] + "..."


def describe(value: Any) -> str:
    """A value as an error message shows it."""
    if value is None:
        return "nothing"
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a mapping"
    shown = json.dumps(value, ensure_ascii=False, default=str)
    return shown if len(shown) <= 60 else shown[:57] + "..."


def outline(value: Any) -> str:
    """A value for people to read: one field per line, and text without quotes or escapes."""
    return "\n".join(_lines(value, ""))


def _lines(value: Any, indent: str, label: str = "") -> Iterator[str]:
    if not (isinstance(value, dict | list) and value and len(indent) < _MAX_INDENT):
        yield indent + label + ("null" if value is None else as_text(value))
        return
    inner = indent + "  " * bool(label)
    parts = value.items() if isinstance(value, dict) else (("", it) for it in value)
    lines = (line for key, it in parts for line in _lines(it, inner, f"{key}: " if key else "- "))
    if label == "- ":
        yield indent + label + next(lines).removeprefix(inner)
    elif label:
        yield indent + label.rstrip()
    yield from lines
