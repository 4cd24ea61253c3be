"""Commands and functions, as steps and as checks."""

import asyncio
import json
import os
import re
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tallyrun.definition.model import Function, Grants, Schema
from tallyrun.definition.run_files import COMMAND_OUTPUT
from tallyrun.definition.templates.text import as_text
from tallyrun.engine import context, json_values, masking
from tallyrun.engine.events import Notice
from tallyrun.engine.frame import Frame
from tallyrun.engine.functions import in_process, loading
from tallyrun.engine.jobs.input_files import fingerprint
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.outcomes import success
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.errors import CutOff, StepFailed, UsageError
from tallyrun.runtimes.protocol import Pause
from tallyrun.sandbox import Finished, opened
from tallyrun.store.records import StepDetails, StepRecord
from tallyrun.util import processes
from tallyrun.util.secrets import is_withheld, values_of
from tallyrun.util.text import trim

FEEDBACK_CHARACTERS = 8000
ERROR_CHARACTERS = 2000
MAX_RETRY_WAIT = 60  # seconds


@dataclass(frozen=True)
class CommandJob:
    argv: tuple[str, ...]
    env: Mapping[str, str]
    stdin: str
    secrets: tuple[str, ...] = ()  # only names, since a job is hashed and stored
    sandbox: bool | Grants = field(default=False, compare=False)  # not part of the stored key

    async def finish(self, state: RunState, frame: Frame) -> Finished:
        policy = state.policy(frame.workspace).stated(self.sandbox)
        try:
            async with (
                _time_limit(frame, str(self)),
                opened(policy, frame.workspace.path) as confined,
            ):
                return await confined.run(
                    self.argv, {**self.env, **values_of(self.secrets)}, self.stdin
                )
        except processes.TooMuchOutput:
            most = processes.MAX_OUTPUT // 2**20
            raise CutOff(f"{self} printed over {most} MB. Have it write to a file.") from None
        except (OSError, ValueError) as error:
            raise StepFailed(
                f"Cannot start {self}: {getattr(error, 'strerror', error)}. Check the program's "
                "name, and pass long or binary values through `stdin`."
            ) from None

    def advice(self, output: str) -> str:
        """How to pass the variables that it or its output mentions, and that it did not get."""
        mentioned = set(re.findall(r"\w+", " ".join((*self.argv, output))))
        lacking = (mentioned & os.environ.keys()).difference(self.secrets, self.env)
        names = ", ".join(sorted(filter(is_withheld, lacking)))
        if self.sandbox or not names:  # the sandbox gives its own hint
            return ""
        return f"\nThe command was not given {names}. If it needs that, add `secrets: [{names}]`."

    def __str__(self) -> str:
        text = self.argv[2] if self.argv[:2] == ("/bin/sh", "-c") else shlex.join(self.argv)
        return f"`{trim(text.strip(), 200)}`"


@dataclass(frozen=True)
class FunctionJob:
    function: Function
    arguments: Mapping[str, Any]
    trusted: tuple[str, ...] = field(default=(), compare=False)  # see `Context.trusted`

    async def call(self, state: RunState, frame: Frame, *first: Any) -> StepRecord:
        """What the function returned, as JSON data, with all that it said."""
        here = context.Context(
            run=state.run.id,
            date=state.run.date,
            path=frame.path,
            workspace=frame.workspace.path,
            start=frame.workspace.start,
            base=frame.workspace.base,
            folder=Path(state.run.folder),
            settings=state.settings,
            store=state.journal.lease.store,
            sandbox=state.policy(frame.workspace),
            redo=state.redo,
            trusted=self.trusted,
        )
        if in_process.is_ours(self.function):
            seen = frame.executor.context(here)
            async with _time_limit(frame, self.function.ref):
                value = await in_process.call(self.function, seen, first, self.arguments)
        else:
            async with (
                frame.executor.functions.worker(self.function) as worker,
                _time_limit(frame, self.function.ref),
            ):
                value = await worker.call(self.function, here, first, self.arguments)
        try:
            json_values.storable(value)
        except ValueError as error:
            raise loading.not_data(vars(self.function), error) from None
        return success(value, here.notes)


