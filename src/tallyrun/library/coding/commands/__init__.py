"""Finding how a project is set up, tested, fixed and checked, from what it declares.

Nothing is run here. What is found counts only once it has run: see `baseline`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tallyrun.library.coding.commands import hooks, node, python, shell, written
from tallyrun.library.coding.commands.model import Language, Source, Tools
from tallyrun.library.coding.commands.python import Python

# Files that say what to install.
MANIFEST = re.compile(
    r"(.*/)?(package\.json|pnpm-workspace\.yaml|pyproject\.toml|setup\.(py|cfg)|Pipfile|Gemfile"
    r"|[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]+|go\.mod|Cargo\.toml|composer\.json"
    r"|(tox|hatch)\.(ini|toml)|noxfile\.py|(GNUm|[Mm])akefile)"
)
_MAKE_TOOLS = ("fmt", "format", "fix", "lint", "typecheck", "types", "mypy", "vet", "check")
# Unlike other linters, it would look into .venv.
_FLAKE8_ON_ALL = re.compile(r"^((?:\w+=\S* )*flake8(?: --\S+(?: [^-.\s]\S*| \.\w\S*)?)*)(?: \.)?$")
_FLAKE8_ON_TRACKED = r"\1 $(git ls-files '*.py' | cut -d/ -f1 | uniq)"

__all__ = ["MANIFEST", "Finder", "Source", "Tools", "names_dependencies", "shell"]


def names_dependencies(path: str) -> bool:
    """Whether a change to this file can call for one to a lock file. In Go, an import can."""
    return path.endswith(".go") or (bool(MANIFEST.fullmatch(path)) and not path.endswith("akefile"))


@dataclass
class Finder:
    source: Source
    interpreter: Path | None = None  # the Python that the user's own environment was made from
    python: Python | None = field(init=False)

    def __post_init__(self) -> None:
        used = python.is_used(self.source)
        self.python = Python(self.source, self.interpreter) if used else None

    @cached_property
    def languages(self) -> list[Language]:
        """Each has tests of its own. A command for the whole project goes to the only one."""
        found = list(self._languages())
        tested = [it for it in found if it.tests or it.usual_tests]
        made = [f"make {it}" for it in ("test", "tests", "check") if self._is_test_target(it)][:1]
        noted = [it for it in self._written if shell.roles(it, self.script) == {"test"}][:2]
        if len(tested) == 1 and tested[0].name == "python":
            tested[0].tests = [*made, *tested[0].tests, *noted]
        elif len(tested) == 1:  # their own tools run everything, and report it better
            tested[0].usual_tests += made + noted
        elif not tested and (made or noted):
            # Never `make install`, which installs outside the project.
            setup = [f"make {it}" for it in ("setup", "deps", "bootstrap") if it in self._recipes]
            found.append(Language("make", setup[:1], made + noted))
        return found

    def tools(self, hook: str | None) -> list[Tools]:
        """`hook` runs the pre-commit hook of the user's checkout."""
        found = [tools for it in self.languages for tools in it.tools]
        make = shell.Sorted()
        for target in (it for it in _MAKE_TOOLS if it in self._recipes):
            if shell.roles(f"make {target}", self.script) or target == "check":
                make.add(f"make {target}", self.script)
            else:
                (make.fixers if target in _MAKE_TOOLS[:3] else make.checks).append(f"make {target}")
        found += [*hooks.find(self.source, self.python, hook), Tools(make.fixers, make.checks)]
        for line in self._written:
            noted = shell.Sorted()
            noted.add(line, self.script)
            found.append(Tools(noted.fixers, noted.checks))
        self._drop_repeats([it for each in found for it in (each, each.otherwise) if it])
        return found

    def script(self, command: str) -> str | None:
        """What a command runs, if it only names a target or a script."""
        if target := re.fullmatch(r"make (?:-\S+ )*(\S+)", command):
            return self._recipes.get(target[1])
        return node.script_of(self.source, command)

    @cached_property
    def _recipes(self) -> dict[str, str]:
        return written.recipes(self.source)

    @cached_property
    def _written(self) -> list[str]:
        return written.lines(self.source)

    def _is_test_target(self, target: str) -> bool:
        roles = shell.roles(f"make {target}", self.script)
        return target in self._recipes and "unsafe" not in roles and ("test" in roles or not roles)

    def _languages(self) -> Iterator[Language]:
        files, others = self.source.files, []
        if "package.json" in files:
            others.append(node.language(self.source))
        if "go.mod" in files:
            tools = Tools(["go fmt ./..."], ["go vet ./..."])
            others.append(Language("go", ["go mod tidy"], ["go test ./..."], tools=[tools]))
        if "Cargo.toml" in files:
            test, tools = "cargo test --workspace --no-fail-fast", Tools(["cargo fmt --all"])
            others.append(Language("rust", ["cargo fetch"], [test], tools=[tools]))
        has_tests = any(map(python.TEST_FILE.fullmatch, files))
        is_marked = any(it in files for it in python.MARKERS)
        alone = not any(it.tests for it in others)
        if self.python and (is_marked or alone):
            in_make = shell.split(self._recipes.get("test", ""))
            found = self.python.language([it for it in map(shell.bare, in_make) if it])
            if not has_tests and (not alone or "test" in self._recipes):
                found.tests, found.usual_tests = [], []
            yield found
        yield from others

    def _drop_repeats(self, found: list[Tools]) -> None:
        """A project often names one program in several places. The first of them counts."""
        fixing: set[str] = set()
        checking: set[str] = set()
        for tools in found:
            tools.fixers = [it for it in tools.fixers if self._programs(it) - fixing]
            checks = (it for it in tools.checks if self._programs(it) - checking)
            tools.checks = [_FLAKE8_ON_ALL.sub(_FLAKE8_ON_TRACKED, it) for it in checks]
            fixing.update(*map(self._programs, tools.fixers))
            checking.update(*map(self._programs, tools.checks))

    def _programs(self, line: str, depth: int = 0) -> set[str]:
        found = set()
        for command in map(shell.bare, shell.split(line)):
            if depth < 5 and (text := self.script(command)) is not None:
                found |= self._programs(text, depth + 1)
            elif name := re.match(r"(ruff|cargo|go) \w+|\S+", shell.program(command)):
                found.add(name[0] if shell.roles(command) else command)
        return found
