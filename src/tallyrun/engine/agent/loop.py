"""The loop of an agent step: produce, check, rework."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tallyrun.definition.templates.text import as_text
from tallyrun.documents.media import Attachment
from tallyrun.engine.agent import answers, evidence, feedback
from tallyrun.engine.agent.author import Author, contents_of
from tallyrun.engine.agent.drafts import Draft
from tallyrun.engine.agent.files import attachments
from tallyrun.engine.agent.panel import VERDICT, Panel, Verdict
from tallyrun.engine.agent.person import MAX_DIFF, MOST_REJECTIONS, Person
from tallyrun.engine.agent.revising import Revising
from tallyrun.engine.agent.task import AgentTask
from tallyrun.engine.calls.call import FollowUp
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.effects import Check, CommandJob, FunctionJob
from tallyrun.engine.jobs.perform import gather_or_cancel, perform
from tallyrun.engine.json_values import value_of
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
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
from tallyrun.runtimes.protocol import Answer, CallFailed, ToolUse
from tallyrun.store import conversations
from tallyrun.store.records import Round, StepRecord
from tallyrun.util.text import trim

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
    comments: tuple[str, ...] = ()  # from `revise`, the oldest first
    person: Person | None = None
    with_comment: str = field(default="", compare=False)  # it may mention the earlier run

    @property
    def runtime(self) -> str:
        return self.task.runtime

    def writes(self, workspace: Workspace) -> bool:
        """An MCP server's program may write too, and in a worktree that must be committed."""
        programs = any(server.command for server in self.task.servers)
        return self.task.writes or (programs and workspace.head is not None)

    async def run(self, state: RunState, frame: Frame, earlier: StepRecord) -> StepRecord:
        if not self.task.attach:
            return await Loop(self, state, frame, earlier).run()
        attached = await self._attachments(state, frame)
        record = await Loop(self, state, frame, earlier, attached).run()
        return replace(record, details={**record.details, "contents": contents_of(attached)})

    async def contents(self, state: RunState, frame: Frame) -> str:
        return contents_of(await self._attachments(state, frame))

    async def _attachments(self, state: RunState, frame: Frame) -> tuple[Attachment, ...]:
        named = EffectiveLimits(files=(("**", *self.task.attach),))
        access = FileAccess(frame.workspace, named, state.private, artifacts=state.artifacts)
        return await asyncio.to_thread(attachments, self.task.attach, access)


def _best(drafts: Iterable[Draft]) -> Draft | None:
    return max((it for it in drafts if not it.fault), key=Draft.rank, default=None)


