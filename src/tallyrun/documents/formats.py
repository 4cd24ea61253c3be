"""The file formats that `save` writes, chosen by the extension. To add one, add it to WRITERS."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from tallyrun.definition.templates.text import Sections, as_text, describe
from tallyrun.documents import shapes
from tallyrun.util.installed import require_extra
from tallyrun.util.text import printable

_FENCED = re.compile(r"\s*```\w*\r?\n((?:(?!\n```).)*)\n```\s*", re.DOTALL)
_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_SIGNED_NUMBER = re.compile(r"[+-]\d[\d.,]*(e[+-]?\d+)?%?", re.IGNORECASE)

_HTML = re.compile(r"\s*(?>(<!--.*?-->\s*)*)<(!doctype|\?xml|[a-z][a-z0-9]*[\s/>])", re.I | re.S)
_WHOLE_MARKDOWN = re.compile(r"\s*(`{3,})(?:markdown|md)\r?\n(.*)\n\1\s*", re.DOTALL)
_OFFICE = (".docx", ".pptx", ".xlsx")
MAX_MARKDOWN = 5_000_000  # characters


def require_writer(name: str) -> None:
    """Raises UsageError if what writes this file is not installed."""
    if _extension(name) in _OFFICE:
        require_extra("documents", f"Saving {_extension(name)} files")


def encode(name: str, value: Any) -> bytes:
    """The content of a file of this name. Raises ValueError if the value does not fit it."""
    require_writer(name)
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
    lines = (json.dumps(it, ensure_ascii=False) + "\n" for it in shapes.records(value))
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
    value = _data(value)
    rows = _rows_in(value, separator) if isinstance(value, str) else shapes.rows(value)
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(map(cell, row) for row in rows)
    return out.getvalue().encode("utf-8-sig", "replace")  # Excel needs the BOM to see UTF-8


def _excel(value: Any) -> bytes:
    from tallyrun.documents.writers import excel

    if isinstance(value := _data(value), str):
        return excel.write({"Sheet1": _rows_in(value, ",")})
    return excel.write(shapes.sheets(value))


def _data(value: Any) -> Any:
    """A list or a mapping, if the value is one written as JSON."""
    if isinstance(value, str):
        with suppress(ValueError):
            data = json.loads(_unfenced(value))
            return data if isinstance(data, list | dict) else value
    return value


def _rows_in(text: str, separator: str) -> list[list[str]]:
    if (text := _unfenced(text)).lstrip().startswith("|"):
        from tallyrun.documents import blocks

        match blocks.parse(text):
            case [blocks.Table(rows=found)]:
                return [list(map(blocks.plain, row)) for row in found]
        raise ValueError("the text is not one Markdown table")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
        rows = list(filter(None, reader))
        if len(set(map(len, rows))) <= 1:
            return rows
    raise ValueError(f"the text is not rows of equal width, with {separator!r} between cells")


def _markdown(value: Any) -> str:
    text = as_text(value) if isinstance(value, str | Sections) else shapes.markdown(value)
    if len(text) > MAX_MARKDOWN:
        raise ValueError(f"the text is over {MAX_MARKDOWN:,} characters")
    whole = _WHOLE_MARKDOWN.fullmatch(text := text.removeprefix("\ufeff"))
    return whole[2] if whole else text


def _html(value: Any) -> bytes:
    if isinstance(value, str) and _HTML.match(source := _unfenced(value)):
        return _text(source)
    from tallyrun.documents.writers import page

    return page.write(_markdown(value))


def _word(value: Any) -> bytes:
    from tallyrun.documents.writers import word

    return word.write(_markdown(value))


def _powerpoint(value: Any) -> bytes:
    from tallyrun.documents.writers import deck, powerpoint

    if not (given := shapes.slides(value)):
        return powerpoint.write(deck.divide(_markdown(value)))
    parts = ([printable(text) for text in slide] for slide in given)
    return powerpoint.write(
        [deck.compose(title, body, notes, not n) for n, (title, body, notes) in enumerate(parts)]
    )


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
    ".html": _html,
    ".htm": _html,
    ".xlsx": _excel,
    ".docx": _word,
    ".pptx": _powerpoint,
}
