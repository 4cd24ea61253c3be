"""Which commit a review compares with."""

import os

from tallyrun.engine.workspace.git import Git
from tallyrun.errors import StepFailed

_TRUNKS = ("main", "master", "trunk", "develop")
_CI_TARGETS = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
_FETCH = "In a shallow clone, fetch it with its history first."


async def find(git: Git, base: str) -> tuple[str, str]:
    """The base's name, and the commit at which HEAD left it."""
    if base:
        commit = await git.resolve(f"{base}^{{commit}}")
        if not (commit := commit or await git.resolve(f"refs/remotes/origin/{base}")):
            raise StepFailed(f"There is no branch or commit '{base}'. Check the name. {_FETCH}")
        commits = [commit]
    else:
        base, commits = await _default(git)
    if not (fork := await git.maybe("merge-base", "HEAD", *commits)):
        raise StepFailed(f"HEAD has no history in common with '{base}'. {_FETCH}")
    return base, fork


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
        raise StepFailed(
            "Cannot tell which branch this one started from. Name it: `tallyrun run review BASE`, "
            f"or HEAD for uncommitted edits alone. {_FETCH}"
        )
    return "HEAD", ["HEAD"]
