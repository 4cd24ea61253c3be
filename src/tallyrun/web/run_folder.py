"""Reading a run's folder. Agents write there, so no link is ever followed."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tallyrun.definition.run_files import GENERATED


@dataclass(frozen=True)
class Entry:
    path: str  # inside the run's folder
    size: int | None  # None for a folder

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_record(self) -> bool:
        """Whether every run has it, as opposed to what this pipeline made."""
        return self.path in GENERATED


def entries(folder: Path, inside: str = "") -> list[Entry]:
    """The files and folders in one of its folders, those that the pipeline made first."""
    found = []
    with _opened(folder, inside) as descriptor, os.scandir(descriptor) as listing:
        for it in listing:
            path = f"{inside}/{it.name}" if inside else it.name
            with suppress(FileNotFoundError):  # a run that is going may have removed it
                if it.is_dir(follow_symlinks=False):
                    found.append(Entry(path, None))
                elif it.is_file(follow_symlinks=False):
                    found.append(Entry(path, it.stat(follow_symlinks=False).st_size))
    return sorted(found, key=lambda it: (it.is_record, it.size is None, it.path))


def open_file(folder: Path, inside: str) -> BinaryIO:
    """Raises OSError unless it is an ordinary file."""
    with _opened(folder, inside) as descriptor:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise FileNotFoundError(inside)
        return os.fdopen(os.dup(descriptor), "rb")


@contextmanager
def _opened(folder: Path, inside: str) -> Iterator[int]:
    """Opens one name at a time, so that a link cannot be put in after a check."""
    with ExitStack() as stack:
        here = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, here)
        for name in inside.split("/") if inside else ():
            if name in ("", ".", "..") or "\0" in name:
                raise FileNotFoundError(inside)
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            here = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=here)
            stack.callback(os.close, here)
        yield here
