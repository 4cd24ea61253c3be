"""A step's data as rows, sheets, slides or Markdown."""

from collections.abc import Mapping
from typing import Any

from tallyrun.definition.templates.text import as_text, heading
from tallyrun.documents.markdown import escape


def records(value: Any) -> list[Any]:
    """An agent's `output` is always a mapping, so a list that is its only field counts too."""
    if isinstance(value, Mapping) and len(value) == 1:
        (only,) = value.values()
        value = only if isinstance(only, list) else value
    return value if isinstance(value, list) else [] if value is None else [value]


def rows(value: Any) -> list[list[Any]]:
    found = records(value)
    if all(isinstance(it, list) for it in found):
        if not any(isinstance(each, Mapping) for it in found for each in it):
            return found
        found = [each for it in found for each in it]  # each item of a fan-out gave rows
    named = [it if isinstance(it, Mapping) else {"value": it} for it in found]
    columns = list(dict.fromkeys(name for it in named for name in it))
    return [columns, *([it.get(name) for name in columns] for it in named)]


def sheets(value: Any) -> dict[str, list[list[Any]]]:
    """A mapping whose every field is a list of rows has a sheet for each."""
    if isinstance(value, Mapping) and any(value.values()) and all(map(_is_table, value.values())):
        return {str(name): rows(it) for name, it in value.items()}
    return {"Sheet1": rows(value)}


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(it, Mapping | list) for it in value)


def slides(value: Any) -> list[tuple[str, str, str]]:
    """The title, body and notes of each, if the value is a list of mappings with just those."""
    found = records(value)
    if not all(isinstance(it, Mapping) and "title" in it for it in found):
        return []
    if any(it.keys() - {"title", "body", "notes"} for it in found):
        return []
    return [
        (as_text(it["title"]), markdown(it.get("body")), as_text(it.get("notes"))) for it in found
    ]


def markdown(value: Any, level: int = 2) -> str:
    """A mapping's fields are sections, flat rows a table, and any other list is bullets."""
    if isinstance(value, Mapping):
        return _sections([(str(name), it) for name, it in value.items()], level)
    if not isinstance(value, list):
        return as_text(value)
    if not any(isinstance(it, Mapping | list) for it in value):
        return "\n".join("- " + as_text(it).replace("\n", "\n  ") for it in value)
    head, *body = rows(value)
    if head and not any(isinstance(it, Mapping | list) for row in body for it in row):
        width = max(map(len, [head, *body]))
        lines = [_line(head + [""] * (width - len(head))), "|---" * width + "|", *map(_line, body)]
        return "\n".join(lines)
    return _sections([(heading(it), it) for it in value], level)


def _sections(parts: list[tuple[str, Any]], level: int) -> str:
    marks = "#" * min(level, 6)
    return "\n\n".join(f"{marks} {escape(name)}\n\n{markdown(it, level + 1)}" for name, it in parts)


def _line(row: list[Any]) -> str:
    cells = ("<br>".join(map(escape, as_text(it).splitlines())) for it in row)
    return f"| {' | '.join(cells)} |"
