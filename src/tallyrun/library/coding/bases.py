"""Which commits a review compares."""

import os
import re
from typing import NamedTuple

from tallyrun.engine.workspace.git import Git
from tallyrun.errors import UsageError

_TRUNKS = ("main", "master", "trunk", "develop")
_CI_TARGETS = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
_FETCH = "In a shallow clone, fetch it with its history first."
_RANGE = re.compile(r"(.*?)\.\.\.?(.*)", re.DOTALL)  # no ref's name has two dots in a row


class Span(NamedTuple):
    name: str  # of the base
    base: str  # its commit
    fork: str  # the commit at which the change left the base
    head: str | None  # None for the files as they are, committed or not


async def find(git: Git, target: str) -> Span:
    """For a base, a range or, if the target is empty, the main branch."""
    if ends := _RANGE.fullmatch(target):
        name = ends[1] or "HEAD"
        return await span(git, name, [await _commit(git, name)], await _commit(git, ends[2]))
    name, commits = (target, [await _commit(git, target)]) if target else await _default(git)
    return await span(git, name, commits, None)


async def span(git: Git, name: str, copies: list[str], head: str | None) -> Span:
    """`copies` are the base's commits, here and on remotes. The newest stands for it."""
    if not (fork := await git.maybe("merge-base", head or "HEAD", *copies)):
        raise UsageError(f"The change has no history in common with '{name}'. {_FETCH}")
    return Span(name, await git("rev-list", "--topo-order", "-1", *copies, "--"), fork, head)


async def _commit(git: Git, name: str) -> str:
    for each in (name or "HEAD", f"refs/remotes/origin/{name}"):
        if commit := await git.resolve(f"{each}^{{commit}}"):
            return commit
    remedy = f"For a pull request, write '#{name}'." if name.isdecimal() else "Check the name."
    raise UsageError(f"There is no branch or commit '{name}'. {remedy} {_FETCH}")


async def _default(git: Git) -> tuple[str, list[str]]:
    """The main branch, in each copy that there is of it. Refs are in full, so no tag can pose."""
    current = await git.maybe("symbolic-ref", "--quiet", "HEAD")
    refs = (await git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")).split()
    remote = await git.maybe("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    targets = list(filter(None, map(os.environ.get, _CI_TARGETS)))
    for name in targets or (remote.removeprefix("refs/remotes/origin/"), *_TRUNKS):
        copies = (f"refs/{at}/{name}" for at in ("remotes/upstream", "remotes/origin", "heads"))
        if others := [ref for ref in copies if ref in refs and ref != current]:
            return others[-1].split("/", 2)[2], others
        if current == f"refs/heads/{name}":
            return "HEAD", ["HEAD"]
    # Guessing HEAD in a checkout made for CI would pass a branch without looking at it.
    if refs != [current] or targets or await git("rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(
            "Cannot tell which branch this one started from. Name it: `tallyrun run review BASE`, "
            f"or HEAD for uncommitted edits alone. {_FETCH}"
        )
    return "HEAD", ["HEAD"]
