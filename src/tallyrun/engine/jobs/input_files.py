"""`input_files`: telling whether the files that a command or function reads have changed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tallyrun.engine.limits.file_access import FileAccess, confine
from tallyrun.engine.limits.origins import Untrusted
from tallyrun.errors import StepFailed

MAX_FILES = 100_000  # for one path; any further ones are not looked at


def fingerprint(paths: Sequence[str], access: FileAccess) -> str:
    """A digest of names, sizes and times. Raises StepFailed if there is no such file at all."""
    found = []
    for path in paths:
        for file in islice(_files_named(path, access), MAX_FILES):
            with suppress(OSError):  # a broken link, or a file that has just been deleted
                facts = file.stat()
                found.append((str(file), facts.st_size, facts.st_mtime_ns))
    if not found:
        raise StepFailed(f"There is no file in {', '.join(paths)}.")
    return hashlib.sha256(ascii(sorted(found)).encode()).hexdigest()[:32]


def _files_named(path: str, access: FileAccess) -> Iterator[Path]:
    """By a file's name, a folder's, or a glob."""
    from wcmatch import glob

    top = access.workspace / os.path.expanduser(path)  # noqa: PTH111 (Path's may raise)
    magic = glob.is_magic(path, flags=glob.BRACE) and not os.path.lexists(top)
    if untrusted := isinstance(path, Untrusted):
        confine(path, access, glob=magic)
    if not magic:
        return _files(top)
    found = access.glob(path)
    return (access.workspace / it for it in found if not (untrusted and access.refusal(it)))


def _files(top: Path) -> Iterator[Path]:
    """Hidden files are left out: editors and file managers change them all the time."""
    if not top.is_dir():
        yield top
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(it for it in inner if not it.startswith("."))
        yield from (Path(folder, it) for it in sorted(names) if not it.startswith("."))
