"""Where a pipeline's files come from: the disk, or the snapshot that an earlier load made."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallyrun.definition import agents
from tallyrun.definition.discovery import SearchPath, find_pipeline
from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.functions import Code, find_module
from tallyrun.definition.yaml_file import read_text
from tallyrun.errors import FileError, UsageError, suggest

SNAPSHOT_VERSION = 1


class Sources:
    """Answers from a snapshot: each file's text, and where each name in each pipeline led."""

    def __init__(self, snapshot: dict[str, Any], standard: Mapping[str, str]) -> None:
        self.snapshot = snapshot
        self.standard = standard

    def text(self, path: Path) -> str:
        return str(self.snapshot["files"][str(path)])

    def agent(self, name: str, user: Path) -> Path:
        return Path(self.snapshot["agents"][str(user)][name])

    def hidden_agent(self, name: str, user: Path) -> Path | None:
        """The user's own agent, if the project's takes its place in a pipeline from elsewhere."""
        return None

    def pipeline(self, target: str, user: Path) -> Path:
        return Path(self.snapshot["pipelines"][str(user)][target])

    def module(self, name: str) -> Code | None:
        """An installed module's code, where that can be read. It is no part of a snapshot."""
        return None

    def lacks(self, data_file: str) -> bool:
        return False


class Disk(Sources):
    """Looks on the disk, and adds what it finds to the snapshot."""

    def __init__(self, root: Path, places: SearchPath) -> None:
        found: dict[str, Any] = {"files": {}, "agents": {}, "pipelines": {}}
        super().__init__({"version": SNAPSHOT_VERSION, "root": str(root), **found}, places.standard)
        self._places = places
        self._folders: dict[Path, dict[str, list[agents.AgentFile]]] = {}
        self._modules: dict[str, Code | None] = {}

    def text(self, path: Path) -> str:
        if str(path) not in self.snapshot["files"]:
            self.snapshot["files"][str(path)] = read_text(path)
        return super().text(path)

    def agent(self, name: str, user: Path) -> Path:
        seen: list[agents.AgentFile] = []
        for folder in (user.parent / "agents", *self._places.agent_folders):
            if files := self._agents(folder).get(name):
                if problems := agents.duplicates(files):
                    raise FileError(problems)
                self.snapshot["agents"].setdefault(str(user), {})[name] = str(files[0].path)
                return files[0].path
            seen += [file for each in self._folders[folder].values() for file in each]
        raise DefinitionError(f"There is no agent '{name}'.", _agent_remedy(name, user, seen))

    def hidden_agent(self, name: str, user: Path) -> Path | None:
        *projects, home = self._places.agent_folders
        used = super().agent(name, user)
        if user.is_relative_to(self._places.project) or not any(map(used.is_relative_to, projects)):
            return None
        return next((it.path for it in self._agents(home).get(name, ()) if it.path != used), None)

    def _agents(self, folder: Path) -> dict[str, list[agents.AgentFile]]:
        if folder not in self._folders:
            self._folders[folder] = agents.scan(folder)
        return self._folders[folder]

    def pipeline(self, target: str, user: Path) -> Path:
        places = self._places
        if user.is_relative_to(places.builtins):  # a project has no say in what a built-in runs
            places = replace(places, project=user.parent)
        try:
            path = find_pipeline(target, places, user.parent)
        except UsageError as error:
            cause, _, remedy = str(error).rpartition(". ")
            raise DefinitionError(f"{cause}.", remedy) from None
        self.snapshot["pipelines"].setdefault(str(user), {})[target] = str(path)
        return path

    def module(self, name: str) -> Code | None:
        if name not in self._modules:
            if (spec := find_module(name)) is None:
                remedy = "Install it, or name a file beside the pipeline, as in file.py:name."
                raise DefinitionError(f"There is no module '{name}'.", remedy)
            self._modules[name] = None
            if spec.origin and spec.origin.endswith(".py"):
                with suppress(FileError):  # Python may read what we cannot
                    self._modules[name] = Code(Path(spec.origin), read_text(Path(spec.origin)))
        return self._modules[name]

    def lacks(self, data_file: str) -> bool:
        with suppress(OSError):
            return not (self._places.project / data_file).exists()
        return True


def _agent_remedy(name: str, user: Path, seen: list[agents.AgentFile]) -> str:
    for file in seen:
        if file.path.stem == Path(name).stem:
            return f"An agent goes by its `name`, and that of {file.path.name} is '{file.name}'."
    if not seen:
        return f"Write it in {user.parent / 'agents' / name}.md."
    return suggest(name, (file.name for file in seen))
