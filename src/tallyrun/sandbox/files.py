"""Which files a confined command sees, and which it may change."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from pathlib import Path

from tallyrun.sandbox import toolchains
from tallyrun.sandbox.environment import Environment
from tallyrun.sandbox.policy import Policy
from tallyrun.util import secret_files

# Not all of /opt, /var or /srv: other projects and their data live there.
_SYSTEM = (
    "/bin /etc /lib /lib32 /lib64 /libx32 /sbin /sys /usr /nix/store /gnu/store /snap "
    "/home/linuxbrew/.linuxbrew /opt/google /opt/homebrew /opt/local /opt/rh /var/cache/fontconfig "
    "/System/Library /System/Cryptexes /Library/Apple /Library/Developer /Library/Frameworks "
    "/Library/Java /Applications/Xcode.app /private/var/db/timezone /private/var/select"
)
_NOT_SYSTEM = ("/etc/environment", "/usr/src", "/usr/local/src")
_GIT_CREDENTIAL = re.compile(rb"(?im)^.*(https?://[^/\s]*@|extraheader|password|token).*$")


class Access(Enum):
    NONE = auto()
    READ = auto()
    WRITE = auto()


class View:
    """The access to each path. The rule for the longest matching path applies."""

    def __init__(
        self, workspace: Path, policy: Policy, environment: Environment, scratch: Path
    ) -> None:
        self.workspace = workspace
        self.temporary = scratch / "tmp"
        self.temporary.mkdir()
        self.replaced: dict[Path, Path] = {}  # files that are shown as a cleaned copy
        self.links: dict[Path, Path] = {}  # symbolic links that lead to what is allowed
        self._secrets: dict[Path, int | None] = {}  # with their inodes
        self._root = (policy.root or workspace).resolve()
        self._top, git_folders = repository(workspace)
        self._searched = [self._top] if policy.hide_secrets else []
        self._searched += [it.resolve() for it in policy.libraries if not holds_home(it)]

        self._defaults = dict.fromkeys((Path.home().resolve(), *_private_in_system()), Access.NONE)
        self._add(self._defaults, map(Path, _SYSTEM.split()), Access.READ)
        needed = [*toolchains.find(workspace, self._root, policy.programs), *environment.readable]
        needed += policy.libraries
        outside = (it for it in needed if not it.is_relative_to(self._root))
        self._add(self._defaults, (it for it in outside if not holds_home(it)), Access.READ)
        self._add(self._defaults, [self._top], Access.READ)
        self._add(self._defaults, [self._root, *environment.writable], Access.WRITE)
        self._add(self._defaults, filter(None, [policy.artifacts]), Access.WRITE)
        # What is installed there runs outside the sandbox, in tallyrun or in the user's shell.
        in_use = map(Path, (sys.prefix, os.environ.get("VIRTUAL_ENV") or sys.prefix))
        kept = [it for it in in_use if self._root in it.resolve().parents]
        self._add(self._defaults, [*git_folders, *kept, *policy.read_only], Access.READ)
        # Renaming a folder above one of these would free its name. A folder with a rule stays put.
        above = (it for path in (*kept, *policy.read_only) for it in path.parents)
        self._fixed = {it for it in above if self._root in it.parents and it.is_dir()}
        self._clean_git_settings(git_folders, scratch)

        self._granted: dict[Path, Access] = {}
        for names, access in (policy.grants.read, Access.READ), (policy.grants.write, Access.WRITE):
            paths = [workspace / os.path.expanduser(name) for name in names]  # noqa: PTH111
            self._add(self._granted, filter(self._is_no_planted_link, paths), access)
        self._private = dict.fromkeys(filter(Path.exists, policy.private), Access.NONE)
        self.find_secrets()

    def find_secrets(self) -> None:
        found = (path for folder in self._searched for path in secret_files.under(folder))
        self._secrets = {path: _inode(path) for path in found}
        rules = dict(self._defaults)
        for path in self._secrets:
            if not any(map(path.is_relative_to, self._granted)):
                rules[path] = Access.READ if path.name == ".git" else Access.NONE
        for path, access in self._granted.items():
            if access is Access.WRITE or _access(rules, path) is Access.NONE:
                rules[path] = access
        rules |= self._private
        rules |= {it: _access(rules, it) for it in self._fixed}
        self.rules: dict[Path, Access] = {}
        for path in sorted(rules, key=lambda it: len(it.parts)):
            if path in self._fixed or rules[path] is not _access(self.rules, path):
                self.rules[path] = rules[path]

    def is_stale(self) -> bool:
        """An earlier command may have renamed the folder that holds a secret file."""
        return any(_inode(path) != inode for path, inode in self._secrets.items())

    def access(self, path: Path) -> Access:
        return _access(self.rules, path)

    def _add(self, rules: dict[Path, Access], paths: Iterable[Path], access: Access) -> None:
        for path in dict.fromkeys(paths):
            with suppress(OSError, RuntimeError):  # it is missing, or we may not read it
                real = path.resolve(strict=True)
                rules[real] = access
                if real != path:
                    self.links |= _links_on(path)

    def _is_no_planted_link(self, path: Path) -> bool:
        """A command could replace a path that is granted inside the workspace by a link."""
        inside = Path(os.path.normpath(path)).is_relative_to(self._root)
        return not inside or Path(os.path.realpath(path)).is_relative_to(self._root)

    def _clean_git_settings(self, git_folders: list[Path], scratch: Path) -> None:
        """A remote's address may hold a token, and in CI a header does."""
        for folder in git_folders:
            for file in (folder / "config", *folder.glob("modules/*/config")):
                with suppress(OSError):
                    text, found = _GIT_CREDENTIAL.subn(_without_credential, file.read_bytes())
                    if found and file.resolve() == file:
                        self.replaced[file] = scratch / f"git-config-{len(self.replaced)}"
                        self.replaced[file].write_bytes(text)


