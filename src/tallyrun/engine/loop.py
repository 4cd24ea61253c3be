"""The one loop of an agent step: produce, check, rework."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from tallyrun.definition.templates import as_text
from tallyrun.engine import answers, edits
from tallyrun.engine.brief import Brief
from tallyrun.engine.calls import AgentCall
from tallyrun.engine.drafts import SHORTENED, Draft
from tallyrun.engine.effects import Check, CommandJob, FunctionJob
from tallyrun.engine.guard import Guard
from tallyrun.engine.jobs import digest, perform, success, together
from tallyrun.engine.ledger import ROOMY
from tallyrun.engine.limits import Bounds
from tallyrun.engine.panel import VERDICT, Panel, Verdict
from tallyrun.engine.reach import Reach
from tallyrun.engine.routing import route
from tallyrun.engine.session import Place, Session
from tallyrun.engine.workspace import Workspace
from tallyrun.errors import StepFailed
from tallyrun.plain import trim
from tallyrun.runtimes.prices import FREE
from tallyrun.runtimes.protocol import Answer, CallFailed, Model, Request
from tallyrun.store.records import StepRecord

MAX_DIFF = 200_000  # characters shown to a reviewer
MEMBER_REWORK = 1  # how often a reviewer or a chair is asked again for an unusable answer


@dataclass(frozen=True)
class Requirement:
    work: CommandJob | FunctionJob
    optional: bool = False  # unmet to the last, it degrades the step instead of failing it


@dataclass(frozen=True)
class AgentJob:
    brief: Brief
    checks: tuple[Requirement, ...] = ()
    panel: Panel | None = None
    rework: int = 2

    def writes(self, workspace: Workspace) -> bool:
        """An MCP server's program may write too, and in a worktree that must be committed."""
        programs = any(server.command for server in self.brief.servers)
        return self.brief.writes or (programs and workspace.head is not None)

    async def run(self, session: Session, place: Place, earlier: StepRecord) -> StepRecord:
        return await Loop(self, session, place, earlier).run()


