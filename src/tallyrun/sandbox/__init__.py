"""The sandbox for all code that a model wrote or chose. Anything not allowed is denied."""

import asyncio
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tallyrun.errors import StepFailed, TallyrunError, UsageError
from tallyrun.sandbox import bubblewrap, environment, files, hints, seatbelt
from tallyrun.sandbox.policy import Policy
from tallyrun.util import processes

__all__ = ["Finished", "Policy", "Sandbox", "opened", "problem", "require", "try_out"]

_BACKEND = seatbelt if sys.platform == "darwin" else bubblewrap


@dataclass(frozen=True)
class Finished(processes.Finished):
    hint: str = ""  # what the sandbox seems to have stopped, and how to allow it

    @property
    def output(self) -> str:
        """The command's output, with the hint."""
        printed = self.stdout + self.stderr
        return f"{printed.rstrip()}\n{self.hint}" if self.hint else printed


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
        variables = {**self._environment.variables, "TMPDIR": _BACKEND.temporary(view), **env}
        # Through a shell, so that a missing program gives 127, as it does anywhere else.
        command = [*_BACKEND.command(view, network), "/bin/sh", "-c", 'exec "$@"', "sh", *argv]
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
