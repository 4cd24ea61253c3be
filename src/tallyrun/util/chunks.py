"""Content-defined chunking: texts that share a long passage also share most of its chunks."""

import re
import zlib
from collections.abc import Iterator
from hashlib import sha256

_SHORTEST, _TYPICAL, _LONGEST = 1024, 2048, 16_384  # characters
_CLAUSE = re.compile(r"[^.,]{1,1000}.?|.", re.DOTALL)


def split(text: str) -> list[str]:
    """Where a chunk ends depends on the line before it, so an insertion moves no later end."""
    chunks, start, end = [], 0, 0
    for piece in _pieces(text):
        end += len(piece)
        size = end - start
        if size >= _LONGEST or (
            size >= _SHORTEST and zlib.crc32(_encoded(piece)) % _TYPICAL < len(piece)
        ):
            chunks.append(text[start:end])
            start = end
    return [*chunks, text[start:]] if start < end else chunks


def digest(chunk: str) -> str:
    return sha256(_encoded(chunk)).hexdigest()[:24]


def _pieces(text: str) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        yield from _CLAUSE.findall(line) if len(line) > _SHORTEST else (line,)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
