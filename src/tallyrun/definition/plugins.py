"""The Claude Code plugins that are installed for a project, and where their parts are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tallyrun.definition.yaml_file import parse_json_object, read_text, refusal

ROOT_VARIABLE = "${CLAUDE_PLUGIN_ROOT}"

Part = Literal["agents", "skills", "commands"]


@dataclass(frozen=True)
class Plugin:
    name: str
    root: Path

    def folders(self, part: Part) -> list[Path]:
        """The usual folder, and those that hold what the plugin's manifest lists."""
        listed = _read(self.root / ".claude-plugin/plugin.json").get(part, [])
        names = listed if isinstance(listed, list) else [listed]
        paths = [self.root / part, *(self.root / it for it in names if isinstance(it, str))]
        single = (it.parent if it.is_file() or (it / "SKILL.md").is_file() else it for it in paths)
        return list(dict.fromkeys(single))


def installed(claude_folder: Path, project: Path) -> dict[str, Plugin]:
    """By name. One that is installed for this project comes before the user's own copy."""
    file, found = claude_folder / "plugins/installed_plugins.json", {}
    try:
        for key, copies in _read(file).get("plugins", {}).items():
            usable = [it for it in copies if project.is_relative_to(it.get("projectPath") or "/")]
            for copy in sorted(usable, key=lambda it: len(it.get("projectPath") or "")):
                name = key.partition("@")[0]
                found[name] = Plugin(name, Path(copy["installPath"]))
    except (AttributeError, KeyError, TypeError):
        raise refusal(
            file, 1, "This list of plugins cannot be read.", "Update Claude Code."
        ) from None
    return found


def _read(file: Path) -> dict[str, Any]:
    return parse_json_object(file, read_text(file)) if file.is_file() else {}
