"""Setting up and testing the project in a run's worktree, and leaving no litter there."""

import os
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from tallyrun import sandbox
from tallyrun.definition import values
from tallyrun.definition.model import Grants
from tallyrun.engine.context import context
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.masking import mask_for
from tallyrun.engine.workspace.git import Git
from tallyrun.engine.workspace.ignored import disposable
from tallyrun.errors import StepFailed
from tallyrun.library.coding import outputs, pythons, suites
from tallyrun.library.coding.suites import Suite
from tallyrun.util import processes
from tallyrun.util.text import trim

_NO_PROGRAM = (126, 127)
_NO_RUNNER = re.compile(r": No module named pytest$|\] Error 12[67]$", re.MULTILINE)
_ENV = {
    "CI": "true",  # so that nothing watches files or asks a question
    "NO_COLOR": "1",
    "npm_config_update_notifier": "false",
    # Every failure by name, even where the project stops at the first.
    "PYTEST_ADDOPTS": "-rfE --verbosity=0 --tb=short --maxfail=0 --continue-on-collection-errors",
}


class Commands(TypedDict):
    """The user's own. An empty one is found from the project's files."""

    setup: str
    test: str
    sandbox: NotRequired[Any]  # as a step's `sandbox` is written


class Outcome(TypedDict):
    command: str
    status: int | None  # None if it had to be stopped
    passed: int | None  # None if the output could not be read
    failed: list[str]
    seconds: float
    output: NotRequired[str]
    sandbox_hint: NotRequired[str]


Outcomes = dict[str, Outcome]  # by suite


def new_failures(before: Outcome | None, after: Outcome) -> list[str]:
    return list((Counter(after["failed"]) - Counter(before["failed"] if before else ())).elements())


def is_red(outcome: Outcome) -> bool:
    if outcome["failed"]:  # whatever the exit status: a wrapper may have lost it
        return True
    found_none = outcome["passed"] == 0 and outcome["status"] in (1, 5)
    return outcome["status"] != 0 and not found_none


@dataclass(frozen=True)
class Workbench:
    git: Git  # at the top of the worktree
    folder: Path  # the working folder in it
    origin: Path  # the top of the user's checkout
    given: Commands

    @classmethod
    async def here(cls, origin: str, given: Commands) -> "Workbench":
        folder = context().workspace
        top = await Git(folder)("rev-parse", "--show-toplevel")
        return cls(Git(Path(top)), folder, Path(origin), given)

    async def files(self) -> list[str]:
        names = await Git(self.folder).files()
        return [it for it in names if (self.folder / it).is_file()]

    @asynccontextmanager
    async def tidy(self) -> AsyncIterator[None]:
        """Whatever the block changes is undone, except in ignored files."""
        head = await self.git("rev-parse", "HEAD")
        try:
            async with disposable(self.git):
                yield
        finally:
            await self.git.check_out(head)

    async def set_up(self) -> tuple[list[Suite], pythons.Environment]:
        """Install what is needed, unless that is done."""
        files, top = await self.files(), self.git.folder
        found = suites.find(self.folder, top, files)
        python = pythons.Environment()
        if suites.uses_python(files):
            python = await pythons.environment(
                self.folder, top, self.origin, bool(self.given["setup"])
            )
        commands = [self.given["setup"]] if self.given["setup"] else [it.setup for it in found]
        manifests = filter(suites.MANIFEST.fullmatch, files)
        contents = [(it, (self.folder / it).read_bytes()) for it in manifests]
        wanted = digest(commands, contents, self._sandbox)  # which decides where the caches are
        stamp = Path(await self.git("rev-parse", "--absolute-git-dir"), "tallyrun-set-up")
        if not stamp.exists() or stamp.read_text() != wanted:
            stamp.unlink(missing_ok=True)
            await self._install(filter(None, commands), python)
            if not await self.git.untracked() and not await self.git.diff("--name-only"):
                stamp.write_text(wanted)  # else tidying takes away what the tests may need
        if self.given["test"]:
            found = [Suite("given", "", self.given["test"])]
        return [it for it in found if it.test], python

    async def _install(self, commands: Iterable[str], python: pythons.Environment) -> None:
        for command in commands:
            status, output, hint = await self._shell(command, python, installing=True)
            if status:
                raise StepFailed(
                    f"Set-up failed: `{trim(command, 300)}` exited with {status}.\n"
                    f"{trim(output, 3000)}\n{hint}".strip()
                )

    async def test(self, before: Outcomes) -> Outcomes:
        found, python = await self.set_up()
        # A suite that had tests keeps its command, so that the builder cannot opt out of it.
        commands = {it.name: it.test for it in found}
        commands |= {name: it["command"] for name, it in before.items() if it["passed"] != 0}
        return {
            name: await self._run(it, python, before.get(name)) for name, it in commands.items()
        }

    async def _run(
        self, command: str, python: pythons.Environment, before: Outcome | None
    ) -> Outcome:
        started = time.monotonic()
        patience = 120 + 3 * before["seconds"] if before else None
        status, output, hint = await self._shell(command, python, seconds=patience)
        tally = outputs.tally(output)
        if status and not tally and (status in _NO_PROGRAM or _NO_RUNNER.search(output)):
            said = f"{trim(output, 2000)}\n{hint}".strip()
            raise StepFailed(f"The tests cannot start: `{command}` says\n{said}")
        outcome = Outcome(
            command=command,
            status=status,
            passed=tally.passed if tally else None,
            failed=tally.failed if tally else [],
            seconds=round(time.monotonic() - started, 1),
            output=output,
        )
        if hint and is_red(outcome):
            outcome["sandbox_hint"] = hint
        return outcome

    async def _shell(
        self,
        command: str,
        python: pythons.Environment,
        *,
        installing: bool = False,
        seconds: float | None = None,
    ) -> tuple[int | None, str, str]:
        """The exit status, the output, and what the sandbox seems to have stopped."""
        env = _ENV | python.variables | ({} if installing else {"UV_NO_SYNC": "1"})
        # A shared target folder could hold the build of another checkout.
        env["CARGO_TARGET_DIR"] = str(self.git.folder / "target")
        env["GOFLAGS"] = f"{os.environ.get('GOFLAGS', '')} -v"  # or passing tests are not named
        argv = ("/bin/sh", "-c", f"exec 2>&1\n{command}")
        try:
            async with sandbox.opened(self._policy(python, installing), self.folder) as confined:
                done = await confined.run(argv, env, seconds=seconds)
        except processes.TooMuchOutput:
            return None, f"It was stopped after printing {processes.MAX_OUTPUT // 2**20} MB.", ""
        if done.timed_out:
            return None, f"It was stopped after {seconds:.0f} s. Something hangs.", done.hint
        output = outputs.plain(done.stdout.replace(f"{self.folder}/", ""))
        return done.status, mask_for(context().settings)(output), done.hint

    @property
    def _sandbox(self) -> bool | Grants:
        return values.sandbox(self.given.get("sandbox", True))

    def _policy(self, python: pythons.Environment, installing: bool) -> sandbox.Policy | None:
        if (policy := context().sandbox.stated(self._sandbox)) is None:
            return None
        return replace(
            policy,
            grants=replace(policy.grants, network=installing or policy.grants.network),
            programs=python.programs,
            libraries=python.borrowed,
            hide_secrets=False,  # the user's are not in a worktree, and set-up may make its own
        )
