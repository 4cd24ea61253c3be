"""Telling a change from what the project's commands do to the files whatever the change.

File names are from the top of the worktree, in git's quoting.
"""

from collections.abc import Collection
from typing import TypedDict

from tallyrun.engine.workspace.git import Git, lines


class Litter(TypedDict):
    """What the commands did before the change."""

    made: list[str]  # new files, and new folders with a slash at the end
    edited: dict[str, str]  # each with the entry that git's index would have for it


async def others(git: Git) -> set[str]:
    """What git neither tracks nor ignores, with a folder in place of all that is in it."""
    listing = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
    return set(await git.quoted("ls-files", *listing))


async def record(git: Git, litter: Litter, at_first: set[str]) -> None:
    """Add what has happened to the files, and undo the edits."""
    if await git.unchanged_head():  # as it mostly is, and one call tells
        return
    theirs = await git.users_index()
    users = (await theirs.entries()).keys() if theirs else set[str]()
    new = set(await git.untracked())
    folders = {it for it in await others(git) - at_first if it.endswith("/")}
    made = {it for it in new - users if not it.startswith(tuple(folders))}
    litter["made"] = sorted({*litter["made"], *folders, *made})
    edits = await _edits(git)
    litter["edited"] = dict.fromkeys(new & users, "") | edits | litter["edited"]
    await _undo(git, edits)


async def remove(git: Git, litter: Litter, start: str) -> set[str]:
    """Take it out of the index, for the builder ran those commands too. Gives what has changed."""
    async with git.scratch_index() as scratch:
        await scratch("read-tree", start)
        before = await scratch.entries()
    now = await git.entries()
    changed = {name for name in {*before, *now} if before.get(name) != now.get(name)}
    made = {it for it in changed if it not in before and _is_made(it, litter)}
    edited = {it for it in changed & before.keys() if litter["edited"].get(it) == now.get(it, "-")}
    if made:
        await git("update-index", "--force-remove", "--stdin", stdin=lines(made))
    if edited:
        await git.add_entries({it: before[it] for it in edited})
        await _undo(git, edited)
    return changed - made - edited


async def keep_edits(
    git: Git, litter: Litter, wanted: Collection[str], new: Collection[str] = ()
) -> bool:
    """Stage the edits that come of the change, and undo the rest. Says whether there were any.

    Of the files that the commands edit anyway, only the `wanted` ones can count, and of the
    untracked files only the `new` ones.
    """
    edits = await _edits(git)
    usual = litter["edited"]
    kept = {it for it in edits if it not in usual or (it in wanted and edits[it] != usual[it])}
    await _undo(git, edits.keys() - kept)
    kept |= {it for it in new if it not in usual and not _is_made(it, litter)}
    if kept:
        await git("update-index", "--add", "--remove", "--stdin", stdin=lines(kept))
    return bool(kept)


async def undo_edits(git: Git) -> None:
    await _undo(git, await _edits(git))


def _is_made(name: str, litter: Litter) -> bool:
    folders = tuple(it for it in litter["made"] if it.endswith("/"))
    return name in litter["made"] or name.lstrip('"').startswith(folders)


async def _edits(git: Git) -> dict[str, str]:
    if not await git.diff("--name-only", "--ignore-submodules"):
        return {}
    async with git.scratch_index() as scratch:
        await scratch("add", "--update")
        now = await scratch.entries()
    staged = await git.entries()
    return {name: now.get(name, "") for name in staged if now.get(name) != staged[name]}


async def _undo(git: Git, names: Collection[str]) -> None:
    if names:
        await git("checkout-index", "--force", "-u", "--stdin", stdin=lines(names))
