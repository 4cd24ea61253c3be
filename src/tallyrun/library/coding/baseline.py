"""Running a project's commands before the change, to learn which work and how they stand."""

import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from tallyrun.engine.workspace.git import Git
from tallyrun.errors import StepFailed
from tallyrun.library.coding import litter, markdown, verdicts, weakening
from tallyrun.library.coding.commands import Tools, shell
from tallyrun.library.coding.litter import Litter
from tallyrun.library.coding.verdicts import CheckOutcome, Outcomes
from tallyrun.library.coding.workbench import NO_PROGRAM, NOTHING, Given, Ran, Workbench, explain
from tallyrun.settings import ProjectCommands

TOOL_SECONDS = 900  # a script named `check` or `format` may be one that watches files


class Baseline(TypedDict):
    given: Given
    before: Outcomes
    tool_setup: list[str]
    fixers: list[str]
    checks: dict[str, CheckOutcome]  # by command. A hook among them is a fixer too
    left_out: list[str]  # a sentence for each fixer or check that cannot run here
    litter: Litter


class NoTestCommand(StepFailed):
    """The project has tests, declares no way to run them, and the usual ways do not work."""


async def measure(bench: Workbench, stated: ProjectCommands) -> Baseline:
    """Raises StepFailed unless the tests can tell a right change from a wrong one."""
    async with bench.tidy("before"):
        return await _Trial(bench, stated).run()


@dataclass
class _Trial:
    bench: Workbench
    stated: ProjectCommands
    left_out: list[str] = field(default_factory=list)

    async def run(self) -> Baseline:
        bench, found = self.bench, Litter(made=[], edited={})
        at_first = await litter.others(bench.git)
        sorted_out = [shell.sort(it, bench.finder.script) for it in self.stated.test]
        await bench.set_up()
        tools = await self._tools(sorted_out)
        tool_setup = [it.setup for it in tools if it.setup]
        if tool_setup:
            await bench.mark_set_up(tool_setup)
        fixers = [it for it in _each(tools, "fixers") if await self._fixes(it)]
        await litter.record(bench.git, found, at_first)
        before = await self._tests([test for it in sorted_out for test in it.tests])
        await litter.record(bench.git, found, at_first)
        checks = {
            command: outcome
            for kind in ("checks", "hooks")
            for command in _each(tools, kind)
            if (outcome := await self._checks(command, is_hook=kind == "hooks"))
        }
        await litter.record(bench.git, found, at_first)
        return Baseline(
            given=bench.given,
            before=before,
            tool_setup=tool_setup,
            fixers=fixers,
            checks=checks,
            left_out=list(dict.fromkeys(self.left_out)),
            litter=found,
        )

    async def _tools(self, in_tests: list[shell.Sorted]) -> list[Tools]:
        """Those that are stated, and those that are found and can be installed."""
        stated, chosen = self.stated, []
        for found in self.bench.finder.tools(await _installed_hook(self.bench.origin)):
            tools: Tools | None = found
            while tools and (tools := self._unless_stated(tools)):
                if await self._installs(tools):
                    chosen.append(tools)
                    break
                tools = tools.otherwise
        own = [Tools(it.fixers, it.checks) for it in in_tests]
        return [Tools(stated.fixers, stated.checks), *own, *chosen]

    def _unless_stated(self, tools: Tools) -> Tools | None:
        fixers = [] if self.stated.fixers else tools.fixers
        checks, hooks = ([], []) if self.stated.checks else (tools.checks, tools.hooks)
        setup = "" if self.bench.given["setup"] == NOTHING else tools.setup
        return (
            Tools(fixers, checks, hooks, setup, tools.otherwise)
            if fixers or checks or hooks
            else None
        )

    async def _installs(self, tools: Tools) -> bool:
        if tools.setup and (ran := await self.bench.run(tools.setup, installing=True)).status != 0:
            self._leave_out([*tools.hooks, *tools.checks, *tools.fixers][0], ran)
            return False
        return True

    async def _fixes(self, command: str) -> bool:
        """A linter that fixes may also fail, over what it cannot fix."""
        ran = await self.bench.run(command, TOOL_SECONDS)
        found = verdicts.check_outcome(ran, self.bench.finder.source.files, False)
        return self._works(ran, found)

    async def _checks(self, command: str, is_hook: bool) -> CheckOutcome | None:
        ran = await self.bench.run(command, TOOL_SECONDS, hook=is_hook)
        found = verdicts.check_outcome(ran, self.bench.finder.source.files, is_hook)
        return found if self._works(ran, found) else None

    def _works(self, ran: Ran, found: CheckOutcome) -> bool:
        if ran.status == 0 or (found["findings"] and ran.status not in NO_PROGRAM):
            return True
        if ran.command in (*self.stated.fixers, *self.stated.checks):
            raise StepFailed(f"A fixer or check cannot run: {explain(ran)}")
        self._leave_out(ran.command, ran)
        return False

    def _leave_out(self, command: str, ran: Ran) -> None:
        why = "it fails before the change" if command == ran.command else "its set-up fails"
        note = f"{markdown.code(command)} was not run, as {why}: see tests/before.log. {ran.hint}"
        self.left_out.append(note.strip())

    async def _tests(self, stated: list[str]) -> Outcomes:
        languages = self.bench.finder.languages
        ways = {it.name: [*it.tests, *it.usual_tests] for it in languages}
        if self.stated.test:
            ways = {f"given{number or ''}": [it] for number, it in enumerate(stated)}
        failure = (
            StepFailed if self.stated.test or any(it.tests for it in languages) else NoTestCommand
        )
        has_tests = any(map(weakening.is_test_code, self.bench.finder.source.files))
        ways = {name: list(dict.fromkeys(it)) for name, it in ways.items() if it}
        if has_tests and not ways:
            raise failure("The project has tests, but no command to run them was found.")
        before = {}
        for name, commands in ways.items():
            tried = []
            for command in commands:
                tried.append(await self.bench.test(command, None))
                if _is_usable(outcome := verdicts.outcome(tried[-1]), has_tests and len(ways) == 1):
                    before[name] = outcome
                    break
            else:
                said = (
                    "cannot start" if tried[0].status in NO_PROGRAM else "check nothing as they are"
                )
                raise failure(f"The tests {said}: {explain(tried[0])}")
        return before


def _is_usable(outcome: verdicts.Outcome, has_tests: bool) -> bool:
    if outcome["passed"]:
        return outcome["status"] is not None
    return not verdicts.is_red(outcome) and (outcome["passed"] is None or not has_tests)


def _each(tools: list[Tools], kind: str) -> list[str]:
    commands = (command for it in tools for command in getattr(it, kind))
    return [it for it in dict.fromkeys(commands) if it != NOTHING]


async def _installed_hook(origin: Path) -> str | None:
    """The command for the repository's own hook. One for all of the user's is not the project's."""
    git = Git(origin)
    chosen = await git.maybe("config", "--local", "core.hooksPath")
    folder = chosen or f"{await git('rev-parse', '--git-common-dir')}/hooks"
    hook = (origin / folder / "pre-commit").resolve()
    if not hook.is_file() or not os.access(hook, os.X_OK):
        return None
    if b"https://pre-commit.com" in hook.read_bytes():  # its settings file is found by itself
        return None
    # The sandbox shows git's own folder, and the worktree has its copy of any other.
    inside = hook.is_relative_to(origin) and ".git" not in hook.parts
    return shlex.quote(f"./{hook.relative_to(origin)}" if inside else str(hook))
