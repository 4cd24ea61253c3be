"""What one use of the sandbox allows, beside its workspace."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from tallyrun.definition.model import Grants


@dataclass(frozen=True)
class Policy:
    grants: Grants = field(default_factory=Grants)  # what the pipeline adds to the defaults
    caches: Path | None = None  # for package managers and compilers; by default temporary
    private: tuple[Path, ...] = ()  # never visible: tallyrun's state and settings
    read_only: tuple[Path, ...] = ()  # also where they lie in the workspace
    root: Path | None = None  # a folder around the workspace that may be written too
    artifacts: Path | None = None  # the run's own folder, which may be written too
    programs: tuple[Path, ...] = ()  # folders of programs, beside those on PATH
    libraries: tuple[Path, ...] = ()  # folders of code that may be read, less their secret files
    hide_secrets: bool = True  # the secret files in the workspace

    def stated(self, sandbox: bool | Grants) -> "Policy | None":
        """This policy as a step's `sandbox` key widens it. None if that turns the sandbox off."""
        if isinstance(sandbox, Grants):
            return replace(self, grants=sandbox)
        return self if sandbox else None


def caches_of(home: Path, project: str) -> Path:
    """Each project has its own, so that one project's code cannot change another's packages."""
    name = hashlib.sha256(project.encode(errors="surrogateescape")).hexdigest()[:16]
    return home.resolve() / "caches" / name


def all_caches(home: Path) -> list[Path]:
    """TALLYRUN_HOME may be a folder with other things in it, so this goes by the form of names."""
    return list((home.resolve() / "caches").glob("[0-9a-f]" * 16))
