"""Text for people to read: made safe to show, shortened, counted and listed."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LOG_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?=\[)", re.MULTILINE)


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or reorder a line."""
    if text.isprintable():
        return text
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def without_colour(text: str) -> str:
    """A program's output less its codes for a terminal, which some print even into a pipe."""
    return _COLOUR.sub("", text)


def without_log_commands(text: str) -> str:
    """Text that a GitHub Actions runner shows, where it would obey `::name` or `##[name]`."""
    return _LOG_COMMAND.sub("\\g<0>\N{WORD JOINER}", text)


def slug(name: str) -> str:
    """The start of a run's id, from the name of its pipeline or schedule."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "run"


def one_line(text: str, most: int = 200) -> str:
    line = " ".join(printable(text[: most * 4]).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def trim(text: str, most: int) -> str:
    """Keeps the start and a larger part of the end, where tools print their summary."""
    if len(text) <= most:
        return text
    return (
        f"{text[: most // 4]}\n[{len(text) - most} characters left out]\n{text[most // 4 - most :]}"
    )


def file_stem(title: str) -> str:
    """A title as a file's name, safe and short enough on any file system. It may be empty."""
    return "-".join(re.findall(r"\w+", title.lower()))[:50].rstrip("-")


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * (number != 1)}"


def fence(text: str, least: int) -> str:
    """Backticks that nothing in the text can close."""
    runs = re.findall("`+", text) if "`" * least in text else ()
    return "`" * max([least, *(len(run) + 1 for run in runs)])


def code_block(text: str) -> str:
    marks = fence(text, 3)
    return f"{marks}\n{text}\n{marks}"


def listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(one_line(it, 200) for it in names[:most]) + more
