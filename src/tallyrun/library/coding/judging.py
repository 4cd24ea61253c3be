"""Fixing, testing and checking a change. The tree that comes out is the one that was tested."""

from pathlib import Path
from typing import TypedDict

from tallyrun.engine.context import context
from tallyrun.engine.workspace.git import lines, unquote
from tallyrun.library.coding import litter, verdicts, weakening
from tallyrun.library.coding.baseline import TOOL_SECONDS, Baseline
from tallyrun.library.coding.changes import LOCK_FILES
from tallyrun.library.coding.commands import names_dependencies
from tallyrun.library.coding.verdicts import Outcomes
from tallyrun.library.coding.workbench import Ran, Workbench

_LOCKS = (*LOCK_FILES, "go.mod", "bun.lockb")


class Judgement(TypedDict):
    tree: str
    tests: Outcomes
    checks: list[str]  # how each stands, in words
    broken_tests: str  # feedback for the builder
    broken_checks: dict[str, str]  # the same, by command


async def judge(bench: Workbench, baseline: Baseline, changed: set[str]) -> Judgement:
    """The change is what is staged, and `changed` names its files."""
    git, before = bench.git, baseline["before"]
    changed = changed | await _set_up(bench, baseline, changed)
    passed = await _fix(bench, baseline, changed)
    tests = await _test(bench, before)
    if await litter.keep_edits(git, baseline["litter"], changed):  # it has a fixer inside
        tests, passed = await _test(bench, before), {}
        await litter.undo_edits(git)
    tree = await git("write-tree")
    checks, broken_checks = await _check(bench, baseline, passed)
    feedback = [verdicts.test_feedback(before.get(name), it) for name, it in tests.items()]
    outcomes = {name: verdicts.outcome(it) for name, it in tests.items()}
    if not any(feedback):
        await _try_without_the_change(bench, outcomes, changed)
    return Judgement(
        tree=tree,
        tests=outcomes,
        checks=checks,
        broken_tests="\n\n".join(filter(None, feedback)),
        broken_checks=broken_checks,
    )


async def _set_up(bench: Workbench, baseline: Baseline, changed: set[str]) -> set[str]:
    """Gives the lock files that may follow the change: those that the project keeps already."""
    new_dependencies = any(names_dependencies(str(unquote(it))) for it in changed)
    await bench.set_up(baseline["tool_setup"], again=new_dependencies)
    if not new_dependencies:
        return set()
    if sums := [it for it in await bench.git.untracked() if Path(it).name == "go.sum"]:
        await bench.git("update-index", "--add", "--stdin", stdin=lines(sums))  # Go needs them
    return {it for it in await bench.git.entries() if Path(it).name in _LOCKS}


async def _fix(bench: Workbench, baseline: Baseline, changed: set[str]) -> dict[str, Ran]:
    """Gives the commands that passed on the files as they now are, and so need not run again."""
    git, hooks = bench.git, [name for name, it in baseline["checks"].items() if it["is_hook"]]
    passed: dict[str, Ran] = {}
    await litter.keep_edits(git, baseline["litter"], changed)
    untracked = set(await git.untracked()) if baseline["fixers"] or hooks else set()
    for _ in range(2):  # a linter's fix may need formatting, and the formatter may have gone first
        edited = False
        for command in (*baseline["fixers"], *hooks):
            if command in passed:
                continue
            ran = await bench.run(command, TOOL_SECONDS, hook=command in hooks)
            new = set(await git.untracked()) - untracked
            if await litter.keep_edits(git, baseline["litter"], changed, new):
                edited, passed = True, {}
            elif ran.status == 0:
                passed[command] = ran
        if not edited:
            break
    return passed


async def _test(bench: Workbench, before: Outcomes) -> dict[str, Ran]:
    """A suite that had tests keeps its command, so that the builder cannot opt out of it."""
    commands = {name: it["command"] for name, it in before.items()}
    if not any(name.startswith("given") for name in before):
        for language in bench.finder.languages:
            ways = [*language.tests, *language.usual_tests]
            if ways and (language.name not in before or before[language.name]["passed"] == 0):
                commands[language.name] = ways[0]
    return {
        name: await bench.test(it, _patience(before[name]["seconds"]) if name in before else None)
        for name, it in commands.items()
    }


async def _check(
    bench: Workbench, baseline: Baseline, passed: dict[str, Ran]
) -> tuple[list[str], dict[str, str]]:
    files, described, broken = bench.finder.source.files, [], {}
    for command, before in baseline["checks"].items():
        is_hook = before["is_hook"]  # it had no files to look at, so its time says nothing
        seconds = TOOL_SECONDS if is_hook else _patience(before["seconds"])
        ran = passed.get(command) or await bench.run(command, seconds, hook=is_hook)
        if feedback := verdicts.check_feedback(before, ran, files):
            broken[command] = feedback
        now = verdicts.check_outcome(ran, files, is_hook)
        described.append(verdicts.describe_check(command, now, bool(feedback)))
    return described, broken


async def _try_without_the_change(bench: Workbench, tests: Outcomes, changed: set[str]) -> None:
    """With no report, an exit status of 0 is worth something only if it could have been another."""
    unreported = [it for it in tests.values() if it["passed"] is None]
    code = {it for it in changed if not weakening.is_test_file(str(unquote(it)))}
    if not unreported or not code or code == changed:
        return
    restore = ("restore", f"--source={context().start}", "--staged", "--worktree")
    await bench.git("--literal-pathspecs", *restore, "--pathspec-from-file=-", stdin=lines(code))
    for outcome in unreported:
        ran = await bench.test(outcome["command"], _patience(outcome["seconds"]))
        outcome["tests_the_change"] = ran.status != 0


def _patience(seconds: float) -> float:
    return 120 + 3 * seconds
