"""The fields at the top of an agent file, which are often not quite YAML."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallyrun.definition.yaml_file import Document, refusal
from tallyrun.errors import FileError

MAX_LINES, MAX_CHARACTERS = 1000, 100_000

_KNOWN = (
    "name|description|(?i:(?:(?:dis)?allowed[-_]?)?tools|max[-_]?turns)|model"
    "|effort|hooks|mcpServers|permissionMode|color|skills|memory|background|isolation"
    "|initialPrompt|argument-hint"
)
_FIELD_START = re.compile(rf"^(?=(?:{_KNOWN})[ \t]*:)", re.MULTILINE)
_OTHER_KEY = re.compile(r"\n(?=\w[\w-]*:\s)")
_OPENING = re.compile(r"---[ \t]*(\n|\Z)")
_CLOSING = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)
_BARE_STAR = re.compile(r"(?<=[ \[,:])\*(?=[ \t]*(?:[,\]#]|$))", re.MULTILINE)


@dataclass(frozen=True)
class Field:
    key: str  # as written
    value: Any  # numbers and booleans are text, as they were typed
    line: int
    readable: bool = True  # if not, the value is the raw text


def split(path: Path, text: str) -> tuple[list[Field], str]:
    """A file's fields and its body."""
    if not (opening := _OPENING.match(text)):
        if _OPENING.match(text.lstrip()) and _FIELD_START.match(text.lstrip()[3:].lstrip()):
            # Reading this as the body would silently drop its list of tools.
            raise refusal(path, 1, "The frontmatter must start on line 1.", "Move --- to the top.")
        return [], text.strip()
    if not (closing := _CLOSING.search(text, opening.end())):
        raise refusal(path, 1, "The frontmatter is never closed.", "End it with a line of ---.")
    head = text[opening.end() : closing.start()]
    if head.count("\n") > MAX_LINES or len(head) > MAX_CHARACTERS:
        cause = f"The frontmatter is over {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters."
        raise refusal(path, 1, cause, "Move text into the body, below the second ---.")
    fields = _as_yaml(path, head, 2)
    return _one_by_one(path, head) if fields is None else fields, text[closing.end() :].strip()


def _as_yaml(path: Path, text: str, line: int) -> list[Field] | None:
    try:
        document = Document(path, text)
    except FileError:
        return None
    if document.problems or not isinstance(document.data, dict | None):
        return None
    stated = (document.data or {}).items()
    written = {key: None if v is None else document.as_written((key,), v) for key, v in stated}
    return [Field(key, value, line - 1 + document.line((key,))) for key, value in written.items()]


def _one_by_one(path: Path, head: str) -> list[Field]:
    before, *chunks = _FIELD_START.split(head)
    fields = _as_yaml(path, before, 2)
    if fields is None and (not chunks or re.search(r"(?im)^[^\w\n]*\w*tools\W*:", before)):
        raise refusal(path, 2, "The frontmatter cannot be read.", "Write lines of `key: value`.")
    fields, line = fields or [], 2 + before.count("\n")
    for chunk in chunks:
        fields += _alone(path, chunk, line)
        line += chunk.count("\n")
    return fields


def _alone(path: Path, chunk: str, line: int) -> list[Field]:
    key, _, rest = chunk.partition(":")
    key, rest = key.strip(), rest.strip()
    if key == "description":
        read = _as_yaml(path, chunk, line)
        if read and len(read) == 1 and isinstance(read[0].value, str):
            return read
        return [Field(key, rest.replace("\\n", "\n"), line)]
    own = _OTHER_KEY.split(chunk)[0]  # an unknown key ends this field
    read = _as_yaml(path, _BARE_STAR.sub('"*"', own), line)
    return read or [Field(key, rest, line, readable=False)]
