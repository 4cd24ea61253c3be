"""What a project runs before a commit. tallyrun's own commits skip hooks, so they run as checks."""

import re
import shlex
import shutil
from collections.abc import Iterator

from tallyrun.library.coding.commands import shell
from tallyrun.library.coding.commands.model import Source, Tools, entries, table
from tallyrun.library.coding.commands.python import Python

_CONFIG = ".pre-commit-config.yaml"
# Hooks that are also packages, by their ids.
_PACKAGED = {
    "ruff": "ruff check .",
    "ruff-check": "ruff check .",
    "ruff-format": "ruff format --check .",
    "black": "black --check .",
    "isort": "isort --check .",
    "flake8": "flake8",
}


def find(source: Source, python: Python | None, installed: str | None) -> Iterator[Tools]:
    """`installed` runs the pre-commit hook of the user's checkout."""
    if source.nearest(_CONFIG):
        install = (
            python.install(["pre-commit"]) if python and not shutil.which("pre-commit") else ""
        )
        yield Tools(
            hooks=["pre-commit run"],
            setup=" && ".join(filter(None, (install, "pre-commit install-hooks"))),
            otherwise=_packaged(source, python) if python else None,
        )
    if husky := source.nearest(".husky/pre-commit"):
        yield Tools(hooks=[f"sh -e {shlex.quote(str(husky.relative_to(source.top)))}"])
    elif installed:
        yield Tools(hooks=[installed])


def _packaged(source: Source, python: Python) -> Tools | None:
    """For where the hooks' repositories are out of reach, but a package index is not."""
    found, requirements = shell.Sorted(), []
    frozen = dict(re.findall(r"rev: *(\w+) *# frozen: (\S+)", source.text(_CONFIG)))
    for repository in map(table, entries(table(source.yaml(_CONFIG)).get("repos"))):
        revision = str(repository.get("rev"))
        version = re.fullmatch(r"v?(\d+\.[\d.]+)", frozen.get(revision, revision))
        for hook in map(table, entries(repository.get("hooks"))):
            if command := _PACKAGED.get(str(hook.get("id"))):
                arguments = (str(it) for it in entries(hook.get("args")) if "fix" not in str(it))
                found.add(f"{command} {shlex.join(arguments)}".strip())
                requirements.append(command.split()[0] + (f"=={version[1]}" if version else ""))
                requirements += map(str, entries(hook.get("additional_dependencies")))
    setup = python.install(requirements)
    return Tools(found.fixers, found.checks, setup=setup) if setup else None
