"""Text that many calls share, such as a long prompt in a fan-out, is shown only in the first."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

from tallyrun.util import chunks

Place = TypeVar("Place", bound=Hashable)


@dataclass(frozen=True)
class Repeat(Generic[Place]):
    place: Place  # where the passage is shown
    text: str


class Repeats(Generic[Place]):
    def __init__(self) -> None:
        self._first: dict[str, Place] = {}  # by each chunk's digest

    def split(self, text: str, place: Place, shortest: int) -> list[str | Repeat[Place]]:
        """The text's passages in order. One under `shortest` characters is shown again."""
        if len(text) < shortest:
            return [text]
        parts: list[str | Repeat[Place]] = []
        for first, group in groupby(
            chunks.split(text), lambda it: self._first.setdefault(chunks.digest(it), place)
        ):
            passage = "".join(group)
            if first != place and len(passage) >= shortest:
                parts.append(Repeat(first, passage))
            elif parts and isinstance(parts[-1], str):
                parts[-1] += passage
            else:
                parts.append(passage)
        return parts
