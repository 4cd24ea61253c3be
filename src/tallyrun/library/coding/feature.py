"""The steps and checks of the `feature` pipeline that work on the worktree."""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from tallyrun.definition import values
from tallyrun.definition.errors import DefinitionError
from tallyrun.engine.context import context
from tallyrun.engine.workspace.git import Git, repository
from tallyrun.engine.workspace.ignored import disposable
from tallyrun.errors import StepFailed
from tallyrun.library.coding import planning, suites, verdicts
from tallyrun.library.coding.changes import LOCK_FILES
from tallyrun.library.coding.workbench import Commands, Outcomes, Workbench
from tallyrun.store import queries
from tallyrun.util.text import one_line

_REMEDY = (
    "Mend that and start a new run, or give your own commands: "
    "`tallyrun run feature REQUEST -i setup=COMMAND -i test=COMMAND`."
)


class Project(TypedDict):
    start: str
    origin: str
    given: Commands
    files: str
    rules: str
    before: Outcomes
    tests: str  # how they stand, in words


class Build(TypedDict):
    tree: str
    tests: Outcomes


async def prepare(request: str, setup: str, test: str, sandbox: Any = True) -> Project:
    """Set up and run the tests as they are, before anything is spent."""
    here = context()
    assert here.start
    if not request.strip():
        raise StepFailed('The request is empty. Say what to build: `tallyrun run feature "..."`.')
    try:
        values.sandbox(sandbox)
    except DefinitionError as error:
        raise StepFailed(str(error)) from None
    theirs = Path(queries.find_run(here.store, here.run).workspace)
    origin = (await repository(theirs)).folder
    bench = await Workbench.here(str(origin), Commands(setup=setup, test=test, sandbox=sandbox))
    files = await bench.files()
    rules = planning.rules(theirs, origin, files)  # from the checkout: some are kept out of git
    async with bench.tidy():
        try:
            before = _logged(await bench.test({}), "before")
        except StepFailed as error:
            raise StepFailed(f"{error}\n{_REMEDY}") from None
    if stopped := next((it for it in before.values() if it["status"] is None), None):
        raise StepFailed(f"`{stopped['command']}` prints without end. {_REMEDY}")
    return Project(
        start=here.start,
        origin=str(origin),
        given=bench.given,
        files=planning.file_map(files),
        rules=rules,
        before=before,
        tests=" ".join(verdicts.describe({}, before)) or "The project has no test command yet.",
    )


async def check(answer: Mapping[str, Any], project: Project) -> str:
    """Feedback for the builder: it must change something, and break no test."""
    if problems := [f"{it} {why}." for it in answer["delete"] if (why := planning.objection(it))]:
        return f"In `delete`: {' '.join(problems)}"
    bench = await Workbench.here(project["origin"], project["given"])
    async with bench.tidy():
        tree = await _delete(bench, answer["delete"])
        if tree == await bench.git.resolve(f"{project['start']}^{{tree}}"):
            return "No file has changed. Make the change with Edit and Write."
        try:
            after = await bench.test(project["before"])
        except StepFailed as error:  # it worked before, so the builder can mend it
            return str(error)
    feedback = verdicts.feedback(project["before"], after)
    results = _logged(after, tree[:12])
    _results_file(tree).write_text(json.dumps(results))
    return feedback


async def accept(delete: list[str], project: Project) -> Build:
    """Do what a builder without a shell could not: delete files, and update lock files."""
    bench = await Workbench.here(project["origin"], project["given"])
    tested = await _delete(bench, delete)
    changed = await bench.git.names("diff-tree", "-r", "--name-only", project["start"], tested)
    if any(map(suites.names_dependencies, changed)):
        async with disposable(bench.git):
            await bench.set_up()
        await _stage_locks(bench.git)
    tree = await bench.git("write-tree")
    await bench.git.check_out(await bench.git.commit_on_head(tree, "tallyrun: finish the build"))
    if _results_file(tested).exists():
        return Build(tree=tree, tests=json.loads(_results_file(tested).read_text()))
    async with bench.tidy():  # the user has added to the branch since the check
        after = await bench.test(project["before"])
    if feedback := verdicts.feedback(project["before"], after):
        raise StepFailed(feedback)
    return Build(tree=tree, tests=_logged(after, tested[:12]))


async def commit(plan: Mapping[str, Any], changes: list[str]) -> str:
    """Replace the rounds by one commit."""
    here = context()
    assert here.start
    git = Git(here.workspace)
    points = [one_line(it, 1000) for it in changes]
    listed = [textwrap.fill(it, 72, initial_indent="- ", subsequent_indent="  ") for it in points]
    why = textwrap.fill(one_line(plan["approach"], 2000), 72)
    message = "\n\n".join((one_line(plan["title"]), why, "\n".join(listed))) + "\n"
    squashed = await git.commit_tree("HEAD^{tree}", here.start, message)
    await git("update-ref", "--no-deref", "HEAD", squashed)
    return squashed


async def _delete(bench: Workbench, paths: list[str]) -> str:
    """Gives the tree that is left."""
    if paths:
        git = Git(bench.folder, {"GIT_LITERAL_PATHSPECS": "1"})
        await git("rm", "-rfq", "--ignore-unmatch", "--", *paths)
    return await bench.git("write-tree")


async def _stage_locks(git: Git) -> None:
    """Those that the project keeps already. Go does not build without its sums."""
    changed = await git.names("diff", "--name-only")
    kept = [it for it in changed if Path(it).name in (*LOCK_FILES, "go.mod", "bun.lockb")]
    if kept := kept + [it for it in await git.untracked() if Path(it).name == "go.sum"]:
        await git("update-index", "--add", "--remove", "--", *kept)


def _logged(outcomes: Outcomes, name: str) -> Outcomes:
    """Move the full output to the run's folder."""
    log = "".join(f"$ {it['command']}\n{it.pop('output', '')}\n" for it in outcomes.values())
    (context().folder / "tests").mkdir(exist_ok=True)
    (context().folder / "tests" / f"{name}.log").write_text(log, encoding="utf-8")
    return outcomes


def _results_file(tree: str) -> Path:
    return context().folder / "tests" / f"{tree[:12]}.json"
