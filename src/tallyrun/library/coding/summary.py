"""The `feature` pipeline's result: a pull request's text, and an honest outcome."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tallyrun.engine.context import context
from tallyrun.engine.workspace.git import Git
from tallyrun.engine.workspace.worktree import UNCOMMITTED
from tallyrun.library.coding import changes, findings, markdown, review, verdicts, weakening
from tallyrun.library.coding.changes import Change
from tallyrun.library.coding.feature import Build, Project
from tallyrun.library.coding.review import Review
from tallyrun.library.coding.verdicts import Outcomes
from tallyrun.report import wording
from tallyrun.report.result import result_of
from tallyrun.store import queries
from tallyrun.util.text import counted, listed

_PHASES = {
    "project": "Set-up and first test run",
    "commands": "Find the commands",
    "explore": "Explore",
    "plan": "Plan",
    "build": "Build and test",
    "review": "Review",
    "fix": "Fix and test",
    "second_review": "Second review",
}


async def write(
    project: Project,
    plan: Mapping[str, Any],
    answers: list[Mapping[str, Any]],
    build: Build,
    reviews: list[Review],
    commit: str,
    branch: str,
    for_github: bool = False,
) -> str:
    """`for_github` leaves out where the work is on this machine."""
    here = context()
    git = Git(here.workspace)
    changed = await changes.between(git, project["start"], commit, weakening.CONTEXT)
    before = build.get("before", project["before"])
    found, last = _open(reviews), reviews[-1]
    cautions = [
        *verdicts.doubts(before, build["tests"]),
        *_untested(changed, before, build["tests"]),
        *(f"The change fails {markdown.code(it)}." for it in build.get("broken_checks", ())),
        *(f"Tests may be weaker. {it}" for it in weakening.signs(changed)),
        *(f"Not done: {markdown.text(it)}" for it in _points(answers, "not_done")),
    ]
    if serious := findings.serious(found):
        cautions.append(f"The review has {counted(len(serious), 'serious finding')} open.")
    for caution in cautions:
        here.degrade(caution)
    fixed = len(reviews) > 1 and counted(
        len(findings.serious(reviews[0]["findings"])), "serious finding"
    )
    return markdown.document(
        f"# {markdown.text(plan['title'])}",
        markdown.text(plan["approach"]),
        markdown.section("Check before merging", cautions + last["gaps"]),
        markdown.section("What changed", map(markdown.text, _points(answers, "changes"))),
        markdown.section("Files", map(_file, changed)),
        markdown.section("Assumptions", map(markdown.text, plan["assumptions"])),
        markdown.section("Tests", verdicts.describe(before, build["tests"])),
        markdown.section("Checks", build.get("checks", ())),
        markdown.section("Open findings", map(_finding, found)) or "## Open findings\n\nNone.",
        f"The first review's {fixed} went back to the builder once." if fixed else "",
        markdown.section("Not reviewed", review.omissions(last)),
        "## Cost and time\n\n" + "\n".join(_costs()),
        "" if for_github else await _whereabouts(git, project["start"], commit, branch),
    )


def _untested(changed: list[Change], before: Outcomes, after: Outcomes) -> Iterator[str]:
    then, now = (sum(it["passed"] or 0 for it in run.values()) for run in (before, after))
    if now and not weakening.touches_tests(changed):
        yield "No test was added or changed."
    elif now and now == then and weakening.tests_gained(changed) > 0:
        yield "Tests were added, but no more pass than before, so they may never have run."


def _points(answers: list[Mapping[str, Any]], field: str) -> list[str]:
    return list(dict.fromkeys(point for it in answers for point in it[field]))


def _open(reviews: list[Review]) -> list[findings.Finding]:
    """Only a whole second review can close a finding of the first."""
    still = findings.serious(reviews[0]["findings"]) if reviews[-1]["gaps"] else []
    return findings.distinct(reviews[-1]["findings"] + still)


def _finding(finding: findings.Finding) -> str:
    return f"**{finding['severity'].capitalize()}:** {findings.describe(finding)}"


def _file(change: Change) -> str:
    size = f", +{len(change.texts('+'))} -{len(change.texts('-'))}" if change.lines else ""
    return f"{markdown.code(change.path)} ({change.status}{size})"


def _costs() -> Iterator[str]:
    here = context()
    run = result_of(here.store, queries.find_run(here.store, here.run))
    prefix = here.path.removesuffix(here.path.rpartition("/")[2])  # when nested in a pipeline
    yield "| Phase | Cost | Time |\n|---|--:|--:|"
    total, elapsed = 0.0, 0.0
    for name, phase in _PHASES.items():
        inside = re.compile(rf"{re.escape(prefix + name)}(/.*)?")
        steps = {it.path: it for it in run.steps if inside.fullmatch(it.path)}
        if (own := steps.get(prefix + name)) and own.outcome != "skipped":
            usd, seconds = sum(it.cost_usd for it in steps.values()), own.seconds or 0
            total, elapsed = total + usd, elapsed + seconds
            yield f"| {phase} | {wording.dollars(usd)} | {wording.duration(seconds)} |"
    yield f"| **Total** | **{wording.dollars(total)}** | **{wording.duration(elapsed)}** |"


async def _whereabouts(git: Git, start: str, commit: str, branch: str) -> str:
    subject = await git("show", "--no-patch", "--no-show-signature", "--format=%s", start)
    theirs = ", after a commit of your uncommitted edits" if subject == UNCOMMITTED else ""
    said = f"Commit {commit[:12]} on `{branch}`{theirs}. Nothing was merged or pushed."
    if untracked := sorted({*await git.files()} - {*await git.names("ls-files")}):
        names = markdown.text(listed(untracked))
        said += f" The tests ran with untracked files that are not on the branch: {names}."
    return said
