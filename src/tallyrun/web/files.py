"""The files that a run made: listed, shown as inert text, and downloaded."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import parse_qs, quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from tallyrun.documents import kinds, reading
from tallyrun.documents.model import Unreadable
from tallyrun.report.paging import page_of
from tallyrun.service import history
from tallyrun.store.database import Store, folder_of
from tallyrun.store.records import RunRecord
from tallyrun.util.text import one_line
from tallyrun.web import run_folder
from tallyrun.web.site import Site, number_in

FILES_A_PAGE = 100
MAX_SHOWN = 10**7  # bytes; a larger file can only be downloaded
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


class Files:
    def __init__(self, store: Store, site: Site) -> None:
        self._store, self._site = store, site

    def listing(self, request: Request) -> Response:
        with self._asked(request) as (run, folder, path):
            history.with_folder(self._store, run)  # which another machine may have filled
            found = run_folder.entries(folder, path)
        page = page_of(found, number_in(request, "page"), FILES_A_PAGE)
        return self._site.render(request, "files.html", run=run, path=path, page=page)

    def show(self, request: Request) -> Response:
        with self._asked(request) as (run, folder, path), run_folder.open_file(folder, path) as it:
            data = it.read(MAX_SHOWN + 1)
        kind, content = _preview(data, Path(path))
        return self._site.render(
            request, "file.html", run=run, path=path, kind=kind, content=content
        )

    def download(self, request: Request) -> Response:
        """Whatever the file is, the browser is told to save it and to run none of it."""
        with self._asked(request) as (_, folder, path):
            file = run_folder.open_file(folder, path)
        name = quote(one_line(Path(path).name, 255), safe="")
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
            "Content-Security-Policy": "sandbox; default-src 'none'",
        }
        return StreamingResponse(_chunks(file), 200, headers, "application/octet-stream")

    @contextmanager
    def _asked(self, request: Request) -> Iterator[tuple[RunRecord, Path, str]]:
        run = self._site.find_run(request)
        query = parse_qs(request.url.query, errors="surrogateescape")  # a name may be any bytes
        path = query.get("path", [""])[0]
        try:
            yield run, folder_of(self._store, run), path
        except OSError:
            raise HTTPException(404, f"{run.id} has no '{one_line(path) or 'folder'}'.") from None


def _preview(data: bytes, name: Path) -> tuple[str, str]:
    """How to show a file, and what. HTML and SVG are text like any other."""
    suffix = kinds.suffix_of(name)
    if len(data) > MAX_SHOWN:
        return "none", f"It is over {MAX_SHOWN // 10**6} MB."
    if suffix in _IMAGES:
        return "image", f"data:image/{_IMAGES[suffix]};base64,{base64.b64encode(data).decode()}"
    try:
        if kinds.is_document(name):
            return "document", reading.parse(data, name.name).text
        with reading.naming(name.name):
            text = reading.decode(data, None)
    except Unreadable as error:
        return "none", str(error)
    return "markdown" if suffix in (".md", ".markdown") else "text", text


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(2**20):
            yield chunk
