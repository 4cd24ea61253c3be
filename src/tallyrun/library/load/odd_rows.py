"""The rows that a spreadsheet adds to a table's data: its units and its totals."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

Cells = Sequence[str]

_NUMBER = re.compile(r"[^\w]{0,3}\d[\d\s.,':]*(e[+-]?\d+)?[^\w]{0,3}", re.IGNORECASE)
# Digits, perhaps with a sign and a currency or unit: -$1,200.50, (300), EUR 5, 12 kg, 3,000원.
_AMOUNT = re.compile(r"((?:[A-Z]{3} |R\$)?\W{0,4}?)(\d(?:[\d\s.,'\u2019]{0,30}\d)?)\D{0,5}")
_LONGEST_GROUP = 200  # rows above a subtotal; it bounds the time that the search takes
_BRACKETED = re.compile(r"[(\[].{1,20}[)\]]")
_NO_VALUE = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "tbd", "unknown"}
# Only for totals that arithmetic cannot find, such as those of a filtered sheet.
_LABEL = re.compile(
    r"((grand|sub)[ -]?)?(total[es]?|sum|summe|gesamt|итого|합계|총계|소계|合計|总计)\b\W*+\d*\W*",
    re.IGNORECASE,
)


class Found(NamedTuple):
    odd: dict[int, str]  # what each such row holds, by its place
    doubtful: list[int]  # rows that may be totals, but look more like data


def find(rows: Sequence[Cells]) -> Found:
    """The rows are all of one width."""
    if len(rows) < 2:
        return Found({}, [])
    odd = {0: "units"} if _is_units(rows[0], rows[1:]) else {}
    # Lines of text, such as the date of the export, may follow the totals.
    last = max((n for n, row in enumerate(rows) if any(map(_AMOUNT.fullmatch, row))), default=0)
    group = len(odd)  # where the rows since the last subtotal begin
    for n in range(1, last + 1):
        if _is_subtotal(rows, group, n):
            odd[n], group = "totals", n + 1
    if last in odd:
        return Found(odd, [])
    row, above = rows[last], [it for n, it in enumerate(rows[:last]) if n not in odd]
    sums = _sums(row, above)
    sure = [column for column in sums if not _counts_up([*above, row], column)]
    if sure and _looks_like_totals(row, above, len(sure)):
        return Found(odd | {last: "totals"}, [])
    # With a subtotal under every group, the last row is half of the sum.
    hint = sure or any(sums) or _sums(row, above, times=2) or _has_label(row)
    return Found(odd, [last] if hint and last else [])


def _is_units(row: Cells, below: Sequence[Cells]) -> bool:
    """Words above columns of numbers, and nothing above the others unless it is in brackets."""
    if len(row) > 1 and set(row) <= {"", "-"}:  # the mark for a number that has no unit
        return True
    words = [n for n, cell in enumerate(row) if cell.lower() not in _NO_VALUE]
    units = [n for n in words if not _NUMBER.fullmatch(row[n]) and _holds_numbers(below, n)]
    return bool(units) and all(n in units or _BRACKETED.fullmatch(row[n]) for n in words)


def _holds_numbers(rows: Sequence[Cells], column: int) -> bool:
    cells = [row[column] for row in rows if row[column].lower() not in _NO_VALUE]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)


def _is_subtotal(rows: Sequence[Cells], group: int, n: int) -> bool:
    """A full row amid the data is data, even if a firm in it is called Total."""
    row = rows[n]
    if all(row):
        return False
    if _has_label(row):
        return True
    if n - group > _LONGEST_GROUP or not _leaves_gap(row, above := rows[group:n]):
        return False
    numbers = sum(bool(_AMOUNT.fullmatch(cell)) for cell in row)
    sums = [it for it in _sums(row, above) if not _counts_up([*above, row], it)]
    return 0 < len(sums) == numbers >= sum(map(bool, row)) - 1


def _has_label(row: Cells) -> bool:
    label, *rest = filter(None, row)
    return bool(rest and _LABEL.fullmatch(label)) and all(map(_NUMBER.fullmatch, rest))


def _leaves_gap(row: Cells, above: Sequence[Cells]) -> bool:
    """It has nothing in a column that all the rows above fill."""
    return any(not cell and all(it[n] for it in above) for n, cell in enumerate(row))


def _looks_like_totals(row: Cells, above: Sequence[Cells], sums: int) -> bool:
    """One number may be a sum by chance, so the rest of the row must agree."""
    filled = [cell for cell in row if cell.lower() not in _NO_VALUE]
    words = sum(not _AMOUNT.fullmatch(cell) for cell in filled)
    only_sums = words + sums == len(filled)
    return words <= 1 and (only_sums or sums > 1 or (words == 1 and _leaves_gap(row, above)))


def _counts_up(rows: Sequence[Cells], column: int) -> bool:
    """In a column of row numbers, 1 + 2 = 3 means nothing."""
    cells = [row[column] for row in rows[:4]]
    return cells in (["1", "2", "3"], ["0", "1", "2", "3"])


def _sums(row: Cells, above: Sequence[Cells], times: int = 1) -> list[int]:
    """The columns in which the row holds the sum of those above, with either decimal mark."""
    return [
        n
        for n, cell in enumerate(row)
        if _AMOUNT.fullmatch(cell)
        and any(_is_sum(cell, [it[n] for it in above], mark, times) for mark in ".,")
    ]


def _is_sum(cell: str, above: Cells, mark: str, times: int) -> bool:
    total = _amount(cell, mark)
    parts = [amount for it in above if (amount := _amount(it, mark))]
    if not total or len(parts) < 2:
        return False
    # Cells that show cents may have been rounded one by one.
    cents = re.search(rf"\d[{mark}]\d\d(?!\d)", cell)
    rounding = 0.0051 * (len(parts) + 1) ** 0.5 + 0.002 if cents else 0
    return math.isclose(total * times, math.fsum(parts), rel_tol=1e-12, abs_tol=rounding)


def _amount(cell: str, mark: str) -> float | None:
    """None unless the cell is a number with this decimal mark."""
    if not (found := _AMOUNT.fullmatch(cell)):
        return None
    whole, _, fraction = found[2].partition(mark)
    groups = re.split(r"\D", whole)
    if (fraction and not fraction.isdecimal()) or (len(groups) > 1 and len(groups[-1]) != 3):
        return None
    negative = any(sign in found[1] for sign in "-\u2212(\u25b3\u25b2")
    return float(f"{'-' * negative}{''.join(groups)}.{fraction}")
