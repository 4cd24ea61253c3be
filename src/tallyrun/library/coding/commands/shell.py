"""Telling what a shell command is for: testing, fixing or checking."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["test", "fixer", "check", "unsafe"]
Script = Callable[[str], str | None]  # for a command such as `npm run lint`, the text that it runs

_TOKEN = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|&&|\|\||.""", re.DOTALL)
_COMPOUND = re.compile(r"(?:^|[;&|\n])\s*(?:if|for|while|until|case|trap|exit)\b|<<|\$\?|[{#] ")
_CHANGES_STATE = re.compile(r"(cd|export|source|\.|set|unset) .*|\w+=\S*")
_LAUNCHER = re.compile(
    r"(?:\w+=\S* +|env +|cross-env +|npx +(?:-\S+ +)*|uvx +|bunx +|(?:uv|poetry|pipenv|pdm) run +"
    r"(?:--?\S+ +)*|(?:pnpm|npm|yarn|bundle) exec +|(?:pnpm|yarn) +|(?:nyc|c8) +(?:--\S+ +)*"
    r"|(?:\S*/)?python[\d.]* +(?:-[WX] ?\S+ +|-[a-ln-z]+ +)*(?:-m +)?"
    r"|coverage run +(?:--(?:source|include|omit) \S+ +|--\S+ +|-[ap] +)*(?:-m +)?)*(?:\S*/)?"
)
_TESTS = re.compile(
    r"(py\.?test|unittest|nose2|jest|vitest|_?mocha|ava|tap|tape|uvu|jasmine|rspec|phpunit|ctest"
    r"|bats|(run_?)?tests?\.(py|sh)|(manage\.py|django|django-admin|go|cargo|bun|deno|mix|dotnet"
    r"|swift|mvnw?|gradlew?) test|cargo nextest|(node|tsx) .*--test)(?!\S)"
)
_LINTERS = re.compile(
    r"(ruff|flake8|pylint|pyflakes|pycodestyle|mypy|(based)?pyright|ty check|pyrefly|codespell"
    r"|eslint|oxlint|xo|tsd|standard|stylelint|biome (check|lint|ci)|(vue-)?ts(c|go) .*--noEmit"
    r"|go vet|staticcheck|golangci-lint|cargo (clippy|check)|shellcheck|rubocop)(?!\S)"
)
_FORMATTERS = re.compile(r"(ruff format|black|isort|oxfmt|cargo fmt|go fmt|dprint fmt)(?!\S)")
_WRITE_IF_ASKED = re.compile(r"(prettier|biome format|gofmt|goimports|gofumpt)(?!\S)")
_ONLY_LOOKS = re.compile(r" (--check(-only)?|--diff|--list-different|-c)(?!\S)")
_WRITES = re.compile(r" (--fix|--write|--apply|-w)(?!\S)")
# It changes what code means, never ends, or is not meant for a copy of the project.
_UNSAFE = re.compile(
    r"--unsafe|--apply-unsafe|--watch(?!\S*=false)|\b(docker|sudo|publish|deploy)\b"
)


@dataclass
class Sorted:
    """Commands by what they are for."""

    tests: list[str] = field(default_factory=list)
    fixers: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)

    def add(self, command: str, script: Script | None = None) -> None:
        """One that is not known to fix or check, and nothing else, is left out."""
        found = roles(command, script)
        if found and found <= {"fixer", "check"}:
            if "check" in found:
                self.checks.append(command)
            if fixer := command if "fixer" in found else _as_fixer(command):
                self.fixers.append(fixer)


def split(line: str) -> list[str]:
    """The commands of a list, each with the operator after it. Other shell code stays whole."""
    line = line.replace("\\\n", " ").strip()
    if _COMPOUND.search(line):
        return [line]
    parts, depth = [""], 0
    for token in _TOKEN.findall(line):
        if token in ("||", "`"):
            return [line]
        depth += (token == "(") - (token == ")")
        parts[-1] += token
        if token in ("&&", ";", "\n") and not depth:
            parts.append("")
    return [it for it in parts if bare(it)]


def bare(part: str) -> str:
    return part.strip().removesuffix("&&").removesuffix(";").strip()


def program(command: str) -> str:
    """The command from its program's name on, without what only launches that."""
    launcher = _LAUNCHER.match(command)
    return command[launcher.end() if launcher else 0 :]


def roles(line: str, script: Script | None = None, depth: int = 0) -> set[Role]:
    """All that a line is known to do."""
    found: set[Role] = set()
    for command in map(bare, split(line)):
        if script and depth < 5 and (text := script(command)) is not None:
            found |= roles(text, script, depth + 1)
        else:
            found.update(_own_roles(program(command)))
    return found


def _own_roles(command: str) -> Iterable[Role]:
    if _UNSAFE.search(command):
        return ["unsafe"]
    if _TESTS.match(command):
        return ["test"]
    if _FORMATTERS.match(command):
        return ["check" if _ONLY_LOOKS.search(command) else "fixer"]
    if _WRITE_IF_ASKED.match(command):
        return ["fixer" if _WRITES.search(command) else "check"]
    if _LINTERS.match(command):
        return ["check", "fixer"] if _WRITES.search(command) else ["check"]
    return []


def _as_fixer(check: str) -> str | None:
    """The same command, made to mend what it can."""
    name = program(check)
    if len(split(check)) > 1 or "|" in check:
        return None
    if _FORMATTERS.match(name):
        return _ONLY_LOOKS.sub("", check)
    if name.startswith("prettier "):
        return _ONLY_LOOKS.sub(" --write", check)
    return f"{check} --fix" if name.startswith("ruff check") else None


def sort(line: str, script: Script | None = None) -> Sorted:
    """Take the fixers and checks out of a test command, so that each is judged by itself."""
    found, state, rest = Sorted(), "", []
    for part in split(line):
        command = bare(part)
        if (role := roles(command, script)) and role <= {"fixer", "check"}:
            own = Sorted()
            own.add(command, script)
            found.fixers += [state + it for it in own.fixers]
            found.checks += [state + it for it in own.checks]
        else:
            rest.append(part)
            state += f"{command} && " if _CHANGES_STATE.fullmatch(command) else ""
    if not all(_CHANGES_STATE.fullmatch(bare(it)) for it in rest):
        found.tests.append(bare(" ".join(it.strip(" ") for it in rest)))
    return found
