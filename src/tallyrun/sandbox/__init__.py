"""The sandbox for all code that a model wrote or chose. Anything not allowed is denied."""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from tallyrun.errors import StepFailed, TallyrunError, UsageError
from tallyrun.sandbox import bubblewrap, environment, files, hints, seatbelt
from tallyrun.sandbox.policy import Policy
from tallyrun.util import processes

__all__ = ["Finished", "Policy", "Process", "Sandbox", "opened", "problem", "require", "try_out"]

_BACKEND = seatbelt if sys.platform == "darwin" else bubblewrap


@dataclass(frozen=True)
class Finished(processes.Finished):
    hint: str = ""  # what the sandbox seems to have stopped, and how to allow it

    @property
    def output(self) -> str:
        """The command's output, with the hint."""
        printed = self.stdout + self.stderr
        return f"{printed.rstrip()}\n{self.hint}" if self.hint else printed


@dataclass(frozen=True)
class Process:
    """A program that is running, and that we talk to."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    _stderr: IO[bytes]
    _group: int

    def kill(self) -> None:
        processes.signal_group(self._group, signal.SIGKILL)

    def errors(self) -> str:
        """The end of what it has written to its standard error."""
        file, most = self._stderr.fileno(), 4096
        return os.pread(file, most, max(0, os.fstat(file).st_size - most)).decode(errors="replace")


def problem() -> str | None:
    """Why no command can be confined on this machine, with the remedy."""
    found: str | None = _BACKEND.problem()
    return found


async def try_out() -> str | None:
    """Like `problem`, by running a command that must not be able to read outside its workspace."""
    with TemporaryDirectory() as folder:
        workspace, outside = Path(folder, "workspace"), Path(folder, "outside")
        workspace.mkdir()
        outside.touch()
        try:
            async with opened(Policy(), workspace) as sandbox:
                script = 'touch inside && ! cat "$0"'
                done = await sandbox.run(["/bin/sh", "-c", script, str(outside)])
        except TallyrunError as error:
            return problem() or str(error)
    return f"A trial command did not behave as it should: {done.output}" if done.status else None


def require(workspace: Path | None = None) -> None:
    """Raise UsageError unless commands can be confined, to this workspace if one is given."""
    if found := problem():
        raise UsageError(
            f"Code that a model writes runs in a sandbox, and there is none here. {found} "
            "Or run it with all your rights: `sandbox: false`."
        )
    if workspace and files.holds_home(workspace):
        raise UsageError(
            f"The sandbox cannot protect your home folder when the workspace is {workspace}. "
            "Run this in a project's folder, or give the step `workspace: empty`."
        )


@asynccontextmanager
async def opened(policy: Policy | None, workspace: Path) -> AsyncIterator["Sandbox"]:
    """For commands that share a temporary folder. With no policy, they are not confined."""
    if policy is None:
        yield Sandbox(workspace)
        return
    require(workspace)
    with TemporaryDirectory(prefix="tallyrun-sandbox-", ignore_cleanup_errors=True) as scratch:
        yield await asyncio.to_thread(_Confined, workspace, policy, Path(scratch).resolve())


class Sandbox:
    """Runs commands unconfined. `_Confined` adds the sandbox."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    async def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] = {},
        stdin: str = "",
        seconds: float | None = None,
    ) -> Finished:
        """Run a command in the workspace, as `processes.run` does."""
        done = await processes.run(argv, cwd=self._workspace, env=env, stdin=stdin, seconds=seconds)
        return Finished(**vars(done))

    @asynccontextmanager
    async def started(self, argv: Sequence[str], env: Mapping[str, str]) -> AsyncIterator[Process]:
        """Run a program for the length of the block. If we die, it is killed at once."""
        command, variables = self._wrapped(argv, env)
        with TemporaryFile() as errors:
            async with processes.process_group(graceful=False) as group:
                child = await asyncio.create_subprocess_exec(
                    *command,
                    cwd=self._workspace,
                    env=variables,
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=errors,
                    process_group=group,
                )
                assert child.stdin and child.stdout
                process = Process(child.stdin, child.stdout, errors, group)
                try:
                    yield process
                finally:
                    process.kill()
                    child.stdin.close()
                    with suppress(ConnectionError):  # something was still on its way to it
                        await child.stdin.wait_closed()
                    await child.communicate()

    def _wrapped(
        self, argv: Sequence[str], env: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """What to start for a command, and all of its variables."""
        return list(argv), {**processes.environment(), **env}


class _Confined(Sandbox):
    def __init__(self, workspace: Path, policy: Policy, scratch: Path) -> None:
        super().__init__(workspace.resolve())
        self._policy = policy
        self._environment = environment.prepare(policy, scratch)
        self._view = files.View(self._workspace, policy, self._environment, scratch)

    async def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] = {},
        stdin: str = "",
        seconds: float | None = None,
    ) -> Finished:
        view, network = self._view, self._policy.grants.network
        if view.is_stale():
            await asyncio.to_thread(view.find_secrets)
        command, variables = self._wrapped(argv, env)
        done = await processes.run(
            command, cwd=self._workspace, env=variables, stdin=stdin, inherit=False, seconds=seconds
        )
        if done.status and done.stderr.startswith(_BACKEND.OWN_ERROR):
            raise StepFailed(
                f"The sandbox did not start. {done.stderr[:500].strip()}\n"
                "Check the paths under `sandbox`, and run `tallyrun doctor`."
            )
        return Finished(
            **vars(done), hint=hints.hint([*argv, stdin[:10_000]], done, view, variables, network)
        )

    def _wrapped(
        self, argv: Sequence[str], env: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        confinement = _BACKEND.command(self._view, self._policy.grants.network)
        variables = {**self._environment.variables, "TMPDIR": _BACKEND.temporary(self._view), **env}
        # Through a shell, so that a missing program gives 127, as it does anywhere else.
        return [*confinement, "/bin/sh", "-c", 'exec "$@"', "sh", *argv], variables
