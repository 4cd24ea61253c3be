"""The standard function `load`: a file, a glob or a folder as data."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from wcmatch import glob

from tallyrun.documents.kinds import is_document, is_litter
from tallyrun.documents.reading import read_ahead, require_encoding
from tallyrun.engine.context import Context, context
from tallyrun.engine.limits.file_access import CONFINED, FileAccess, confine, links_out
from tallyrun.errors import UsageError, suggest
from tallyrun.library.arguments import require
from tallyrun.library.load.contents import Reader, read_document
from tallyrun.library.paths import may_hold_secrets
from tallyrun.util.text import listed, one_line

MAX_BYTES = 20_000_000  # for one call, over all its files
MAX_FILES = 10_000

_IN_A_FOLDER = {
    *(".txt", ".text", ".md", ".markdown", ".rst", ".org", ".adoc", ".tex", ".html", ".htm"),
    *(".xml", ".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv", ".toml", ".srt", ".vtt"),
}
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.NODIR


def load(
    path: str,
    odd_rows: str | None = None,
    private: bool = False,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Any:
    """YAML or JSON as data, CSV, TSV or a workbook as a list of rows, and any other file as text.

    A glob or a folder gives a list of `{path, name, content}`, sorted by path.
    """
    require("odd_rows", odd_rows, odd_rows in (None, "keep", "drop"), "keep or drop")
    require("private", private, isinstance(private, bool), "true or false")
    require("sheet", sheet, isinstance(sheet, str | int | None), "a sheet's name")
    require_encoding(encoding)
    here = context()
    closed: Callable[[Path], str | None] | None = partial(_closed, here)
    if "path" not in here.trusted and isinstance(path, str):
        reach, literal = here.access, os.path.lexists(here.locate("path", path))
        confine(path, reach, glob=not literal)
        closed = partial(_confined, reach, path)
    elif private and "private" in here.trusted:
        closed = None
    return load_from(
        here.workspace, path, here.degrade, here.remark, odd_rows, closed, encoding, sheet
    )


def _confined(reach: FileAccess, asked: str, file: Path) -> str | None:
    """The file is not named, as even a name outside the workspace is private."""
    why = reach.refusal(file)
    return why and f"A file in {one_line(asked)} {why}. {CONFINED}"


def _closed(here: Context, file: Path) -> str | None:
    """What is loaded may go into a prompt, so a folder or a glob must not bring secrets along."""
    if may_hold_secrets(here, file):
        return f"{file} may hold secrets. To load such files, add `private: true`."
    if links_out(file, here.workspace):
        return f"{file} leads out of the workspace by a link. Give the path that it leads to."
    return None


def load_from(
    base: Path,
    path: str,
    degrade: Callable[[str], None],
    remark: Callable[[str], None],
    odd: str | None = None,
    closed: Callable[[Path], str | None] | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Any:
    def opened(paths: list[Path]) -> list[Path]:
        shut = {each: why for each in paths if closed and (why := closed(base / each))}
        if shut:
            said = shut[min(shut)]
            if len(shut) == len(paths):
                raise UsageError(said)
            degrade(f"{len(shut)} of {len(paths)} files were not read: {said}")
        return [each for each in paths if each not in shut]

    if not isinstance(path, str) or not path.strip() or "\0" in path:
        raise UsageError("`load` needs a path. Give it a file, a folder or a glob as `path`.")
    reader = Reader(degrade, remark, odd, encoding, str(sheet) if sheet else None)
    written = os.path.expanduser(path)  # noqa: PTH111 (Path's raises for an unknown user)
    target = base / written
    if os.path.isdir(target):  # noqa: PTH112 (Path's raises for too long a name)
        found = [Path(written, each) for each in _matches("**/*", target)]
        return _many(base, path, opened(_readable(found, degrade)), reader)
    if os.path.lexists(target):
        return reader.read(opened([target])[0])
    if glob.is_magic(written, flags=_GLOB):
        return _many(base, path, opened(_matches(written, base)), reader)
    beside = [each.name for each in _matches("*", target.parent)]
    remedy = suggest(target.name, beside) if beside else "Paths start from the workspace."
    raise UsageError(f"There is no file {target}. {remedy}")


def _matches(pattern: str, folder: Path) -> list[Path]:
    found = map(Path, glob.iglob(pattern, flags=_GLOB, root_dir=folder))
    return sorted(each for each in found if not is_litter(each))


def _readable(found: list[Path], degrade: Callable[[str], None]) -> list[Path]:
    known = {it for it in found if it.suffix.lower() in _IN_A_FOLDER or is_document(it)}
    if others := [str(each) for each in found if each not in known]:
        degrade(
            f"Not read: {listed(others, 5)}. Save them as text, or choose the files "
            "with a glob such as notes/**/*.md."
        )
    return [each for each in found if each in known]


def _many(base: Path, asked: str, paths: list[Path], reader: Reader) -> list[dict[str, Any]]:
    files = [each for each in paths if (base / each).is_file()]
    if not files:  # an empty list would let a mistyped path pass for a finished job
        raise UsageError(
            f"'{asked}' holds no text or data files, looking from {base}. "
            "Check the path; for other kinds of text, use a glob such as notes/*.py."
        )
    too_much = UsageError(
        f"'{asked}' is over {MAX_FILES:,} files or {MAX_BYTES:,} bytes. Load less at a time."
    )
    size = sum((base / each).stat().st_size for each in files if not is_document(each))
    if len(files) > MAX_FILES or size > MAX_BYTES:
        raise too_much
    loaded, unread = [], []
    documents = read_ahead(read_document, [base / each for each in files if is_document(each)])
    for each in files:
        if not is_document(each):
            content = reader.read(base / each, among_others=True)
        else:
            try:
                content = reader.value_of(base / each, next(documents).result())
            except UsageError as error:
                unread.append(str(error))  # one scan must not stop a folder of reports
                continue
            if (size := size + len(str(content))) > MAX_BYTES:
                raise too_much
        loaded.append({"path": str(each), "name": each.name, "content": content})
    causes = " ".join(unread[:10])
    if not loaded:
        raise UsageError(causes)
    if unread:
        reader.degrade(f"{len(unread)} of {len(files)} files were not read: {causes}")
    return loaded
