"""One file's value, by its format."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallyrun.definition import yaml_file
from tallyrun.definition.yaml_file import MAX_DEPTH, refusal
from tallyrun.documents import kinds, reading
from tallyrun.documents.model import MAX_TEXT, Document, Sheet
from tallyrun.errors import UsageError, suggest
from tallyrun.library.load.tables import read_sheet, read_table
from tallyrun.util.text import listed

EVERY_SHEET = "*"  # which no sheet can be called


@dataclass(frozen=True)
class Reader:
    degrade: Callable[[str], None]
    remark: Callable[[str], None]
    odd_rows: str | None
    encoding: str | None
    sheet: str | None

    def read(self, path: Path, among_others: bool = False) -> Any:
        """Among other files, `encoding` is only for those that are not UTF-8."""
        suffix = kinds.suffix_of(path)
        if kinds.is_document(path):
            return self.value_of(path, read_document(path))
        if among_others:
            text = reading.read_text(path, str(path), self.encoding).text
        else:
            with reading.naming(str(path)):
                text = reading.decode(reading.content(path, MAX_TEXT), self.encoding)
        if suffix in (".yaml", ".yml"):
            return _yaml(path, text)
        if suffix in (".csv", ".tsv"):
            return read_table(path, text, self.odd_rows, self.remark)
        return _json(path, text) if suffix == ".json" else text

    def value_of(self, path: Path, document: Document) -> Any:
        value: Any = document.text
        if document.sheets and self.sheet != EVERY_SHEET:
            rows = self._chosen(path, document.sheets).rows
            value = read_sheet(path, rows, self.odd_rows, self.remark)
        for gap in document.gaps:
            self.degrade(f"{path.name}: {gap}")
        return value

    def _chosen(self, path: Path, sheets: list[Sheet]) -> Sheet:
        if self.sheet is not None:  # Excel ignores case in a sheet's name
            named = {it.name.strip().casefold(): it for it in sheets}
            if found := named.get(self.sheet.strip().casefold()):
                return found
            remedy = suggest(self.sheet, [it.name for it in sheets])
            raise UsageError(f"{path} has no sheet '{self.sheet}'. {remedy}")
        filled = [it for it in sheets if it.rows and not it.hidden]
        if len(filled) > 1:
            raise UsageError(
                f"{path} has several sheets: {listed([it.name for it in filled])}. Name one as "
                f'`sheet`, or give `sheet: "{EVERY_SHEET}"` for all of them as text.'
            )
        return filled[0]


def read_document(path: Path) -> Document:
    return reading.read(path, str(path))


def _yaml(path: Path, text: str) -> Any:
    if path.stat().st_size > yaml_file.MAX_BYTES:
        raise refusal(path, 1, f"The file is over {yaml_file.MAX_BYTES:,} bytes.", "Split it up.")
    document = yaml_file.Document(path, text)
    document.raise_problems()
    return document.data


def _json(path: Path, text: str) -> Any:
    try:
        data = json.loads(
            text, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite
        )
        if _depth(data) <= MAX_DEPTH:
            return data
    except RecursionError:
        pass
    except ValueError as error:
        cause = f"This is not valid JSON: {getattr(error, 'msg', error)}."
        raise refusal(path, getattr(error, "lineno", 1), cause, "Correct it.") from None
    raise refusal(path, 1, f"Values are nested more than {MAX_DEPTH} deep.", "Flatten them.")


def _depth(data: Any) -> int:
    if not isinstance(data, dict | list):
        return 0
    return 1 + max(map(_depth, data.values() if isinstance(data, dict) else data), default=0)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = {}
    for key, value in pairs:
        if key in made:
            raise ValueError(f"one object has the key '{key}' twice")
        made[key] = value
    return made


def _finite(written: str) -> float:
    if not math.isfinite(number := float(written)):
        raise ValueError(f"{written} is not a finite number")
    return number
