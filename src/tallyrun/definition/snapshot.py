"""Where a pipeline's files come from: the disk, or the snapshot that an earlier load made."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallyrun.definition import agents
from tallyrun.definition.discovery import SearchPath, absolute, find_pipeline
from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.functions import Code, find_module
from tallyrun.definition.plugins import Part, Plugin
from tallyrun.definition.yaml_file import parse_json_object, read_text, refusal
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

    def skill(self, name: str, asker: Path, user: Path) -> Path | None:
        """None for one that the run began without."""
        found = self.snapshot.get("skills", {}).get(str(asker), {}).get(name)
        return Path(found) if found else None

    def command(self, name: str, user: Path) -> Path:
        return Path(self.snapshot["commands"][str(user)][name])

    def plugin_root(self, file: Path) -> str | None:
        """The folder of the plugin that a file came from."""
        return next(filter(file.is_relative_to, self.snapshot.get("plugins", ())), None)

    def servers(self, target: str, user: Path, names: Collection[str]) -> tuple[Path, str]:
        """A .mcp.json and its text, of which a snapshot holds only the servers in use."""
        path = Path(self.snapshot["servers"][str(user)][target])
        return path, self.text(path)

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
        folders, short = self._places("agents", name, user)
        for folder in folders:
            if files := self._agents(folder).get(short):
                if problems := agents.duplicates(files):
                    raise FileError(problems)
                self.snapshot["agents"].setdefault(str(user), {})[name] = str(files[0].path)
                return files[0].path
            seen += [file for each in self._folders[folder].values() for file in each]
        remedy = _agent_remedy(short, user, seen)
        for plugin in self._search_path.plugins.values():
            if any(name in self._agents(it) for it in plugin.folders("agents")):
                remedy = f"Did you mean '{plugin.name}:{name}'?"
        raise DefinitionError(f"There is no agent '{name}'.", remedy)

    def skill(self, name: str, asker: Path, user: Path) -> Path:
        folders, short = self._places("skills", name, user)
        if root := self.plugin_root(asker):  # a plugin's agent names its skills without the prefix
            folders = [*Plugin("", Path(root)).folders("skills"), *folders]
        paths = [it / short / "SKILL.md" for it in folders if "/" not in name]
        if asker == user:  # an agent file, which may be a stranger's, cannot open any folder
            paths.append(_beside(user, name) / "SKILL.md")
        known = (it.parent.name for folder in folders for it in folder.glob("*/SKILL.md"))
        return self._first("skills", name, asker, paths, known)

    def command(self, name: str, user: Path) -> Path:
        folders, short = self._places("commands", name, user)
        paths = [it / f"{short.replace(':', '/')}.md" for it in folders]
        paths += [it / short / "SKILL.md" for it in self._places("skills", name, user)[0]]
        known = (it.stem for folder in folders for it in folder.glob("*.md"))
        return self._first("commands", name, user, [*paths, _beside(user, name)], known)

    def servers(self, target: str, user: Path, names: Collection[str]) -> tuple[Path, str]:
        paths = [_beside(user, target), absolute(self._search_path.project / target)]
        if not (path := next(filter(os.path.isfile, paths), None)):
            remedy = "It is looked for beside the pipeline, then in the project."
            raise DefinitionError(f"There is no file {target}.", remedy)
        # The other servers may have tokens written out, which a run must not keep.
        text, files = read_text(path), self.snapshot["files"]
        used = {name: it for name, it in servers_in(path, text).items() if name in names}
        earlier = servers_in(path, files.get(str(path), "{}"))
        files[str(path)] = json.dumps({"mcpServers": earlier | used})
        self.snapshot.setdefault("servers", {}).setdefault(str(user), {})[target] = str(path)
        return path, text

    def _places(self, part: Part, name: str, user: Path) -> tuple[list[Path], str]:
        """The folders to look in, and the name to look for there."""
        prefix, _, rest = name.partition(":")
        if rest and (plugin := self._search_path.plugins.get(prefix)):
            self.snapshot.setdefault("plugins", {})[str(plugin.root)] = plugin.name
            return plugin.folders(part), rest
        return [user.parent / part, *self._search_path.folders(part)], name

    def _first(
        self, part: Part, name: str, asker: Path, paths: list[Path], known: Iterable[str]
    ) -> Path:
        if not (path := next(filter(os.path.isfile, paths), None)):
            names = list(known)
            remedy = suggest(name, names) if names else f"Put it in .claude/{part}."
            raise DefinitionError(f"There is no {part.removesuffix('s')} '{name}'.", remedy)
        self.snapshot.setdefault(part, {}).setdefault(str(asker), {})[name] = str(path)
        return path

    def hidden_agent(self, name: str, user: Path) -> Path | None:
        *projects, home = self._search_path.folders("agents")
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
            return not (self._search_path.project / os.path.expanduser(data_file)).exists()  # noqa: PTH111
        return True


def servers_in(path: Path, text: str) -> dict[str, Any]:
    """The servers of a .mcp.json. A plugin's lists them without the outer key."""
    data = parse_json_object(path, text)
    if not isinstance(servers := data.get("mcpServers", data), dict):
        raise refusal(path, 1, "This is no .mcp.json.", 'Write {"mcpServers": {"NAME": {...}}}.')
    return servers


def _beside(file: Path, path: str) -> Path:
    return absolute(file.parent / os.path.expanduser(path))  # noqa: PTH111


def _agent_remedy(name: str, user: Path, seen: list[agents.AgentFile]) -> str:
    for file in seen:
        if file.path.stem == Path(name).stem:
            return f"An agent is found by its `name`, which in {file.path.name} is '{file.name}'."
    if not seen:
        return f"Write it in {user.parent / 'agents' / name}.md."
    return suggest(name, (file.name for file in seen))
