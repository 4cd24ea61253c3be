"""Which files an agent may touch. Every answer is about the path that symlinks and `..` lead to."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path

from tallyrun.engine.limits.effective import EffectiveLimits, Globs
from tallyrun.engine.limits.origins import Untrusted
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.errors import StepFailed
from tallyrun.util.secret_files import is_secret, is_secret_name
from tallyrun.util.text import one_line

CONFINED = (
    "A path from an agent, a page or a file stays inside the workspace and opens no secret file. "
    "To use this one, write it in the pipeline or give it as your own input."
)


@lru_cache(maxsize=2**14)  # each item of a fan-out may bring the same long list
def is_private(path: str | Path, workspace: Path, artifacts: Path | None = None) -> bool:
    """Secret by name or, as programs keep their logins so, hidden and outside the workspace."""
    if artifacts and Path(os.path.normpath(path)).is_relative_to(artifacts):
        workspace = artifacts
    way = Path(os.path.relpath(workspace / os.path.expanduser(path), workspace))  # noqa: PTH111
    hidden = any(part.startswith(".") and part != ".." for part in way.parts)
    return is_secret(way) or (hidden and way.parts[0] == "..")


def links_out(path: Path, workspace: Path) -> bool:
    """Whether a path seems to be inside the workspace, but a link leads it out.

    A link is a path too, and an agent or a cloned repository may have made it.
    """
    seems_inside = Path(os.path.normpath(path)).is_relative_to(workspace)
    return seems_inside and not Path(os.path.realpath(path)).is_relative_to(workspace.resolve())


def confine(path: str | Path, access: "FileAccess", *, glob: bool = False) -> None:
    """Raises StepFailed unless an untrusted path, or each one that its braces give, may be read."""
    from bracex import ExpansionLimitException, expand

    try:
        paths = [path, *expand(str(path))] if glob else [path]
    except ExpansionLimitException:
        raise StepFailed(f"The glob {one_line(str(path))} has too many braces.") from None
    if why := next(filter(None, map(access.refusal, paths)), None):
        raise StepFailed(f"{one_line(str(path))} {why}. {CONFINED}")


def _within(path: Path, folder: Path) -> bool:
    """On macOS, a name in any letter case opens the same file."""
    return Path(str(path).casefold()).is_relative_to(str(folder).casefold())


def _trusted(allowed: Globs) -> Globs:
    """The globs from the user or the pipeline's text. Only they can open outside files."""
    return tuple(tuple(it for it in globs if not isinstance(it, Untrusted)) for globs in allowed)


