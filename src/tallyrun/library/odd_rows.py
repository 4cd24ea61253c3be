"""The rows that a spreadsheet adds to a table's data: its units and its totals."""

import math
import re
from collections.abc import Sequence

Cells = Sequence[str]

_NUMBER = re.compile(r"[^\w]{0,3}\d[\d\s.,':]*(e[+-]?\d+)?[^\w]{0,3}", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[].{1,20}[)\]]")
_NO_VALUE = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "tbd", "unknown"}
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(total[es]?|sum|summe|gesamt|итого|합계|총계|소계|合計|合计|总计)"
    r"\b\W*+\d*\W*",
    re.IGNORECASE,
)


def find(rows: Sequence[Cells]) -> dict[int, str]:
    """What each such row holds, by its place. The rows are all of one width."""
    if len(rows) < 2:
        return {}
    found = {0: "units"} if _is_units(rows[0], rows[1:]) else {}
    for n, row in enumerate(rows):
        # A full row amid the data is data, even if a firm in it is called Total.
        if n and _says_total(row) and (n == len(rows) - 1 or not all(row)):
            found[n] = "totals"
    if _adds_up(rows[-1], [row for n, row in enumerate(rows[:-1]) if n not in found]):
        found[len(rows) - 1] = "totals"
    return found


def _is_units(row: Cells, below: Sequence[Cells]) -> bool:
    """Words above columns of numbers, and nothing above the others unless it is in brackets."""
    words = [n for n, cell in enumerate(row) if cell.lower() not in _NO_VALUE]
    units = [n for n in words if not _NUMBER.fullmatch(row[n]) and _holds_numbers(below, n)]
    return bool(units) and all(n in units or _BRACKETED.fullmatch(row[n]) for n in words)


def _holds_numbers(rows: Sequence[Cells], column: int) -> bool:
    cells = [row[column] for row in rows if row[column].lower() not in _NO_VALUE]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)


def _says_total(row: Cells) -> bool:
    label, *rest = filter(None, row)
    return bool(rest and _TOTAL.fullmatch(label)) and all(map(_NUMBER.fullmatch, rest))


def _adds_up(row: Cells, above: Sequence[Cells]) -> bool:
    """It has no label, and each of its cells is the sum of those above."""
    try:
        return (len(above) > 1 and not row[0]) and all(
            math.isclose(_amount(cell), sum(_amount(it[n]) for it in above)) and _amount(cell)
            for n, cell in enumerate(row)
            if cell
        )
    except ValueError:
        return False


def _amount(cell: str) -> float:
    return float(cell.replace(",", "" if "." in cell else ".") or 0)
