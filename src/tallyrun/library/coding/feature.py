"""The steps and checks of the `feature` pipeline that work on the worktree."""

import json
import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from tallyrun.definition import values
from tallyrun.definition.errors import DefinitionError
from tallyrun.engine.context import context
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.workspace.git import Git, repository
from tallyrun.errors import StepFailed, UsageError
from tallyrun.library.coding import baseline, judging, litter, planning, verdicts
from tallyrun.library.coding.baseline import Baseline, NoTestCommand
from tallyrun.library.coding.judging import Judgement
from tallyrun.library.coding.verdicts import Outcomes
from tallyrun.library.coding.workbench import Given, Workbench
from tallyrun.sandbox import require
from tallyrun.settings import ProjectCommands, project_commands
from tallyrun.store import queries
from tallyrun.util.text import one_line

_REMEDY = (
    "Mend that and start a new run, or give your own commands: "
    "`tallyrun run feature REQUEST -i setup=COMMAND -i test=COMMAND`. "
    "If they need a file that git ignores, add `-i copy=FILE`."
)


class Project(TypedDict):
    start: str
    origin: str
    given: Given
    files: str
    rules: str
    before: Outcomes
    tests: str  # how they stand, in words
    stated: NotRequired[dict[str, list[str]]]
    baseline: NotRequired[Baseline]
    problem: NotRequired[str]  # why there is no baseline yet
    shell: NotRequired[dict[str, str]]  # the variables of the builder's shell
    sandbox: NotRequired[Any]  # and what it may use


class Build(TypedDict):
    tree: str
    tests: Outcomes
    before: NotRequired[Outcomes]
    checks: NotRequired[list[str]]  # how each stands, in words
    broken_checks: NotRequired[list[str]]


async def prepare(
    request: str,
    setup: str,
    test: str,
    sandbox: Any = True,
    fixers: str = "",
    checks: str = "",
    copy: Any = None,
    may_ask: bool = False,
) -> Project:
    """Run the project's commands as they are, before anything is spent.

    With `may_ask`, a project whose test command code cannot tell is left to `settle`.
    """
    here = context()
    assert here.start
    if not request.strip():
        raise UsageError('The request is empty. Say what to build: `tallyrun run feature "..."`.')
    try:
        if values.sandbox(sandbox):
            require()
        copies = values.paths("copy", copy)
    except DefinitionError as error:
        raise UsageError(str(error)) from None
    theirs = Path(queries.find_run(here.store, here.run).workspace)
    origin = (await repository(theirs)).folder
    inputs = {"setup": setup, "test": test, "fixers": fixers, "checks": checks}
    stated = project_commands(theirs).model_dump() | {key: [it] for key, it in inputs.items() if it}
    given = Given(setup="", sandbox=sandbox, copy=await _to_copy(theirs, copies))
    files = (await Workbench.here(str(origin), given)).finder.source.files
    project = Project(
        start=here.start,
        origin=str(origin),
        given=given,
        files=planning.file_map(files),
        rules=planning.rules(theirs, origin, files),  # from the checkout: some are kept out of git
        before={},
        tests="",
        stated=stated,
        problem="",
    )
    try:
        return await _measured(project, stated)
    except StepFailed as error:
        if may_ask and isinstance(error, NoTestCommand):
            return project | {"problem": str(error)}
        raise StepFailed(f"{error}\n{_REMEDY}") from None


async def try_commands(answer: Mapping[str, Any], project: Project) -> str:
    """Feedback on the commands that an agent proposes. They count only once they have run."""
    try:
        if answer["test"].strip():
            await _with_proposal(project, answer)
    except StepFailed as error:
        return str(error)
    return ""


async def settle(project: Project, proposal: Mapping[str, Any] | None) -> Project:
    """The project with a baseline, and with what the builder's shell needs."""
    if problem := project.get("problem"):
        if not proposal or not proposal["test"].strip():
            raise StepFailed(f"{problem}\n{_REMEDY}")
        project = await _with_proposal(project, proposal)
        context().remark(
            "An agent proposed the commands. To save that next time, put this in tallyrun.yaml: "
            f"commands: {json.dumps({key: it for key, it in proposal.items() if it})}"
        )
    for note in project["baseline"]["left_out"]:
        context().remark(note)
    bench = await Workbench.here(project["origin"], project["given"])
    grants = bench.grants()
    project["shell"] = bench.variables()
    project["sandbox"] = grants if isinstance(grants, bool) else asdict(grants)
    return project


async def check(answer: Mapping[str, Any], project: Project) -> str:
    """Feedback for the builder: it must change something, and break no test."""
    if problems := [f"{it} {why}." for it in answer["delete"] if (why := planning.objection(it))]:
        return f"In `delete`: {' '.join(problems)}"
    return (await _judgement(project, answer["delete"], afresh=True))["broken_tests"]


async def lint(answer: Mapping[str, Any], project: Project) -> list[str]:
    """Feedback for the builder from the project's checks, which `check` has run."""
    if any(map(planning.objection, answer["delete"])):
        return []
    return list((await _judgement(project, answer["delete"]))["broken_checks"].values())


async def accept(delete: list[str], project: Project) -> Build:
    """Commit the files as they were tested: fixed, with their lock files, and without litter."""
    judged = await _judgement(project, delete)
    if judged["broken_tests"]:  # the user has added to the branch since the check
        raise StepFailed(judged["broken_tests"])
    git = await _top()
    await git.check_out(await git.commit_on_head(judged["tree"], "tallyrun: finish the build"))
    measured = await _baseline(project)
    return Build(
        tree=judged["tree"],
        tests=judged["tests"],
        before=measured["before"],
        checks=judged["checks"] + measured["left_out"],
        broken_checks=list(judged["broken_checks"]),
    )


