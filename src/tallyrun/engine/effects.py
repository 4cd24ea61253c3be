"""Commands and functions, as steps and as checks."""

import asyncio
import json
import os
import re
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tallyrun import processes
from tallyrun.definition.model import Function, Grants, Schema
from tallyrun.definition.templates import as_text
from tallyrun.engine import answers, context, function_code, functions, masking
from tallyrun.engine.jobs import success
from tallyrun.engine.session import Place, Session
from tallyrun.engine.workspace import Workspace
from tallyrun.errors import CutOff, StepFailed, UsageError
from tallyrun.plain import trim
from tallyrun.runtimes.protocol import Pause
from tallyrun.sandbox import Finished, opened
from tallyrun.secrets import is_withheld, values_of
from tallyrun.store.records import StepRecord

FEEDBACK_CHARACTERS = 8000


@dataclass(frozen=True)
class CommandJob:
    argv: tuple[str, ...]
    env: Mapping[str, str]
    stdin: str
    secrets: tuple[str, ...] = ()  # only names, since a job is hashed and stored
    sandbox: bool | Grants = field(default=False, compare=False)  # not part of the stored key

    async def finish(self, session: Session, place: Place) -> Finished:
        policy = session.policy(place.workspace).stated(self.sandbox)
        try:
            async with (
                _time_limit(place, str(self)),
                opened(policy, place.workspace.path) as confined,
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

    async def call(self, session: Session, place: Place, *first: Any) -> StepRecord:
        """What the function returned, as JSON data, with all that it said."""
        here = context.Context(
            run=session.run.id,
            date=session.run.date,
            path=place.path,
            workspace=place.workspace.path,
            start=place.workspace.start,
            folder=Path(session.run.folder),
            settings=session.settings,
            store=session.journal.lease.store,
            sandbox=session.policy(place.workspace),
            redo=session.redo,
            trusted=self.trusted,
        )
        if functions.is_ours(self.function):
            seen = session.crew.context(here) if session.crew else here
            async with _time_limit(place, self.function.ref):
                value = await functions.call(self.function, seen, first, self.arguments)
        else:
            async with (
                session.functions.worker(self.function) as worker,
                _time_limit(place, self.function.ref),
            ):
                value = await worker.call(self.function, here, first, self.arguments)
        try:
            answers.storable(value)
        except ValueError as error:
            raise function_code.not_data(vars(self.function), error) from None
        details = {"remarks": here.remarks} if here.remarks else {}
        return success(place, value, here.notes, **details)


@dataclass(frozen=True)
class Effect:
    """A `run` or `call` step. It may change the world, so its intent is stored first."""

    work: CommandJob | FunctionJob
    schema: Schema | None
    idempotent: bool

    def writes(self, workspace: Workspace) -> bool:
        """In a worktree, what it changes is committed. Elsewhere, nothing is gained by waiting."""
        standard = isinstance(self.work, FunctionJob) and self.work.function.standard
        return workspace.head is not None and not standard

    async def run(self, session: Session, place: Place, earlier: StepRecord) -> StepRecord:
        if not self.idempotent:
            if earlier.details.get("begun") and not session.redo:
                raise _uncertain(session, f"{place.path} was cut off and")
            session.journal.save(replace(earlier, outcome="running", details={"begun": True}))
        try:
            record = await self._work(session, place)
        except CutOff as error:
            return self._cut_off(session, place, str(error))
        except (StepFailed, UsageError) as error:
            return StepRecord("failed", error=str(error))
        record = masking.masked(record, session.mask, place.path)  # before an error quotes a part
        details = {"repeatable": True} if self.idempotent and self.writes(place.workspace) else {}
        return shaped(replace(record, details={**record.details, **details}), self.schema)

    def _cut_off(self, session: Session, place: Place, cause: str) -> StepRecord:
        """The intent stays on record, so that only `--redo` repeats the step."""
        if self.idempotent:
            return StepRecord("failed", error=cause)
        pause = _uncertain(session, f"{cause} {place.path}")
        if place.optional:
            return StepRecord("failed", error=str(pause), details={"begun": True})
        session.pause(pause)
        return StepRecord("paused", error=str(pause), details={"begun": True})

    async def _work(self, session: Session, place: Place) -> StepRecord:
        if isinstance(self.work, FunctionJob):
            return await self.work.call(session, place)
        done = await self.work.finish(session, place)
        if done.status < 0:
            raise CutOff(f"{self.work} was killed by signal {-done.status}.")
        if done.status:
            said = trim(session.mask(done.output), 2000).strip()
            cause = f"{self.work} exited with {done.status}{said and ': '}{said or '.'}"
            raise StepFailed(cause + self.work.advice(said))
        if self.schema is None:
            return success(place, done.stdout.rstrip("\r\n"))  # as $(...) does in a shell
        try:
            return success(place, answers.storable(json.loads(done.stdout.removeprefix("\ufeff"))))
        except (ValueError, RecursionError) as error:
            raise StepFailed(f"{self.work} must print JSON, as `output` is set: {error}.") from None


@dataclass(frozen=True)
class Check:
    """A requirement on a draft. Its value is the feedback, or None if the draft meets it."""

    work: CommandJob | FunctionJob
    draft: Any
    since_round: int  # a resumed step checks its kept draft afresh: the fault may lie elsewhere
    commit: str | None = None

    def writes(self, workspace: Workspace) -> bool:
        return False  # the step that it checks has the workspace already

    async def run(self, session: Session, place: Place, earlier: StepRecord) -> StepRecord:
        if isinstance(self.work, FunctionJob):
            said = (await self.work.call(session, place, self.draft)).value
            if isinstance(said, bool):
                said = None if said else f"It fails the check {self.work.function.ref}."
            feedback = "\n".join(map(as_text, said)) if isinstance(said, list) else as_text(said)
        else:
            done = await replace(self.work, stdin=as_text(self.draft)).finish(session, place)
            output = trim(session.mask(done.output), FEEDBACK_CHARACTERS).strip()
            if done.status in (126, 127):  # the shell found no such program, which no rework mends
                raise StepFailed(output)
            output += self.work.advice(output)
            feedback = f"{self.work} exited with {done.status}.\n{output}" if done.status else ""
        return success(place, feedback.strip() or None, passed=not feedback.strip())


def _uncertain(session: Session, subject: str) -> Pause:
    return Pause(
        "uncertain",
        f"{subject} may have had its effect. If it is safe to repeat: "
        f"`tallyrun resume {session.run.id} --redo`.",
    )


def shaped(record: StepRecord, schema: Schema | None) -> StepRecord:
    """Hold a value that no agent can rework to the step's `output`."""
    if schema and record.succeeded and (errors := answers.schema_errors(record.value, schema)):
        return replace(
            record, outcome="failed", error=f"Its value does not fit `output`:\n{errors}"
        )
    return record


@asynccontextmanager
async def _time_limit(place: Place, what: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(place.limits.timeout):
            yield
    except TimeoutError:
        raise CutOff(
            f"{what} did not end within {place.limits.timeout:g} s. Raise `limits.timeout`."
        ) from None
