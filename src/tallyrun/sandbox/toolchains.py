"""The compilers, interpreters and package managers that are installed outside the system."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The folders of version managers: the variable that moves each, and its usual places.
MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "NVM_DIR": ".nvm .config/nvm",
    "FNM_DIR": ".local/share/fnm .fnm",
    "VOLTA_HOME": ".volta",
    "RUSTUP_HOME": ".rustup",
    "GOENV_ROOT": ".goenv",
    "RBENV_ROOT": ".rbenv",
    "SDKMAN_DIR": ".sdkman",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "GOROOT": "",
    "JAVA_HOME": "",
    "CONDA_PREFIX": "",
}
_VERSION_FILES = (".tool-versions", ".python-version")  # in the home folder, they name a default
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_WHOLE_INSTALLATION = ("conda-meta", "pkg/tool", "lib/rustlib", "lib/jvm.cfg")
_USUAL = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")


def managers() -> dict[str, Path]:
    """Those that are installed, by their variables."""
    found = {}
    for name, usual in MANAGERS.items():
        given = os.environ.get(name)
        places = [Path(given)] if given else [Path.home() / it for it in usual.split()]
        if place := next(filter(os.path.isdir, places), None):
            found[name] = place
    return found


def find(workspace: Path, writable: Path, programs: tuple[Path, ...]) -> Iterator[Path]:
    """What the programs on PATH need to read. Some of these paths may not exist.

    Links in `writable` are not followed, since a confined command could have made them.
    """
    yield from managers().values()
    yield from (Path.home() / name for name in _VERSION_FILES)
    on_path = [Path(it) for it in os.get_exec_path() if it.startswith("/") and it not in _USUAL]
    on_path += programs
    folders = [it for it in on_path if not it.is_relative_to(writable)]
    environments = [workspace / ".venv", workspace / "venv", *(it.parent for it in on_path)]
    folders += filter(None, map(_base_python, environments))
    seen = set()
    for folder in folders:  # this grows as links lead to other installations
        if folder in seen or Path(os.path.realpath(folder)).is_relative_to(writable):
            continue
        seen.add(folder)
        yield from _installation(folder)
        for target in _link_targets(folder):
            if target.parent.name != "bin":
                yield target
            elif str(target.parent) not in _USUAL:
                folders.append(target.parent)


def _installation(folder: Path) -> list[Path]:
    """A folder of programs, and what belongs to it."""
    prefix = folder.parent
    if folder.name != "bin" or prefix == Path.home():
        return [folder]
    if prefix.name != ".local" and any(os.path.exists(prefix / it) for it in _WHOLE_INSTALLATION):  # noqa: PTH110
        return [prefix]
    return [folder, *(prefix / name for name in _BESIDE_BIN)]


def _link_targets(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() and not entry.is_dir():
                yield Path(os.path.normpath(folder / Path(entry).readlink()))


def _base_python(environment: Path) -> Path | None:
    """The `bin` folder that a virtual environment was made from, if it is truly Python's."""
    with suppress(OSError, RuntimeError):
        folder = (environment / "bin/python").resolve(strict=True).parent
        if str(folder) not in _USUAL and any(folder.parent.glob("lib/python3*/os.py")):
            return folder
    return None
