"""Runs a pipeline's steps. Each starts as soon as the steps that it mentions have ended.

A resume runs the same code: `perform` returns stored results instead of doing the work again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tallyrun.definition.inputs import bind_inputs
from tallyrun.definition.model import Ask, Nested, Pipeline, StatedLimits, Step, Value
from tallyrun.definition.templates.template import Template
from tallyrun.engine import outcomes, template_names
from tallyrun.engine.agent.continuing import Conversations
from tallyrun.engine.agent.loop import AgentJob
from tallyrun.engine.calls.groups import Groups
from tallyrun.engine.events import StepStarted
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.effects import check_output
from tallyrun.engine.jobs.merge import merge
from tallyrun.engine.jobs.perform import (
    describe_failure,
    digest,
    gather_or_cancel,
    perform,
    record_derived,
)
from tallyrun.engine.jobs.save import saving
from tallyrun.engine.limits.effective import bounds, overlay
from tallyrun.engine.limits.file_access import is_private
from tallyrun.engine.limits.ledger import Cap
from tallyrun.engine.limits.origins import Origins, Untrusted
from tallyrun.engine.open_worktree import open_worktree
from tallyrun.engine.prepare import Scope, prepare, runtime_for
from tallyrun.engine.repeat import repeat
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import EmptyFolder
from tallyrun.engine.workspace.worktree import Worktree
from tallyrun.errors import StepFailed
from tallyrun.notes import ItemsLimited, Remark
from tallyrun.runtimes.protocol import Pause
from tallyrun.store.records import StepRecord


@dataclass
class Interpreter:
    """One pipeline, or one use of a nested one."""

    state: RunState
    pipeline: Pipeline
    inputs: Mapping[str, Any]
    frame: Frame
    callers: tuple[StatedLimits, ...] = ()  # the limits of the steps that this is nested in
    untrusted: Collection[str] = ()  # the inputs that came from an agent, a page or a file

    async def run(self) -> StepRecord:
        return await self._in_worktree(self.pipeline.worktree, self.frame, self._steps)

    async def _in_worktree(
        self, wanted: bool, frame: Frame, work: Callable[[Frame], Awaitable[StepRecord]]
    ) -> StepRecord:
        """Do the work in a worktree of its own, if it wants one and is not in one already."""
        state, workspace = self.state, frame.workspace
        if not wanted or isinstance(workspace, Worktree):
            return await work(frame)
        try:
            frame.executor.require_workspace(frame.path)
        except Pause as pause:
            state.pause(pause)
            return StepRecord("paused")
        async with open_worktree(state, frame, self._branch()) as worktree:
            record = await work(replace(frame, workspace=worktree))
            await worktree.publish()
        if record.outcome == "complete":  # else a resume will want what was installed there
            await worktree.remove()
        state.notes.extend([Remark(frame.path, it) async for it in worktree.remarks()])
        return record

    def _branch(self) -> str:
        """The name that the pipeline wants. A revision's is that of the run that it began with."""
        names = self._names()
        if self.state.revision:
            names["run"]["id"] = self.state.revision.first
        return self.pipeline.branch.render(names)

    def _names(self) -> dict[str, Any]:
        """What templates can mention before any step has run."""
        run, branch = self.state.run, self.frame.workspace.branch
        paths = {name: self.frame.child(name).path for name in self.pipeline.steps}
        names = template_names.builtins(
            run.id,
            run.date,
            run.folder,
            branch,
            run.options.get("rotation"),
            **template_names.of_revision(self.state, paths),
        )
        return {**self.inputs, **names}

    async def _steps(self, frame: Frame) -> StepRecord:
        self.frame = frame
        pipeline, self.scope = self.pipeline, self._names()
        self.origins = Origins.of(pipeline, self.untrusted, self.state.checked_paths)
        self.limits = self._stated(pipeline.limits, self.scope, self.origins)
        if self.callers:  # the outermost pipeline's `usd` is the run's cap
            self.frame = self._capped(self.frame, f"{self.frame.path}/", self.limits.usd)
        if pipeline.concurrency:
            gate = asyncio.Semaphore(pipeline.concurrency.render(self.scope))
            self.frame = replace(self.frame, gates=(gate, *self.frame.gates))
        self.conversations = Conversations(pipeline)
        self.ended = {name: asyncio.Future[StepRecord]() for name in pipeline.steps}
        records = await gather_or_cancel(map(self._step, pipeline.steps.values()))
        return outcomes.of_pipeline(pipeline, dict(zip(pipeline.steps, records, strict=True)))

    async def _step(self, step: Step) -> StepRecord:
        needed = {name: await self.ended[name] for name in sorted(step.needs)}
        frame = replace(self.frame.child(step.name), origins=self.origins.within(step))
        if self.state.revision:
            before_it = (self.frame.child(name).path for name in needed)
            self.state.revision.note_order(frame.path, before_it)
        if step.optional:
            frame = replace(frame, optional=True)
        if step.after:
            before = [(it.key, it.outcome, it.value) for it in map(needed.__getitem__, step.after)]
            frame = replace(frame, after=digest(frame.after, before))
        scope = {**self.scope, **template_names.of_steps(self.state, needed)}
        if stopped := outcomes.blocked_by(self.pipeline, step, needed):
            record = record_derived(self.state, frame, stopped)
        elif step.for_each:
            record = await self._for_each(step, scope, frame)
        else:
            record = await self._run_once(step, scope, frame)
        self.ended[step.name].set_result(record)
        return record

    async def _for_each(self, step: Step, scope: Scope, frame: Frame) -> StepRecord:
        assert step.for_each
        started, per_item = time.time(), not template_names.ITEM_NAMES.isdisjoint(step.when.names)
        try:
            if not per_item and not step.when.render(scope):
                return record_derived(self.state, frame, StepRecord("skipped"))
            items, quorum = step.for_each.render(scope), step.quorum.render(scope)
            tried = items[: self.state.run.options.get("limit")]
            if quorum.of(len(tried)) < len(tried):
                frame = replace(frame, optional=True)
            self.state.emit(StepStarted(frame.path))
            record = outcomes.of_items(tried, await self._items(step, scope, frame, tried), quorum)
            if record.succeeded and len(tried) < len(items):
                cut = ItemsLimited(frame.path, len(tried), len(items))
                record = outcomes.success(record.value, [*record.notes, cut], **record.details)
        except Exception as error:
            record = StepRecord("failed", error=describe_failure(error))
        return record_derived(self.state, frame, replace(record, started=started))

    async def _items(
        self, step: Step, scope: Scope, frame: Frame, items: list[Any]
    ) -> list[StepRecord]:
        if items:
            first = {"iteration": 1, "previous": None} if step.repeat else {}
            most = bounds(
                self._levels(step, template_names.with_item({**scope, **first}, items, 0))
            ).items
            if len(items) > most:
                raise StepFailed(f"It has {len(items)} items, over `limits.items` of {most}.")
        size, executor = step.per_call.render(scope) if step.per_call else 1, frame.executor
        if size > 1:
            stop = executor.agents.ledger.check_stop
            frame = replace(
                frame, groups=Groups(self.state, frame.path, size, executor.call_agent, stop)
            )
        width = asyncio.Semaphore(size * self._concurrency(step, scope))
        forks = []
        if step.workspace == "worktree" and isinstance(frame.workspace, Worktree):
            forks = await frame.workspace.fork(frame.path, len(items))

        async def one(index: int) -> StepRecord:
            here = replace(frame, path=f"{frame.path}[{index}]")
            async with width, forks[index].used(self.state.commits) if forks else nullcontext():
                here = replace(here, workspace=forks[index]) if forks else here
                return await self._run_once(
                    step, template_names.with_item(scope, items, index), here
                )

        records = await gather_or_cancel(map(one, range(len(items))))
        return await merge(self.state, frame, items, forks, records) if forks else records

    async def _run_once(self, step: Step, scope: Scope, frame: Frame) -> StepRecord:
        """A plain step, or one item of a `for_each`."""
        try:
            if not step.when.render(scope):
                return record_derived(self.state, frame, StepRecord("skipped"))
            act = partial(self._repeat if step.repeat else self._perform, step, scope, frame)
            return await (saving(self.state, step.save.render(scope), act) if step.save else act())
        except Exception as error:
            return self._failed(frame, error)

    async def _repeat(self, step: Step, scope: Scope, frame: Frame) -> StepRecord:
        async def iterate(scope: Scope, own: Frame) -> StepRecord:
            try:
                return await self._perform(step, scope, own, loop=frame.path)
            except Exception as error:
                return self._failed(own, error)

        self.state.emit(StepStarted(frame.path))
        # Iterations of a nested pipeline share one worktree, so each builds on the last.
        worktree = isinstance(step.action, Nested) and step.action.pipeline.worktree
        loop = partial(repeat, self.state, step, scope, iterate)
        return record_derived(self.state, frame, await self._in_worktree(worktree, frame, loop))

    def _failed(self, frame: Frame, error: Exception) -> StepRecord:
        return record_derived(
            self.state, frame, StepRecord("failed", error=describe_failure(error))
        )

    async def _perform(self, step: Step, scope: Scope, frame: Frame, loop: str = "") -> StepRecord:
        """The iterations of a `loop` share its `limits.usd` and its empty folder."""
        levels = self._levels(step, scope)
        frame = replace(frame, limits=bounds(levels))
        frame = self._capped(frame, loop or frame.path, step.limits.render(scope).usd)
        if step.workspace == "empty":
            folder = Path(self.state.run.folder, loop or frame.path)
            frame = replace(frame, workspace=EmptyFolder(folder), after=digest(frame.after, folder))
        if step.folder and (name := step.folder.render(scope)):
            frame = replace(frame, workspace=self._own_folder(name))
        frame = replace(frame, runtime=runtime_for(step.runtime, scope, frame))
        match action := step.action:
            case Ask() if step.script_default is not None and self._unscripted(frame):
                said = f"The script has no answer for {frame.path}, so its default was used."
                record = outcomes.success(step.script_default, [Remark(frame.path, said)])
            case Value():
                record = StepRecord("complete", action.template.render(scope))
            case Nested():
                inputs = bind_inputs(action.pipeline, action.arguments.render(scope))
                started = time.time()
                self.state.emit(StepStarted(frame.path))
                untrusted = [it for it in inputs if not frame.origins.trusts(action.arguments, it)]
                inner = Interpreter(self.state, action.pipeline, inputs, frame, levels, untrusted)
                record = replace(await inner.run(), started=started)
            case _:
                job = prepare(step, action, scope, frame)
                if isinstance(job, AgentJob):
                    return await self._ask(step, job, scope.get("index"), frame)
                return await perform(self.state, frame, job)
        return record_derived(self.state, frame, check_output(record, step.output))

    async def _ask(self, step: Step, job: AgentJob, index: int | None, frame: Frame) -> StepRecord:
        job = replace(job, comments=self.state.comments.get(frame.path, ()))
        job = self.conversations.continued(step, index, job)
        record = await perform(self.state, frame, job)
        self.conversations.add(step, index, job, record)
        return record

    def _own_folder(self, name: str) -> EmptyFolder:
        top = self.state.folder.resolve()
        if top not in (folder := (top / name).resolve()).parents:
            raise StepFailed(f"`folder` must be inside the run's folder, and '{name}' is not.")
        return EmptyFolder(folder)

    def _unscripted(self, frame: Frame) -> bool:
        """Whether no answer can be had for the step, and it has none from before a resume."""
        if frame.executor.agents.runtimes[frame.runtime].can_answer(frame.path):
            return False
        stored = self.state.journal.step(frame.path)
        return not (stored and stored.key and stored.final)

    def _levels(self, step: Step, scope: Scope) -> tuple[StatedLimits, ...]:
        own = self._stated(step.limits, scope, self.origins.within(step))
        return (*self.callers, overlay(self.limits, own))

    def _stated(
        self, template: Template[StatedLimits], scope: Scope, origins: Origins
    ) -> StatedLimits:
        """The guard confines untrusted paths. Those that it would refuse as secret are left out,
        so that the agent is not told to read them."""

        def closed(path: str) -> bool:
            named = isinstance(path, Untrusted) and not path.startswith("!")
            return named and is_private(path, self.frame.workspace.path, self.state.artifacts)

        limits = template.render(scope)
        for name in ("files", "writes"):
            if paths := getattr(limits, name):
                marked = origins.marked(paths, template, scope, name)
                kept: Any = tuple(it for it in marked if not closed(it))
                limits = replace(limits, **{name: kept})
        return limits

    def _capped(self, frame: Frame, account: str, usd: float | None) -> Frame:
        if usd is None:
            return frame
        cap = Cap("step", f"{self.state.run.id}:{account}", usd)
        return replace(frame, caps=(cap, *frame.caps))

    def _concurrency(self, step: Step, scope: Scope) -> int:
        """Items at once. Agents queue for slots, so enough of them wait to keep the slots full."""
        if step.concurrency:
            return step.concurrency.render(scope)
        return self.state.settings.concurrency * (4 if isinstance(step.action, Ask | Nested) else 1)