def holds_home(path: Path) -> bool:
    return Path.home().resolve().is_relative_to(os.path.realpath(path))


def _access(rules: dict[Path, Access], path: Path) -> Access:
    return next((rules[it] for it in (path, *path.parents) if it in rules), Access.NONE)


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.lstat().st_ino
    return None


def _links_on(path: Path) -> dict[Path, Path]:
    """Each symbolic link that is met on the way to a path, with its target."""
    links: dict[Path, Path] = {}
    for part in filter(Path.is_symlink, (path, *path.parents)):
        link = part.parent.resolve() / part.name
        links[link] = link.readlink()
        links |= _links_on(link.parent / links[link])
    return links


def _without_credential(line: re.Match[bytes]) -> bytes:
    return b'[hidden "section"]' if line[0].lstrip().startswith(b"[") else b""


def repository(workspace: Path) -> tuple[Path, list[Path]]:
    """The top of the git repository around a workspace, and git's own folders for it."""
    for top in (workspace, *workspace.parents):
        entry = top / ".git"
        if holds_home(top) or entry.is_symlink():
            break
        if entry.is_dir():
            return top, [entry]
        with suppress(OSError, ValueError):
            own = (top / entry.read_text().removeprefix("gitdir:").strip()).resolve()
            # A command could have written that file. A real worktree's folder points back to it.
            if (own / (own / "gitdir").read_text().strip()).resolve() == entry:
                return top, [entry, own.parent.parent]
    return workspace, []


@cache
def _private_in_system() -> tuple[Path, ...]:
    """What only its owner may read, such as /etc/shadow. Root is root in the sandbox too."""

    def closed(folder: str) -> Iterator[str]:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in (it for it in entries if not it.is_symlink()):
                if not entry.stat().st_mode & stat.S_IROTH:
                    if os.access(entry, os.R_OK):
                        yield entry.path
                elif entry.is_dir():
                    yield from closed(entry.path)

    return tuple(it.resolve() for it in map(Path, (*closed("/etc"), *_NOT_SYSTEM)) if it.exists())
