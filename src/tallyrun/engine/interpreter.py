"""Walks a pipeline. Each step starts the moment the steps that it mentions have ended.

Resuming is the same walk: `perform` hands back stored results instead of doing the work again.
"""

import asyncio
import time
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tallyrun.definition.inputs import bind_inputs
from tallyrun.definition.model import Ask, Limits, Nested, Pipeline, Step, Value
from tallyrun.definition.run_files import IGNORED
from tallyrun.definition.templates import Template
from tallyrun.engine import outcomes, scopes
from tallyrun.engine.effects import shaped
from tallyrun.engine.events import StepStarted
from tallyrun.engine.jobs import blame, digest, note, perform, together
from tallyrun.engine.ledger import Cap
from tallyrun.engine.limits import bounds, overlay
from tallyrun.engine.merging import merge
from tallyrun.engine.origins import Origins, Untrusted
from tallyrun.engine.prepare import Scope, prepare
from tallyrun.engine.reach import is_private
from tallyrun.engine.saving import saving
from tallyrun.engine.session import Place, Session
from tallyrun.engine.workspace import EmptyFolder
from tallyrun.engine.worktree import Worktree, ref_name
from tallyrun.errors import StepFailed
from tallyrun.store.records import StepRecord


@dataclass
class Walk:
    """One pipeline, or one use of a nested one."""

    session: Session
    pipeline: Pipeline
    inputs: Mapping[str, Any]
    place: Place
    callers: tuple[Limits, ...] = ()  # what the steps that this is nested in have stated
    untrusted: Collection[str] = ()  # the inputs that came from an agent, a page or a file

    async def run(self) -> StepRecord:
        session, workspace = self.session, self.place.workspace
        if not self.pipeline.worktree or isinstance(workspace, Worktree):
            return await self._steps()
        if session.crew and (pause := session.crew.absence(self.place.path)):
            session.pause(pause)
            return StepRecord("paused")
        name = ".".join(filter(None, (session.run.id, ref_name(self.place.path))))
        home = session.settings.home.resolve() / "worktrees"
        worktree = await Worktree.of(workspace.path, home, name, session.folder / IGNORED)
        await worktree.catch_up(session.commits)
        self.place = replace(self.place, workspace=worktree)
        record = await self._steps()
        await worktree.publish()
        if record.outcome == "complete":  # else a resume will want what was installed there
            await worktree.remove()
        session.remarks.extend([line async for line in worktree.remarks()])
        return record

    async def _steps(self) -> StepRecord:
        pipeline, run, branch = self.pipeline, self.session.run, self.place.workspace.branch
        names = scopes.builtins(run.id, run.date, run.folder, branch, run.options.get("rotation"))
        self.scope = {**self.inputs, **names}
        self.origins = Origins.of(pipeline, self.untrusted, self.session.checked_paths)
        self.limits = self._stated(pipeline.limits, self.scope, self.origins)
        if self.callers:  # the outermost pipeline's `usd` is the run's cap
            self.place = self._capped(self.place, f"{self.place.path}/", self.limits.usd)
        if pipeline.concurrency:
            gate = asyncio.Semaphore(pipeline.concurrency.render(self.scope))
            self.place = replace(self.place, gates=(gate, *self.place.gates))
        self.ended = {name: asyncio.Future[StepRecord]() for name in pipeline.steps}
        records = await together(map(self._step, pipeline.steps.values()))
        return outcomes.of_pipeline(pipeline, dict(zip(pipeline.steps, records, strict=True)))

    async def _step(self, step: Step) -> StepRecord:
        needed = {name: await self.ended[name] for name in sorted(step.needs)}
        place = replace(self.place.child(step.name), origins=self.origins.within(step))
        if step.optional:
            place = replace(place, optional=True)
        if step.after:
            before = [(it.key, it.outcome, it.value) for it in map(needed.__getitem__, step.after)]
            place = replace(place, after=digest(place.after, before))
        scope = {**self.scope, **scopes.of_steps(needed)}
        if stopped := outcomes.obstacle(self.pipeline, step, needed):
            record = note(self.session, place, stopped)
        elif step.for_each:
            record = await self._for_each(step, scope, place)
        else:
            record = await self._once(step, scope, place)
        self.ended[step.name].set_result(record)
        return record

    async def _for_each(self, step: Step, scope: Scope, place: Place) -> StepRecord:
        assert step.for_each
        started, per_item = time.time(), not scopes.ITEM_NAMES.isdisjoint(step.when.names)
        try:
            if not per_item and not step.when.render(scope):
                return note(self.session, place, StepRecord("skipped"))
            items, quorum = step.for_each.render(scope), step.quorum.render(scope)
            tried = items[: self.session.run.options.get("limit")]
            if quorum.of(len(tried)) < len(tried):
                place = replace(place, optional=True)
            self.session.emit(StepStarted(place.path))
            record = outcomes.of_items(tried, await self._items(step, scope, place, tried), quorum)
            if record.succeeded and len(tried) < len(items):
                cut = f"{place.path}: only {len(tried)} of its {len(items)} items ran, by --limit"
                record = replace(record, outcome="degraded", notes=[*record.notes, cut])
        except Exception as error:
            record = StepRecord("failed", error=blame(error))
        return note(self.session, place, replace(record, started=started))

    async def _items(
        self, step: Step, scope: Scope, place: Place, items: list[Any]
    ) -> list[StepRecord]:
        if items:
            most = bounds(self._levels(step, scopes.with_item(scope, items, 0))).items
            if len(items) > most:
                raise StepFailed(f"It has {len(items)} items, over `limits.items` of {most}.")
        width = asyncio.Semaphore(self._width(step, scope))
        forks = []
        if step.workspace == "worktree" and isinstance(place.workspace, Worktree):
            forks = await place.workspace.fork(place.path, len(items))

        async def one(index: int) -> StepRecord:
            here = replace(place, path=f"{place.path}[{index}]")
            async with width, forks[index].used(self.session.commits) if forks else nullcontext():
                here = replace(here, workspace=forks[index]) if forks else here
                return await self._once(step, scopes.with_item(scope, items, index), here)

        records = await together(map(one, range(len(items))))
        return await merge(self.session, place, items, forks, records) if forks else records

    async def _once(self, step: Step, scope: Scope, place: Place) -> StepRecord:
        """A plain step, or one item of a `for_each`."""
        try:
            if not step.when.render(scope):
                return note(self.session, place, StepRecord("skipped"))
            act = partial(self._act, step, scope, place)
            return await (
                saving(self.session, step.save.render(scope), act) if step.save else act()
            )
        except Exception as error:
            return note(self.session, place, StepRecord("failed", error=blame(error)))

    async def _act(self, step: Step, scope: Scope, place: Place) -> StepRecord:
        levels = self._levels(step, scope)
        place = replace(place, limits=bounds(levels))
        place = self._capped(place, place.path, step.limits.render(scope).usd)
        if step.workspace == "empty":
            folder = Path(self.session.run.folder, place.path)
            place = replace(place, workspace=EmptyFolder(folder), after=digest(place.after, folder))
        match action := step.action:
            case Value():
                record = StepRecord("complete", action.template.render(scope))
            case Nested():
                inputs = bind_inputs(action.pipeline, action.arguments.render(scope))
                started = time.time()
                self.session.emit(StepStarted(place.path))
                untrusted = [it for it in inputs if not place.origins.trusts(action.arguments, it)]
                inner = Walk(self.session, action.pipeline, inputs, place, levels, untrusted)
                record = replace(await inner.run(), started=started)
            case _:
                return await perform(self.session, place, prepare(step, action, scope, place))
        return note(self.session, place, shaped(record, step.output))

    def _levels(self, step: Step, scope: Scope) -> tuple[Limits, ...]:
        own = self._stated(step.limits, scope, self.origins.within(step))
        return (*self.callers, overlay(self.limits, own))

    def _stated(self, template: Template[Limits], scope: Scope, origins: Origins) -> Limits:
        """The guard confines untrusted paths. Those that it would refuse as secret are left out,
        so that the agent is not told to read them."""

        def closed(path: str) -> bool:
            named = isinstance(path, Untrusted) and not path.startswith("!")
            return named and is_private(path, self.place.workspace.path)

        limits = template.render(scope)
        for name in ("files", "writes"):
            if paths := getattr(limits, name):
                marked = origins.marked(paths, template, scope, name)
                kept: Any = tuple(it for it in marked if not closed(it))
                limits = replace(limits, **{name: kept})
        return limits

    def _capped(self, place: Place, account: str, usd: float | None) -> Place:
        if usd is None:
            return place
        cap = Cap("step", f"{self.session.run.id}:{account}", usd)
        return replace(place, caps=(cap, *place.caps))

    def _width(self, step: Step, scope: Scope) -> int:
        """Items at once. Agents queue for slots, so enough of them wait to keep the slots full."""
        if step.concurrency:
            return step.concurrency.render(scope)
        return self.session.settings.concurrency * (
            4 if isinstance(step.action, Ask | Nested) else 1
        )
