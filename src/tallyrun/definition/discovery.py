"""Where pipelines and agents are looked for."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tallyrun.definition.plugins import Part, Plugin, installed
from tallyrun.definition.yaml_file import read_yaml
from tallyrun.errors import FileError, UsageError, suggest

_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class SearchPath:
    project: Path
    home: Path  # holds .claude
    builtins: Path  # holds NAME/pipeline.yaml
    standard: Mapping[str, str]  # a standard function's name, and its `module:function`

    @property
    def claude_folder(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or self.home / ".claude")

    def folders(self, part: Part) -> tuple[Path, ...]:
        """The project's, and last the user's."""
        return self.project / part, self.project / ".claude" / part, self.claude_folder / part

    @cached_property
    def plugins(self) -> dict[str, Plugin]:
        return installed(self.claude_folder, self.project)


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    path: Path
    builtin: bool
    problem: str | None = None  # why it cannot be run by this name


def absolute(path: Path) -> Path:
    """Without `..`, but with links kept: agents and code lie beside the name that was used."""
    return Path(os.path.normpath(path.absolute()))


def pipeline_name(path: Path) -> str:
    return (path.parent.name or path.stem) if path.stem == "pipeline" else path.stem


def find_pipeline(target: str, search_path: SearchPath, base: Path | None = None) -> Path:
    """A built-in, a pipeline of the project, or a path from `base` (by default the project)."""
    builtins, own = _named(search_path.builtins), _named(search_path.project / "pipelines")
    # A file's name is never looked up: pipelines/x.yaml.yaml must not stand in for x.yaml.
    if not target.endswith(_SUFFIXES) and (target in builtins or target in own):
        paths = builtins.get(target, []) + own.get(target, [])
        if clash := _clash(target, paths, target in builtins):
            raise UsageError(clash)
        return paths[0]
    path = absolute((base or search_path.project) / os.path.expanduser(target))  # noqa: PTH111
    for each in (path, *(path / f"pipeline{suffix}" for suffix in _SUFFIXES)):
        if os.path.isfile(each):  # noqa: PTH113 (Path.is_file raises on a long name)
            return each
    if "/" in target or target.endswith(_SUFFIXES):
        near = [each.name for each in _children(path.parent) if each.suffix in _SUFFIXES]
        remedy = suggest(path.name, near) if near else "Check the path."
        raise UsageError(f"There is no pipeline file {path}. {remedy}")
    near = [each.name for each in _children(path.parent) if each.stem == target]
    raise UsageError(
        f"There is no pipeline '{target}'. {suggest(target, [*builtins, *own, *near])}"
    )


def pipeline_names(search_path: SearchPath) -> list[str]:
    """The built-ins', then the project's. No file is read."""
    return list(_named(search_path.builtins) | _named(search_path.project / "pipelines"))


def list_pipelines(search_path: SearchPath) -> list[Listing]:
    """The built-ins, then the project's. A broken one has its error as its description."""
    builtins, own = _named(search_path.builtins), _named(search_path.project / "pipelines")
    listings = [_listing(name, paths[0], True, None) for name, paths in builtins.items()]
    for name, paths in own.items():
        clash = _clash(name, builtins.get(name, []) + paths, name in builtins)
        listings += [_listing(name, path, False, clash) for path in paths]
    return listings


def _clash(name: str, paths: list[Path], builtin: bool) -> str | None:
    if len(paths) == 1:
        return None
    if builtin:
        return (
            f"{paths[1]} has the name of the built-in '{name}', which a project cannot replace. "
            "Rename it, or run it by its path."
        )
    return f"Both {paths[0]} and {paths[1]} are named '{name}'. Rename one, or run it by its path."


def _listing(name: str, path: Path, builtin: bool, problem: str | None) -> Listing:
    description = None
    try:
        data = read_yaml(path)
        description = data.get("description") if isinstance(data, dict) else None
    except FileError as error:
        problem = problem or str(error.problems[0])
    return Listing(name, problem or str(description or "").strip(), path, builtin, problem)


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    except (OSError, ValueError):
        return []


def _named(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for child in _children(absolute(folder)):
        for path in (child, *(child / f"pipeline{suffix}" for suffix in _SUFFIXES)):
            if path.suffix in _SUFFIXES and os.path.isfile(path):  # noqa: PTH113
                found.setdefault(child.stem if path == child else child.name, []).append(path)
    return found
