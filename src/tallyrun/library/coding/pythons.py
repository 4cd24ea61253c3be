"""A Python project's set-up, in an environment of the worktree's own.

It borrows the packages of the user's environment, so most projects need no download, but installs
only into itself. The user's `.pth` files are not read: they are how an editable install would lead
imports back to the original checkout.
"""

import configparser
import json
import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tallyrun.errors import StepFailed
from tallyrun.util import processes

TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py")
MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")

_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(
    r"((dev|test)[-_])?requirements([-_](dev|tests?))?\.txt|requirements/(base|dev|tests?)\.txt"
)
_INSTALL = "python -m pip install --quiet --disable-pip-version-check"
_ASK = """import json, sys, sysconfig
print(json.dumps([sys.executable, sysconfig.get_path("stdlib"), *sys.path[1:]]))"""


@dataclass(frozen=True)
class Environment:
    variables: dict[str, str] = field(default_factory=dict)  # they put `.venv` and this code first
    programs: tuple[Path, ...] = ()  # of the user's environment
    borrowed: tuple[Path, ...] = ()


async def environment(folder: Path, top: Path, origin: Path, own_setup: bool) -> Environment:
    """Make `.venv` if there is none."""
    venv, theirs = folder / ".venv", _their_python(origin / folder.relative_to(top), origin)
    python, standard, *paths = map(
        Path, json.loads((await _python(theirs, "-c", _ASK)).splitlines()[-1])
    )
    packages = [it for it in paths if it.name in ("site-packages", "dist-packages")]
    others = [it for it in paths if it not in packages and not it.is_relative_to(standard)]
    own = [it for it in others if it.resolve().is_relative_to(origin)]
    if venv.is_symlink():
        venv.unlink()
    if not (venv / "bin/python").exists():
        await _python(python, "-m", "venv", "--clear", "--without-pip", str(venv))
    _write(venv, venv / ".gitignore", "*\n")
    borrowed = []
    if own_setup or not _manager(folder, top):  # those install all that their lock file names
        borrowed = [it for it in paths if it in (*packages, *others) and it not in own]
        _borrow(venv, borrowed)
    roots = [top / it.resolve().relative_to(origin) for it in own]
    roots += [] if (folder / "src/__init__.py").exists() else [folder / "src"]
    variables = {
        "VIRTUAL_ENV": str(venv),
        "UV_PROJECT_ENVIRONMENT": str(venv),
        "PATH": os.pathsep.join((str(venv / "bin"), str(python.parent), os.environ["PATH"])),
        "PYTHONPATH": os.pathsep.join(str(it) for it in (*roots, folder) if it.is_dir()),
        "PYTHONDONTWRITEBYTECODE": "1",  # not into the borrowed packages
        **dict.fromkeys(("PIP_TARGET", "PIP_PREFIX"), ""),
        "PIP_USER": "0",
    }
    return Environment(variables, (python.parent,), tuple(borrowed))


def _their_python(folder: Path, origin: Path) -> Path:
    local = [at / name for at in (folder, origin) for name in (".venv", "venv")]
    for venv in filter(None, (*local, os.environ.get("VIRTUAL_ENV"))):
        if (python := Path(venv, "bin/python")).exists():
            return python
    if not (found := shutil.which("python3") or shutil.which("python")):
        raise StepFailed("This project needs Python, which is not on PATH. Install it.")
    return Path(found)


async def _python(python: Path, *words: str) -> str:
    done = await processes.run([str(python), "-B", *words], cwd=python.parent)
    if done.status:
        raise StepFailed(f"Cannot make an environment from {python}: {done.stdout}{done.stderr}")
    return done.stdout


def _borrow(venv: Path, paths: list[Path]) -> None:
    for site in venv.glob("lib/*/site-packages"):
        _write(venv, site / "borrowed.pth", "".join(f"{it}\n" for it in paths))
    for name in ("pip", "pip3", "pytest"):  # the user's own would run in the user's environment
        script = venv / "bin" / name
        _write(venv, script, f'#!/bin/sh\nexec "${{0%/*}}/python" -m {name.rstrip("3")} "$@"\n')
        script.chmod(0o755)


def _write(venv: Path, file: Path, text: str) -> None:
    """This runs outside the sandbox, so it must not follow a link that the tests have left."""
    if not file.parent.resolve().is_relative_to(venv):
        raise StepFailed(f"{file.parent} is a link that leads out of {venv}. Delete that folder.")
    file.unlink(missing_ok=True)
    file.write_text(text, encoding="utf-8")


