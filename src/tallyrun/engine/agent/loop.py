"""The loop of an agent step: produce, check, rework."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tallyrun.definition.templates.text import as_text
from tallyrun.documents.media import Attachment
from tallyrun.engine.agent import answers, evidence
from tallyrun.engine.agent.drafts import Draft
from tallyrun.engine.agent.files import attachments
from tallyrun.engine.agent.panel import VERDICT, Panel, Verdict
from tallyrun.engine.agent.task import AgentTask, route
from tallyrun.engine.calls import edits
from tallyrun.engine.calls.call import AgentCall, FollowUp
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.effects import Check, CommandJob, FunctionJob
from tallyrun.engine.jobs.perform import digest, gather_or_cancel, perform
from tallyrun.engine.json_values import value_of
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import DEFAULT_OUTPUT
from tallyrun.engine.outcomes import success
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.errors import StepFailed
from tallyrun.notes import (
    DefaultLimitReached,
    FailedRework,
    NoSearch,
    Note,
    ReviewShortened,
    Shortened,
)
from tallyrun.runtimes.prices import FREE
from tallyrun.runtimes.protocol import Answer, CallFailed, Entry, Model, Request
from tallyrun.store.records import StepRecord
from tallyrun.util.text import trim

MAX_DIFF = 200_000  # characters shown to a reviewer
MEMBER_REWORK = 1  # how often a reviewer or a chair is asked again for an unusable answer


@dataclass(frozen=True)
class Requirement:
    work: CommandJob | FunctionJob
    optional: bool = False  # if it still fails in the last round, the step is only degraded


@dataclass(frozen=True)
class AgentJob:
    task: AgentTask = field(metadata={"key": "brief"})
    checks: tuple[Requirement, ...] = ()
    panel: Panel | None = None
    rework: int = 2
    follows: FollowUp | None = None  # with it, the task's prompt is only for starting afresh

    def writes(self, workspace: Workspace) -> bool:
        """An MCP server's program may write too, and in a worktree that must be committed."""
        programs = any(server.command for server in self.task.servers)
        return self.task.writes or (programs and workspace.head is not None)

    async def run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        if not self.task.attach:
            return await Loop(self, state, frame, earlier).run()
        attached = await self._attachments(state, frame)
        record = await Loop(self, state, frame, earlier, attached).run()
        return replace(record, details={**record.details, "contents": _contents(attached)})

    async def contents(self, state: RunState, frame: Frame) -> str:
        return _contents(await self._attachments(state, frame))

    async def _attachments(self, state: RunState, frame: Frame) -> tuple[Attachment, ...]:
        named = EffectiveLimits(files=(("**", *self.task.attach),))
        access = FileAccess(frame.workspace, named, state.private, artifacts=state.artifacts)
        return await asyncio.to_thread(attachments, self.task.attach, access)


def _contents(attached: Iterable[Attachment]) -> str:
    return digest(*((it.name, it.digest) for it in attached))


