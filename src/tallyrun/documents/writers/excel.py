"""Rows as a workbook. Text stays text, and is never a formula, a link or a date."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import xlsxwriter

from tallyrun.definition.templates.text import as_text
from tallyrun.documents.writers import style

MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767  # Excel's own limits
_RESERVED = "history"  # Excel keeps a sheet of this name for itself
WIDEST = 60  # characters
LINE, TALLEST = 17, 409  # points
_MEASURED = 200  # the rows that decide a column's width

Rows = Sequence[Sequence[Any]]


def write(sheets: Mapping[str, Rows]) -> bytes:
    book = xlsxwriter.Workbook(out := io.BytesIO(), {"in_memory": True})
    book.set_properties({"created": style.EPOCH})
    body = {"valign": "top", "text_wrap": True}
    looks = {
        "head": book.add_format({**body, "bold": True, "bg_color": f"#{style.TINT}", "bottom": 1}),
        "text": book.add_format({**body, "num_format": "@"}),  # and so after an edit too
        "long": book.add_format(body),  # older Excel shows over 255 characters of "@" as ####
        "whole": book.add_format({**body, "num_format": "0"}),  # else 1.23457E+11
    }
    for name, rows in sheets.items():
        if len(rows) > MAX_ROWS or max(map(len, rows), default=0) > MAX_COLUMNS:
            raise ValueError(f"a sheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns at most")
        sheet = book.add_worksheet(_name(name, [it.casefold() for it in book.sheetnames]))
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                _cell(sheet, y, x, value, looks)
        _arrange(sheet, rows)
    book.close()
    return out.getvalue()


def _name(wanted: str, taken: Sequence[str]) -> str:
    name = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", wanted)[:31].strip("' ") or "Sheet"
    return f"{name[:25]} ({len(taken) + 1})" if name.casefold() in (*taken, _RESERVED) else name


def _cell(sheet: Any, y: int, x: int, value: Any, looks: Mapping[str, Any]) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(y, x, value, looks["long"])
    elif y and isinstance(value, int | float) and abs(value) < 10**15:  # Excel keeps 15 digits
        sheet.write_number(y, x, value, looks["whole" if isinstance(value, int) else "long"])
    elif len(text := as_text(value).encode(errors="replace").decode()) > MAX_CELL:
        raise ValueError(f"row {y + 1} has a cell of over {MAX_CELL:,} characters, Excel's limit")
    elif text:
        look = looks["long" if len(text) > 255 else "text"] if y else looks["head"]
        if text.startswith("<r>"):  # XlsxWriter would take it for XML of its own making
            sheet.write_rich_string(y, x, text[:1], text[1:2], text[2:], look)
        else:
            sheet.write_string(y, x, text, look)


def _lines(text: str, width: float) -> int:
    room = min(width, WIDEST) / 2 - 1
    return sum(int(style.ems(line) // room) + 1 for line in text.split("\n"))


def _arrange(sheet: Any, rows: Rows) -> None:
    widths: dict[int, float] = {}
    for row in rows[:_MEASURED]:
        for x, value in enumerate(row):
            shown = as_text(value)[:1000].split("\n")
            widths[x] = max(widths.get(x, 0), *(2 * style.ems(line) for line in shown))
    for x, width in widths.items():
        sheet.set_column(x, x, min(width + 4, WIDEST))
    for y, row in enumerate(rows):  # not every program fits a row to its text on opening
        lines = (
            _lines(it, widths.get(x, 0) + 4) for x, it in enumerate(row) if isinstance(it, str)
        )
        sheet.set_row(y, min(LINE * max(lines, default=1) + 3, TALLEST))
    if widths:
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows) - 1, len(widths) - 1)
        sheet.repeat_rows(0)
    sheet.set_paper(9)  # A4
    if sum(min(it + 4, WIDEST) for it in widths.values()) > 90:
        sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
