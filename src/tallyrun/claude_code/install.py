"""Slash commands that start pipelines on the engine."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from tallyrun.claude_code.new_files import add_files, shipped
from tallyrun.definition.model import Pipeline
from tallyrun.errors import UsageError
from tallyrun.service import project

_RENAME = "give the commands other names with `--prefix tally-`"


def install(folder: Path, names: Iterable[str], prefix: str = "") -> list[Path]:
    """Add a command for each pipeline. Returns the files that were new."""
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}. Name the project's folder.")
    if not re.fullmatch(r"([a-z0-9][a-z0-9_-]{0,30})?", prefix):
        raise UsageError(f"'{prefix}' cannot begin a command. Use small letters and hyphens.")
    texts = {}
    for name in names:
        _check_unshadowed(folder, prefix + name)
        pipeline = project.load(name, folder).pipeline
        texts[f".claude/commands/{prefix}{name}.md"] = _command(pipeline)
    return add_files(folder, texts, f"Move them away, or {_RENAME}.")


def _check_unshadowed(folder: Path, command: str) -> None:
    skill = Path(".claude", "skills", command, "SKILL.md")
    personal = Path.home() / ".claude" / "commands" / f"{command}.md"
    others = [folder / skill, Path.home() / skill]
    for other in others if folder.samefile(Path.home()) else [*others, personal]:
        if other.exists():
            raise UsageError(f"Nothing was written: {other} is /{command} already. So {_RENAME}.")


def _command(pipeline: Pipeline) -> str:
    first, *others = pipeline.inputs.values()
    switches = "".join(
        f"\n   Only if the user asks for it, add `--on {it.name}`: {it.description}."
        for it in others
        if it.default is False
    )
    return shipped("command.md").format(
        name=pipeline.name,
        description=json.dumps(f"{pipeline.description} (tallyrun)"),
        hint=json.dumps(f"<{first.description}>" if first.required else f"[{first.description}]"),
        switches=switches,
    )
