"""The run's notes, which go by step paths, in a reader's words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tallyrun.util.text import one_line

_NOTE = re.compile(r"(?:\S*/)?(\w+)(?:\[(\d+)\])?( failed)?: (.*)", re.DOTALL)
_UNMET = "part of it failed a check, and is marked or left out."


class Note(NamedTuple):
    step: str
    item: int | None
    failed: bool
    text: str


def parsed(notes: Iterable[str]) -> Iterator[Note]:
    for match in filter(None, map(_NOTE.match, notes)):
        step, item, failed, text = match.groups()
        yield Note(step, None if item is None else int(item), bool(failed), one_line(text, 600))


def in_words(notes: Iterable[str], names: Mapping[str, str | Sequence[str]]) -> list[str]:
    """`names` says what to call a step, or each item of one. Other steps' notes are left out."""
    lines = []
    for note in parsed(notes):
        name = names.get(note.step)
        if not isinstance(name, str | None):
            name = None if note.item is None else name[note.item]
        if name and not note.text.startswith("Not run, because"):
            # A check's feedback is addressed to the agent. The run's log has it.
            text = _UNMET if note.text.startswith("it still fails an optional") else note.text
            lines.append(f"{name}{' is missing' if note.failed else ''}: {text}")
    return lines
