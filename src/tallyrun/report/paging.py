"""One page of a long list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    skipped: int  # items before this page
    total: int
    size: int

    @property
    def number(self) -> int:
        return self.skipped // self.size + 1

    @property
    def last(self) -> int:
        return math.ceil(self.total / self.size)


def to_skip(number: int, size: int, total: int) -> int:
    """A page number out of range means the nearest page."""
    return max(0, min(number - 1, (total - 1) // size)) * size


def page_of(items: Sequence[T], number: int, size: int) -> Page[T]:
    skipped = to_skip(number, size, len(items))
    return Page(items[skipped : skipped + size], skipped, len(items), size)
