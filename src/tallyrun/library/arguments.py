"""Checks on what a pipeline hands to a standard function."""

from typing import Any

from tallyrun.errors import UsageError
from tallyrun.util.text import one_line


def require(name: str, value: Any, fits: bool, kind: str) -> None:
    if not fits:
        raise UsageError(f"`{name}` must be {kind}, not {one_line(repr(value), 60)}.")


def require_text(**values: Any) -> None:
    for name, value in values.items():
        require(name, value, isinstance(value, str), "text")


def require_count(**values: Any) -> None:
    for name, value in values.items():
        require(name, value, type(value) is int and value > 0, "a whole number above 0")


def require_flag(**values: Any) -> None:
    """The text "false" would count as true."""
    for name, value in values.items():
        require(name, value, isinstance(value, bool), "true or false")
