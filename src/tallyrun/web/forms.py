"""Reading what a form sent, within limits."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from shutil import copyfileobj

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from tallyrun.errors import UsageError
from tallyrun.util import money
from tallyrun.util.text import one_line, printable

MAX_FILES = 200
MAX_MEGABYTES = 100  # of one form, with all of its files
_MAX_FIELDS = 200
_LONGEST_NAME = 255  # bytes

Form = Mapping[str, str]


async def read(request: Request) -> Form:
    async with request.form(max_files=0, max_fields=_MAX_FIELDS) as form:
        return texts(form)


@asynccontextmanager
async def with_files(request: Request) -> AsyncIterator[FormData]:
    """The size is checked before a byte is read. The server reads no more than was stated."""
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in request.headers:
        raise HTTPException(411, "The form must state its length.")
    if int(length) > MAX_MEGABYTES * 10**6:
        raise HTTPException(413, f"The files are over {MAX_MEGABYTES} MB in all. Choose fewer.")
    async with request.form(max_files=MAX_FILES, max_fields=_MAX_FIELDS) as form:
        yield form


def texts(form: FormData) -> Form:
    """A browser sends each line break as CRLF."""
    return {name: it.replace("\r\n", "\n") for name, it in form.items() if isinstance(it, str)}


def cap(form: Form) -> float | None:
    return money.cap(typed) if (typed := form.get("usd", "").strip()) else None


def files(form: FormData, name: str) -> list[UploadFile]:
    """A field in which nothing was chosen arrives as a file without a name."""
    return [it for it in form.getlist(name) if isinstance(it, UploadFile) and it.filename]


def save(uploads: Sequence[UploadFile], folder: Path) -> list[Path]:
    """Each file keeps its own name, without any folders that it names."""
    saved = []
    for upload in uploads:
        name = (upload.filename or "").replace("\\", "/").rpartition("/")[2]
        shown = one_line(name, 80)
        if name[:1] in ("", ".") or printable(name) != name or len(name.encode()) > _LONGEST_NAME:
            raise UsageError(f"The name '{shown}' is hidden, too long or unusable. Rename it.")
        try:
            folder.mkdir(exist_ok=True)
            with (folder / name).open("xb") as out:
                copyfileobj(upload.file, out)
        except FileExistsError:
            raise UsageError(f"Two files are named '{shown}'. Rename one.") from None
        except OSError as error:
            raise UsageError(f"Cannot store '{shown}': {error.strerror}.") from None
        saved.append(folder / name)
    return saved