@dataclass
class Loop:
    job: AgentJob
    state: RunState
    frame: Frame
    earlier: StepRecord
    attached: tuple[Attachment, ...] = ()
    drafts: list[Draft] = field(default_factory=list)
    shortened: set[str] = field(default_factory=set)  # the panel's members whose answers were
    returned: Any = None  # the draft that was last sent back, if it was well formed
    member_notes: list[Note] = field(default_factory=list)  # default limits that they reached

    def __post_init__(self) -> None:
        task, frame = self.job.task, self.frame
        self.author = Author(task, self.state, frame, self.attached, self.job.follows)
        self.guard, self.tools = self.author.guard, self.author.tools
        revised = self.earlier.details.get("revised")
        self.revising = revised and Revising(revised, self.job.comments, self.job.with_comment)
        said = (it.get("comment") for it in (revised["rounds"] if revised else ()))
        self.comments = list(dict.fromkeys(filter(None, (*said, *self.job.comments))))
        self.base = frame.workspace.head if self.job.writes(frame.workspace) else None
        self.files = self.base  # the commit that the next round starts from

    async def run(self) -> StepRecord:
        await self.author.read_context()
        self.given = f"{self.author.system}\n{self.prompt}"
        self.recalled = self._earlier_uses()
        kept = await self._kept_draft()
        drafts, notes = await self._improve(kept or await self._first_draft(), bool(kept))
        while self.job.person and (best := _best(drafts)):
            decided = await self.job.person.ask(self.state, self.frame, best, drafts[-1].round)
            self._pass_on_pause(decided)
            if not decided.succeeded:
                raise StepFailed(decided.error)
            comment = decided.value["feedback"]
            if decided.value["approved"]:
                record = await self._conclude(drafts, *notes)
                record.details["comment"] = comment
                return record
            if sum(bool(it.comment) for it in self.drafts) == MOST_REJECTIONS:
                raise StepFailed(f"It was sent back {MOST_REJECTIONS} times, and rejected again.")
            drafts[-1].comment = comment
            self.comments.append(comment)
            self.given += f"\n{comment}"
            again = await self._produce(drafts[-1].round + 1, *self._send_back(best, comment))
            drafts, notes = await self._improve(again)
        return await self._conclude(drafts, *notes)

    @property
    def prompt(self) -> str:
        return feedback.with_comments(self.job.task.prompt, self.comments)

    async def _improve(self, draft: Draft, extra: bool = False) -> tuple[list[Draft], list[Note]]:
        """Check and rework until a draft passes or the rounds are used up. Gives those drafts."""
        first, last = len(self.drafts), draft.round + self.job.rework + extra
        while True:
            self.drafts.append(draft)
            await self._check(draft)
            if self.job.panel and not draft.fault:
                draft.verdict = await self._judge(self.job.panel, draft)
            if not draft.feedback or draft.round == last:
                return self.drafts[first:], []
            try:
                draft = await self._produce(draft.round + 1, *await self._rework(draft))
            except CallFailed as error:
                if not _best(self.drafts[first:]):
                    raise
                return self.drafts[first:], [FailedRework(self.frame.path, str(error))]

    async def _first_draft(self) -> Draft:
        if self.revising:
            return await self._revise(self.revising)
        follows = self.job.follows
        if follows:
            follows = replace(
                follows, message=feedback.with_comments(follows.message, self.comments)
            )
        return await self._produce(1, self.prompt, follows)

    async def _revise(self, revising: Revising) -> Draft:
        earlier, workspace = revising.earlier, self.frame.workspace
        if earlier["commit"] and earlier["base"] == self.base:
            await workspace.restore(earlier["commit"])
            self.files = earlier["commit"]
        self.returned = earlier["value"] if earlier["sound"] else None
        message, follows = revising.message(self.state, self.job.task, workspace.path)
        return await self._produce(revising.last_round + 1, f"{self.prompt}\n\n{message}", follows)

    def _earlier_uses(self) -> list[ToolUse]:
        """What it looked up before this step or run. That is evidence, but uses up no limit."""
        store, run, follows = self.state.journal.lease.store, self.state.run.id, self.job.follows
        found = conversations.chain(store, run, follows.conversation) if follows else []
        if self.revising:
            own = conversations.others(store, run, self.frame.path, found)
            found += (it for it in own if it.round <= self.revising.last_round)
        return [ToolUse(**use) for call in found for use in call.tools]

    async def _kept_draft(self) -> Draft | None:
        """The last draft of a step that failed its checks, from which a resume goes on."""
        kept = self.earlier.details.get("kept")
        if not kept or kept["base"] != self.base:
            return None
        await self.frame.workspace.restore(kept["commit"])
        said = (it.get("comment") for it in self.earlier.details.get("rounds", ()))
        self.comments += (it for it in said if it and it not in self.comments)
        return self._draft(
            kept["round"], Answer(**kept["answer"]), kept["commit"], kept.get("conversation")
        )

    async def _produce(self, round: int, prompt: str, follows: FollowUp | None) -> Draft:
        call = self.author.call(round, prompt, follows, self.drafts, self.files, self.returned)
        answer = await self.author.answer(call)
        return self._draft(round, answer, call.commit, call.attempt)

    def _draft(
        self, round: int, answer: Answer, commit: str | None, conversation: str | None
    ) -> Draft:
        return Draft(round, answer, value_of(answer, self.job.task.schema), commit, conversation)

    async def _check(self, draft: Draft) -> None:
        schema, words = self.job.task.schema, self.frame.limits.words
        if fault := answers.fault(draft.answer, draft.value, schema, words, self.given, self.tools):
            draft.faults.append(fault)
            return
        inputs = [self.given, *(use.result for use in (*self.recalled, *self.guard.uses))]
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
        return await panel.judge(partial(self._ask_members, draft.round), self.prompt, work)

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
        said = draft.feedback
        if self.job.panel and draft.verdict and draft.verdict.feedback:
            ask = partial(self._ask_members, draft.round)
            merged = await self.job.panel.merge(ask, self.prompt, draft.verdict.feedback)
            said = "\n\n".join([*draft.optional_faults, merged])
        return self._send_back(draft, said)

    def _send_back(self, draft: Draft, said: str) -> tuple[str, FollowUp | None]:
        """The feedback as a prompt that stands alone, and as a message in the conversation."""
        self.files, self.returned = draft.commit, draft.value if draft.well_formed else None
        message = feedback.sent_back(said, self.job.task.writes)
        with_draft = f"{draft.quoted()}\n\n{message}"
        if draft.answer.edits or draft.answer.shortened:  # so the agent has not seen it as it is
            message = with_draft
        required = bool(self.job.follows or self.revising)  # the prompt lacks what came before
        follows = FollowUp(draft.conversation, message, required) if draft.conversation else None
        return f"{self.prompt}\n\n{with_draft}", follows

    def _rounds(self) -> list[Round]:
        new = [draft.summary() for draft in self.drafts]
        if self.revising:
            return self.revising.rounds(new, self.base)
        known = self.earlier.details.get("rounds", ())
        return [it for it in known if it["round"] < self.drafts[0].round] + new

    async def _conclude(self, drafts: list[Draft], *notes: Note) -> StepRecord:
        """`drafts` are those since a person last sent the work back."""
        rounds = self._rounds()
        if not (best := _best(drafts)):
            return drafts[-1].failure(rounds, self.base)
        await self.frame.workspace.restore(best.commit)
        path, uses = self.frame.path, [*self.recalled, *self.guard.uses]
        notes += (
            *evidence.tool_notes(path, self.guard, best.answer),
            *evidence.web_notes(path, self.tools, uses, self.given, as_text(best.value)),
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
        if self.revising:  # for a resume, if this is degraded
            record.details["revised"] = self.revising.earlier
        if best.conversation:
            record.details["conversation"] = best.conversation
        return record
