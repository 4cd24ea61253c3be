"""A Python project's commands. They use one real environment, `.venv` in the worktree."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tallyrun.library.coding.commands import shell, tasks
from tallyrun.library.coding.commands.model import Language, Source, Tools, entries, table
from tallyrun.library.coding.commands.tasks import Task

TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")

_FOR_TESTS = ("test", "tests", "testing")
_REQUIREMENTS = "({0}[-_.]requirements|requirements[-_/]{0}|{0}/requirements).txt"
_PIP_SETTINGS = ("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")
# Tools that a project has chosen by configuring them: where it does so, and how they are run.
_CONFIGURED = {
    "ruff": (("ruff.toml", ".ruff.toml"), "ruff check ."),
    "black": ((), "black --check ."),
    "flake8": ((".flake8",), "flake8"),
    "mypy": (("mypy.ini", ".mypy.ini"), "mypy ."),
}


def is_used(source: Source) -> bool:
    return any(TEST_FILE.fullmatch(it) or it in MARKERS for it in source.files)


@dataclass
class Python:
    source: Source
    interpreter: Path | None = None  # the one that the user's own environment was made from

    def language(self, elsewhere: Sequence[str] = ()) -> Language:
        """`elsewhere` has test commands from other files, whose runner must be installed too."""
        testing = next((it for it in self._tasks if it.is_for_tests and _tests(it)), Task(""))
        usual = self._usual_tests()
        named = (shell.program(it).split()[0] for it in (*_tests(testing), *elsewhere, usual[0]))
        runners = ["pytest"] if {"pytest", "py.test"} & set(named) else []
        return Language(
            "python",
            setup=[self.environment(), *self._setup(testing, runners)],
            tests=[testing.in_place(it) for it in _tests(testing)[:1]],
            usual_tests=usual,
            tools=list(self._tools()),
        )

    def environment(self, with_pip: bool = False) -> str:
        """The command that makes `.venv`."""
        python = shlex.quote(str(self.interpreter or "python3"))
        make = f"{python} -m venv .venv"
        if self._uses_uv and not with_pip:
            chosen = self.interpreter and not self.source.nearest(".python-version")
            make = f"uv venv -q{f' --python {python}' if chosen else ''} .venv"
        return f"test -x .venv/bin/python || {make}"

    def install(self, requirements: Iterable[str]) -> str:
        words = [word for it in dict.fromkeys(requirements) for word in _words(it)]
        program = "uv pip" if self._uses_uv else "python -m pip"
        return f"{program} install -q {shlex.join(words)}" if words else ""

    @cached_property
    def is_package(self) -> bool:
        buildable = "build-system" in self._project or "setup.py" in self.source.files
        return buildable and table(self._project, "tool", "poetry").get("package-mode", True)

    @cached_property
    def _project(self) -> dict[str, Any]:
        return table(self.source.toml("pyproject.toml"))

    @cached_property
    def _tasks(self) -> list[Task]:
        return tasks.find(self.source)

    @cached_property
    def _manager(self) -> str | None:
        lock = self.source.nearest("uv.lock", "poetry.lock", "Pipfile")
        if lock and lock.name == "uv.lock" and not shutil.which("uv"):
            return None  # pip can read what such a project declares
        poetry = "poetry" if table(self._project, "tool", "poetry", "dependencies") else None
        return lock.stem.lower() if lock else poetry

    @cached_property
    def _uses_uv(self) -> bool:
        """uv is quicker, but would take from the public index what pip takes from a private one."""
        files = (os.environ.get("PIP_CONFIG_FILE", ""), *map(os.path.expanduser, _PIP_SETTINGS))
        texts = [Path(it).read_text(errors="replace") for it in filter(os.path.isfile, files)]
        texts += [name for name in os.environ if name.startswith("PIP_")]
        own_index = re.search(r"(?i)index[-_]url|no[-_]index", " ".join(texts))
        return self._manager == "uv" or (bool(shutil.which("uv")) and not own_index)

    def _setup(self, testing: Task, runners: list[str]) -> Iterator[str]:
        """What the tests need. Tools for documents and releases are left out."""
        declared = testing.requirements or testing.extras or testing.groups
        task = testing if declared else self._named(_FOR_TESTS) or self._named(["dev"]) or testing
        if self._manager == "uv":
            yield self._sync(task)
            yield self.install(task.requirements if declared else ())
        elif self._manager == "poetry":
            yield "poetry install || { poetry lock && poetry install; }"
        elif self._manager == "pipfile":
            yield "pipenv install --dev"
        else:
            yield self.install([*self._own(task.extras), *self._requirements(task), *runners])
            return
        for runner in runners:
            yield f"test -x .venv/bin/{runner} || {self.install([runner])}"

    def _sync(self, task: Task) -> str:
        flags = [*(f"--extra={it}" for it in task.extras), *(f"--group={it}" for it in task.groups)]
        return shlex.join(
            ["uv", "sync", "-q", "--inexact", *["--no-default-groups"] * bool(flags), *flags]
        )

    def _named(self, names: Sequence[str]) -> Task | None:
        """The extras, groups and requirements files that have one of these names."""
        files = re.compile(_REQUIREMENTS.format(f"({'|'.join(names)})"))
        extras = table(self._project, "project", "optional-dependencies")
        old_style = self.source.text("setup.py") + self.source.text("setup.cfg")
        written = re.findall(
            r"""(?m)(?:['"]|^)(\w+)['"]? *[:=]""", old_style.partition("extras_require")[2]
        )
        task = Task(
            "",
            requirements=[f"-r {it}" for it in self.source.files if files.fullmatch(it)],
            extras=[it for it in names if it in (*extras, *written)],
            groups=[it for it in names if it in table(self._project, "dependency-groups")],
        )
        return task if task.requirements or task.extras or task.groups else None

    def _own(self, extras: list[str]) -> Iterator[str]:
        """The project itself, or if it cannot be installed, what it depends on."""
        if self.is_package:
            yield f"-e .[{','.join(extras)}]" if extras else "-e ."
        else:
            yield from entries(table(self._project, "project").get("dependencies"))
            optional = table(self._project, "project", "optional-dependencies")
            yield from (it for name in extras for it in entries(optional.get(name)))
        # A package's requirements.txt is often a list of every tool, and tox says what is needed.
        if not (self.is_package and any(it.requirements for it in self._tasks)):
            usual = ("requirements.txt", "requirements/base.txt")
            yield from (f"-r {it}" for it in usual if it in self.source.files)

    def _requirements(self, task: Task) -> Iterator[str]:
        yield from task.requirements
        groups = list(task.groups)
        for name in groups:  # this grows as groups include others
            for entry in entries(table(self._project, "dependency-groups").get(name)):
                if isinstance(entry, str):
                    yield entry
                elif (other := table(entry).get("include-group")) and other not in groups:
                    groups.append(other)

    def _tools(self) -> Iterator[Tools]:
        in_hooks = self.source.text(".pre-commit-config.yaml")
        for task in (it for it in self._tasks if it.is_for_tools):
            found = shell.Sorted()
            for command in _one_of_each(task.commands):
                found.add(task.in_place(command))
            if found.fixers or found.checks:
                yield Tools(found.fixers, found.checks, setup=self._tool_setup(task))
        for name, (files, command) in _CONFIGURED.items():
            settings = table(self._project, "tool", name)
            if name not in in_hooks and (settings or set(files) & set(self.source.files)):
                found = shell.Sorted()
                found.add(name if "files" in settings else command)
                yield Tools(found.fixers, found.checks, setup=self.install([self._locked(name)]))

    def _tool_setup(self, task: Task) -> str:
        if self._manager == "uv" and (task.extras or task.groups):
            return " && ".join(filter(None, (self._sync(task), self.install(task.requirements))))
        own = self._own(task.extras) if task.extras else ()
        return self.install([*own, *self._requirements(task)])

    def _locked(self, name: str) -> str:
        """At the version in the lock file, since another may judge or format otherwise."""
        locks = self.source.text("uv.lock") + self.source.text("poetry.lock")
        version = re.search(rf'(?m)^name = "{name}"\nversion = "([\w.]+)"', locks)
        return f"{name}=={version[1]}" if version else name

    def _usual_tests(self) -> list[str]:
        files, text = self.source.files, self.source.text
        tests = list(filter(TEST_FILE.fullmatch, files))
        about = [it for it in files if it in (*MARKERS, "tox.ini") or "requirements" in it]
        configured = any(it.endswith(("conftest.py", "pytest.ini")) for it in files)
        others = ["python manage.py test --noinput"] if "manage.py" in files else []
        others += [f"python {it}" for it in ("runtests.py", "tests/runtests.py") if it in files]
        if configured or any("pytest" in text(it) for it in (*about, *tests)):
            return ["python -m pytest", *others]
        if tests and all("TestCase" in text(it) for it in tests):
            others += [
                f"python -m unittest discover -s {it}" for it in _unittest_start(tests, files)
            ]
        return others or ["python -m pytest"]


def _tests(task: Task) -> list[str]:
    """Without the package manager's `run`, as the environment is active already."""
    plain = (re.sub(r"^(poetry|uv|pdm|pipenv) run (?!-)", "", it) for it in task.commands)
    return [it for it in plain if "test" in shell.roles(it)]


def _one_of_each(commands: list[str]) -> Iterable[str]:
    """A tool may be run once for each version of Python or platform. The first will do."""
    first: dict[str, str] = {}
    for command in commands:
        first.setdefault(re.sub(r" --(python-?version|platform)[= ]\S+", "", command), command)
    return first.values()


def _words(requirement: str) -> list[str]:
    option = re.fullmatch(r"(-[rce]|--[\w-]+)[ =]*(.*)", requirement)
    return list(filter(None, option.groups())) if option else [requirement]


def _unittest_start(tests: list[str], files: list[str]) -> list[str]:
    """The folder from which unittest finds them all, since it looks only into packages."""
    if not all(Path(it).name.startswith("test") for it in tests):
        return []
    folders = {Path(it).parent for it in tests}
    below = {at for it in folders for at in (it, *it.parents) if at.name}
    if all(f"{it}/__init__.py" in files for it in below):
        return ["."]
    return [shlex.quote(str(folders.pop()))] if len(folders) == 1 else []
