"""Printing. Results go to stdout and all else to stderr; text from agents stays text."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tallyrun.util.text import one_line, printable, without_log_commands


def say(text: str) -> None:
    text = printable(text)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        text = without_log_commands(text)
    try:
        sys.stderr.write(text + "\n")
        sys.stderr.flush()
    except OSError:  # a closed terminal or pipe must not cost a run its work, or its exit code
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stderr.fileno())


def show(text: str) -> None:
    """Control characters are replaced for a terminal. A pipe gets the exact text."""
    print(printable(text) if sys.stdout.isatty() else text, end="" if text.endswith("\n") else "\n")


def show_json(data: Any) -> None:
    text = json.dumps(data, ensure_ascii=False, indent=2, default=str)
    show(text.replace("##[", r"##\u005b"))  # the same data, which no CI runner takes for a command


def show_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.cells import cell_len

    lines = [heads, *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (n - cell_len(cell)) for cell, n in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
