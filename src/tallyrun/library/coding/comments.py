"""A review as one comment on its pull request, which each later review replaces."""

from itertools import count
from typing import Any

from tallyrun.engine.context import context
from tallyrun.library.coding import github
from tallyrun.library.coding.pulls import PullRequest
from tallyrun.library.coding.review import Review, report

_MARK = "<!-- tallyrun review of "
_PAGE = 100


async def post(review: Review, pull: PullRequest) -> str | None:
    """The comment's address. GitHub is asked for an earlier one, so a repeat adds no second."""
    if github.held_back("The review was not posted"):
        return None
    repository, number, head = f"repos/{pull['repository']}", pull["number"], pull["head"]
    comments = f"{repository}/issues/{number}/comments"
    body = f"{_MARK}{head} -->\n{github.fitted(report(review))}\nBy tallyrun, for commit {head}.\n"
    if earlier := await _own_comment(comments):
        latest = (await github.api(f"{repository}/pulls/{number}"))["head"]["sha"]
        if latest != head and earlier["body"].startswith(_MARK + latest):
            context().remark(f"Not posted, as a later commit has a review: {earlier['html_url']}")
            return None
        comment = f"{repository}/issues/comments/{earlier['id']}"
        posted = await github.api(comment, "PATCH", body=body)
    else:
        posted = await github.api(comments, "POST", body=body)
    context().remark(f"Posted: {posted['html_url']}")
    return str(posted["html_url"])


async def _own_comment(comments: str) -> Any:
    """Anyone can write the mark, so the author must be us."""
    # REST's /user refuses the token of a workflow.
    viewer = await github.api("graphql", "POST", query="query { viewer { login } }")
    login = viewer["data"]["viewer"]["login"]
    for page in count(1):
        listed = await github.api(f"{comments}?per_page={_PAGE}&page={page}")
        for it in listed:
            if it["user"] and it["user"]["login"] == login and it["body"].startswith(_MARK):
                return it
        if len(listed) < _PAGE:
            break
    return None
