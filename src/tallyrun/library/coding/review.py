"""The steps of the `review` pipeline that need no model."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from wcmatch import glob

from tallyrun.engine.context import context
from tallyrun.engine.workspace.git import Git, repository, unquote
from tallyrun.errors import StepFailed, UsageError
from tallyrun.library.coding import bases, changes, findings, github, markdown, parts, pulls, rules
from tallyrun.library.coding.bases import Span
from tallyrun.library.coding.changes import Change
from tallyrun.library.coding.findings import Finding
from tallyrun.library.coding.pulls import MAX_PURPOSE, PullRequest
from tallyrun.util.secret_files import is_secret
from tallyrun.util.text import counted, trim

MOST_PARTS = 50  # the reviewers' `limits.items`
_CONTEXT_LINES = 8
_HARMLESS = ("lock file", "media")  # not reading these leaves no gap in a review


class Diff(TypedDict):
    base: str
    top: str
    files: int
    parts: list[str]
    overview: str  # of the whole change, for a reviewer who sees one part
    readable: list[str]
    shown: dict[str, int]
    unread: list[dict[str, str]]
    secrets: list[Finding]
    # Runs that 0.2.0 paused have none of these.
    inside: NotRequired[str]  # the folder that paths start from, as seen from the top
    tree: NotRequired[str]  # the changed files, unless they are those in the workspace
    rules: NotRequired[str]
    purpose: NotRequired[str]  # what its author says of the change
    pull: NotRequired[PullRequest | None]


class Review(TypedDict):
    base: str
    files: int
    findings: list[Finding]
    dropped: int
    unread: list[dict[str, str]]
    gaps: list[str]  # why the review is incomplete


async def collect(base: str, post: bool = False) -> Diff:
    """A branch with its uncommitted edits, a range or a pull request, ready for the reviewers."""
    if post and not github.is_reference(base):
        raise UsageError("`post` needs a pull request: `tallyrun run review '#12' -i post=true`.")
    try:
        return await _collect(base.strip())
    except StepFailed as error:  # exit code 1 is kept for findings
        raise UsageError(str(error)) from None


async def _collect(target: str) -> Diff:
    folder = context().workspace
    git = await (await repository(folder)).unfiltered()
    if github.is_reference(target):
        pull, span = await pulls.fetch(git, target)
    else:
        pull, span = None, await bases.find(git, target)
    current = await git.current_tree()
    tree = await git("rev-parse", f"{span.head}^{{tree}}") if span.head else current
    # A copy of the tree is read from its top.
    inside = folder.relative_to(git.folder) if tree == current else Path()
    changed = await changes.between(git, span.fork, tree, _CONTEXT_LINES)
    untracked = [] if span.head else await git.untracked()
    loose = [git.folder / it for it in map(unquote, untracked) if is_secret(it)]
    worth_reading = any(not it.unread for it in changed)
    pieces = parts.split(changed, inside) if worth_reading else []
    if len(pieces) > MOST_PARTS:
        raise StepFailed(changes.too_big(f"{len(pieces):,} parts", str(MOST_PARTS)))
    titles = "\n".join(parts.title(it, inside) for it in changed)
    secret = [it for it in changed if it.unread == "secret" and it.status != "deleted"]
    return Diff(
        base=span.name,
        top=str(git.folder),
        files=len(changed),
        parts=pieces,
        overview=trim(titles, 6000) if len(pieces) > 1 else "",
        # The guard knows secret files by their names, so not one that was renamed.
        readable=["../" * len(inside.parts) + "**"]
        + [f"!{glob.escape(it.path_from(inside))}" for it in secret if it.status == "renamed"],
        shown={parts.visible(it.path_from(inside)): _last_line(it) for it in changed},
        unread=[
            {"file": it.path_from(inside), "why": it.unread}
            for it in changed
            if it.unread and it.status != "deleted"
        ],
        secrets=[_secret(it.path_from(inside), True) for it in secret if it.status == "added"]
        + [_secret(os.path.relpath(file, folder), False) for file in loose],
        inside=str(inside),
        tree=tree if pieces and tree != current else "",
        rules=await rules.at(git, span.base, [it.path for it in changed]) if pieces else "",
        purpose=pull["text"] if pull else await _messages(git, span),
        pull=pull,
    )


async def _messages(git: Git, span: Span) -> str:
    commits = f"{span.fork}..{span.head or 'HEAD'}"
    plain = ("--no-merges", "--no-show-signature", "--max-count=30", "--reverse", "--format=%B")
    return parts.quoted(trim(await git("log", *plain, commits, "--"), MAX_PURPOSE))


async def check_out(diff: Diff, into: str) -> str:
    """Copy the changed tree for the reviewers to read. Gives the folder that they work in."""
    git = await (await repository(context().workspace)).unfiltered()
    git = replace(git, config=(*git.config, "core.symlinks=false", "core.sparseCheckout=false"))
    async with git.scratch_index() as scratch:
        await scratch("read-tree", diff["tree"])
        await scratch("checkout-index", "--all", "--force", f"--prefix={into}/")
    return into


def _last_line(change: Change) -> int:
    """The last that a finding may point at without the file to show it: removals count too."""
    if change.status == "deleted":
        return len(change.texts("-")) or 1
    return max((line.number for line in change.lines), default=0) or 1


def _secret(file: str, tracked: bool) -> Finding:
    state = "was added to git" if tracked else "is untracked, but not ignored"
    return Finding(
        file=file,
        line=1,
        severity="serious" if tracked else "minor",
        problem=f"A file named like one that holds secrets {state}. No model saw its contents.",
        fix="Remove it and replace its keys." if tracked else "Add it to .gitignore.",
        reviewer="security",
    )


def sift(diff: Diff, answers: Mapping[str, list[Any]], copy: str | None = None) -> Review:
    """`answers` holds the `done` of each reviewer's step. `copy` is what `check_out` gave."""
    here = context()
    said: list[Finding] = [
        finding | {"reviewer": name}
        for name, done in answers.items()
        for answer in done
        for finding in answer["value"]["findings"]
    ]
    folder, top = Path(copy or here.workspace), Path(copy or diff["top"])
    real = [at for it in said if (at := findings.placed(it, diff["shown"], folder, top))]
    if unread := [it for it in diff["unread"] if it["why"] not in _HARMLESS]:
        here.degrade(f"not reviewed: {trim(', '.join(map(_named, unread)), 500)}")
    return Review(
        base=diff["base"],
        files=diff["files"],
        findings=findings.distinct(diff["secrets"] + real),
        dropped=len(said) - len(real),
        unread=diff["unread"],
        gaps=list(_gaps(answers, len(diff["parts"]))),
    )


