"""A git worktree as a workspace. The user's own files, index and branch are never touched.

Every commit that we make gets a ref under refs/tallyrun/NAME/, so no work can be lost to a reset
or to garbage collection. The worktree's HEAD is detached; the branch moves when the run stops.
"""

import asyncio
import glob
import re
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from tallyrun.definition.run_files import IGNORED
from tallyrun.engine.workspace import branches, ignored
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.engine.workspace.git import INDEX, Git, GitFailed, repository
from tallyrun.engine.workspace.setup import (
    check_repository,
    fill_submodules,
    set_ref,
    worktrees_lock,
)
from tallyrun.engine.workspace.untracked import leave_out, merge_base
from tallyrun.store.records import RunRecord, StepRecord
from tallyrun.util.text import listed

UNCOMMITTED = "Uncommitted edits from before this run"
STARTING_REFS = ("start", "untracked")  # together, the files that a run began with
_BASE = "base"  # the commit that a revision adds to
_ADDED = "added"  # the commit that a revision last put on the branch
_PUBLISHED = "published"  # this ref exists once the run has made a branch of a name that it chose


class Worktree(Workspace):
    start: str
    base: str
    head: str

    def __init__(
        self, origin: Git, home: Path, name: str, start: str, inside: Path, keep: Path
    ) -> None:
        """`keep` is the folder that takes the ignored files of worktrees as they are removed."""
        self.origin = origin
        self.name = name
        self.start = self.base = self.head = start
        self.git = Git(home / name)
        super().__init__(self.git.folder / inside)
        self.root = self.git.folder
        self.default_branch = f"tallyrun/{name}"
        self._inside = inside
        self._keep_in = keep
        self._making = asyncio.Lock()
        self._made = False
        self._wanted = ""  # the name that the pipeline gives its branch
        self._seen: str | None = None  # the branch's tip as this process began
        self._displaced = ""  # a later tip, which publishing took off the branch
        self._kept = {start}
        self._snapshotted: set[str] = set()  # the steps that have a snapshot's ref
        self._ignored: dict[str, int] = {}  # as the last step left them

    @classmethod
    async def of(
        cls, folder: Path, home: Path, name: str, keep: Path, revises: str | None = None
    ) -> "Worktree":
        """One that starts from the user's files as they were when this was first asked.

        One that `revises` another has the same start, and the right to move the same branch.
        """
        origin = await repository(folder)
        home.mkdir(mode=0o700, exist_ok=True)
        ref, untracked_ref = (f"refs/tallyrun/{name}/{it}" for it in STARTING_REFS)
        if revises and not await origin.resolve(ref):
            for each in (_PUBLISHED, *reversed(STARTING_REFS)):
                if target := await origin.resolve(f"refs/tallyrun/{revises}/{each}"):
                    await set_ref(origin, f"refs/tallyrun/{name}/{each}", target)
        if not (start := await origin.resolve(ref)):
            await check_repository(origin, folder)
            tree, untracked = await origin.split_trees()
            if untracked:
                await set_ref(origin, untracked_ref, untracked)
            start = await origin.commit_on_head(tree, UNCOMMITTED)
            await set_ref(origin, ref, start)
        worktree = cls(origin, home, name, start, folder.relative_to(origin.folder), keep)
        worktree.untracked = await origin.resolve(untracked_ref)
        worktree.branch = worktree.default_branch
        return worktree

    async def name_branch(self, wanted: str) -> None:
        """A name that someone else has taken is left to them, and the default stays."""
        ours = await self.origin.resolve(self._ref(_PUBLISHED)) if wanted else None
        if wanted and (ours or not await branches.objection(self.origin, wanted)):
            self.branch = wanted
        self._wanted = wanted

    async def add_to(self, earlier: str, steps: Sequence[StepRecord], kept_in: Path) -> None:
        """Go on from another worktree's branch as it is now, and with its ignored files.

        If the branch was deleted, from where that one's `steps` left it.
        """
        branch = f"refs/heads/{self.branch}"
        if used := await self.origin("for-each-ref", "--format=%(worktreepath)", branch):
            raise GitFailed(
                f"{self.branch} is checked out in {used}, so the revision could not add to it. "
                "Switch to another branch there, as with `git switch -`."
            )
        if not (base := await self.origin.resolve(self._ref(_BASE))):
            await ignored.copy_kept(
                self.git.folder.with_name(earlier), kept_in / earlier, self._keep_in / self.name
            )
            base = (
                await self.origin.resolve(branch)
                or _last_commit(steps, earlier)
                or await self.origin.resolve(f"refs/tallyrun/{earlier}/{_BASE}")
                or self.start
            )
            await set_ref(self.origin, self._ref(_BASE), base)
        self.base = base

    async def fork(self, step: str, items: int) -> list["Worktree"]:
        """One for each item of a step, all starting from where this one was when that began."""
        ref = f"refs/tallyrun/{self.name}/{ref_name(step)}-start"
        if not (start := await self.origin.resolve(ref)):
            await set_ref(self.origin, ref, start := self.head)
        names = (f"{self.name}.{ref_name(step)}-{index}" for index in range(items))
        home = self.git.folder.parent
        forks = [
            Worktree(self.origin, home, it, start, self._inside, self._keep_in) for it in names
        ]
        for fork in forks:
            fork.untracked = self.untracked
        return forks

    async def catch_up(self, stored: Sequence[StepRecord]) -> None:
        """Go on from the last finished step, or from what the user has since put on the branch."""
        self.head = _last_commit(stored, self.name) or self.base
        tip = self._seen = self.branch and await self.origin.resolve(f"refs/heads/{self.branch}")
        if tip and not await self.origin("for-each-ref", f"--points-at={tip}", self._ref("")):
            if self.base != self.start and self.head not in (self.base, await self._last_added()):
                raise GitFailed(  # after a crash: the finished steps' files are not under the tip
                    f"{self.branch} has moved on since this revision was cut off. Start it again "
                    f"with `tallyrun revise`. Its work so far is on {self.kept_as(self.head)}"
                )
            self.head = tip

    async def _last_added(self) -> str | None:
        return await self.origin.resolve(self._ref(_ADDED))

    @asynccontextmanager
    async def used(self, stored: Sequence[StepRecord]) -> AsyncIterator[None]:
        """Use an item's worktree, and then remove it. Its commits and ignored files are kept."""
        await self.catch_up(stored)
        yield
        await self.remove()

    async def ready(self) -> None:
        async with self._making:
            if not self._made:
                await self._make()
                self._made = True

    async def commit(self, message: str) -> str:
        if not (commit := await self.git.unchanged_head()):
            commit = await self.git.commit_on_head(await self.git.stage(), f"tallyrun: {message}")
            await self.git("update-ref", "--no-deref", "HEAD", commit)
        if commit != self.head and commit not in self._kept:
            commit = await self._without_users_files(commit)
            await self._keep(commit)
        return commit

    async def restore(self, commit: str | None) -> None:
        if commit and await self.commit("changes that no finished step made") != commit:
            await self._check_out(commit)

    @asynccontextmanager
    async def at(self, commit: str) -> AsyncIterator[None]:
        await self.ready()
        await self._check_out(commit)
        try:
            yield
        finally:
            await self._check_out(self.head)

    async def snapshot(self, step: str) -> str:
        async with self.git.scratch_index() as scratch:  # the agent may be using the real one
            tree = await scratch.stage()
        snapshot = await self.git.commit_tree(tree, "HEAD", f"tallyrun: {step}, unfinished")
        await set_ref(self.origin, self._snapshot_ref(step), snapshot)
        self._snapshotted.add(step)
        return snapshot

    async def restore_snapshot(self, snapshot: str) -> None:
        await self.restore(snapshot)
        await self.git("reset", "--quiet", f"{snapshot}^")

    def inherit(self, record: StepRecord, run: RunRecord) -> bool:
        if not (files := record.details.get("ignored")):
            return True
        name = record.details["worktree"]
        places = (self.git.folder.with_name(name), Path(run.folder, IGNORED, name))
        return any(ignored.copy_unchanged(it, files, self.git.folder) for it in places)

    async def diff(self) -> str:
        return await self.git.diff(self.head, "HEAD")

    async def settle(self, path: str, record: StepRecord) -> StepRecord:
        commit = await self.commit(path)
        details = record.details | {"worktree": self.name, "base": self.head, "commit": commit}
        before, self._ignored = self._ignored, await ignored.worth_keeping(self.git)
        if written := dict(self._ignored.items() - before.items()):
            details["ignored"] = written
        if self.untracked:
            details["untracked"] = self.untracked
        if record.succeeded and self.branch and commit != self.head:
            details["branch"] = self.branch
        if record.succeeded:
            if path in self._snapshotted:
                await self.origin.maybe("update-ref", "-d", self._snapshot_ref(path))
            details["diff"] = await self.diff() if commit != self.head else ""
            self.head = commit
        elif commit != self.head:
            await self._check_out(self.head)
            kept = f"Its changes are kept on {self.kept_as(commit)}"
            record = replace(record, error=f"{record.error}\n{kept}")
        return replace(record, details=details)

    async def apply(self, start: str, commit: str, message: str) -> list[str]:
        """Add the changes between two commits as one. Gives the files that conflict, if any."""
        git = await self.git.identified()
        start = await merge_base(git, start, commit)
        squashed = await git.commit_tree(f"{commit}^{{tree}}", start, message)
        try:
            await git("cherry-pick", "--no-commit", squashed)
        except GitFailed:
            if not (conflicts := await git.names("diff-files", "--name-only", "--diff-filter=U")):
                raise
            await self._check_out(self.head)
            return conflicts
        merged = await git.commit_tree(await git("write-tree"), "HEAD", message.strip() + "\n")
        await git("reset", "--quiet", merged)
        return []

    def kept_as(self, commit: str) -> str:
        return self._ref(commit[:12])

    async def publish(self) -> None:
        """Point the branch at the finished work, if there is any."""
        if self.branch == self._wanted:  # it may have been taken while the run went on
            self.branch = self.default_branch
            await self.name_branch(self._wanted)
        tip = await self.origin.resolve(f"refs/heads/{self.branch}")
        if not self.branch or self.head in (self.start, tip):
            return
        if self.branch == self._wanted:
            await set_ref(self.origin, self._ref(_PUBLISHED), self.head)
        if tip and tip != self._seen:  # the user committed to it while the run went on
            self._displaced = tip
        if tip:
            await self._keep(tip)
        await self._keep(self.head)
        if self.base != self.start:
            await set_ref(self.origin, self._ref(_ADDED), self.head)
        try:
            async with worktrees_lock(self.git.folder.parent):  # `branch` looks at every worktree
                await self.origin("branch", "--force", "--no-track", self.branch, self.head)
        except GitFailed as error:
            raise GitFailed(f"{error}\nThe work is on {self.kept_as(self.head)}") from None

    async def remarks(self) -> AsyncIterator[str]:
        """What the user should know about their own files, and about those that git ignores."""
        if self._displaced:
            yield (
                f"Commits were added to {self.branch} while the run went on, and are no longer "
                f"on it. To get them back, merge {self.kept_as(self._displaced)}."
            )
        if self.head != self.start:
            if self._wanted not in ("", self.branch):
                yield f"The name {self._wanted} was not free, so the work is on {self.branch}."
            if names := await self._left_off(self.head):
                yield f"Your untracked files are not on {self.branch}: {listed(names)}."
            if names := await self._uncommitted():
                yield f"{self.branch} starts with your uncommitted edits to {listed(names)}."
        kept = self._keep_in / self.name
        for folder in sorted([*self._keep_in.glob(f"{glob.escape(self.name)}.*"), kept]):
            if names := ignored.files_in(folder):
                yield f"Files that git ignores are kept in {folder}: {listed(names)}."
        if self._made and (names := sorted(await ignored.worth_keeping(self.git))):
            yield f"Files that git ignores are in {self.git.folder}: {listed(names)}."

    async def _left_off(self, commit: str) -> list[str]:
        if not self.untracked:
            return []
        listing = ("ls-tree", "-r", "--name-only")
        held = set(await self.origin.names(*listing, commit))
        return [it for it in await self.origin.names(*listing, self.untracked) if it not in held]

    async def remove(self) -> None:
        """Delete the folder, after keeping whatever in it is not committed."""
        if self._made or await self._reclaim():
            await self.commit("changes found at clean-up")
            await self._save_ignored()
            async with worktrees_lock(self.git.folder.parent):
                await self.origin("worktree", "remove", "--force", "--force", str(self.git.folder))
        self._made = False

    async def _uncommitted(self) -> list[str]:
        shown = ("show", "--no-patch", "--no-show-signature", "--format=%s", self.start)
        if await self.origin(*shown) != UNCOMMITTED:
            return []
        return await self.origin.names(
            "diff-tree", "-r", "--name-only", f"{self.start}^", self.start
        )

    async def _without_users_files(self, commit: str) -> str:
        clean = await leave_out(self.git, self.head, commit) if self.untracked else commit
        if clean != commit:
            await self.git("reset", "--quiet", clean)
        return clean

    async def _save_ignored(self) -> None:
        names, target = list(await ignored.worth_keeping(self.git)), self._keep_in / self.name
        try:
            await asyncio.to_thread(ignored.move, self.git.folder, names, target)
        except OSError as error:
            raise GitFailed(
                f"Cannot move the files that git ignores to {target}: {error.strerror}. "
                f"They are still in {self.git.folder}."
            ) from None

    def _ref(self, name: str) -> str:
        return f"refs/tallyrun/{self.name}/{name}"

    def _snapshot_ref(self, step: str) -> str:
        return self._ref(f"{ref_name(step)}-unfinished")

    async def _keep(self, commit: str) -> None:
        if commit not in self._kept:
            await set_ref(self.origin, self.kept_as(commit), commit)
            self._kept.add(commit)

    async def _make(self) -> None:
        folder = self.git.folder
        if await self._reclaim():
            await self.commit("changes that no finished step made")
            await self._check_out(self.head)
        else:
            self._set_aside()
            add = ("worktree", "add", "--force", "--force", "--detach", "--no-checkout")
            async with worktrees_lock(folder.parent):
                await self.origin(*add, str(folder), self.head)
            # git-crypt looks for its keys in each worktree's own git folder.
            if (keys := await self.origin.own_file("git-crypt")).is_dir():
                (await self.git.own_file("git-crypt")).symlink_to(keys.resolve())
            if self.untracked:
                theirs = self.git.with_index(await self.git.own_file(INDEX))
                await theirs("read-tree", self.untracked)
            await self._check_out(self.head)
            kept = self._keep_in / self.name  # an item that is resumed goes on with its files
            await asyncio.to_thread(ignored.move, kept, ignored.files_in(kept), folder)
        self.path.mkdir(parents=True, exist_ok=True)
        self.frozen = tuple(await fill_submodules(self.git, self.origin.folder))

    async def _reclaim(self) -> bool:
        """Whether an earlier process left a usable worktree here."""
        if not (self.git.folder / ".git").is_file():
            return False
        own = await self.git.maybe("rev-parse", "--absolute-git-dir")
        if not own or not Path(own, "index").exists():  # pruned, or cut off before it had files
            return False
        for lock in Path(own).glob("*.lock"):  # from a crash, since only we use this worktree
            lock.unlink()
        return True

    def _set_aside(self) -> None:
        """A folder that git no longer knows may hold edits, and cannot commit them."""
        folder = self.git.folder
        if folder.exists() and any(it.name != ".git" for it in folder.iterdir()):
            folder.rename(folder.with_name(f"{folder.name}.left-{time.time_ns()}"))
        shutil.rmtree(folder, ignore_errors=True)

    async def _check_out(self, commit: str) -> None:
        await self.git.check_out(commit)
        self.path.mkdir(parents=True, exist_ok=True)  # git removes a folder with nothing tracked


def _last_commit(steps: Sequence[StepRecord], worktree: str) -> str | None:
    done = [it for it in steps if it.details.get("worktree") == worktree and it.succeeded]
    return sorted(done, key=lambda it: it.ended or 0)[-1].details["commit"] if done else None


def ref_name(path: str) -> str:
    return re.sub(r"\W+", "-", path).strip("-")
