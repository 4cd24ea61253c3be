"""The user's untracked files in a worktree: steps use them, and commit only those they change.

They are listed in a second git index, so git can tell quickly which of them have changed.
File names are in git's quoting, which keeps a name that is not UTF-8 whole.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tallyrun.engine.workspace.git import Git

INDEX = "tallyrun-untracked"


def lines(names: Iterable[str]) -> str:
    return "".join(f"{name}\n" for name in names)


@dataclass(frozen=True)
class Untracked:
    git: "Git"  # at the top of the worktree
    listed: "Git"  # the same, with the second index

    async def entries(self) -> dict[str, str]:
        return await self.listed.entries()

    async def unchanged(self) -> set[str]:
        return (await self.entries()).keys() - await self.listed.quoted("ls-files", "--modified")

    async def clean(self, *excluded: str) -> None:
        """Like `git clean`, except that these files go back to how the user had them."""
        tracked = await self.git.entries()
        async with self.listed.scratch_index() as both:
            await both.add_entries(tracked)  # where the two clash, the commit wins
            wanted = (await both.entries()).keys() - tracked.keys()
            if stale := wanted.intersection(await self.listed.quoted("ls-files", "--modified")):
                await self.listed("checkout-index", "--force", "-u", "--stdin", stdin=lines(stale))
            await both("clean", "-fdq", *excluded)  # last, as one of them may be a .gitignore

    async def left_out(self, base: str, commit: str) -> str:
        """The commit, with its history since `base` rewritten to hold no unchanged one.

        A step that runs `git add --all` would otherwise put them on the branch.
        """
        git, theirs = self.git, await self.entries()
        for name in await git.quoted("ls-tree", "-r", "--name-only", base):
            theirs.pop(name, None)
        rewritten: dict[str, str] = {}
        history = ("rev-list", "--reverse", "--topo-order", "--parents", commit, f"^{base}")
        for line in await git.quoted(*history):
            old, *parents = line.split()
            async with git.scratch_index() as scratch:
                await scratch("read-tree", old)
                found = [name for name, _ in (await scratch.entries()).items() & theirs.items()]
                if found or not rewritten.keys().isdisjoint(parents):
                    await scratch("update-index", "--force-remove", "--stdin", stdin=lines(found))
                    parents = [rewritten.get(it, it) for it in parents]
                    rewritten[old] = await self._copy(old, await scratch("write-tree"), parents)
        return rewritten.get(commit, commit)

    async def merge_base(self, start: str, commit: str) -> str:
        """Prepare to merge a commit that changed some of them, as if they had been tracked.

        Stages those files here, and gives `start` with the user's versions added.
        """
        git, theirs = self.git, await self.entries()
        added = await git.quoted("diff-tree", "-r", "--name-only", "--diff-filter=A", start, commit)
        if not (changed := {name: theirs[name] for name in added if name in theirs}):
            return start
        await git("update-index", "--add", "--remove", "--stdin", stdin=lines(changed))
        async with git.scratch_index() as scratch:
            await scratch("read-tree", start)
            await scratch.add_entries(changed)
            return await git.commit_tree(await scratch("write-tree"), start, "Untracked files")

    async def _copy(self, commit: str, tree: str, parents: list[str]) -> str:
        shown = ("show", "--no-patch", "--no-show-signature", "--format=%an%n%ae%n%aI%n%B")
        name, email, date, message = (await self.git(*shown, commit)).split("\n", 3)
        git = await self.git.identified()
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        words = [word for parent in parents for word in ("-p", parent)]
        git = replace(git, env=git.env | author)
        return await git("commit-tree", "--no-gpg-sign", *words, tree, stdin=message)
