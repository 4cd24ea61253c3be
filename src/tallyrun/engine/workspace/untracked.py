"""The user's untracked files in a worktree: steps use them, and commit only those they change.

This module keeps the unchanged ones out of a branch's history, and merges the changed ones.
"""

from dataclasses import replace

from tallyrun.engine.workspace.git import Git, lines


async def leave_out(git: Git, base: str, commit: str) -> str:
    """The commit, with its history since `base` rewritten to hold no unchanged one.

    A step that runs `git add --all` would otherwise put them on the branch.
    """
    if not (index := await git.users_index()):
        return commit
    theirs = await index.entries()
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
                rewritten[old] = await _copy(git, old, await scratch("write-tree"), parents)
    return rewritten.get(commit, commit)


async def merge_base(git: Git, start: str, commit: str) -> str:
    """Prepare to merge a commit that changed some of them, as if they had been tracked.

    Stages those files here, and gives `start` with the user's versions added.
    """
    if not (index := await git.users_index()):
        return start
    theirs = await index.entries()
    added = await git.quoted("diff-tree", "-r", "--name-only", "--diff-filter=A", start, commit)
    if not (changed := {name: theirs[name] for name in added if name in theirs}):
        return start
    await git("update-index", "--add", "--remove", "--stdin", stdin=lines(changed))
    async with git.scratch_index() as scratch:
        await scratch("read-tree", start)
        await scratch.add_entries(changed)
        return await git.commit_tree(await scratch("write-tree"), start, "Untracked files")


async def _copy(git: Git, commit: str, tree: str, parents: list[str]) -> str:
    shown = ("show", "--no-patch", "--no-show-signature", "--format=%an%n%ae%n%aI%n%B")
    name, email, date, message = (await git(*shown, commit)).split("\n", 3)
    git = await git.identified()
    author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
    words = [word for parent in parents for word in ("-p", parent)]
    git = replace(git, env=git.env | author)
    return await git("commit-tree", "--no-gpg-sign", *words, tree, stdin=message)
