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
    """Reads from a snapshot: each file's text, and the file that each name resolved to."""

    def __init__(self, snapshot: dict[str, Any], standard: Mapping[str, str]) -> None:
        self.snapshot = snapshot
        self.standard = standard

    def text(self, path: Path) -> str:
        return str(self.snapshot["files"][str(path)])

    def agent(self, name: str, user: Path) -> Path:
        return Path(self.snapshot["agents"][str(user)][name])

    def hidden_agent(self, name: str, user: Path) -> Path | None:
        """The user's own agent, if the project's shadows it in a pipeline from elsewhere."""
        return None

    def pipeline(self, target: str, user: Path) -> Path:
        return Path(self.snapshot["pipelines"][str(user)][target])

    def module(self, name: str) -> Code | None:
        """An installed module's code, where that can be read. Snapshots leave it out."""
        return None

    def lacks(self, data_file: str) -> bool:
        return False


class Disk(Sources):
    """Looks on the disk, and adds what it finds to the snapshot."""

    def __init__(self, root: Path, search_path: SearchPath) -> None:
        found: dict[str, Any] = {"files": {}, "agents": {}, "pipelines": {}}
        super().__init__(
            {"version": SNAPSHOT_VERSION, "root": str(root), **found}, search_path.standard
        )
        self._search_path = search_path
        self._folders: dict[Path, dict[str, list[agents.AgentFile]]] = {}
        self._modules: dict[str, Code | None] = {}

    def text(self, path: Path) -> str:
        if str(path) not in self.snapshot["files"]:
            self.snapshot["files"][str(path)] = read_text(path)
        return super().text(path)

    def agent(self, name: str, user: Path) -> Path:
        seen: list[agents.AgentFile] = []
        for folder in (user.parent / "agents", *self._search_path.agent_folders):
            if files := self._agents(folder).get(name):
                if problems := agents.duplicates(files):
                    raise FileError(problems)
                self.snapshot["agents"].setdefault(str(user), {})[name] = str(files[0].path)
                return files[0].path
            seen += [file for each in self._folders[folder].values() for file in each]
        raise DefinitionError(f"There is no agent '{name}'.", _agent_remedy(name, user, seen))

    def hidden_agent(self, name: str, user: Path) -> Path | None:
        *projects, home = self._search_path.agent_folders
        used = super().agent(name, user)
        if user.is_relative_to(self._search_path.project) or not any(
            map(used.is_relative_to, projects)
        ):
            return None
        return next((it.path for it in self._agents(home).get(name, ()) if it.path != used), None)

    def _agents(self, folder: Path) -> dict[str, list[agents.AgentFile]]:
        if folder not in self._folders:
            self._folders[folder] = agents.scan(folder)
        return self._folders[folder]

    def pipeline(self, target: str, user: Path) -> Path:
        search_path = self._search_path
        if user.is_relative_to(search_path.builtins):  # a project cannot override a built-in
            search_path = replace(search_path, project=user.parent)
        try:
            path = find_pipeline(target, search_path, user.parent)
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
            return not (self._search_path.project / data_file).exists()
        return True


def _agent_remedy(name: str, user: Path, seen: list[agents.AgentFile]) -> str:
    for file in seen:
        if file.path.stem == Path(name).stem:
            return f"An agent is found by its `name`, which in {file.path.name} is '{file.name}'."
    if not seen:
        return f"Write it in {user.parent / 'agents' / name}.md."
    return suggest(name, (file.name for file in seen))
