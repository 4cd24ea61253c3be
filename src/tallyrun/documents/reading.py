"""Any file that a person would call a document, as text."""

import hashlib
import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from tallyrun.documents import child, kinds
from tallyrun.documents.model import (
    MAX_BYTES,
    MAX_TEXT,
    Document,
    Refused,
    Sheet,
    Unreadable,
)
from tallyrun.errors import UsageError
from tallyrun.util.installed import require_extra

T = TypeVar("T")
R = TypeVar("R")

CORES = os.cpu_count() or 1
REMEMBERED = 20_000_000  # characters: an agent reads a long document in many parts

_recent: OrderedDict[bytes, Document] = OrderedDict()  # by the digest of the file
_lock = threading.Lock()
_cores = threading.Semaphore(CORES)  # a fan-out may ask for a thousand at once


def read(path: Path, name: str | None = None) -> Document:
    """A PDF, Word, PowerPoint or Excel file. Raises Unreadable, which calls it `name`."""
    with naming(name or path.name):
        data = content(path)
    return parse(data, name or path.name)


def parse(data: bytes, name: str) -> Document:
    """As `read`, for what was downloaded."""
    key = hashlib.sha256(data).digest()
    if known := _recent.get(key):
        return known
    with naming(name):
        found = in_child(kinds.reader_for(data, kinds.suffix_of(name)), data)
        sheets = [Sheet(**it) for it in found.pop("sheets")]
    document = Document(**found, sheets=sheets)
    with _lock:
        _recent[key] = document
        while sum(len(it.text) for it in _recent.values()) > REMEMBERED:
            _recent.popitem(last=False)
    return document


def read_text(path: Path, name: str | None = None, encoding: str | None = None) -> Document:
    """A document, or a text file. `encoding` is that of text which is not UTF-8."""
    if kinds.is_document(path):
        return read(path, name)
    with naming(name or path.name):
        data = content(path, MAX_TEXT)
        with suppress(Refused):
            return Document(decode(data, None))
        return Document(decode(data, encoding))


def decode(data: bytes, encoding: str | None) -> str:
    """Text with plain line endings and no BOM. Raises Refused: an encoding is never guessed."""
    with suppress(UnicodeError):
        if "\0" not in (text := data.decode(encoding or "utf-8")):  # as in UTF-16 read wrongly
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if encoding:
        raise Refused(f"is not {encoding} text. Correct `encoding`, or save it as UTF-8.")
    raise Refused(
        "is not UTF-8 text. Save it as UTF-8, or give `encoding`, such as cp949 (Korean), "
        "cp1252 (Western) or utf-16."
    )


def require_encoding(encoding: object) -> None:
    try:
        "a".encode(encoding or "utf-8")  # type: ignore[arg-type]
    except (LookupError, TypeError, ValueError):
        remedy = "Give one such as cp949, cp1252, shift_jis or utf-16."
        raise UsageError(f"There is no encoding {encoding!r}. {remedy}") from None


def content(path: Path, most: int = MAX_BYTES) -> bytes:
    try:
        if path.exists() and not path.is_file():  # opening a FIFO would wait for ever
            raise Refused("is not a regular file. Name a file.")
        if path.stat().st_size > most:
            raise Refused(f"is over {most:,} bytes. Split it up.")
        return path.read_bytes()
    except OSError as error:
        raise Refused(f"cannot be read: {error.strerror}. Check its path.") from None


def read_ahead(read_one: Callable[[T], R], files: Iterable[T]) -> Iterator[Future[R]]:
    """In order, with a file under way on each core. A caller that stops early wastes no more."""
    under_way: deque[Future[R]] = deque()
    with ThreadPoolExecutor(CORES) as pool:
        for file in files:
            under_way.append(pool.submit(read_one, file))
            if len(under_way) > CORES:
                yield under_way.popleft()
        yield from under_way


def in_child(reader: str, data: bytes) -> Any:
    try:
        require_extra("documents", "Reading it")
    except UsageError as error:
        raise Refused(f"was not read. {error}") from None
    with _cores:
        return child.parse(reader, data)


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise Unreadable(f"{name} {error}") from None
