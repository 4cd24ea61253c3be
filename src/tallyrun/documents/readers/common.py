"""What the readers share."""

from collections.abc import Iterable, Sequence

from tallyrun.documents.model import MAX_TEXT, Refused
from tallyrun.util.text import listed


def bounded(texts: Iterable[str]) -> list[str]:
    kept, size = [], 0
    for text in texts:
        if (size := size + len(text)) > MAX_TEXT:
            raise Refused(f"holds over {MAX_TEXT:,} characters. Split it up.")
        kept.append(text)
    return kept


def table(rows: Iterable[Sequence[str]]) -> str:
    """As Markdown, without its empty rows."""
    filled = [row for row in rows if any(row)]
    lines = bounded("| " + " | ".join(map(_cell, row)) + " |" for row in filled)
    return "\n".join([*lines[:1], "|" + "---|" * len(filled[0]), *lines[1:]]) if filled else ""


def _cell(text: str) -> str:
    return "<br>".join(text.replace("|", r"\|").splitlines())


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as "pages 2, 5"."""
    return f"{noun}{'s' * (len(numbers) > 1)} {listed([str(it) for it in numbers], 10)}"