async def commit(plan: Mapping[str, Any], changes: list[str]) -> str:
    """Replace the rounds by one commit. A revision's follows those that the branch has."""
    here = context()
    assert here.base
    git = Git(here.workspace)
    title, why = one_line(plan["title"]), one_line(plan["approach"], 2000)
    points = [one_line(it, 1000) for it in changes]
    if revises := here.base != here.start:
        comment = queries.find_run(here.store, here.run).options["comments"][-1]["text"]
        title, why = one_line(f"Revise: {comment}", 72), one_line(comment, 2000)
        why = "" if why in title else why
        log = " ".join((await git("log", "--format=%b", f"{here.start}..{here.base}")).split())
        points = [it for it in points if it not in log]
    listed = [textwrap.fill(it, 72, initial_indent="- ", subsequent_indent="  ") for it in points]
    message = "\n\n".join(filter(None, (title, textwrap.fill(why, 72), "\n".join(listed)))) + "\n"
    if revises and await git.resolve("HEAD^{tree}") == await git.resolve(f"{here.base}^{{tree}}"):
        here.degrade("The revision changed no file, so the branch is as it was.")
        squashed = here.base
    else:
        squashed = await git.commit_tree("HEAD^{tree}", here.base, message)
    await git("update-ref", "--no-deref", "HEAD", squashed)
    return squashed


async def _to_copy(theirs: Path, names: Sequence[str]) -> list[str]:
    """Only what git ignores, since any other file could end up on the branch."""
    git, ignored = Git(theirs), []
    for name in map(os.path.normpath, names):
        if os.path.isabs(name) or name.split("/")[0] in (".", "..") or not (theirs / name).exists():  # noqa: PTH117
            raise UsageError(f"Cannot copy {name}: give the name of a file or folder in {theirs}.")
        if await git.maybe("check-ignore", "--", f"./{name}") is None:
            raise UsageError(
                f"Cannot copy {name}, as git does not ignore it. Add it to .gitignore."
            )
        ignored.append(name)
    return ignored


async def _measured(project: Project, stated: Mapping[str, list[str]]) -> Project:
    setups = stated["setup"]
    setup = setups[0] if len(setups) == 1 else " && ".join(f"(\n{it}\n)" for it in setups)
    given = project["given"] | {"setup": setup}
    bench = await Workbench.here(project["origin"], given)
    measured = await baseline.measure(bench, ProjectCommands(**stated))
    before = measured["before"]
    tests = " ".join(verdicts.describe({}, before)) or "The project has no test command yet."
    return project | {"given": given, "before": before, "tests": tests, "baseline": measured}


async def _with_proposal(project: Project, proposal: Mapping[str, Any]) -> Project:
    if not (file := _stored(f"commands-{digest(proposal)[:12]}")).exists():
        proposed = {
            "setup": [proposal["setup"]] * bool(proposal["setup"]),
            "test": [proposal["test"]],
        }
        stated = {key: it or proposed.get(key, []) for key, it in project["stated"].items()}
        file.write_text(json.dumps(await _measured(project | {"problem": ""}, stated)))
    return cast(Project, json.loads(file.read_text()))


async def _baseline(project: Project) -> Baseline:
    """A run that 0.2.0 began has none, and has named its failures in another way."""
    if "baseline" in project:
        return project["baseline"]
    if not (file := _stored("before")).exists():
        git = await _top()
        head = await git("rev-parse", "HEAD")
        await git.check_out(project["start"])
        try:
            test = cast(dict[str, str], project["given"])["test"]
            stated = ProjectCommands(test=[test] if test else [])
            bench = await Workbench.here(project["origin"], project["given"])
            file.write_text(json.dumps(await baseline.measure(bench, stated)))
        finally:
            await git.check_out(head)
    return cast(Baseline, json.loads(file.read_text()))


async def _judgement(project: Project, delete: list[str], *, afresh: bool = False) -> Judgement:
    """Of the files as they are. It is kept, so that the steps that follow need not test again."""
    git = await _top()
    name = digest(await git.resolve("HEAD^{tree}"), delete)[:12]
    if not afresh and _stored(name).exists():
        judged: Judgement = json.loads(_stored(name).read_text())
        if await git.resolve(f"{judged['tree']}^{{tree}}"):  # no ref holds it
            return judged
    measured, head = await _baseline(project), await git("rev-parse", "HEAD")
    try:
        if delete:
            removing = ("--literal-pathspecs", "rm", "-rfq", "--ignore-unmatch")
            await Git(context().workspace)(*removing, "--", *delete)
        changed = await litter.remove(git, measured["litter"], project["start"])
        bench = await Workbench.here(project["origin"], project["given"])
        async with bench.tidy(name):
            if not changed:
                raise StepFailed("No file has changed. Make the change with Edit and Write.")
            judged = await judging.judge(bench, measured, changed)
    except StepFailed as error:  # it worked before, so the builder can mend it
        await git.check_out(head)
        judged = Judgement(
            tree=head, tests={}, checks=[], broken_tests=str(error), broken_checks={}
        )
    _stored(name).write_text(json.dumps(judged))
    return judged


async def _top() -> Git:
    return Git(Path(await Git(context().workspace)("rev-parse", "--show-toplevel")))


def _stored(name: str) -> Path:
    (context().folder / "tests").mkdir(exist_ok=True)
    return context().folder / "tests" / f"{name}.json"
