"""The standard function `load`: a file, a glob or a folder as data."""

import json
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from wcmatch import glob

from tallyrun.definition.yaml_file import MAX_DEPTH, read_text, read_yaml, refusal
from tallyrun.engine.context import Context, context
from tallyrun.engine.limits.file_access import CONFINED, FileAccess, confine, is_private, links_out
from tallyrun.errors import UsageError, suggest
from tallyrun.library.arguments import require
from tallyrun.library.load.tables import read_table
from tallyrun.settings import user_file
from tallyrun.util.text import one_line

MAX_BYTES = 20_000_000  # for one call, over all its files
MAX_FILES = 10_000

_IN_A_FOLDER = {
    *(".txt", ".text", ".md", ".markdown", ".rst", ".org", ".adoc", ".tex", ".html", ".htm"),
    *(".xml", ".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv", ".toml", ".srt", ".vtt"),
}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
_DOCUMENTS = {".pdf", ".docx", ".doc", ".odt", ".rtf", ".pages", ".pptx", ".ppt"}
_LITTER = ("thumbs.db", "desktop.ini", "~$")  # what Windows and Office leave in a folder
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.NODIR

_Table = Callable[[Path, str], list[dict[str, str]]]


def load(path: str, odd_rows: str | None = None, private: bool = False) -> Any:
    """YAML or JSON as data, CSV or TSV as a list of rows, and any other file as text.

    A glob or a folder gives a list of `{path, name, content}`, sorted by path.
    """
    require("odd_rows", odd_rows, odd_rows in (None, "keep", "drop"), "keep or drop")
    require("private", private, isinstance(private, bool), "true or false")
    here = context()
    closed: Callable[[Path], str | None] | None = partial(_closed, here)
    if "path" not in here.trusted and isinstance(path, str):
        reach, literal = here.access, os.path.lexists(here.locate("path", path))
        confine(path, reach, glob=not literal)
        closed = partial(_confined, reach, path)
    elif private and "private" in here.trusted:
        closed = None
    return load_from(here.workspace, path, here.degrade, here.remark, odd_rows, closed)


def _confined(reach: FileAccess, asked: str, file: Path) -> str | None:
    """The file is not named, as even a name outside the workspace is private."""
    why = reach.refusal(file)
    return why and f"A file in {one_line(asked)} {why}. {CONFINED}"


def _closed(here: Context, file: Path) -> str | None:
    """What is loaded may go into a prompt, so a folder or a glob must not bring secrets along."""
    if _is_private(here, file):
        return f"{file} may hold secrets. To load such files, add `private: true`."
    if links_out(file, here.workspace):
        return f"{file} leads out of the workspace by a link. Give the path that it leads to."
    return None


def _is_private(here: Context, file: Path) -> bool:
    target = Path(os.path.realpath(file))
    if target.is_relative_to(folder := here.folder.resolve()):
        return is_private(target, folder)
    workspace, state = here.workspace.resolve(), here.settings.home.resolve()
    in_worktree = target.is_relative_to(workspace) and workspace.is_relative_to(state)
    ours = target == user_file().resolve() or (target.is_relative_to(state) and not in_worktree)
    return ours or is_private(target, workspace)


def load_from(
    base: Path,
    path: str,
    degrade: Callable[[str], None],
    remark: Callable[[str], None],
    odd: str | None = None,
    closed: Callable[[Path], str | None] | None = None,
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
    table = partial(read_table, odd=odd, remark=remark)
    written = os.path.expanduser(path)  # noqa: PTH111 (Path's raises for an unknown user)
    target = base / written
    if os.path.isdir(target):  # noqa: PTH112 (Path's raises for too long a name)
        found = [Path(written, each) for each in _matches("**/*", target)]
        return _many(base, path, opened(_readable(found, degrade)), table)
    if os.path.lexists(target):
        return _content(opened([target])[0], table)
    if glob.is_magic(written, flags=_GLOB):
        return _many(base, path, opened(_matches(written, base)), table)
    beside = [each.name for each in _matches("*", target.parent)]
    remedy = suggest(target.name, beside) if beside else "Paths start from the workspace."
    raise UsageError(f"There is no file {target}. {remedy}")


def _matches(pattern: str, folder: Path) -> list[Path]:
    return sorted(map(Path, glob.iglob(pattern, flags=_GLOB, root_dir=folder)))


def _readable(found: list[Path], degrade: Callable[[str], None]) -> list[Path]:
    files = [each for each in found if not each.name.lower().startswith(_LITTER)]
    if others := [str(each) for each in files if each.suffix.lower() not in _IN_A_FOLDER]:
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        degrade(
            f"Not read: {', '.join(others[:5])}{more}. Save them as text, or choose the files "
            "with a glob such as notes/**/*.md."
        )
    return [each for each in files if each.suffix.lower() in _IN_A_FOLDER]


def _many(base: Path, asked: str, paths: list[Path], table: _Table) -> list[dict[str, Any]]:
    files = [each for each in paths if (base / each).is_file()]
    if not files:  # an empty list would let a mistyped path pass for a finished job
        raise UsageError(
            f"'{asked}' holds no text or data files, looking from {base}. "
            "Check the path; for other kinds of text, use a glob such as notes/*.py."
        )
    if len(files) > MAX_FILES or sum((base / each).stat().st_size for each in files) > MAX_BYTES:
        raise UsageError(
            f"'{asked}' is over {MAX_FILES:,} files or {MAX_BYTES:,} bytes. Load less at a time."
        )
    return [
        {"path": str(each), "name": each.name, "content": _content(base / each, table)}
        for each in files
    ]


def _content(path: Path, table: _Table) -> Any:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS | _DOCUMENTS:
        form = "CSV UTF-8" if suffix in _WORKBOOKS else "plain text"
        raise refusal(path, 1, f"`load` does not read {suffix} files.", f"Save it as {form}.")
    if suffix in (".yaml", ".yml"):
        return read_yaml(path)
    text = read_text(path, MAX_BYTES)
    if suffix == ".json":
        return _json(path, text)
    return table(path, text) if suffix in (".csv", ".tsv") else text


def _json(path: Path, text: str) -> Any:
    try:
        data = json.loads(
            text, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite
        )
        if _depth(data) <= MAX_DEPTH:
            return data
    except RecursionError:
        pass
    except ValueError as error:
        cause = f"This is not valid JSON: {getattr(error, 'msg', error)}."
        raise refusal(path, getattr(error, "lineno", 1), cause, "Correct it.") from None
    raise refusal(path, 1, f"Values are nested more than {MAX_DEPTH} deep.", "Flatten them.")


def _depth(data: Any) -> int:
    if not isinstance(data, dict | list):
        return 0
    return 1 + max(map(_depth, data.values() if isinstance(data, dict) else data), default=0)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = {}
    for key, value in pairs:
        if key in made:
            raise ValueError(f"one object has the key '{key}' twice")
        made[key] = value
    return made


def _finite(written: str) -> float:
    if not math.isfinite(number := float(written)):
        raise ValueError(f"{written} is not a finite number")
    return number
