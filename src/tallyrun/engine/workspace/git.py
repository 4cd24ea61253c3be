"""Running git without a repository's hooks, prompts or signing."""

import re
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tallyrun.errors import StepFailed
from tallyrun.util import processes
from tallyrun.util.secret_files import is_secret

INDEX = "tallyrun-untracked"
OLDEST = (2, 30)  # for `rev-parse --end-of-options`

_QUIET = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false"),
    *("commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false"),
    *("rerere.enabled=false", "core.splitIndex=false", "core.safecrlf=false"),
    "safe.bareRepository=explicit",  # a folder of tracked files could pose as one, with its config
)
# Set when we are started from a git hook, where they would point every command at its repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")

# What installing and testing leave behind. Even where nothing ignores it, it is not the work.
BY_PRODUCTS = (
    *("node_modules", ".venv", "__pycache__/", "*.egg-info/", ".DS_Store", ".coverage"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/"),
)
_EXCLUDED = tuple(f"--exclude={pattern}" for pattern in BY_PRODUCTS)


class GitFailed(StepFailed):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    env: dict[str, str] = field(default_factory=dict)
    config: tuple[str, ...] = ()

    async def __call__(self, *words: str, stdin: str = "") -> str:
        done = await self._run(words, stdin)
        if done.status:
            raise GitFailed(f"`git {words[0]}` failed: {(done.stderr or done.stdout).strip()}")
        return done.stdout.removesuffix("\n")

    async def maybe(self, *words: str) -> str | None:
        """For a question to which git answers no by failing."""
        done = await self._run(words, "")
        return None if done.status else done.stdout.removesuffix("\n")

    async def resolve(self, name: str) -> str | None:
        return await self.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    async def names(self, *words: str) -> list[str]:
        """For a command that lists files."""
        return (await self(words[0], "-z", *words[1:])).split("\0")[:-1]

    async def quoted(self, *words: str) -> list[str]:
        """Lines of output, with names in git's quoting, which keeps one that is not UTF-8 whole."""
        quoting = replace(self, config=(*self.config, "core.quotePath=true"))
        return (await quoting(*words)).splitlines()

    async def entries(self) -> dict[str, str]:
        """The index: each quoted name, with its mode, blob and stage."""
        listed = (it.partition("\t") for it in await self.quoted("ls-files", "--stage"))
        return {name: entry for entry, _, name in listed}

    async def add_entries(self, entries: Mapping[str, str]) -> None:
        listed = lines(f"{entry}\t{name}" for name, entry in entries.items())
        await self("update-index", "--index-info", stdin=listed)

    async def own_file(self, name: str) -> Path:
        """A file in git's folder for this worktree."""
        return self.folder / await self("rev-parse", "--git-path", name)

    def with_index(self, index: Path) -> "Git":
        return replace(self, env=self.env | {"GIT_INDEX_FILE": str(index)})

    @asynccontextmanager
    async def scratch_index(self) -> AsyncIterator["Git"]:
        """Git with a copy of the index, which can be changed freely."""
        real = await self.own_file("index")
        with TemporaryDirectory() as scratch:
            index = Path(scratch, "index")
            if real.exists():
                shutil.copy2(real, index)
            yield self.with_index(index)

    async def users_index(self) -> "Git | None":
        """In a worktree of ours, git with a second index, which lists the user's untracked files.

        With an index, git can tell quickly which of them have changed.
        """
        index = await self.own_file(INDEX)
        return self.with_index(index) if index.exists() else None

    async def files(self) -> list[str]:
        """The tracked files, and the user's untracked ones."""
        theirs = await self.users_index()
        more = await theirs.names("ls-files") if theirs else []
        return sorted({*await self.names("ls-files"), *more})

    async def diff(self, *words: str) -> str:
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative")
        return await self("diff", *plain, "--src-prefix=a/", "--dst-prefix=b/", *words)

    async def untracked(self) -> list[str]:
        """New files, quoted. In a worktree of ours, the user's count only once they change."""
        names = await self.quoted("ls-files", "--others", "--exclude-standard", *_EXCLUDED)
        if names and (theirs := await self.users_index()):
            modified = await theirs.quoted("ls-files", "--modified")
            names = sorted(set(names) - ((await theirs.entries()).keys() - modified))
        # A name that ends in a slash is a repository of its own.
        return [it for it in names if not it.strip('"').endswith("/")]

    async def unchanged_head(self) -> str | None:
        """HEAD, if it is detached and there is plainly nothing to commit. One call tells."""
        shown = ("--branch", "--untracked-files=normal", "--ignore-submodules=dirty")
        status = await self.names("status", "--porcelain=v2", *shown)
        changes = (it for it in status if not it.startswith("#"))
        if "# branch.head (detached)" in status and all(map(_is_by_product, changes)):
            return status[0].removeprefix("# branch.oid ")
        return None

    async def stage(self, *, secrets: bool = True) -> str:
        """Stage the files as they are, and give their tree. `secrets`: untracked ones too."""
        await self("add", "--update")
        return await self._tree_with(await self._new_files(secrets=secrets))

    async def current_tree(self) -> str:
        """Someone's files as they are, less untracked secrets. Their index is not touched."""
        async with self.scratch_index() as scratch:
            return await scratch.stage(secrets=False)

    async def split_trees(self) -> tuple[str, str | None]:
        """The same as two trees: the tracked files, and the untracked ones if there are any."""
        async with self.scratch_index() as scratch:
            await scratch("add", "--update")
            tracked, new = await scratch("write-tree"), await scratch._new_files(secrets=False)
            await scratch("read-tree", "--empty")
            return tracked, await scratch._tree_with(new) if new else None

    async def commit_on_head(self, tree: str, message: str) -> str:
        """HEAD stays where it is, and is the answer if it has this tree already."""
        head, old_tree = (await self("rev-parse", "HEAD", "HEAD^{tree}")).split()
        return head if tree == old_tree else await self.commit_tree(tree, head, message)

    async def commit_tree(self, tree: str, parent: str, message: str) -> str:
        git = await self.identified()
        return await git("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message)

    async def identified(self) -> "Git":
        """Commits are the user's where git knows who that is, else tallyrun's."""
        if await self.maybe("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"):
            return self
        ours = {"NAME": "tallyrun", "EMAIL": "tallyrun@localhost"}
        env = {f"GIT_{who}_{it}": ours[it] for who in ("AUTHOR", "COMMITTER") for it in ours}
        return replace(self, env=self.env | env)

    async def unfiltered(self) -> "Git":
        """One that runs none of the filters that a repository's attributes could call on."""
        keys = await self.maybe("config", "--name-only", "--get-regexp", r"^filter\.") or ""
        drivers = sorted({key.rpartition(".")[0] for key in keys.splitlines()})
        off = ("clean=", "smudge=", "process=", "required=false")
        return replace(self, config=tuple(f"{name}.{it}" for name in drivers for it in off))

    async def check_out(self, commit: str) -> None:
        """Only for a worktree of our own: every change is dropped, except to ignored files."""
        await self("reset", "--quiet", "--hard", commit)
        if not (theirs := await self.users_index()):
            await self("clean", "-fdq", *_EXCLUDED)
            return
        # The user's untracked files are not deleted, but go back to how the user had them.
        tracked = await self.entries()
        async with theirs.scratch_index() as both:
            await both.add_entries(tracked)  # where the two clash, the commit wins
            wanted = (await both.entries()).keys() - tracked.keys()
            if stale := wanted.intersection(await theirs.quoted("ls-files", "--modified")):
                await theirs("checkout-index", "--force", "-u", "--stdin", stdin=lines(stale))
            await both("clean", "-fdq", *_EXCLUDED)  # last, as one of them may be a .gitignore

    async def _new_files(self, *, secrets: bool) -> list[str]:
        return [it for it in await self.untracked() if secrets or not is_secret(unquote(it))]

    async def _tree_with(self, names: list[str]) -> str:
        if names:
            adding = ("update-index", "--add", "--remove", "--replace", "--stdin")
            await self(*adding, stdin=lines(names))
        return await self("write-tree")

    async def _run(self, words: tuple[str, ...], stdin: str) -> processes.Finished:
        unset = [word for name in _INHERITED if name not in self.env for word in ("-u", name)]
        settings = [word for setting in _QUIET + self.config for word in ("-c", setting)]
        env = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.env}
        try:
            argv = ["env", *unset, "git", *settings, *words]
            return await processes.run(argv, cwd=self.folder, env=env, stdin=stdin)
        except processes.TooMuchOutput:
            most = processes.MAX_OUTPUT // 2**20
            raise GitFailed(f"`git {words[0]}` printed over {most} MB.") from None


def lines(names: Iterable[str]) -> str:
    return "".join(f"{name}\n" for name in names)


def unquote(name: str, errors: str = "replace") -> Path:
    """The path that git quoted."""
    if not name.startswith('"'):
        return Path(name)
    raw = name[1:-1].encode().decode("unicode_escape").encode("latin-1")
    return Path(raw.decode(errors=errors))


def _is_by_product(status: str) -> bool:
    if not (new := re.fullmatch(r"\? (.*?)(/?)", status, re.DOTALL)):
        return False
    patterns = (it for it in BY_PRODUCTS if new[2] or not it.endswith("/"))
    return any(Path(new[1]).match(pattern) for pattern in patterns)


async def repository(folder: Path) -> Git:
    """Git at the top of the repository that holds a folder. It must have a commit."""
    if not shutil.which("git"):
        raise GitFailed("This needs git, which is not on PATH. Install it.")
    try:
        git = Git(Path(await Git(folder)("rev-parse", "--show-toplevel")))
    except GitFailed as error:
        if "not a git repository" not in str(error):
            raise
        raise GitFailed(
            f"{folder} is not in a git repository. Run this inside one, or make one with "
            "`git init` and a first commit."
        ) from None
    if not await git.resolve("HEAD^{commit}"):
        await _require_version(git)  # an old git fails that question too
        raise GitFailed(f"{git.folder} has no commits yet. Make a first one with `git commit`.")
    return git


async def _require_version(git: Git) -> None:
    said = await git("version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST:
        needed = ".".join(map(str, OLDEST))
        raise GitFailed(f"This is {said}, and tallyrun needs {needed} or later. Upgrade git.")
