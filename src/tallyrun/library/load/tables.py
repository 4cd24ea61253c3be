"""CSV, TSV and sheets as people keep them. What is ambiguous is refused, never guessed."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tallyrun.definition.yaml_file import refusal
from tallyrun.errors import FileError
from tallyrun.library.load import odd_rows
from tallyrun.util.text import one_line

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r"sep=(.)\n", re.IGNORECASE)  # Excel's way to name the separator
_TITLE_ROWS = 3
_SAMPLE = 50  # the rows that decide the separator


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def __str__(self) -> str:
        return f"line {self.line} ({one_line(', '.join(filter(None, self.cells)), 80)})"


def read_table(
    path: Path, text: str, odd: str | None, remark: Callable[[str], None]
) -> list[dict[str, str]]:
    """Each row as a mapping from the header's names to its cells, which stay text.

    `odd` says whether to keep or drop a row of units or totals. Without it, one is refused.
    `remark` is told of every row that is left out.
    """
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _separator(path, text)
    return _records(path, *_table(path, text, separator), odd, remark)


def read_sheet(
    path: Path, rows: list[list[str]], odd: str | None, remark: Callable[[str], None]
) -> list[dict[str, str]]:
    """As `read_table`. Where a message names a line, that is the row's number."""
    numbered = (_Row(line, cells) for line, cells in enumerate(rows, 1))
    return _records(path, *_set_title_apart(numbered), odd, remark)


def _records(
    path: Path, title: list[_Row], table: list[_Row], odd: str | None, remark: Callable[[str], None]
) -> list[dict[str, str]]:
    if not table:
        raise refusal(path, 1, "The file is empty.", "It needs at least a header row.")
    header, *rows = table
    _check_header(path, header, rows)
    for row in rows:
        if any(row.cells[len(header.cells) :]) or any(header.cells[len(row.cells) :]):
            cause = f"This row's width is {len(row.cells)}, and the header's {len(header.cells)}."
            remedy = "Give every column a cell, and quote cells that hold the separator."
            raise refusal(path, row.line, cause, remedy)
    columns = [(n, name) for n, name in enumerate(header.cells) if name]
    data = [{name: row.cells[n] for n, name in columns} for row in rows]
    found, doubtful = odd_rows.find([] if odd == "keep" else [list(it.values()) for it in data])
    if found and not odd:
        first = min(found)
        cause = f"This looks like a row of {found[first]}, not of data."
        remedy = "Remove it, or give `load` `odd_rows: drop` or `odd_rows: keep`."
        raise refusal(path, rows[first].line, cause, remedy)
    left_out = [f"{row} as a title" for row in title]
    left_out += [f"{rows[n]} as {what}" for n, what in found.items()]
    if left_out:
        remark(f"Left out of {path.name}: {'; '.join(left_out)}.")
    for n in doubtful:
        remark(f"In {path.name}, {rows[n]} was read as data, but it may be a row of totals.")
    return [it for n, it in enumerate(data) if n not in found]


def _table(
    path: Path, text: str, separator: str, most: int | None = None
) -> tuple[list[_Row], list[_Row]]:
    return _set_title_apart(_parsed(path, text, separator), most)


def _parsed(path: Path, text: str, separator: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield _Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        remedy = 'Close it right before the separator, and write a quote inside a cell as "".'
        raise refusal(path, line, "A quoted cell is not closed properly.", remedy) from None


def _set_title_apart(
    found: Iterable[_Row], most: int | None = None
) -> tuple[list[_Row], list[_Row]]:
    """The rows that hold anything: those of a title that an empty row sets apart, and the rest."""
    rows: list[_Row] = []
    gaps = set()
    for row in found:
        if row.filled:
            rows.append(row)
        else:
            gaps.add(len(rows))
        if len(rows) == most:
            break
    first_wide = next((n for n, row in enumerate(rows) if row.filled > 1), 0)
    titled = first_wide in gaps and first_wide <= min(_TITLE_ROWS, len(rows) - 2)
    even = len({len(row.cells) for row in rows[first_wide:]}) == 1
    return (rows[:first_wide], rows[first_wide:]) if titled and even else ([], rows)


def _separator(path: Path, text: str) -> str:
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    heads = even = ""
    for separator in _SEPARATORS:
        with suppress(FileError):
            widths = [len(row.cells) for row in _table(path, text, separator, _SAMPLE)[1]]
            if widths and widths[0] > 1:
                heads += separator
                even += separator if len(set(widths)) == 1 else ""
            elif separator != "|" and len(widths) > 2 and min(widths[1:]) > 1:
                usual = separator  # there is a title, which reading it this way will report
    found = even or heads or usual
    if "\t" in found:  # nobody types a tab into a header
        return "\t"
    if len(even) > 1:
        cause = f"Both '{even[0]}' and '{even[1]}' could be the separator."
        raise refusal(path, 1, cause, "Name it on a first line of its own, as in: sep=;")
    return found[0]


def _check_header(path: Path, header: _Row, rows: list[_Row]) -> None:
    if header.filled == 1 and (wider := next((row for row in rows if row.filled > 1), None)):
        cause = f"This line names one column, but line {wider.line} has {wider.filled}."
        remedy = "If it is a title, remove it. If not, quote cells that hold the separator."
        raise refusal(path, header.line, cause, remedy)
    used = {n for row in rows for n, cell in enumerate(row.cells) if cell}
    seen = set()
    for n, name in enumerate(header.cells):
        if name in seen:
            raise refusal(path, header.line, f"Two columns are named '{name}'.", "Rename one.")
        if name:
            seen.add(name)
        elif n in used:
            raise refusal(path, header.line, f"Column {n + 1} has no name.", "Give it one.")
