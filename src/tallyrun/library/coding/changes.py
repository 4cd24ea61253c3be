"""What changed between two trees. Files are compared as blobs, which no attribute can hide."""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from tallyrun.engine.jobs.perform import gather_or_cancel
from tallyrun.engine.workspace.git import Git
from tallyrun.errors import StepFailed
from tallyrun.util.secret_files import is_secret

MAX_FILES = 3000
MAX_FILE = 2 * 2**20
MAX_TOTAL = 64 * 2**20

LOCK_FILES = frozenset(
    {
        *("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock"),
        *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "Cargo.lock", "go.sum"),
        *("Gemfile.lock", "composer.lock"),
    }
)
_MEDIA = re.compile(
    r".*\.(png|jpe?g|gif|webp|avif|ico|bmp|tiff?|pdf|woff2?|[ot]tf|eot|mp[34]|wav|ogg|webm|mov)",
    re.IGNORECASE | re.DOTALL,
)
_RAW = re.compile(r":(\d+) (\d+) (\w+) (\w+) ([A-Z])\d*")
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(,0)?")
_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_MODES = {"100755": "executable", "120000": "symbolic link"}
_SUBMODULE = "160000"

Unread = Literal["secret", "lock file", "media", "binary", "over 2 MB", "submodule"]


class Line(NamedTuple):
    mark: str  # "+", "-", " ", or "@" for a gap
    number: int  # in the new file; for a removed line, that of the next one
    text: str


@dataclass(frozen=True)
class Change:
    path: str  # from the top of the repository
    old_path: str
    status: str
    modes: tuple[str, str]
    blobs: tuple[str, str]
    lines: tuple[Line, ...] = ()
    unread: Unread | None = None  # why there are no lines

    @property
    def kind(self) -> str | None:
        """What the file has become, where its lines do not show that."""
        return _MODES.get(self.modes[1]) if self.modes[0] != self.modes[1] else None

    def texts(self, mark: str) -> list[str]:
        return [line.text for line in self.lines if line.mark == mark]

    def path_from(self, inside: Path) -> str:
        """As seen from a folder of the repository."""
        return os.path.relpath(f"/{self.path}", f"/{inside}")


async def between(git: Git, old: str, new: str, context: int = 0) -> list[Change]:
    listing = ("diff-tree", "-r", "-M", "--raw", "--no-abbrev", "--ignore-submodules=none")
    changes = list(_listed(iter(await git.names(*listing, old, new))))
    if len(changes) > MAX_FILES:
        raise StepFailed(too_big(f"{len(changes):,} files", f"{MAX_FILES:,}"))
    sizes = await _sizes(git, changes)
    changes = [replace(it, unread=_unread(it, sizes)) for it in changes]
    total = sum(sizes.get(blob, 0) for it in changes if not it.unread for blob in it.blobs)
    if total > MAX_TOTAL:
        raise StepFailed(too_big(f"{total // 2**20} MB of files", f"{MAX_TOTAL // 2**20}"))
    empty = await git("hash-object", "-w", "--stdin")
    turns = asyncio.Semaphore(8)

    async def read(change: Change) -> Change:
        blobs = [blob if blob in sizes else empty for blob in change.blobs]
        if change.unread or blobs[0] == blobs[1]:
            return change
        async with turns:
            patch = await git.diff("--text", f"--unified={context}", *blobs)
        if _is_binary(patch):
            return replace(change, unread="media" if _MEDIA.fullmatch(change.path) else "binary")
        return replace(change, lines=tuple(_lines(patch)))

    return await gather_or_cancel(map(read, changes))


def too_big(size: str, most: str) -> str:
    return f"The change has {size}, and the limit is {most}. Check the base, or split the change."


def _listed(fields: Iterator[str]) -> Iterator[Change]:
    for header in fields:
        entry = _RAW.fullmatch(header)
        assert entry, header
        old_path = next(fields)
        path = next(fields) if entry[5] == "R" else old_path
        status = _STATUS.get(entry[5], "changed")
        yield Change(path, old_path, status, (entry[1], entry[2]), (entry[3], entry[4]))


async def _sizes(git: Git, changes: list[Change]) -> dict[str, int]:
    blobs = "".join(f"{blob}\n" for it in changes for blob in it.blobs if blob.strip("0"))
    found = re.findall(r"(\w+) blob (\d+)", await git("cat-file", "--batch-check", stdin=blobs))
    return {blob: int(size) for blob, size in found}


def _unread(change: Change, sizes: dict[str, int]) -> Unread | None:
    if is_secret(Path(change.path)) or is_secret(Path(change.old_path)):
        return "secret"
    if _SUBMODULE in change.modes:
        return "submodule"
    if PurePosixPath(change.path).name in LOCK_FILES:
        return "lock file"
    if change.blobs[0] != change.blobs[1] and any(sizes.get(b, 0) > MAX_FILE for b in change.blobs):
        return "media" if _MEDIA.fullmatch(change.path) else "over 2 MB"
    return None


def _is_binary(patch: str) -> bool:
    """Git goes by a single NUL, so one in a comment would hide a whole source file."""
    return "\0" in patch and patch.count("\0") + patch.count("\ufffd") > max(2, len(patch) / 50)


def _lines(patch: str) -> Iterator[Line]:
    number = None
    for row in patch.split("\n"):
        if hunk := _HUNK.match(row):
            number = int(hunk[1]) + bool(hunk[2])
            yield Line("@", number, row.partition(" @@")[2].strip())
        elif number is not None and not row.startswith("\\"):
            yield Line(row[:1] or " ", number, row[1:].removesuffix("\r"))
            number += not row.startswith("-")
