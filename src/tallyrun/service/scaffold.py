"""Starting a project's own pipeline, from the starter or from a copy of a built-in."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from tallyrun import library
from tallyrun.definition import json_schema
from tallyrun.definition.discovery import list_pipelines
from tallyrun.errors import UsageError, suggest
from tallyrun.service import project

SCHEMA_FILE = "pipeline.schema.json"

_STARTER = library.PIPELINES.parent / "starter"
_NAME = re.compile(r"\w[\w-]{0,63}")
_NEIGHBOUR = re.compile(r"(?<![\w./])\.\./([\w-]+)(?=/|\s|$)")  # another built-in's folder


def create(name: str, builtin: str | None = None) -> Path:
    """Make `pipelines/NAME/` in the current folder. No file that exists is changed."""
    where = project.search_path()
    listed = list_pipelines(where)
    builtins = {it.name: it.path.parent for it in listed if it.builtin}
    if not _NAME.fullmatch(name):
        raise UsageError(f"'{name}' cannot name a pipeline. Use letters, digits, - and _.")
    if name in builtins:
        raise UsageError(f"'{name}' is a built-in. Copy it: tallyrun new my-{name} --from {name}")
    if builtin is not None and builtin not in builtins:
        raise UsageError(f"There is no built-in '{builtin}'. {suggest(builtin, builtins)}")
    folder = where.project / "pipelines" / name
    for taken in (*(it.path for it in listed if it.name == name), folder):
        if taken.exists():
            raise UsageError(f"{taken} exists already. Choose another name.")
    try:
        folder.mkdir(parents=True)
        _fill(folder, builtins[builtin] if builtin else _STARTER)
    except OSError as error:
        cause = f"Cannot make {error.filename or folder}: {error.strerror}."
        raise UsageError(f"{cause} Fix that, and try again.") from None
    return folder


def _fill(folder: Path, source: Path) -> None:
    try:
        _copy(source, folder)
        for file in list(folder.glob("*.yaml")):
            file.write_text(_self_contained(file, source.parent), encoding="utf-8")
        main = folder / "pipeline.yaml"
        line = f"# yaml-language-server: $schema=../{SCHEMA_FILE}\n"
        main.write_text(line + main.read_text(encoding="utf-8"), encoding="utf-8")
        with suppress(FileExistsError), (folder.parent / SCHEMA_FILE).open("x") as out:
            out.write(json_schema.text())
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)  # half a copy would block the next try
        raise


def _self_contained(file: Path, builtins: Path) -> str:
    """The file's text, after copying beside it each built-in that it refers to by a path."""
    text = file.read_text(encoding="utf-8")
    wanted = _NEIGHBOUR.findall(text)
    for name in wanted:
        if (builtins / name).is_dir() and not (copy := file.parent / name).exists():
            _copy(builtins / name, copy)
            for inner in copy.glob("*.yaml"):  # these are neighbours of each other, as before
                wanted += _NEIGHBOUR.findall(inner.read_text(encoding="utf-8"))
    return _NEIGHBOUR.sub(lambda it: f"./{it[1]}" if (builtins / it[1]).is_dir() else it[0], text)


def _copy(source: Path, target: Path) -> None:
    """Contents only: an installed package's files may be read-only."""
    for file in source.rglob("*"):
        inside = file.relative_to(source)
        if file.is_file() and "__pycache__" not in inside.parts:
            (target / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / inside)