@dataclass
class Loop:
    job: AgentJob
    session: Session
    place: Place
    earlier: StepRecord
    drafts: list[Draft] = field(default_factory=list)
    shortened: set[str] = field(default_factory=set)  # the panel's members whose answers were

    def __post_init__(self) -> None:
        brief, place = self.job.brief, self.place
        offered = self.session.runtime.can_search
        self.tools = tuple(tool for tool in brief.tools if tool != "WebSearch" or offered())
        self.base = place.workspace.head if self.job.writes(place.workspace) else None
        reach = partial(Reach, place.workspace, state=self.session.private)
        limits = replace(place.limits, turns=min(place.limits.turns, brief.turns or sys.maxsize))
        self.guard = Guard(self.tools, limits, reach(limits), self.session.searches)
        self.system = brief.system(self.guard, reach(Bounds(files=(("**", *brief.context),))))

    async def run(self) -> StepRecord:
        kept = await self._kept_draft()
        draft = kept or await self._produce(1, self.job.brief.prompt)
        last = draft.round + self.job.rework + bool(kept)
        while True:
            self.drafts.append(draft)
            await self._check(draft)
            if self.job.panel and not draft.fault:
                draft.verdict = await self._judge(self.job.panel, draft)
            if not draft.feedback or draft.round == last:
                return await self._conclude()
            try:
                draft = await self._produce(draft.round + 1, await self._rework_prompt(draft))
            except CallFailed as error:
                if all(it.fault for it in self.drafts):
                    raise
                return await self._conclude(f"its rework failed: {error}")

    async def _kept_draft(self) -> Draft | None:
        """A step that failed its checks is resumed from its last draft, with as many new rounds."""
        kept = self.earlier.details.get("kept")
        if not kept or kept["base"] != self.base:
            return None
        await self.place.workspace.restore(kept["commit"])
        return self._draft(kept["round"], Answer(**kept["answer"]), kept["commit"])

    async def _produce(self, round: int, prompt: str) -> Draft:
        brief = self.job.brief
        failed = any(draft.fault for draft in self.drafts)
        tier, why = route(brief.model, brief.tools, reviewing=brief.reviewing, failed=failed)
        model = self.session.runtime.model(tier)
        request = Request(
            path=self.place.path,
            round=round,
            agent=brief.name,
            system=self.system,
            prompt=prompt,
            model=model,
            workspace=self.place.workspace.path,
            tools=self.tools,
            schema=brief.schema,
            effort=brief.effort,
            sandbox=self.session.policy(self.place.workspace).stated(brief.sandbox),
            draft=self._editable(prompt, model),
            servers=brief.servers,
        )
        files = self.drafts[-1].commit if self.drafts else self.base
        key = digest(replace(brief, prompt=prompt), self.guard.briefing(), self.place.after, files)
        output = ROOMY * 2 ** min(2, sum(draft.answer.cut_off for draft in self.drafts))
        call = AgentCall(
            self.session, self.place, self.guard, request, key, why, output, bool(files)
        )
        return self._draft(round, await call.answer(), call.commit)

    def _editable(self, prompt: str, model: Model) -> str | None:
        """A model that costs nothing saves nothing by edits, and is often too small for them."""
        pays = model.price != FREE or self.session.ledger.pretend
        if not (pays and self.drafts and self.drafts[-1].well_formed):
            return None
        return edits.editable(self.drafts[-1].value, prompt)

    def _draft(self, round: int, answer: Answer, commit: str | None) -> Draft:
        return Draft(round, answer, answers.value_of(answer, self.job.brief.schema), commit)

    async def _check(self, draft: Draft) -> None:
        schema, words = self.job.brief.schema, self.place.limits.words
        if fault := answers.fault(draft.answer, draft.value, schema, words):
            draft.faults.append(fault)
            return
        draft.well_formed = True
        for number, check in enumerate(self.job.checks, 1):
            place = self.place.child(f"round{draft.round}/check{number}")
            job = Check(check.work, draft.value, self.drafts[0].round, draft.commit)
            record = await perform(self.session, place, job)
            self._pass_on_pause(record)
            if not record.succeeded:
                raise StepFailed(f"Its check could not run: {record.error}")
            if record.value:
                (draft.doubts if check.optional else draft.faults).append(record.value)
        await self.place.workspace.restore(draft.commit)  # tests leave files behind

    async def _judge(self, panel: Panel, draft: Draft) -> Verdict:
        work = draft.quoted()
        if draft.commit:
            work += f"\n\n<diff>\n{trim(await self.place.workspace.diff(), MAX_DIFF)}\n</diff>"
        return await panel.judge(partial(self._consult, draft.round), self.job.brief.prompt, work)

    async def _consult(self, round: int, briefs: Iterable[Brief]) -> list[StepRecord]:
        """Run a panel's members side by side, each as a small agent step of its own."""
        place = self.place.child(f"round{round}")
        place = replace(place, limits=replace(place.limits, words=None))
        records = await together(
            perform(self.session, place.child(brief.name), AgentJob(brief, rework=MEMBER_REWORK))
            for brief in briefs
        )
        self._pass_on_pause(*records)
        cut = (it.path for it in records if f"{it.path}: {SHORTENED}" in it.notes)
        self.shortened.update(path.rpartition("/")[2] for path in cut)
        return records

    def _pass_on_pause(self, *records: StepRecord) -> None:
        if any(record.outcome == "paused" for record in records):
            self.session.check_halt()
            raise self.session.pauses[-1].with_traceback(None)

    async def _rework_prompt(self, draft: Draft) -> str:
        feedback, task = draft.feedback, self.job.brief.prompt
        if self.job.panel and draft.verdict and draft.verdict.feedback:
            consult = partial(self._consult, draft.round)
            merged = await self.job.panel.merge(consult, task, draft.verdict.feedback)
            feedback = "\n\n".join([*draft.doubts, merged])
        files = " Your changes to the files are still in place." if self.job.brief.writes else ""
        return (
            f"{task}\n\n{draft.quoted()}\n\n<feedback>\n{feedback}\n</feedback>\n\n"
            f"Your draft was sent back.{files} Act on the feedback, keep what was good, and give "
            "the whole answer again."
        )

    async def _conclude(self, *notes: str) -> StepRecord:
        known = self.earlier.details.get("rounds", ())
        rounds = [it for it in known if it["round"] < self.drafts[0].round]
        rounds += [draft.summary() for draft in self.drafts]
        if not (sound := [draft for draft in self.drafts if not draft.fault]):
            return self.drafts[-1].failure(rounds, self.base)
        best = max(sound, key=Draft.rank)
        await self.place.workspace.restore(best.commit)
        notes += (
            *answers.shortcomings(self.tools, self.guard.uses, as_text(best.value)),
            *best.notes(),
            *(f"{member}: {SHORTENED}" for member in sorted(self.shortened)),
        )
        if self.tools != self.job.brief.tools:
            notes += ("ungrounded: it ran without WebSearch, as no search back end is set",)
        score = best.verdict.mean if best.verdict else None
        if self.job.brief.schema is VERDICT:
            score = best.value["score"]
        return success(self.place, best.value, notes, rounds=rounds, round=best.round, score=score)
