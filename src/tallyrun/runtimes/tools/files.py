"""Read, Grep, Glob, Edit and Write, with Claude Code's names and arguments.

Each class's docstring and fields are what the model is told, so every word costs money.
"""

import asyncio
import os
import re
import shutil
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse, islice, takewhile
from pathlib import Path, PurePath
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field
from wcmatch import glob
from wcmatch._wcparse import PatternLimitException

from tallyrun.documents import kinds
from tallyrun.runtimes.protocol import Guard, ToolUse
from tallyrun.runtimes.tools.execute import MAX_RESULT, Result, ToolError, use_tool
from tallyrun.runtimes.tools.file_text import (
    MAX_FILE,
    NOT_UTF8,
    bytes_of,
    is_image,
    picture_of,
    refuse_special,
    text_of,
)
from tallyrun.runtimes.tools.patterns import finder, may_match

MAX_SECONDS = 20  # for one Grep or Glob
MAX_MATCH = 500  # characters shown of a line that Grep found

_GLOB = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
_NOT_SEARCHED = {".git", ".venv", "node_modules", "__pycache__"}


@dataclass
class _Job:
    workspace: Path
    guard: Guard
    limit: int
    deadline: float = field(default_factory=lambda: time.monotonic() + MAX_SECONDS)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise ToolError("That took too long. Search fewer files.")

    def find(self, name: str) -> Path:
        """Must read a name exactly as the guard does, `~` included."""
        return self.workspace / os.path.expanduser(name)  # noqa: PTH111

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self.workspace) if self.workspace in path.parents else path)

    def files(self, folder: Path, pattern: str) -> Iterator[Path]:
        """The readable files that match, in order. Links to folders are not followed."""
        parts = PurePath(pattern).parts
        fixed = list(takewhile(_is_literal, parts[:-1]))
        top, rest = folder.joinpath(*fixed), "/".join(parts[len(fixed) :])
        wanted = glob.compile(rest, flags=_GLOB)
        deeper = "/" in rest or "**" in rest
        for here, folders, names in os.walk(top):
            self.check_time()
            folders[:] = sorted(it for it in folders if deeper and _is_searched(Path(here, it)))
            below = "".join(f"{it}/" for it in Path(here).relative_to(top).parts)
            for name in sorted(names):
                self.check_time()
                if wanted.match(below + name) and self.guard.readable(path := Path(here, name)):
                    yield path

    def listing(self, lines: Iterable[str], most: int) -> str:
        kept = _first(lines, most, self.limit)
        more = ["[There is more. Narrow the search.]"] if kept.more else []
        return "\n".join(kept.lines + more) or "Nothing found."


class FileTool(BaseModel):
    @abstractmethod
    def run(self, job: _Job) -> str: ...


class Read(FileTool):
    """Read a text, PDF or Office file, with line numbers."""

    file_path: str
    offset: int = Field(1, ge=0, description="First line")
    limit: int = Field(2000, ge=1, description="Number of lines")

    def run(self, job: _Job) -> str:
        text, garbled = text_of(job.find(self.file_path))
        lines = _split(text)
        start = max(self.offset, 1)
        numbered = (f"{n}\t{lines[n - 1]}" for n in range(start, len(lines) + 1))
        kept = _first(numbered, self.limit, job.limit - len(NOT_UTF8) * garbled)
        if kept.more:
            kept.lines.append(f"[{len(lines)} lines. Go on at offset {start + len(kept.lines)}.]")
        return "\n".join(kept.lines + [NOT_UTF8] * garbled) or f"[The file has {len(lines)} lines.]"


class Glob(FileTool):
    """List files by a pattern such as **/*.md."""

    pattern: str = Field(min_length=1)
    path: str = Field(".", description="Folder")

    def run(self, job: _Job) -> str:
        found = job.files(job.find(self.path), self.pattern)
        return job.listing(map(job.shown, found), 200)


class Grep(FileTool):
    """Search files for lines that match a regular expression."""

    pattern: str
    path: str = Field(".", description="File or folder")
    glob: str = Field("*", description="Such as *.py")
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches"
    ignore_case: bool = Field(False, alias="-i", description="Ignore case")
    context: int = Field(0, alias="-C", ge=0, description="Lines of context")
    head_limit: int = Field(200, ge=0)

    def run(self, job: _Job) -> str:
        pattern = f"(?i){self.pattern}" if self.ignore_case else self.pattern
        wanted = finder(pattern)
        top = job.find(self.path)
        files: Iterable[Path]
        if top.is_dir():
            named = self.glob if "/" in self.glob else f"**/{self.glob or '*'}"
            found = filter(may_match(pattern), job.files(top, named))
            files = filterfalse(kinds.is_document, found)  # too slow to open, unless named
        elif job.guard.readable(top):
            text_of(top)  # a file that was named gets its error; others are skipped
            files = [top]
        else:
            files = []
        lines = (line for path in files for line in self._search(path, wanted, job))
        return job.listing(lines, self.head_limit or job.limit)

    def _search(self, path: Path, wanted: Callable[[str], bool], job: _Job) -> Iterator[str]:
        try:
            lines = _split(text_of(path)[0])
        except (OSError, ToolError):
            return
        hits = []
        for index, line in enumerate(lines):
            job.check_time()
            if wanted(line):
                hits.append(index)
        name = job.shown(path)
        if self.output_mode == "content":
            end = 0
            for hit in hits:
                start, end = max(hit - self.context, end), min(hit + self.context + 1, len(lines))
                yield from (f"{name}:{n + 1}:{lines[n][:MAX_MATCH]}" for n in range(start, end))
        elif hits:
            yield f"{name}:{len(hits)}" if self.output_mode == "count" else name


