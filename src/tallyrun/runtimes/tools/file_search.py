"""Glob and Grep. Each class's docstring and fields are what the model is told."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Literal

from pydantic import Field
from pydantic_core import SchemaError, SchemaValidator, core_schema
from wcmatch import glob

from tallyrun.documents import kinds
from tallyrun.runtimes.tools.execute import ToolError
from tallyrun.runtimes.tools.file_text import bytes_of, text_of
from tallyrun.runtimes.tools.file_tool import FileTool, Job, first_lines, split_lines, unix

MAX_MATCH = 500  # characters shown of a line that Grep found

_GLOB = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
_NOT_SEARCHED = {".git", ".venv", "node_modules", "__pycache__"}
# These can match a line by itself, and yet not match the same line inside a longer text.
_NEEDS_ONE_LINE = re.compile(r"\\[Az]|\(\?[a-zA-Z]*[-R]")


class Glob(FileTool):
    """List files by a pattern such as **/*.md."""

    pattern: str = Field(min_length=1)
    path: str = Field(".", description="Folder")

    def run(self, job: Job) -> str:
        found = _files(job, job.find(self.path), self.pattern)
        return _listing(job, map(job.shown, found), 200)


class Grep(FileTool):
    """Search files for lines that match a regular expression."""

    pattern: str
    path: str = Field(".", description="File or folder")
    glob: str = Field("*", description="Such as *.py")
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches"
    ignore_case: bool = Field(False, alias="-i", description="Ignore case")
    context: int = Field(0, alias="-C", ge=0, description="Lines of context")
    head_limit: int = Field(200, ge=0)

    def run(self, job: Job) -> str:
        pattern = f"(?i){self.pattern}" if self.ignore_case else self.pattern
        wanted = _finder(pattern)
        top = job.find(self.path)
        texts: Iterable[tuple[str, str]] = []
        if top.is_dir():
            named = self.glob if "/" in self.glob else f"**/{self.glob or '*'}"
            texts = _texts_that_may_match(_files(job, top, named), pattern)
        elif job.guard.readable(top):
            texts = [(str(top), text_of(top)[0])]
        lines = (line for path, text in texts for line in self._search(path, text, wanted, job))
        return _listing(job, lines, self.head_limit or job.limit)

    def _search(
        self, path: str, text: str, wanted: Callable[[str], bool], job: Job
    ) -> Iterator[str]:
        lines, hits = split_lines(text), []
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


def _files(job: Job, folder: Path, pattern: str) -> Iterator[str]:
    """The readable files that match, in order. Links to folders are not followed."""
    parts = PurePath(pattern).parts
    fixed = list(takewhile(_is_literal, parts[:-1]))
    top, rest = folder.joinpath(*fixed), "/".join(parts[len(fixed) :])
    wanted = glob.compile(rest, flags=_GLOB)
    deeper = "/" in rest or "**" in rest
    for here, folders, names in os.walk(top):
        job.check_time()
        folders[:] = sorted(it for it in folders if deeper and _is_searched(Path(here, it)))
        below = "".join(f"{it}/" for it in Path(here).relative_to(top).parts)
        matching = sorted(it for it in names if wanted.match(below + it))
        for name in job.guard.readable_in(Path(here), matching):
            job.check_time()
            yield f"{here}/{name}"


def _listing(job: Job, lines: Iterable[str], most: int) -> str:
    kept = first_lines(lines, most, job.limit)
    more = ["[There is more. Narrow the search.]"] if kept.more else []
    return "\n".join(kept.lines + more) or "Nothing found."


def _finder(pattern: str) -> Callable[[str], bool]:
    """Rust's regex, by way of pydantic: ripgrep's syntax, and linear time for any pattern."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except SchemaError as error:
        raise ToolError(str(error).rpartition("SchemaError: ")[2]) from None


def _texts_that_may_match(files: Iterable[str], pattern: str) -> Iterator[tuple[str, str]]:
    """Each with its path. Documents are too slow to open, so Grep reads one only if it is named."""
    # If this fails on the whole text, which is quick, none of its lines match.
    worth_searching = bool if _NEEDS_ONE_LINE.search(pattern) else _finder(f"(?m){pattern}")
    for path in files:
        try:
            text = bytes_of(path).decode("utf-8-sig", errors="replace")
        except (OSError, ToolError):
            continue
        if worth_searching(unix(text)) and not kinds.is_document(path):
            yield path, text


def _is_searched(folder: Path) -> bool:
    """pytest, mypy, Ruff and Cargo, among others, mark their caches with this file."""
    return folder.name not in _NOT_SEARCHED and not os.path.lexists(folder / "CACHEDIR.TAG")


def _is_literal(part: str) -> bool:
    return not glob.is_magic(part, flags=_GLOB)
