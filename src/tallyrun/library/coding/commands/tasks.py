"""What a Python project tells tox, Hatch or nox to install and run.

These are read, not run. Each would make environments of its own, for every version of Python,
and the builder's shell could use none of them.
"""

import ast
import configparser
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tallyrun.library.coding.commands.model import Source, entries, table
from tallyrun.util import python_source

_FOR_TESTS = ("", "default", "hatch-test", "test", "tests", "unit", "pytest")
_FOR_TOOLS = re.compile(
    r"(.*[-_])?(lint\w*|style|format\w*|fmt|fix|typ(e|es|ing)|type-?check|check|static|mypy|pyright"
    r"|ruff|flake8|black|isort|pep8|default)"
)
_REFERENCE = re.compile(r"\{\[(.+?)\](\w+)\}")  # to a setting in another section of tox.ini
_PLACEHOLDERS = {
    r"\{(posargs|args)(:([^{}]*))?\}|(?<!\S)\[\](?!\S)": r"\3",
    r"\{env_?python\}": "python",
    r"\{env_?bin_?dir\}/": "",
    r"\{(toxinidir|tox_root|root)\}": ".",
    r"--basetemp[= ]\{env_?tmp_?dir\}": "",
    r"\{/\}": "/",
    r"\{env:\w+:([^{}]*)\}": r"\1",
}


@dataclass
class Task:
    name: str
    requirements: list[str] = field(default_factory=list)  # as lines of a requirements file
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = ""

    @property
    def is_for_tests(self) -> bool:
        return self.name in _FOR_TESTS

    @property
    def is_for_tools(self) -> bool:
        return bool(_FOR_TOOLS.fullmatch(self.name))

    def in_place(self, command: str) -> str:
        """The command with this task's variables and folder."""
        variables = "".join(f"{name}={shlex.quote(it)} " for name, it in self.variables.items())
        return f"cd {shlex.quote(self.folder)} && " * bool(self.folder) + variables + command


def find(source: Source) -> list[Task]:
    tool = table(source.toml("pyproject.toml"), "tool")
    tasks = [
        *_tox_ini(source.text("tox.ini") or str(table(tool, "tox").get("legacy_tox_ini", ""))),
        *_tox_toml(source.toml("tox.toml") or table(tool, "tox")),
        *_hatch(table(source.toml("hatch.toml"), "envs") or table(tool, "hatch", "envs")),
        *_nox(source.text("noxfile.py")),
    ]
    for task in tasks:
        task.requirements, task.commands = _filled(task.requirements), _filled(task.commands)
        task.folder = "".join(_filled([task.folder]))
        task.variables = {
            name: value
            for name, it in task.variables.items()
            for value in _filled([it])
            if name.isidentifier() and name != "PATH"
        }
    return tasks


def _filled(lines: list[str]) -> list[str]:
    """Less those with a placeholder that only the tool itself could fill."""
    return [it for it in map(_with_placeholders_filled, lines) if it and "{" not in it]


def _with_placeholders_filled(text: str) -> str:
    for pattern, value in _PLACEHOLDERS.items():
        text = re.sub(pattern, value, text)
    return text.strip()


def _tox_ini(text: str) -> Iterator[Task]:
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        ini.read_string(re.sub(r"\s*\\\n\s*", " ", text))
    listed = ini.get("tox", "envlist", fallback="") or ini.get("tox", "env_list", fallback="")
    # Of a matrix, the first entry for the Python that we are likely to get.
    matrix = [it for it in _expanded(listed) if f"testenv:{it}" not in ini]
    python = "py{}{}".format(*sys.version_info)
    first = min(matrix, key=lambda it: python not in it.replace(".", ""), default=python)
    for section in (it for it in ini if it.partition(":")[0] == "testenv"):
        name = section.partition(":")[2]
        yield _tox_section(ini, section, name, set((name or first).split("-")))