@dataclass(frozen=True)
class Effect:
    """A `run` or `call` step. It may change the world, so its intent is stored first."""

    work: CommandJob | FunctionJob
    schema: Schema | None
    idempotent: bool
    exit_codes: tuple[int, ...] = (0,)
    retries: int = field(default=0, compare=False)
    input_files: tuple[str, ...] = ()

    def writes(self, workspace: Workspace) -> bool:
        """In a worktree, what it changes is committed. Elsewhere, nothing is gained by waiting."""
        standard = isinstance(self.work, FunctionJob) and self.work.function.standard
        return workspace.head is not None and not standard

    async def contents(self, state: RunState, frame: Frame) -> str:
        access = FileAccess(
            frame.workspace, EffectiveLimits(), state.private, artifacts=state.artifacts
        )
        return await asyncio.to_thread(fingerprint, self.input_files, access)

    async def run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        seen: StepDetails = {}
        if self.input_files:
            seen["contents"] = ""  # they are missing, which the step itself may report
            with suppress(StepFailed):
                seen["contents"] = await self.contents(state, frame)
        record = await self._run(state, frame, earlier)
        return replace(record, details={**record.details, **seen})

    async def _run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        if not self.idempotent:
            if earlier.details.get("begun") and not state.redo:
                raise _uncertain(state, f"{frame.path} was cut off and")
            state.journal.save(replace(earlier, outcome="running", details={"begun": True}))
        try:
            record = await self._work(state, frame)
        except CutOff as error:
            return self._cut_off(state, frame, str(error))
        except (StepFailed, UsageError) as error:
            mistake = isinstance(error, UsageError) and not frame.optional
            details: StepDetails = {"usage": True} if mistake else {}
            return StepRecord("failed", error=str(error), details=details)
        record = masking.masked(record, state.mask, frame.path)  # before an error quotes a part
        if self.idempotent and self.writes(frame.workspace):
            record.details["repeatable"] = True
        return check_output(record, self.schema)

    def _cut_off(self, state: RunState, frame: Frame, cause: str) -> StepRecord:
        """The intent stays on record, so that only `--redo` repeats the step."""
        if self.idempotent:
            return StepRecord("failed", error=cause)
        pause = _uncertain(state, f"{cause} {frame.path}")
        if frame.optional:
            return StepRecord("failed", error=str(pause), details={"begun": True})
        state.pause(pause)
        return StepRecord("paused", error=str(pause), details={"begun": True})

    async def _work(self, state: RunState, frame: Frame) -> StepRecord:
        if isinstance(self.work, FunctionJob):
            return await self.work.call(state, frame)
        for tries in range(self.retries):
            try:
                if (record := await self._command(self.work, state, frame)).succeeded:
                    return record
            except CutOff:
                if not self.idempotent:  # it may have had its effect
                    raise
            wait = min(2**tries, MAX_RETRY_WAIT)
            state.emit(Notice(f"{frame.path}: {self.work} failed. Trying again in {wait} s."))
            await asyncio.sleep(wait)
        return await self._command(self.work, state, frame)

    async def _command(self, command: CommandJob, state: RunState, frame: Frame) -> StepRecord:
        done = await command.finish(state, frame)
        if done.status < 0:
            raise CutOff(f"{command} was killed by signal {-done.status}.")
        details: StepDetails = {"exit_code": done.status} if done.status else {}
        if done.status not in self.exit_codes:
            output = state.mask(done.output)
            said = trim(output, ERROR_CHARACTERS).strip()
            if len(output) > ERROR_CHARACTERS:
                details |= _keep_output(state.folder, frame.path, output)
            cause = f"{command} exited with {done.status}{said and ': '}{said or '.'}"
            return StepRecord("failed", error=cause + command.advice(said), details=details)
        if self.schema is None:
            return success(done.stdout.rstrip("\r\n"), **details)  # as $(...) does in a shell
        try:
            value = json_values.storable(json.loads(done.stdout.removeprefix("\ufeff")))
        except (ValueError, RecursionError) as error:
            raise StepFailed(f"{command} must print JSON, as `output` is set: {error}.") from None
        return success(value, **details)


@dataclass(frozen=True)
class Check:
    """A requirement on a draft. Its value is the feedback, or None if the draft meets it."""

    work: CommandJob | FunctionJob
    draft: Any
    since_round: int  # a resume checks the kept draft again, as the check may have been fixed
    commit: str | None = None

    def writes(self, workspace: Workspace) -> bool:
        return False  # the step that it checks has the workspace already

    async def run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        if isinstance(self.work, FunctionJob):
            said = (await self.work.call(state, frame, self.draft)).value
            if isinstance(said, bool):
                said = None if said else f"It fails the check {self.work.function.ref}."
            feedback = "\n".join(map(as_text, said)) if isinstance(said, list) else as_text(said)
        else:
            done = await replace(self.work, stdin=as_text(self.draft)).finish(state, frame)
            output = trim(state.mask(done.output), FEEDBACK_CHARACTERS).strip()
            if done.status in (126, 127):  # no such program: a rework cannot fix that
                raise StepFailed(output)
            output += self.work.advice(output)
            feedback = f"{self.work} exited with {done.status}.\n{output}" if done.status else ""
        return success(feedback.strip() or None, passed=not feedback.strip())


def _keep_output(folder: Path, step: str, output: str) -> StepDetails:
    file = folder / COMMAND_OUTPUT / f"{step}.txt"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(output, encoding="utf-8", errors="replace")
    except OSError:  # which must not hide why the command failed
        return {}
    return {"output_file": str(file.relative_to(folder))}


def _uncertain(state: RunState, subject: str) -> Pause:
    cause = f"{subject} may have had its effect."
    how = f"If it is safe to repeat: `tallyrun resume {state.run.id} --redo`."
    return Pause("uncertain", f"{cause} {how}", cause=cause)


def check_output(record: StepRecord, schema: Schema | None) -> StepRecord:
    """Fail the step if its value does not match `output`. Agents get a rework instead."""
    if schema and record.succeeded and (errors := json_values.schema_errors(record.value, schema)):
        return replace(
            record, outcome="failed", error=f"Its value does not fit `output`:\n{errors}"
        )
    return record


@asynccontextmanager
async def _time_limit(frame: Frame, what: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(frame.limits.timeout):
            yield
    except TimeoutError:
        raise CutOff(
            f"{what} did not end within {frame.limits.timeout:g} s. Raise `limits.timeout`."
        ) from None
