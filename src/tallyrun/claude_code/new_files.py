"""Adding files to a user's folder: all of them or none, and never over one of theirs."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from tallyrun.errors import UsageError

FILES = Path(__file__).with_name("files")


def shipped(name: str) -> str:
    return (FILES / name).read_text(encoding="utf-8")


def add_files(folder: Path, texts: Mapping[str, str], remedy: str) -> list[Path]:
    """Returns the files that were new. One that already holds the same text is left as it is."""
    wanted = {folder / name: text for name, text in texts.items()}
    new = [path for path in wanted if not os.path.lexists(path)]
    if taken := [str(it) for it in wanted if it not in new and not _holds(it, wanted[it])]:
        listed = "".join(f"\n  {path}" for path in taken)
        raise UsageError(f"Nothing was written, as these exist and differ:{listed}\n{remedy}")
    try:
        with ExitStack() as undo:
            for path in new:
                for parent in reversed([it for it in path.parents if not it.is_dir()]):
                    parent.mkdir()
                    undo.callback(parent.rmdir)
                with path.open("x", encoding="utf-8", errors="replace") as file:
                    undo.callback(path.unlink)
                    file.write(wanted[path])
            undo.pop_all()
    except OSError as error:
        raise UsageError(
            f"Nothing was written: cannot make {error.filename or folder} ({error.strerror}). "
            "Choose a folder that you can write in."
        ) from None
    return new


def _holds(path: Path, text: str) -> bool:
    """Git may have given the file other line ends."""
    with suppress(OSError, UnicodeError):
        found = path.read_text(encoding="utf-8-sig") if path.is_file() else None
        return found is not None and found.splitlines() == text.splitlines()
    return False
