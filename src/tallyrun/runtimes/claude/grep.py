"""Taking unreadable files out of what the CLI's Grep found.

Ripgrep is asked for everything, and the page that the model wanted is cut after filtering.
Otherwise totals and page boundaries would reveal what matched in the hidden files.
"""

import os
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

PAGE = 250  # the CLI's default

_AFTER_NAME = re.compile(r"(?=([:-])\d+(?:\1|$))")


def whole_search(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The same search, unpaged, and with the line numbers that show where a file's name ends."""
    return {**arguments, "head_limit": 0, "offset": 0, "-n": True}


def readable_part(
    found: Mapping[str, Any],
    arguments: Mapping[str, Any],
    workspace: Path,
    readable: Callable[[Path], bool],
) -> dict[str, Any]:
    """Grep's output, rebuilt from the lines of readable files, for the model's `arguments`."""
    allowed = cache(lambda name: readable(workspace / name))
    exists = cache(lambda name: os.path.isfile(workspace / name))  # noqa: PTH113 - never raises
    target = str(arguments.get("path") or ".")

    def shown(line: str) -> bool:
        if exists(target):  # the lines of a single file need not carry its name
            return bool(allowed(target))
        # A name can hold ":1:" too, so every file that the line could be from must be readable.
        names = [line[: end.start()] for end in _AFTER_NAME.finditer(line)]
        files = list(filter(exists, names))
        return bool(files) and all(map(allowed, files))

    mode = found.get("mode", "files_with_matches")
    if mode == "files_with_matches":
        names, paging = _page(list(filter(allowed, found["filenames"])), arguments)
        return {"mode": mode, "filenames": names, "numFiles": len(names), **paging}
    lines, paging = _page(list(filter(shown, found.get("content", "").split("\n"))), arguments)
    output = {"mode": mode, "filenames": [], "content": "\n".join(lines), **paging}
    if mode == "count":
        matches = sum(int(line.rpartition(":")[2] or 0) for line in lines)
        return output | {"numFiles": len(lines), "numMatches": matches}
    return output | {"numFiles": 0, "numLines": len(lines)}


def _page(entries: list[str], arguments: Mapping[str, Any]) -> tuple[list[str], dict[str, int]]:
    offset = max(0, int(arguments.get("offset") or 0))
    size = max(0, int(arguments.get("head_limit", PAGE))) or len(entries)
    paging = {"appliedLimit": size} if len(entries) > offset + size else {}
    return entries[offset : offset + size], paging | ({"appliedOffset": offset} if offset else {})
