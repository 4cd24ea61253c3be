"""A pull request as the change to review."""

from typing import TypedDict

from tallyrun.engine.workspace.git import Git
from tallyrun.library.coding import bases, github, parts
from tallyrun.util.text import trim

MAX_PURPOSE = 8000  # characters


class PullRequest(TypedDict):
    repository: str
    number: int
    head: str  # the commit that was reviewed
    text: str


async def fetch(git: Git, reference: str) -> tuple[PullRequest, bases.Span]:
    """Its commits are added to the repository. No branch or file changes."""
    found = await github.look_up("pulls", reference)
    base, head = found["base"]["sha"], found["head"]["sha"]
    repository = found["base"]["repo"]["full_name"]
    if missing := [it for it in (base, head) if not await git.resolve(f"{it}^{{commit}}")]:
        quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        remote = await github.remote_for(git, repository)
        await github.signed_in(git)("fetch", *quietly, "--", remote, *missing)
    text = parts.quoted(trim(github.shown_text(found), MAX_PURPOSE))
    pull = PullRequest(repository=repository, number=found["number"], head=head, text=text)
    return pull, await bases.span(git, found["base"]["ref"], [base], head)
