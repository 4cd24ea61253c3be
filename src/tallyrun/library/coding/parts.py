"""A diff as reviewers see it: numbered, and split into parts with nothing left out."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tallyrun.library.coding.changes import Change, Line

PART = 60_000  # characters
_ROW = 2000

# These could start a line of their own, or make code read otherwise than it runs.
_UNSEEN = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda it: it[0].encode("unicode_escape").decode(), text)


def quoted(text: str) -> str:
    """A stranger's words. Each line begins with our mark, so none can pass for the prompt's own."""
    return "\n".join(f"|{visible(line)}" for line in text.splitlines() if line.strip())


def title(change: Change, inside: Path) -> str:
    status = f"renamed from {change.old_path}" if change.status == "renamed" else change.status
    about = ", ".join(filter(None, (status, change.kind, change.unread)))
    return visible(f"{change.path_from(inside)} ({about})")


def split(changes: Iterable[Change], inside: Path, most: int = PART) -> list[str]:
    """A file is divided only if it would not fit in a part of its own."""
    parts: list[str] = []
    for change in changes:
        for piece in _pieces(f"=== {title(change, inside)}", change.lines, most):
            if parts and len(parts[-1]) + len(piece) < most:
                parts[-1] += f"\n{piece}"
            else:
                parts.append(piece)
    return parts


def _pieces(heading: str, lines: Iterable[Line], most: int) -> Iterator[str]:
    rows, size = [heading], len(heading)
    for row in (row for line in lines for row in _rows(line)):
        if size + len(row) >= most and len(rows) > 1:
            yield "\n".join(rows)
            rows = [f"{heading}, continued"]
            size = len(rows[0])
        rows.append(row)
        size += len(row) + 1
    yield "\n".join(rows)


def _rows(line: Line) -> Iterator[str]:
    """Each begins with a mark of ours, so no line of a file can pass for part of the prompt."""
    text = visible(line.text)
    if line.mark == "@":
        if line.number > 1:
            yield f"... {text}".rstrip()
        return
    start = "-" if line.mark == "-" else f"{line.number}{line.mark}"
    for at in range(0, len(text) or 1, _ROW):
        yield f"{start}|{text[at : at + _ROW]}"
