"""Finding how a project is set up and tested."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tallyrun.errors import StepFailed
from tallyrun.library.coding import pythons

# Files that say what to install.
MANIFEST = re.compile(
    r"(.*/)?(package\.json|pnpm-workspace\.yaml|pyproject\.toml|setup\.(py|cfg)|Pipfile|Gemfile"
    r"|[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]+|go\.mod|Cargo\.toml|composer\.json"
    r"|(GNUm|[Mm])akefile)"
)

# None of these is frozen to its lock file, as the builder may add a dependency.
_NODE = {
    "pnpm-lock.yaml": ("pnpm install --no-frozen-lockfile", "pnpm test"),
    "yarn.lock": ("YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install", "yarn test"),
    "bun.lock": ("bun install", "bun run test"),
    "bun.lockb": ("bun install", "bun run test"),
    "package-lock.json": ("npm install --no-audit --no-fund", "npm test"),
    "npm-shrinkwrap.json": ("npm install --no-audit --no-fund", "npm test"),
}
_NO_LOCK = ("npm install --no-audit --no-fund --no-package-lock", "npm test")


@dataclass(frozen=True)
class Suite:
    name: str
    setup: str
    test: str


def find(folder: Path, top: Path, files: list[str]) -> list[Suite]:
    """One for each language in the folder. `files` are named from there."""
    found = list(_languages(folder, top, files))
    tested = [it for it in found if it.test]
    if not any(it.name != "python" for it in tested) and not _has_python_tests(files):
        return _make(folder, files, found) or found
    return [it for it in found if it.name != "python" or _has_python_tests(files)]


def names_dependencies(path: str) -> bool:
    """Whether a change to this file can call for one to a lock file. In Go, an import can."""
    return path.endswith(".go") or (bool(MANIFEST.fullmatch(path)) and not path.endswith("akefile"))


def uses_python(files: list[str]) -> bool:
    return _has_python_tests(files) or any(Path(it).name in pythons.MARKERS for it in files)


def _has_python_tests(files: list[str]) -> bool:
    return any(map(pythons.TEST_FILE.fullmatch, files))


def _languages(folder: Path, top: Path, files: list[str]) -> Iterator[Suite]:
    others = []
    if "package.json" in files:
        others.append(_node(folder, top))
    if "go.mod" in files:
        others.append(Suite("go", "go mod tidy", "go test -v ./..."))
    if "Cargo.toml" in files:
        others.append(Suite("rust", "cargo fetch", "cargo test --workspace --no-fail-fast"))
    alone = _has_python_tests(files) and not any(it.test for it in others)
    if alone or any(it in files for it in pythons.MARKERS):
        yield Suite("python", pythons.setup(folder, top, files), pythons.test(folder, files))
    yield from others


def _node(folder: Path, top: Path) -> Suite:
    try:
        package = json.loads((folder / "package.json").read_text(encoding="utf-8-sig"))
        script = package.get("scripts", {}).get("test", "")
    except (ValueError, AttributeError) as error:
        raise StepFailed(f"package.json cannot be read: {error}. Correct it.") from None
    upwards = [it for it in (folder, *folder.parents) if it.is_relative_to(top)]
    locked = (_NODE[lock] for at in upwards for lock in _NODE if (at / lock).exists())
    setup, test = next(locked, _NO_LOCK)
    return Suite("node", setup, test if script and "no test specified" not in script else "")


def _make(folder: Path, files: list[str], languages: list[Suite]) -> list[Suite]:
    """Never `make install`, which installs outside the project."""
    makefiles = [it for it in ("GNUmakefile", "makefile", "Makefile") if it in files]
    text = (folder / makefiles[0]).read_text(errors="replace") if makefiles else ""
    targets = " ".join(re.findall(r"^(\w[\w .-]*):(?!=)", text, re.MULTILINE)).split()
    setup, test = (
        next((f"make {it}" for it in names if it in targets), "")
        for names in (("setup", "deps", "bootstrap"), ("test", "tests", "check"))
    )
    installs = [Suite(it.name, it.setup, "") for it in languages]
    return [*installs, Suite("make", setup, test)] if test else []