def _tox_section(
    ini: configparser.ConfigParser, section: str, name: str, factors: set[str]
) -> Task:
    def resolved(text: str, depth: int = 0) -> Iterator[str]:
        for line in filter(None, (_for_factors(it, factors) for it in text.splitlines())):
            filled = _REFERENCE.sub(lambda it: ini.get(it[1], it[2], fallback=""), line)
            yield from resolved(filled, depth + 1) if filled != line and depth < 3 else [line]

    def lines(*keys: str) -> list[str]:
        places = [(at, key) for at in (section, "testenv") for key in keys]
        return list(resolved(next((ini.get(*it) for it in places if ini.has_option(*it)), "")))

    settings = (it.partition("=") for it in lines("setenv", "set_env"))
    return Task(
        name,
        requirements=lines("deps"),
        extras=" ".join(lines("extras")).replace(",", " ").split(),
        groups=" ".join(lines("dependency_groups")).replace(",", " ").split(),
        commands=[it.removeprefix("-").strip() for it in lines("commands")],
        variables={key.strip(): value for key, _, value in settings},
        folder="".join(lines("changedir", "change_dir")),
    )


def _for_factors(line: str, factors: set[str]) -> str:
    """A line may begin with a condition, as in `py311-!latest: django`."""
    line = re.sub(r"\s+#.*", "", line)
    if (
        not (conditional := re.fullmatch(r"([\w{}!,. -]+):\s+(.*)", line))
        or "{posargs" in conditional[1]
    ):
        return line
    holds = any(
        all((it.lstrip("!") in factors) != it.startswith("!") for it in choice.split("-"))
        for choice in _expanded(conditional[1])
    )
    return conditional[2] if holds else ""


def _expanded(names: str) -> list[str]:
    import bracex

    def braces(group: re.Match[str]) -> str:
        choices = re.sub(r"^(\d+)-(\d+)$", r"\1..\2", group[1].replace(" ", ""))
        return f"{{{choices}}}" if "," in choices or ".." in choices else choices

    words = re.findall(r"(?:\{[^{}]*\}|[^\s,])+", re.sub(r"\{([^{}]*)\}", braces, names))
    with suppress(bracex.ExpansionLimitException):
        return [name for it in words for name in bracex.expand(it)]
    return []


def _tox_toml(tox: dict[str, Any]) -> Iterator[Task]:
    def words(command: Any) -> Iterator[str]:
        for word in entries(command):
            if isinstance(word, dict):
                yield from words(word.get("default"))
            elif filled := _with_placeholders_filled(str(word)):
                yield filled

    base = table(tox, "env_run_base")
    for name in ("", *table(tox, "env")) if tox else ():
        env = base | table(tox, "env", name)
        yield Task(
            name,
            requirements=_texts(env.get("deps")),
            extras=_texts(env.get("extras")),
            groups=_texts(env.get("dependency_groups")),
            commands=[shlex.join(words(it)) for it in entries(env.get("commands"))],
            variables=_text_values(table(env, "set_env")),
        )


def _hatch(envs: dict[str, Any]) -> Iterator[Task]:
    for name in envs:
        env, scripts = table(envs, name), table(envs, name, "scripts")
        wanted = [it for it in scripts if it in (*_FOR_TESTS, "run") or _FOR_TOOLS.fullmatch(it)]
        commands = [line for it in wanted for line in _texts(scripts[it])]
        yield Task(
            name,
            requirements=_texts(env.get("dependencies")) + _texts(env.get("extra-dependencies")),
            extras=_texts(env.get("features")),
            groups=_texts(env.get("dependency-groups")),
            commands=commands or (["pytest"] if name == "hatch-test" else []),
            variables=_text_values(table(env, "env-vars")),
        )


def _nox(text: str) -> Iterator[Task]:
    """Only the words that are written out. A call that begins with a variable is passed over."""
    try:
        body = python_source.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return
    for session in (it for it in body if isinstance(it, ast.FunctionDef) and it.decorator_list):
        task = Task(session.name)
        for call in (it for it in ast.walk(session) if isinstance(it, ast.Call)):
            words = [str(it.value) for it in call.args if isinstance(it, ast.Constant)]
            if not words or not isinstance(call.args[0], ast.Constant):
                continue
            method = getattr(call.func, "attr", "")
            if method == "run":
                task.commands.append(shlex.join(words))
            elif method == "install" and len(words) == len(call.args):
                task.requirements += re.sub(r"(?m)^(-[rce])\n", r"\1 ", "\n".join(words)).split(
                    "\n"
                )
        yield task


def _texts(value: Any) -> list[str]:
    return [it for it in entries(value) if isinstance(it, str)]


def _text_values(mapping: dict[str, Any]) -> dict[str, str]:
    return {name: it for name, it in mapping.items() if isinstance(it, str)}
