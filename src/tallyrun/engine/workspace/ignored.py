"""Files in a worktree that no commit holds, and that must outlast it: mostly those git ignores."""

import asyncio
import json
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from tallyrun.engine.workspace.git import BY_PRODUCTS, Git, unquote
from tallyrun.util.files import write_atomically

_CACHES = (
    *(it.rstrip("/") for it in BY_PRODUCTS),
    *(".cache", ".eslintcache", ".gradle", ".next", ".nox", ".nuxt", ".parcel-cache"),
    *(".pnpm-store", ".terraform", ".turbo", "*.pyc", "*.tsbuildinfo"),
)
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")  # a folder that holds one can be made again
_DISPOSABLE = "tallyrun-disposable"


@asynccontextmanager
async def disposable(git: Git) -> AsyncIterator[None]:
    """For set-up and tests: the ignored files that the block writes are not worth keeping."""
    before = await _written(git)
    try:
        yield
    finally:
        new = dict((await _written(git)).items() - before.items())
        record = await git.own_file(_DISPOSABLE)
        write_atomically(record, json.dumps(_read(record) | new).encode())


async def worth_keeping(git: Git) -> dict[str, int]:
    """Their paths from the top of the worktree, each with the time that it was last written."""
    spare = _read(await git.own_file(_DISPOSABLE))
    return dict((await _written(git)).items() - spare.items())


def move(source: Path, names: list[str], target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source / name, target / name)


def copy_unchanged(source: Path, files: dict[str, int], target: Path) -> bool:
    """Copy all of them, or none if any is gone or has been written since."""
    if _times(source, list(map(Path, files))) != files:
        return False
    for name in files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).unlink(missing_ok=True)
        shutil.copy2(source / name, target / name, follow_symlinks=False)
    return True


async def copy_kept(worktree: Path, kept: Path, target: Path) -> None:
    """Those of a worktree that is still there, or that were `kept` when it was removed."""
    if (worktree / ".git").is_file():
        source, names = worktree, list(await worth_keeping(Git(worktree)))
    else:
        source, names = kept, files_in(kept)
    await asyncio.to_thread(copy_unchanged, source, _times(source, list(map(Path, names))), target)


def files_in(folder: Path) -> list[str]:
    return sorted(str(it.relative_to(folder)) for it in _walk(folder))


def _read(record: Path) -> dict[str, int]:
    return dict(json.loads(record.read_text())) if record.exists() else {}


async def _written(git: Git) -> dict[str, int]:
    others = ("ls-files", "--others", "--exclude-standard")
    names = set(await git.quoted(*others, "--ignored", "--directory"))
    # Git commits nothing from a repository that a step made or cloned inside this one.
    names.update(it for it in await git.quoted(*others) if it.strip('"').endswith("/"))
    paths = [unquote(it, "surrogateescape") for it in names]
    return await asyncio.to_thread(_times, git.folder, paths)


def _times(top: Path, paths: list[Path]) -> dict[str, int]:
    outside_caches = (it for it in paths if not any(_is_cache(top / up) for up in it.parents[:-1]))
    files = (file for it in outside_caches for file in _walk(top / it))
    return {str(it.relative_to(top)): it.lstat().st_mtime_ns for it in files}


def _walk(path: Path) -> Iterator[Path]:
    if _is_cache(path):
        return
    if path.is_symlink() or path.is_file():
        yield path
    elif path.is_dir():
        for inner in path.iterdir():
            yield from _walk(inner)


def _is_cache(path: Path) -> bool:
    named = any(fnmatchcase(path.name, it) for it in _CACHES)
    return named or any(os.path.lexists(path / it) for it in _CACHE_MARKS)
