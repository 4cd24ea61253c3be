"""Running git for ourselves: none of a repository's hooks, prompts or signing take part."""

import secrets
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from tallyrun import processes
from tallyrun.engine.reach import is_secret
from tallyrun.errors import StepFailed

_QUIET = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false"),
    *("commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false"),
    "rerere.enabled=false",
)
# Set when we are started from a git hook, where they would point every command at its repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")

# What installing and testing leave behind. Even where nothing ignores it, it is not the work.
BY_PRODUCTS = (
    *("node_modules/", ".venv/", "__pycache__/", "*.egg-info/", ".DS_Store", ".coverage"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/"),
)


class GitFailed(StepFailed):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    env: dict[str, str] = field(default_factory=dict)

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

    async def diff(self, *words: str) -> str:
        plain = (
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--src-prefix=a/",
            "--dst-prefix=b/",
        )
        return await self("diff", *plain, *words)

    async def commit_files(self, message: str, *, secrets: bool = True) -> str:
        """Stage the files as they are and commit them on HEAD, which stays where it is.

        Gives HEAD if nothing has changed. Without `secrets`, untracked secret files are left out.
        """
        ignored = (f"--exclude={pattern}" for pattern in BY_PRODUCTS)
        listed = await self("ls-files", "-z", "--others", "--exclude-standard", *ignored)
        # A name that ends in a slash is a repository of its own.
        new = [it for it in listed.split("\0") if it and not it.endswith("/")]
        await self("add", "--update")
        if new := [it for it in new if secrets or not is_secret(Path(it))]:
            await self(
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
                stdin="\0".join(new) + "\0",
            )
        tree = await self("write-tree")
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
        return Git(self.folder, self.env | env)

    async def snapshot(self, message: str, scratch: Path) -> str:
        """A commit of someone's current files, made without touching their index or branch."""
        index = scratch / f"index-{secrets.token_hex(8)}"
        theirs = self.folder / await self("rev-parse", "--git-path", "index")
        try:
            if theirs.exists():
                shutil.copy2(theirs, index)
            apart = Git(self.folder, self.env | {"GIT_INDEX_FILE": str(index)})
            return await apart.commit_files(message, secrets=False)
        finally:
            index.unlink(missing_ok=True)

    async def _run(self, words: tuple[str, ...], stdin: str) -> processes.Finished:
        unset = [word for name in _INHERITED if name not in self.env for word in ("-u", name)]
        settings = [word for setting in _QUIET for word in ("-c", setting)]
        env = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.env}
        try:
            argv = ["env", *unset, "git", *settings, *words]
            return await processes.run(argv, cwd=self.folder, env=env, stdin=stdin)
        except processes.TooMuchOutput:
            most = processes.MAX_OUTPUT // 2**20
            raise GitFailed(f"`git {words[0]}` printed over {most} MB.") from None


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
        raise GitFailed(f"{git.folder} has no commits yet. Make a first one with `git commit`.")
    return git