@dataclass
class Loop:
    job: AgentJob
    state: RunState
    frame: Frame
    earlier: StepRecord
    attached: tuple[Attachment, ...] = ()
    drafts: list[Draft] = field(default_factory=list)
    shortened: set[str] = field(default_factory=set)  # the panel's members whose answers were
    unmasked: dict[tuple[str, int], Sequence[Entry]] = field(default_factory=dict)  # see AgentCall
    member_notes: list[Note] = field(default_factory=list)  # default limits that they reached

    def __post_init__(self) -> None:
        task, frame = self.job.task, self.frame
        self.agents = frame.executor.agents
        offered = self.agents.runtime.can_search
        self.tools = tuple(tool for tool in task.tools if tool != "WebSearch" or offered())
        self.base = frame.workspace.head if self.job.writes(frame.workspace) else None
        own = self.state.protected.inside(frame.workspace.path) if task.sandbox else ()
        access = partial(
            FileAccess,
            frame.workspace,
            private=self.state.private,
            protected=own,
            artifacts=self.state.artifacts,
            readable=task.folders,
        )
        limits = frame.limits.with_turns(task.turns)
        offline, agents = self.agents.runtime.capabilities.scripted, self.agents
        self.guard = Guard(
            self.tools, limits, access(limits), agents.searches, offline, agents.ledger.check_stop
        )
        self._context_access = access(EffectiveLimits(files=(("**", *task.context),)))

    async def run(self) -> StepRecord:
        self.system = await self._system_prompt()
        self.given = f"{self.system}\n{self.job.task.prompt}"
        kept = await self._kept_draft()
        draft = kept or await self._produce(1, self.job.task.prompt, self.job.follows)
        last = draft.round + self.job.rework + bool(kept)
        while True:
            self.drafts.append(draft)
            await self._check(draft)
            if self.job.panel and not draft.fault:
                draft.verdict = await self._judge(self.job.panel, draft)
            if not draft.feedback or draft.round == last:
                return await self._conclude()
            try:
                draft = await self._produce(draft.round + 1, *await self._rework(draft))
            except CallFailed as error:
                if all(it.fault for it in self.drafts):
                    raise
                return await self._conclude(FailedRework(self.frame.path, str(error)))

    async def _system_prompt(self) -> str:
        """A document may take seconds to read, so that is done in a thread.

        Siblings wait for the same read. They then start together, and can share a prompt cache.
        """
        task, reading = self.job.task, self.state.reading_context
        system = partial(task.system, self.guard, self._context_access)
        if not task.context:
            return system()
        files = tuple((it, type(it)) for it in task.context)  # the type says if it is trusted
        step = re.sub(r"\[\d+\]$", "", self.frame.path)  # another step may need a newer version
        key = step, self.frame.workspace, task.body, files, self.guard.briefing()
        if key not in reading:
            reading[key] = asyncio.ensure_future(asyncio.to_thread(system))
            reading[key].add_done_callback(lambda _: reading.pop(key))
        return await asyncio.shield(reading[key])

    async def _kept_draft(self) -> Draft | None:
        """The last draft of a step that failed its checks, from which a resume goes on."""
        kept = self.earlier.details.get("kept")
        if not kept or kept["base"] != self.base:
            return None
        await self.frame.workspace.restore(kept["commit"])
        return self._draft(
            kept["round"], Answer(**kept["answer"]), kept["commit"], kept.get("conversation")
        )

    async def _produce(self, round: int, prompt: str, follows: FollowUp | None) -> Draft:
        task = self.job.task
        failed = any(draft.fault for draft in self.drafts)
        tier, why = route(task.model, task.tools, reviewing=task.reviewing, failed=failed)
        model = self.agents.runtime.model(tier)
        request = Request(
            path=self.frame.path,
            round=round,
            agent=task.name,
            system=self.system,
            prompt=prompt,
            model=model,
            workspace=self.frame.workspace.path,
            tools=self.tools,
            schema=task.schema,
            effort=task.effort,
            sandbox=replace(self.state.policy(self.frame.workspace), libraries=task.folders).stated(
                task.sandbox
            ),
            draft=self._editable(prompt, model),
            servers=task.servers,
            attachments=self.attached,
            env=task.env,
        )
        files = self.drafts[-1].commit if self.drafts else self.base
        key = digest(replace(task, prompt=prompt), self.guard.briefing(), self.frame.after, files)
        key = digest(key, _contents(self.attached)) if self.attached else key
        key = digest(key, self.job.follows) if self.job.follows else key
        output = DEFAULT_OUTPUT * 2 ** min(2, sum(draft.answer.cut_off for draft in self.drafts))
        frame = self.frame
        call = AgentCall(
            request,
            self.guard,
            frame.workspace,
            frame.caps,
            key,
            why,
            output,
            frame.gates,
            bool(files),
            follows,
            self.unmasked,
        )
        scripted = self.agents.runtime.capabilities.scripted  # a script answers each item
        if frame.groups and not (scripted or follows or round > 1 or self.agents.stored(call)):
            await frame.groups.join(call)
        answer = await frame.executor.call_agent(call)
        return self._draft(round, answer, call.commit, call.attempt)

    def _editable(self, prompt: str, model: Model) -> str | None:
        """A model that costs nothing saves nothing by edits, and is often too small for them."""
        pays = model.price != FREE or self.agents.ledger.pretend
        if not (pays and self.drafts and self.drafts[-1].well_formed):
            return None
        return edits.editable(self.drafts[-1].value, prompt)

    def _draft(
        self, round: int, answer: Answer, commit: str | None, conversation: str | None
    ) -> Draft:
        return Draft(round, answer, value_of(answer, self.job.task.schema), commit, conversation)

    async def _check(self, draft: Draft) -> None:
        schema, words = self.job.task.schema, self.frame.limits.words
        if fault := answers.fault(draft.answer, draft.value, schema, words, self.given, self.tools):
            draft.faults.append(fault)
            return
        inputs = [self.given, *(use.result for use in self.guard.uses)]
        if damage := answers.damage(draft.value, inputs):
            draft.optional_faults.append(damage)
        draft.well_formed = True
        for number, check in enumerate(self.job.checks, 1):
            frame = self.frame.child(f"round{draft.round}/check{number}")
            job = Check(check.work, draft.value, self.drafts[0].round, draft.commit)
            record = await perform(self.state, frame, job)
            self._pass_on_pause(record)
            if not record.succeeded:
                raise StepFailed(f"Its check could not run: {record.error}")
            if record.value:
                (draft.optional_faults if check.optional else draft.faults).append(record.value)
        await self.frame.workspace.restore(draft.commit)  # tests leave files behind

    async def _judge(self, panel: Panel, draft: Draft) -> Verdict:
        work = draft.quoted()
        if draft.commit:
            work += f"\n\n<diff>\n{trim(await self.frame.workspace.diff(), MAX_DIFF)}\n</diff>"
        return await panel.judge(
            partial(self._ask_members, draft.round), self.job.task.prompt, work
        )

    async def _ask_members(self, round: int, tasks: Iterable[AgentTask]) -> list[StepRecord]:
        """Run a panel's members side by side, each as a small agent step of its own."""
        frame = self.frame.child(f"round{round}")
        frame = replace(frame, limits=replace(frame.limits, words=None))
        records = await gather_or_cancel(
            perform(self.state, frame.child(task.name), AgentJob(task, rework=MEMBER_REWORK))
            for task in tasks
        )
        self._pass_on_pause(*records)
        cut = (it.path for it in records if Shortened(it.path) in it.notes)
        self.shortened.update(path.rpartition("/")[2] for path in cut)
        noted = (note for it in records for note in it.notes)
        self.member_notes += (it for it in noted if isinstance(it, DefaultLimitReached))
        return records

    def _pass_on_pause(self, *records: StepRecord) -> None:
        if any(record.outcome == "paused" for record in records):
            self.state.check_halt()
            raise self.state.pauses[-1].with_traceback(None)

    async def _rework(self, draft: Draft) -> tuple[str, FollowUp | None]:
        """The feedback as a prompt that stands alone, and as a message in the conversation."""
        feedback, prompt = draft.feedback, self.job.task.prompt
        if self.job.panel and draft.verdict and draft.verdict.feedback:
            ask = partial(self._ask_members, draft.round)
            merged = await self.job.panel.merge(ask, prompt, draft.verdict.feedback)
            feedback = "\n\n".join([*draft.optional_faults, merged])
        files = " Your changes to the files are still in place." if self.job.task.writes else ""
        message = (
            f"<feedback>\n{feedback}\n</feedback>\n\n"
            f"Your draft was sent back.{files} Act on the feedback, keep what was good, and give "
            "the whole answer again."
        )
        with_draft = f"{draft.quoted()}\n\n{message}"
        if draft.answer.edits or draft.answer.shortened:  # so the agent has not seen it as it is
            message = with_draft
        follows = FollowUp(draft.conversation, message, False) if draft.conversation else None
        return f"{prompt}\n\n{with_draft}", follows

    async def _conclude(self, *notes: Note) -> StepRecord:
        known = self.earlier.details.get("rounds", ())
        rounds = [it for it in known if it["round"] < self.drafts[0].round]
        rounds += [draft.summary() for draft in self.drafts]
        if not (sound := [draft for draft in self.drafts if not draft.fault]):
            return self.drafts[-1].failure(rounds, self.base)
        best = max(sound, key=Draft.rank)
        await self.frame.workspace.restore(best.commit)
        path = self.frame.path
        notes += (
            *evidence.tool_notes(path, self.guard, best.answer),
            *evidence.web_notes(path, self.tools, self.guard.uses, self.given, as_text(best.value)),
            *self.member_notes,
            *best.notes(path),
            *(ReviewShortened(path, member) for member in sorted(self.shortened)),
        )
        if self.tools != self.job.task.tools:
            notes += (NoSearch(path),)
        score = best.verdict.mean if best.verdict else None
        if self.job.task.schema is VERDICT:
            score = best.value["score"]
        record = success(best.value, notes, rounds=rounds, round=best.round, score=score)
        if best.conversation:
            record.details["conversation"] = best.conversation
        return record