def _manager(folder: Path, top: Path) -> str | None:
    for tool, lock in (("uv", "uv.lock"), ("poetry", "poetry.lock"), ("pipenv", "Pipfile")):
        if any((at / lock).exists() for at in (folder, top)) and shutil.which(tool):
            return tool
    return None


def setup(folder: Path, top: Path, files: list[str]) -> str:
    project = _pyproject(folder)
    extras = [it for it in _FOR_TESTS if it in _table(project, "project", "optional-dependencies")]
    groups = [it for it in _FOR_TESTS if it in _table(project, "dependency-groups")]
    runner = ["pytest"] if "pytest" in test(folder, files) else []
    match _manager(folder, top):
        case "uv":
            flags = [f"--extra={it}" for it in extras] + [f"--group={it}" for it in groups]
            more = [f"uv pip install {it}" for it in runner]
            return " && ".join([shlex.join(["uv", "sync", *flags]), *more])
        case "poetry":
            return "poetry install || { poetry lock && poetry install; }"
        case "pipenv":
            return "pipenv install --dev"
    wanted = [*dict.fromkeys([*_declared(project, folder), *runner])]
    wanted += [word for it in filter(_REQUIREMENTS.fullmatch, files) for word in ("-r", it)]
    commands = [f"{_INSTALL} {shlex.join(wanted)}"] if wanted else []
    if "build-system" in project or "setup.py" in files:
        # For its scripts and extensions. Offline this fails, and PYTHONPATH still finds its code.
        commands.append(f"{{ PIP_RETRIES=0 {_INSTALL} -e '.[{','.join(_FOR_TESTS)}]' || true; }}")
    pip = "{ python -c 'import pip' 2>/dev/null || python -m ensurepip; }"
    return " && ".join([pip, *commands]) if commands else ""


def test(folder: Path, files: list[str]) -> str:
    tests = list(filter(TEST_FILE.fullmatch, files))
    about = [it for it in files if it in (*MARKERS, "tox.ini") or _REQUIREMENTS.fullmatch(it)]
    if not any(it.endswith(("conftest.py", "pytest.ini")) for it in files) and not any(
        b"pytest" in (folder / it).read_bytes() for it in (*about, *tests)
    ):
        if "manage.py" in files:
            return "python manage.py test --noinput"
        classes = tests and all(b"TestCase" in (folder / it).read_bytes() for it in tests)
        if classes and (start := _unittest_start(tests, files)):
            return f"python -m unittest discover -s {shlex.quote(start)}"
    return "python -m pytest"


def _unittest_start(tests: list[str], files: list[str]) -> str | None:
    """Where unittest finds them all, since it looks only into packages."""
    if not all(Path(it).name.startswith("test") for it in tests):
        return None
    folders = {Path(it).parent for it in tests}
    below = {at for it in folders for at in (it, *it.parents) if at.name}
    if all(f"{it}/__init__.py" in files for it in below):
        return "."
    return str(folders.pop()) if len(folders) == 1 else None


def _pyproject(folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise StepFailed(f"pyproject.toml is not valid TOML: {error}. Correct it.") from None


def _table(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key, {}) if isinstance(data, dict) else {}
    return data


def _declared(project: dict[str, Any], folder: Path) -> Iterator[str]:
    """What the project and its tests need, read without building it."""
    extras = _table(project, "project", "optional-dependencies")
    groups = _table(project, "dependency-groups")
    itself = re.compile(rf"{re.escape(str(_table(project, 'project', 'name')))}\[(.*)\]", re.I)
    lists = [_table(project, "project", "dependencies")]
    lists += [table.get(name, ()) for table in (extras, groups) for name in _FOR_TESTS]
    for each in (it for listed in lists for it in listed):  # this grows as lists name others
        if isinstance(each, dict):
            named = [groups.get(each.get("include-group"), ())]
        elif own := itself.fullmatch(each):
            named = [extras.get(name.strip(), ()) for name in own[1].split(",")]
        else:
            named = []
            yield each
        lists += [it for it in named if it not in lists]
    config = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        config.read(folder / "setup.cfg", encoding="utf-8-sig")
        required = config.get("options", "install_requires").splitlines()
        yield from (it for it in required if it and not it.startswith("file:"))
