"""The pipeline's own files, which its agents may not change.

tallyrun runs functions and MCP servers outside the sandbox, so a change to their code, or to the
file that names it, would be a way out.
"""

import ast
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tallyrun.definition.functions import find_module
from tallyrun.definition.model import Ask, Call, Function, Nested, Pipeline, Server
from tallyrun.definition.tool_names import read_only
from tallyrun.util import python_source

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb")
_INSTALLED = (".venv", "venv", "node_modules")


class Protected:
    def __init__(self) -> None:
        self.neighbours: dict[str, set[Path]] = {}  # the only modules that a folder may provide
        self._paths: set[Path] = set()
        self._servers: list[Server] = []

    def add(self, pipeline: Pipeline, project: Path, files: Iterable[str]) -> None:
        """`files` are those that the pipeline was read from."""
        if not has_confined_writer(pipeline):
            return
        self._servers = [it for ask in _agents(pipeline) for it in ask.servers]
        self._paths = {*map(Path, files), project / "tallyrun.yaml", Path(sys.prefix)}
        for function in _functions(pipeline):
            if function.path is None:
                self._paths.update(_package(str(function.module)))
            elif _real(folder := function.path.parent) != _real(project):
                self._paths.add(folder)
            elif not pipeline.worktree:
                # Agents add files to this folder, and any of them could pass for a module.
                modules = _neighbours(function.source or "", folder)
                self.neighbours.setdefault(str(folder), set()).update(modules)
                self._paths |= modules

    def inside(self, workspace: Path) -> tuple[Path, ...]:
        """The files and folders to protect in a workspace."""
        top, folders = _real(workspace), map(_home_of, scripts(self._servers, workspace))
        return tuple({it for it in map(_real, (*self._paths, *folders)) if top in it.parents})


def has_confined_writer(pipeline: Pipeline) -> bool:
    return any(it.sandbox and len(read_only(it.tools)) < len(it.tools) for it in _agents(pipeline))


def scripts(servers: Iterable[Server], workspace: Path) -> Iterator[Path]:
    """The programs that these servers' commands name by a path."""
    for server in servers:
        for number, word in enumerate(server.command):
            word = Server.VARIABLE.sub(lambda it: os.environ.get(it[1]) or it[2] or "", word)
            is_code = word.endswith(_SCRIPTS) or (number == 0 and "/" in word)
            if is_code and os.path.isfile(workspace / word):  # noqa: PTH113
                yield Path(os.path.normpath(workspace / word))


def _home_of(script: Path) -> Path:
    """The folder that a script takes its modules from."""
    return next((it for it in script.parents if it.name in _INSTALLED), _real(script).parent)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _actions(pipeline: Pipeline) -> Iterator[object]:
    for step in pipeline.steps.values():
        yield (action := step.action)
        if isinstance(action, Nested):
            yield from _actions(action.pipeline)
        elif isinstance(action, Ask):
            yield from action.review.checks


def _agents(pipeline: Pipeline) -> Iterator[Ask]:
    return (it for it in _actions(pipeline) if isinstance(it, Ask))


def _functions(pipeline: Pipeline) -> Iterator[Function]:
    return (it.function for it in _actions(pipeline) if isinstance(it, Call))


def _package(module: str) -> list[Path]:
    """Where a module's outermost package lies."""
    spec = find_module(module.partition(".")[0])
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(it) for it in places if it.startswith("/")]


def _neighbours(source: str, folder: Path) -> set[Path]:
    """The modules in a folder that a source imports, directly or not, unless they are installed."""
    found: dict[str, Path] = {}
    sources = [source.encode(errors="replace")]
    for text in sources:  # this grows as modules import others
        for name in _imported(text) - found.keys():
            module, package = [*folder.glob(f"{name}.py")], [*folder.glob(f"{name}/**/*.py")]
            installed = any(_real(it).parent != _real(folder) for it in _package(name))
            if bool(module) != bool(package) and not installed:  # of two, one may be an agent's
                found[name] = module[0] if module else folder / name
                with suppress(OSError):
                    sources += (it.read_bytes() for it in module + package if it.is_file())
    return set(found.values())


def _imported(source: bytes) -> set[str]:
    names = []
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        for node in ast.walk(python_source.parse(source)):
            if isinstance(node, ast.Import):
                names += [it.name for it in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {it.partition(".")[0] for it in names}
