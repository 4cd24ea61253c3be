"""Read, for the documents that the CLI cannot open or would send whole.

The CLI refuses an Office file by its name, before any hook is asked. So the agent is told to add
".md", and that name is led to the file's text.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tallyrun.documents import kinds, reading
from tallyrun.documents.media import PICTURE_TOKENS
from tallyrun.documents.model import Document, Scanned, Unreadable
from tallyrun.runtimes.claude.reservations import MEDIA
from tallyrun.util.installed import has_extra

HINT = "To read a Word, PowerPoint or Excel file as text, add .md to its path: report.docx.md"

Arguments = Mapping[str, Any]


def needs_hint(arguments: Arguments | None) -> bool:
    name = str((arguments or {}).get("file_path"))
    return kinds.is_document(name) and kinds.suffix_of(name) != ".pdf"


def meant(arguments: Arguments, workspace: Path) -> Arguments:
    """With the document's own path, which is what the guard must judge."""
    name = str(arguments.get("file_path"))
    if kinds.is_document(name.removesuffix(".md")) and not os.path.lexists(_path(name, workspace)):
        return {**arguments, "file_path": name.removesuffix(".md")}
    return arguments


def redirected(arguments: Arguments, workspace: Path, folder: Path) -> Arguments:
    """The arguments that make the CLI read a document. Raises Unreadable."""
    path = _path(arguments["file_path"], workspace)
    if kinds.suffix_of(path) == ".pdf" and not has_extra("documents"):
        return arguments
    rest = {name: it for name, it in arguments.items() if name != "pages"}  # which needs poppler
    try:
        document = reading.read(path)
    except Scanned as error:
        if _fits(error.pages, ""):
            return rest
        raise
    if document.pages and _fits(len(document.pages), document.text):
        return rest  # the model sees its pictures too
    text = _chosen(document, str(arguments.get("pages") or "")).encode(errors="replace")
    (copy := folder / f"{hashlib.sha256(text).hexdigest()}.md").write_bytes(text)
    return {**rest, "file_path": str(copy)}


def _path(name: str, workspace: Path) -> Path:
    return workspace / os.path.expanduser(name)  # noqa: PTH111 (as the guard reads it)


def _fits(pages: int, text: str) -> bool:
    """Whether the money that is held for a PDF covers this one."""
    return pages * PICTURE_TOKENS + len(text.encode(errors="replace")) <= MEDIA["document"]


def _chosen(document: Document, pages: str) -> str:
    if not (document.pages and (asked := re.fullmatch(r"\s*(\d+)\s*(-\s*(\d*))?\s*", pages))):
        return document.annotated
    last = int(asked[3] or len(document.pages)) if asked[2] else int(asked[1])
    if not (chosen := document.pages[max(0, int(asked[1]) - 1) : last]):
        raise Unreadable(f"The file has {len(document.pages)} pages.")
    return Document("\n\n".join(chosen), document.gaps).annotated