class Edit(FileTool):
    """Replace exact text in a file. It must occur once, unless replace_all is set."""

    file_path: str
    old_string: str = Field(min_length=1)
    new_string: str
    replace_all: bool = False

    def run(self, job: _Job) -> str:
        path = job.find(self.file_path)
        text = bytes_of(path).decode(errors="surrogateescape")
        old, new = _unix(self.old_string), _unix(self.new_string)  # as the model saw the file
        around = _unix(text).split(old)
        count = len(around) - 1
        if not count:
            raise ToolError("old_string is not in the file. Read it, and copy the text exactly.")
        if count > 1 and not self.replace_all:
            raise ToolError(f"old_string occurs {count} times. Give more of it, or replace_all.")
        if len(text) + count * len(new) > 2 * MAX_FILE:
            raise ToolError("The file would grow too large.")
        usual = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        _save(path, new.replace("\n", usual).join(_with_endings(around, old, text)))
        return f"Edited {job.shown(path)}."


class Write(FileTool):
    """Create or overwrite a file."""

    file_path: str
    content: str

    def run(self, job: _Job) -> str:
        path = job.find(self.file_path)
        _save(path, self.content)
        return f"Wrote {job.shown(path)}."


FILE_TOOLS: dict[str, type[FileTool]] = {
    "Read": Read,
    "Grep": Grep,
    "Glob": Glob,
    "Edit": Edit,
    "Write": Write,
}


async def use_file_tool(
    name: str,
    arguments: Mapping[str, Any],
    workspace: Path,
    guard: Guard,
    limit: int = MAX_RESULT,
    *,
    images: bool = False,
) -> ToolUse:
    """Ask the guard, run one of FILE_TOOLS, and record it. `limit` is in characters.

    With `images`, Read shows the model an image file.
    """

    async def run(tool: FileTool) -> Result:
        job = _Job(workspace, guard, limit)
        try:
            if isinstance(tool, Edit | Write):
                return Result(tool.run(job))  # in a thread, it could write after a cancel
            if images and isinstance(tool, Read) and is_image(tool.file_path):
                return await asyncio.to_thread(picture_of, job.find(tool.file_path))
            return Result(await asyncio.to_thread(tool.run, job))
        except OSError as error:
            raise ToolError(f"{name} failed: {error.strerror}.") from None
        except (ValueError, RuntimeError, PatternLimitException) as error:
            raise ToolError(f"{name} failed: {error}.") from None
        finally:
            job.deadline = 0  # stops the thread if we were cancelled

    return await use_tool(FILE_TOOLS[name], arguments, guard, run, limit)


@dataclass(frozen=True)
class _Kept:
    lines: list[str]
    more: bool


def _first(lines: Iterable[str], most: int, limit: int) -> _Kept:
    """As many lines as fit in `limit` characters, with room for a note. At least one."""
    kept: list[str] = []
    room = limit - 100
    for line in lines:
        if kept and (len(kept) == most or len(line) > room):
            return _Kept(kept, more=True)
        kept.append(line if len(line) <= room else f"{line[:room]} [line cut]")
        room -= len(line) + 1
    return _Kept(kept, more=False)


def _is_searched(folder: Path) -> bool:
    """pytest, mypy, Ruff and Cargo, among others, mark their caches with this file."""
    return folder.name not in _NOT_SEARCHED and not os.path.lexists(folder / "CACHEDIR.TAG")


def _is_literal(part: str) -> bool:
    return not glob.is_magic(part, flags=_GLOB)


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def _with_endings(pieces: list[str], between: str, original: str) -> Iterator[str]:
    """The pieces left by splitting `_unix(original)`, each line with the ending that it had."""
    endings = iter(re.findall(r"\r?\n", original))
    for piece in pieces:
        yield re.sub("\n", lambda _: next(endings), piece)
        list(islice(endings, between.count("\n")))


def _split(text: str) -> list[str]:
    lines = _unix(text).split("\n")
    return lines if lines[-1] else lines[:-1]


def _save(path: Path, text: str) -> None:
    """Replace a file whole or not at all, so that a full disk loses nothing."""
    path = path.resolve()
    if path != path.resolve():  # at a symlink loop `resolve` stops early, in the guard too
        raise ToolError("The path has a loop of symbolic links.")
    refuse_special(path)
    if path.exists() and not os.access(path, os.W_OK):
        raise ToolError(f"{path.name} is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        draft.write_bytes(text.encode(errors="surrogateescape"))
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
