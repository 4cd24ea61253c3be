"""Errors that a person is meant to read. Each says what is wrong and what to do about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Self


class TallyrunError(Exception):
    """Shown as its message, never as a traceback."""


class UsageError(TallyrunError):
    """A mistake in a file, a setting or a command, found before anything is spent."""

    cause = ""  # if the message names a command: the same without it, for the web page

    def with_command(self, remedy: str) -> Self:
        self.cause, self.args = str(self), (f"{self} {remedy}",)
        return self


class StepFailed(TallyrunError):
    """Fails the step that is running, with this message. A pipeline's functions may raise it."""


class CutOff(StepFailed):
    """A command or function was stopped before its end, so it may or may not have acted."""


@dataclass(frozen=True)
class Problem:
    """One mistake in a file."""

    path: Path
    line: int
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.cause} {self.remedy}"


class FileError(UsageError):
    """Every mistake found in the files that were read."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda p: (p.path, p.line))
        super().__init__("\n".join(map(str, self.problems)))


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, else the choices."""
    names = {each.lower(): each for each in known}
    if close := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{names[close[0]]}'?"
    if not names:
        return "There are none to choose from."
    shown = sorted(names.values())[:20]
    return f"Choose from: {', '.join(shown)}{', ...' if len(names) > len(shown) else '.'}"
