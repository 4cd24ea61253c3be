"""Read, Grep, Glob, Edit and Write, with Claude Code's names and arguments.

Each class's docstring and fields are what the model is told, so every word costs money.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import Field
from wcmatch._wcparse import PatternLimitException

from tallyrun.runtimes.protocol import Guard, ToolUse
from tallyrun.runtimes.tools.execute import MAX_RESULT, Result, ToolError, use_tool
from tallyrun.runtimes.tools.file_search import Glob, Grep
from tallyrun.runtimes.tools.file_text import (
    MAX_FILE,
    NOT_UTF8,
    bytes_of,
    is_image,
    picture_of,
    refuse_special,
    text_of,
)
from tallyrun.runtimes.tools.file_tool import FileTool, Job, first_lines, split_lines, unix


class Read(FileTool):
    """Read a text, PDF or Office file, with line numbers."""

    file_path: str
    offset: int = Field(1, ge=0, description="First line")
    limit: int = Field(2000, ge=1, description="Number of lines")

    def run(self, job: Job) -> str:
        text, garbled = text_of(job.find(self.file_path))
        lines = split_lines(text)
        start = max(self.offset, 1)
        numbered = (f"{n}\t{lines[n - 1]}" for n in range(start, len(lines) + 1))
        kept = first_lines(numbered, self.limit, job.limit - len(NOT_UTF8) * garbled)
        if kept.more:
            kept.lines.append(f"[{len(lines)} lines. Go on at offset {start + len(kept.lines)}.]")
        return "\n".join(kept.lines + [NOT_UTF8] * garbled) or f"[The file has {len(lines)} lines.]"


class Edit(FileTool):
    """Replace exact text in a file. It must occur once, unless replace_all is set."""

    file_path: str
    old_string: str = Field(min_length=1)
    new_string: str
    replace_all: bool = False

    def run(self, job: Job) -> str:
        path = job.find(self.file_path)
        text = bytes_of(path).decode(errors="surrogateescape")
        old, new = unix(self.old_string), unix(self.new_string)  # as the model saw the file
        around = unix(text).split(old)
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

    def run(self, job: Job) -> str:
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
        job = Job(workspace, guard, limit)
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


def _with_endings(pieces: list[str], between: str, original: str) -> Iterator[str]:
    """The pieces left by splitting `unix(original)`, each line with the ending that it had."""
    endings = iter(re.findall(r"\r?\n", original))
    for piece in pieces:
        yield re.sub("\n", lambda _: next(endings), piece)
        list(islice(endings, between.count("\n")))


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