class FileAccess:
    def __init__(
        self,
        workspace: Workspace,
        limits: EffectiveLimits,
        private: Sequence[Path],
        protected: Sequence[Path] = (),
        artifacts: Path | None = None,
        readable: Sequence[Path] = (),
    ) -> None:
        self._readable = readable
        self.workspace = workspace.path
        self._roots = (workspace.path, artifacts) if artifacts else (workspace.path,)
        self._own = (workspace.root, *self._roots) if workspace.root else self._roots
        self._frozen = workspace.frozen
        self._private = private
        self._protected = protected
        self._files = limits.files
        self._writes = limits.writes or limits.files

    @cached_property
    def _matcher(self) -> Callable[[tuple[str, ...]], Callable[[Path], bool]]:
        return cache(self._compile)

    def resolve(self, path: str | Path) -> Path:
        if len(str(path)) > 4096:  # no path is longer, and resolving takes quadratic time
            raise ValueError("too long a path")
        target = (self.workspace / os.path.expanduser(path)).resolve()  # noqa: PTH111
        if target != target.resolve():  # it gave up at a loop, and left the links after it
            raise RuntimeError("symlink loop")
        return target

    def glob(self, pattern: str) -> list[str]:
        """The files that match, in order, whether or not they may be read."""
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.BRACE | glob.NODIR | glob.GLOBTILDE
        return sorted(glob.iglob(pattern, root_dir=self.workspace, flags=flags))

    def cannot_read(self, path: str | Path) -> str | None:
        target = self.resolve(path)
        folder = next(filter(target.is_relative_to, self._readable), None)
        if folder and not is_secret(target.relative_to(folder)):
            return None
        return self._objection(path, target, self._files)

    def refusal(self, path: str | Path) -> str | None:
        """As `cannot_read`, for text that may be no path at all."""
        try:
            return self.cannot_read(path)
        except (OSError, RuntimeError, ValueError):
            return "is not a usable path"

    def readable_in(self, folder: Path, names: Iterable[str]) -> Iterator[str]:
        """Those of a folder's files that may be read, without resolving each one's path."""
        ordinary = self._ordinary_files(folder)
        real = self.resolve(folder) if ordinary else folder
        for name in names:
            if name in ordinary:
                if all(self._matcher(globs)(real / name) for globs in self._files):
                    yield name
            elif not self.refusal(folder / name):
                yield name

    def _ordinary_files(self, folder: Path) -> set[str]:
        """The files there for which `limits.files` alone decides: no link, secret or state."""
        private = {it.name.casefold() for it in self._private}
        with suppress(OSError, RuntimeError, ValueError):
            real = self.resolve(folder)
            granted = any(map(real.is_relative_to, self._readable))
            if not (granted or self._objection("file", real / "file", ())):
                with os.scandir(real) as entries:
                    names = (it.name for it in entries if not it.is_symlink())
                    names = (it for it in names if it.casefold() not in private)
                    return {it for it in names if not is_secret_name(it)}
        return set()

    def cannot_write(self, path: str | Path) -> str | None:
        target = self.resolve(path)
        if any(map(target.is_relative_to, self._frozen)):
            return "is in a submodule, where changes cannot be kept"
        if any(_within(target, it) for it in self._protected) and not self._named(
            target, self._writes
        ):
            return "belongs to the pipeline itself. The user can name it in `limits.writes`"
        return self._objection(path, target, self._writes)

    def excluded_from_writes(self, target: Path) -> bool:
        """Whether globs that the pipeline states rule it out, as opposed to a default."""
        return not all(self._matcher(globs)(target) for globs in self._writes)

    def cannot_search(self, path: str | Path) -> str | None:
        """A folder may be searched if it could hold a readable file: each hit is checked too."""
        target = self.resolve(path)
        named = (self._absolute(pattern) for globs in _trusted(self._files) for pattern in globs)
        if not target.is_dir():
            return self.cannot_read(path)
        if any(map(target.is_relative_to, self._roots)):
            return self._objection("file", self.resolve(target / "file"), ())
        if target.name and any(pattern.startswith(f"{target}/") for pattern in named):
            return None
        return self.cannot_read(target / "file")

    def _objection(self, path: str | Path, target: Path, allowed: Globs) -> str | None:
        inside = next(filter(target.is_relative_to, self._roots), None)
        for state in self._private:  # a worktree and the artifacts lie inside the state folder
            own = any(target.is_relative_to(it) and it.is_relative_to(state) for it in self._own)
            if _within(target, state) and not own:
                return "is part of tallyrun's own state"
        secret = is_secret(target.relative_to(inside) if inside else target)
        if (secret or is_secret(Path(Path(path).name))) and not self._named(target, allowed):
            return "may hold secrets, or is git's own"
        if not inside and not (
            allowed and all(self._matcher(globs)(target) for globs in _trusted(allowed))
        ):
            return "is outside the workspace"
        for globs in allowed:
            if not self._matcher(globs)(target):
                return f"is not among the allowed files ({', '.join(globs) or 'none'})"
        return None

    def _named(self, target: Path, allowed: Globs) -> bool:
        """A secret file is open only to a step that names it in full."""
        named = (os.path.expanduser(it) for globs in _trusted(allowed) for it in globs)  # noqa: PTH111
        return any(os.path.normpath(self.workspace / it) == str(target) for it in named)

    def _absolute(self, pattern: str) -> str:
        from wcmatch import glob

        return os.path.normpath(Path(glob.escape(str(self.workspace)), os.path.expanduser(pattern)))  # noqa: PTH111

    def _compile(self, globs: tuple[str, ...]) -> Callable[[Path], bool]:
        from wcmatch import glob  # most steps name no files, and it is slow to load

        def spread(patterns: list[str]) -> list[str]:  # a folder stands for all that is in it
            return [self._absolute(it) + below for it in patterns for below in ("", "/**")]

        wanted = [it for it in globs if not it.startswith("!")]
        unwanted = [it[1:] for it in globs if it.startswith("!")]
        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE
        allows = glob.compile(spread(wanted or (["**"] if unwanted else [])), flags=flags).match
        # On macOS, a name in any letter case opens the same file.
        excludes = glob.compile(spread(unwanted), flags=flags | glob.IGNORECASE).match
        # A name such as app/[id].tsx, handed on from an earlier step, means itself.
        literal = {self.workspace / it for it in wanted}
        return lambda path: path in literal or (allows(path) and not excludes(path))
