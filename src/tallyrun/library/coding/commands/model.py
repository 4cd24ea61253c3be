"""What the finders of commands are given, and what they give back."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tallyrun.errors import StepFailed

_LARGEST = 4 * 2**20  # bytes that are read of one file


@dataclass(frozen=True)
class Source:
    """A project's files."""

    folder: Path  # where the user started, in the worktree
    top: Path
    files: list[str]  # named from `folder`

    def text(self, name: str) -> str:
        """Empty if there is no such file. This runs unconfined, so no link may lead it outside."""
        path = (self.folder / name).resolve()
        if not path.is_file() or not path.is_relative_to(self.top):
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LARGEST)

    def toml(self, name: str) -> Any:
        return self._parsed(name, tomllib.loads)

    def json(self, name: str) -> Any:
        return self._parsed(name, json.loads)

    def yaml(self, name: str) -> Any:
        """Empty if it is not valid, since no project needs such a file in order to be built."""
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        try:
            return YAML(typ="safe").load(self.text(name))
        except (YAMLError, ValueError, RecursionError):
            return {}

    def nearest(self, *names: str) -> Path | None:
        """The first of these files, here or in a folder above."""
        upwards = (it for it in (self.folder, *self.folder.parents) if it.is_relative_to(self.top))
        return next((at / it for at in upwards for it in names if (at / it).exists()), None)

    def _parsed(self, name: str, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(text) if (text := self.text(name)) else {}
        except (ValueError, RecursionError) as error:
            raise StepFailed(f"{name} cannot be read: {error}. Correct it.") from None


def table(data: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def entries(value: Any) -> list[Any]:
    """A list, where a file may also have one value or none."""
    return value if isinstance(value, list) else [value] if value else []


@dataclass
class Tools:
    """Fixers and checks that are installed together. The run can go on without them."""

    fixers: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    hooks: list[str] = field(default_factory=list)  # each fixes and checks what is to be committed
    setup: str = ""
    otherwise: "Tools | None" = None  # if `setup` fails


@dataclass
class Language:
    name: str
    setup: list[str]
    tests: list[str]  # ways to run them that the project declares, the best first
    usual_tests: list[str] = field(default_factory=list)  # ways that it does not declare
    tools: list[Tools] = field(default_factory=list)
