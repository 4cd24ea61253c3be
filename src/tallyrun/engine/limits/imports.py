"""Keeping what agents write out of this process's imports.

A program that calls tallyrun often has the workspace on `sys.path`. tallyrun imports libraries when
it first needs them, so a new `jsonschema.py` there would run outside the sandbox.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from tallyrun.definition.model import Pipeline
from tallyrun.engine.limits.protected import has_confined_writer

_runs = Counter[str]()  # for each folder, the runs in this process that guard it


class _ExistingModules:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._names = {it.partition(".")[0] for it in os.listdir(folder)}  # noqa: PTH208

    def find_spec(self, name: str, target: Any = None) -> ModuleSpec | None:
        # The trailing dot names the same folder, without leading back to this finder.
        return PathFinder.find_spec(name, [f"{self._folder}/."]) if name in self._names else None


@contextmanager
def no_new_modules(pipeline: Pipeline, workspace: Path) -> Iterator[None]:
    """The workspace comes last on `sys.path`, and provides only the modules that it has now."""
    if not has_confined_writer(pipeline):
        yield
        return
    before, top = sys.path[:], workspace.resolve()
    inside = [it for it in before if Path(it).resolve().is_relative_to(top) and Path(it).is_dir()]
    inside = [it for it in inside if not Path(it).is_relative_to(sys.prefix)]
    folders = [it or str(Path.cwd()) for it in inside]
    sys.path.sort(key=inside.__contains__)
    sys.path_importer_cache.update({it: _ExistingModules(it) for it in folders if not _runs[it]})
    _runs.update(folders)
    try:
        yield
    finally:
        _runs.subtract(folders)
        for folder in (it for it in folders if not _runs[it]):
            sys.path_importer_cache.pop(folder, None)
            sys.path.sort(key=lambda it: before.index(it) if it in before else -1)
