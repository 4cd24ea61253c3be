"""The file formats that `save` writes, chosen by the extension. To add one, add it to WRITERS."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from tallyrun.definition.templates.text import as_text, describe

_FENCED = re.compile(r"\s*```\w*\r?\n((?:(?!\n```).)*)\n```\s*", re.DOTALL)
_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_SIGNED_NUMBER = re.compile(r"[+-]\d[\d.,]*(e[+-]?\d+)?%?", re.IGNORECASE)

# Text under one of these names would be a broken file. Any other unknown extension holds text.
_BINARY = re.compile(
    r"""\.( xls[xmb]? | doc[xm]? | ppt[xm]? | od[tspg] | pages | numbers | pdf | epub
          | png | jpe?g | gif | webp | avif | heic | bmp | tiff? | ico | psd
          | mp[34] | m4a | wav | flac | ogg | webm | mov | avi | mkv
          | zip | tar | t?gz | bz2 | xz | zst | 7z | rar
          | parquet | feather | sqlite3? | db | pkl | pickle | np[yz] )""",
    re.VERBOSE,
)


def can_write(name: str) -> bool:
    return _extension(name) in WRITERS or not _BINARY.fullmatch(_extension(name))


def encode(name: str, value: Any) -> bytes:
    """The content of a file of this name. Raises ValueError if the value does not fit it."""
    return WRITERS.get(_extension(name), _text)(value)


def cell(value: Any) -> str:
    """A value as a spreadsheet cell that is shown, and never run as a formula."""
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def _extension(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _text(value: Any) -> bytes:
    text = as_text(value)
    return (text + "\n" * (not text.endswith("\n"))).encode(errors="replace")


def _unfenced(text: str) -> str:
    """Agents often put a file's content in a Markdown code block."""
    fenced = _FENCED.fullmatch(text)
    return (fenced[1] if fenced else text).removeprefix("\ufeff")


def _json(value: Any) -> bytes:
    if isinstance(value, str):
        try:
            json.loads(text := _unfenced(value))
            return _text(text)
        except ValueError as error:
            if text.lstrip().startswith(("{", "[")):
                raise ValueError(f"the text is not valid JSON: {error}") from None
    return _text(json.dumps(value, ensure_ascii=False))


def _json_lines(value: Any) -> bytes:
    if isinstance(value, str):
        try:
            value = [json.loads(it) for it in _unfenced(value).split("\n") if it.strip()]
        except ValueError:
            raise ValueError("not every line of the text is JSON") from None
    lines = (json.dumps(it, ensure_ascii=False) + "\n" for it in _records(value))
    return "".join(lines).encode(errors="replace")


def _yaml(value: Any) -> bytes:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML()
    if not isinstance(value, str):
        yaml.dump(json.loads(json.dumps(value)), out := io.StringIO())  # as plain lists and dicts
        return _text(out.getvalue())
    try:
        list(yaml.compose_all(text := _unfenced(value)))
    except YAMLError as error:
        raise ValueError(f"the text is not valid YAML: {getattr(error, 'problem', '')}") from None
    return _text(text)


def _source(value: Any) -> str:
    """For a format that a step must write out itself."""
    if not isinstance(value, str):
        raise ValueError(f"this format needs text, and the value is {describe(value)}")
    return _unfenced(value)


def _toml(value: Any) -> bytes:
    try:
        tomllib.loads(text := _source(value))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"the text is not valid TOML: {error}") from None
    return _text(text)


def _xml(value: Any) -> bytes:
    from xml.parsers import expat

    try:
        expat.ParserCreate().Parse(text := _source(value).lstrip(), True)
    except expat.ExpatError as error:
        raise ValueError(f"the text is not valid XML: {error}") from None
    return _text(text)


def _table(separator: str, value: Any) -> bytes:
    if isinstance(value, str):
        with suppress(ValueError):
            data = json.loads(_unfenced(value))
            value = data if isinstance(data, list | dict) else value
    rows = _parse_rows(_unfenced(value), separator) if isinstance(value, str) else _rows(value)
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(map(cell, row) for row in rows)
    return out.getvalue().encode("utf-8-sig", "replace")  # Excel needs the BOM to see UTF-8


def _records(value: Any) -> list[Any]:
    """An agent's `output` is always a mapping, so a list that is its only field counts too."""
    if isinstance(value, Mapping) and len(value) == 1:
        (only,) = value.values()
        value = only if isinstance(only, list) else value
    return value if isinstance(value, list) else [] if value is None else [value]


def _rows(value: Any) -> list[list[Any]]:
    records = _records(value)
    if all(isinstance(it, list) for it in records):
        if not any(isinstance(each, Mapping) for it in records for each in it):
            return records
        records = [each for it in records for each in it]  # each item of a fan-out gave rows
    named = [it if isinstance(it, Mapping) else {"value": it} for it in records]
    columns = list(dict.fromkeys(name for it in named for name in it))
    return [columns, *([it.get(name) for name in columns] for it in named)]


def _parse_rows(text: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
        rows = list(filter(None, reader))
        if len(set(map(len, rows))) <= 1 and not text.lstrip().startswith("|"):
            return rows
    raise ValueError(f"the text is not rows of equal width, with {separator!r} between cells")


WRITERS: dict[str, Callable[[Any], bytes]] = {
    ".csv": partial(_table, ","),
    ".tsv": partial(_table, "\t"),
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".toml": _toml,
    ".xml": _xml,
    ".svg": _xml,
    ".html": lambda value: _text(_source(value)),
}
