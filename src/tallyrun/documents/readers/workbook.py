"""A workbook's sheets as rows of text: each cell's value, whatever format shows it."""

import io
import re
import zipfile
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

import python_calamine as calamine

from tallyrun.documents.kinds import ENCRYPTED
from tallyrun.documents.model import MAX_CELLS, Document, Refused, Sheet
from tallyrun.documents.readers.common import bounded, table

Place = tuple[int, int]  # a row and a column

# A formula with no value beside it, as programs other than spreadsheets write them.
_NOT_CALCULATED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*><f\b[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read(data: bytes) -> Document:
    try:
        book = calamine.load_workbook(io.BytesIO(data))
    except calamine.PasswordError:
        raise Refused(ENCRYPTED) from None
    sheets, cells = [], 0
    for about in book.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        try:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:  # in OpenDocument
            sheet, merged = book.get_sheet_by_name(about.name, load_merged_cells=False), []
        bottom, right = sheet.end or (0, 0)
        if (cells := cells + (bottom + 1) * (right + 1)) > MAX_CELLS:
            raise Refused(f"spans over {MAX_CELLS:,} cells. Split it up, or delete stray cells.")
        hidden = about.visible != calamine.SheetVisibleEnum.Visible
        sheets.append(Sheet(about.name, hidden, _rows(sheet, merged)))
    shown = (it for it in sheets if it.rows and not it.hidden)
    if not (text := "\n\n".join(bounded(f"## {it.name}\n\n{table(it.rows)}" for it in shown))):
        raise Refused("has no cell that holds anything.")
    return Document(text, _gaps(data), sheets=sheets)


def _rows(sheet: calamine.CalamineSheet, merged: Iterable[tuple[Place, Place]]) -> list[list[str]]:
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [list(map(_text, row)) for row in values]
    # A cell that is merged down belongs to each of those rows, unless that is all they hold.
    for (top, left), (bottom, _) in merged:
        for row in filter(any, rows[top + 1 : bottom + 1]):
            row[left : left + 1] = rows[top][left : left + 1]
    return rows if any(map(any, rows)) else []


def _text(value: Any) -> str:
    match value:
        case str():
            return value.strip()
        case bool():
            return str(value).upper()
        case float():  # Excel shows 15 digits; the rest is noise, as in 0.30000000000000004
            return format(Decimal(f"{value:.15g}"), "f")
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case calamine.CellError():
            return value.value
    return str(value)


def _gaps(data: bytes) -> list[str]:
    if not zipfile.is_zipfile(file := io.BytesIO(data)):
        return []
    archive = zipfile.ZipFile(file)
    parts = (it for it in archive.namelist() if it.startswith("xl/worksheets/"))
    if any(_NOT_CALCULATED.search(archive.read(it)) for it in parts):
        return ["Formulas that were never calculated are empty. Open it in Excel, and save it."]
    return []