def _named(unread: Mapping[str, str]) -> str:
    return f"{markdown.code(unread['file'])} ({unread['why']})"


def _gaps(answers: Mapping[str, list[Any]], total: int) -> Iterator[str]:
    for name, done in answers.items():
        if missing := total - len(done):
            share = f" on {missing} of {total} parts" if total > 1 else ""
            yield f"The {name} reviewer gave no answer{share}."


def omissions(review: Review) -> list[str]:
    return [*review["gaps"], *map(_named, review["unread"])]


def is_whole(review: Review) -> bool:
    return not review["gaps"] and all(it["why"] in _HARMLESS for it in review["unread"])


def report(review: Review) -> str:
    found, base = review["findings"], markdown.code(review["base"])
    if not review["files"] and not found:
        return f"Nothing to review: no file differs from {base}.\n"
    serious = findings.serious(found)
    minor = [it for it in found if it["severity"] != "serious"]
    verdict = f"{len(serious)} serious, {len(minor)} minor." if found else "No findings."
    dropped = counted(review["dropped"], "finding")
    return markdown.document(
        f"# Review of {counted(review['files'], 'file')} against {base}",
        verdict if is_whole(review) else f"**The review is incomplete.** {verdict}",
        markdown.section("Serious", map(findings.describe, serious)),
        markdown.section("Minor", map(findings.describe, minor)),
        markdown.section("Not reviewed", omissions(review)),
        f"Dropped for pointing at no real line: {dropped}." if review["dropped"] else "",
    )


def gate(review: Review) -> None:
    if serious := findings.serious(review["findings"]):
        raise StepFailed(f"The review has {counted(len(serious), 'serious finding')}.")
