"""GitHub, through the user's `gh`. It holds the login, so tallyrun never handles a token."""

import json
import re
import shutil
from dataclasses import replace
from typing import Any

from tallyrun.engine.context import context
from tallyrun.engine.workspace.git import Git
from tallyrun.errors import StepFailed, UsageError
from tallyrun.store import queries
from tallyrun.util import processes
from tallyrun.util.text import one_line

THIS_REPOSITORY = "repos/{owner}/{repo}"  # gh fills these in from the remotes
MAX_BODY = 60_000  # GitHub takes 65,536 characters

_SECONDS = 120
_REFERENCE = re.compile(
    r"#(?P<short>[0-9]{1,10})"
    r"|https?://(?P<repository>[^/\s]+/[^/\s]+/[^/\s]+)/(?:pull|issues)/(?P<long>[0-9]{1,10})"
    r"(?:[/?#]\S*)?"
)
_REMOTE = re.compile(r"[:/]([^:/]+/[^:/]+?)(?:\.git)?/?$")
# What a page does not show, and so what the user who chose it has not seen.
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|[\U000e0000-\U000e007f]", re.DOTALL)
_PLAIN = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
_PLAIN |= {"GH_FORCE_TTY": "", "CLICOLOR_FORCE": "", "GH_DEBUG": "0"}


def is_reference(text: str) -> bool:
    """Whether the text is `#12`, or the address of an issue or a pull request."""
    return bool(_REFERENCE.fullmatch(text.strip()))


async def api(path: str, method: str = "GET", **body: Any) -> Any:
    if not shutil.which("gh"):
        raise StepFailed("This needs GitHub's `gh`. Install it, and sign in with `gh auth login`.")
    argv = ["gh", "api", "--method", method, path, *(("--input", "-") if body else ())]
    done = await processes.run(
        argv, cwd=context().workspace, env=_PLAIN, stdin=json.dumps(body), seconds=_SECONDS
    )
    if done.timed_out:
        raise StepFailed(f"GitHub did not answer within {_SECONDS} s. Try again.")
    if done.status:
        said = one_line(f"{done.stderr} {done.stdout}", 600)
        raise StepFailed(f"`gh api {path}` failed: {said}\n`gh auth status` shows your access.")
    try:
        return json.loads(done.stdout)
    except ValueError:
        raise StepFailed(f"GitHub's answer is not JSON: {one_line(done.stdout)}") from None


async def look_up(kind: str, reference: str) -> Any:
    """One of this repository's `issues` or `pulls`. An address never chooses the host to ask."""
    named = _REFERENCE.fullmatch(reference.strip())
    assert named
    if theirs := named["repository"]:
        ours = (await api(THIS_REPOSITORY))["html_url"].partition("://")[2]
        if theirs.lower().removeprefix("www.") != ours.lower():
            raise UsageError(f"That is in {theirs}, and this is {ours}. Run this in a clone of it.")
    return await api(f"{THIS_REPOSITORY}/{kind}/{int(named['short'] or named['long'])}")


def shown_text(issue: dict[str, Any]) -> str:
    """The title and body of an issue or a pull request, less comments and invisible letters."""
    return "\n".join(_HIDDEN.sub("", issue[part] or "") for part in ("title", "body"))


def fitted(text: str) -> str:
    """Whole lines, as many as GitHub takes."""
    if len(encoded := text.encode(errors="replace")) <= MAX_BODY:
        return text
    kept = encoded[:MAX_BODY].rpartition(b"\n")[0].decode()
    return f"{kept}\n\n**Cut short.** The run's folder has the whole text.\n"


def held_back(what: str) -> bool:
    """Whether this run is a trial, which must change nothing on GitHub. If so, the user is told."""
    here = context()
    if trial := queries.find_run(here.store, here.run).trial:
        here.remark(f"{what}, as this is a trial on scripted answers. To do it, add --for-real.")
    return trial


async def remotes(git: Git) -> dict[str, str]:
    """The OWNER/REPO that each remote leads to, in lower case."""
    names = (await git("remote")).splitlines()
    urls = {name: await git("remote", "get-url", "--", name) for name in names}
    return {name: it[1].lower() for name, url in urls.items() if (it := _REMOTE.search(url))}


async def remote_for(git: Git, repository: str) -> str:
    for name, leads_to in (await remotes(git)).items():
        if leads_to == repository.lower():
            return name
    raise UsageError(f"No remote leads to {repository}. Add one, or use `git remote set-url`.")


def signed_in(git: Git) -> Git:
    """Git that asks `gh` for a login, where the user's own helpers have none."""
    return replace(git, config=(*git.config, "credential.helper=!gh auth git-credential"))
