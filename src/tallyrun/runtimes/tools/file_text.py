"""What the file tools see of a file."""

import io
import os
import stat
from pathlib import Path

from tallyrun.documents import kinds, reading
from tallyrun.documents.model import Unreadable
from tallyrun.runtimes.protocol import Image
from tallyrun.runtimes.tools.execute import Result, ToolError

MAX_FILE = 32 * 2**20
NOT_UTF8 = "[The file is not UTF-8: each \N{REPLACEMENT CHARACTER} stands for lost text. Say so.]"


def text_of(path: Path) -> tuple[str, bool]:
    """Its text, and whether some of it could not be decoded."""
    try:
        if kinds.is_document(path):
            return reading.read(path).annotated, False
        return (data := bytes_of(path)).decode("utf-8-sig"), False
    except Unreadable as error:
        raise ToolError(str(error)) from None
    except UnicodeDecodeError:  # source code often has one stray byte, in a comment
        return data.decode("utf-8-sig", errors="replace"), True


def is_image(name: str) -> bool:
    return kinds.suffix_of(name) in (".png", ".jpg", ".jpeg", ".gif", ".webp")


def picture_of(path: Path) -> Result:
    refuse_special(path)
    try:
        with reading.naming(path.name):
            fitted = reading.in_child("attachment", reading.content(path))
    except Unreadable as error:
        raise ToolError(str(error)) from None
    return Result(f"[An image: {path.name}]", images=(Image(fitted["type"], fitted["data"]),))


def bytes_of(path: str | Path) -> bytes:
    about = os.stat(path)  # noqa: PTH116  Grep comes here for each file, and a Path is slow to make
    if not stat.S_ISREG(about.st_mode):
        refuse_special(Path(path))
    if about.st_size > MAX_FILE:
        raise ToolError(f"{Path(path).name} is larger than {MAX_FILE // 2**20} MB.")
    with io.FileIO(path) as file:
        data = file.readall()
    if b"\0" in data:
        raise ToolError(f"{Path(path).name} is not UTF-8 text.")
    return data


def refuse_special(path: Path) -> None:
    if path.exists() and not path.is_file():  # opening a FIFO would wait for ever
        raise ToolError(f"{path.name} is {'a folder' if path.is_dir() else 'not a regular file'}.")
