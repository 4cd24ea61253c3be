"""The agent that writes a step's drafts: its tools, its guard, and each round's call."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tallyrun.documents.media import Attachment
from tallyrun.engine.agent.drafts import Draft
from tallyrun.engine.agent.task import AgentTask, route
from tallyrun.engine.calls import edits
from tallyrun.engine.calls.call import AgentCall, FollowUp
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import DEFAULT_OUTPUT
from tallyrun.engine.state import RunState
from tallyrun.runtimes.prices import FREE
from tallyrun.runtimes.protocol import Answer, Entry, Model, Request


@dataclass
class Author:
    task: AgentTask
    state: RunState
    frame: Frame
    attached: tuple[Attachment, ...]
    continues: FollowUp | None  # another step's conversation
    system: str = ""
    unmasked: dict[tuple[str, int], Sequence[Entry]] = field(default_factory=dict)  # see AgentCall

    def __post_init__(self) -> None:
        task, frame = self.task, self.frame
        self.agents = frame.executor.agents
        self.runtime = self.agents.runtimes[task.runtime]
        offered = self.runtime.can_search
        self.tools = tuple(tool for tool in task.tools if tool != "WebSearch" or offered())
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
        offline, agents = self.runtime.capabilities.scripted, self.agents
        self.guard = Guard(
            self.tools, limits, access(limits), agents.searches, offline, agents.ledger.check_stop
        )
        self._context_access = access(EffectiveLimits(files=(("**", *task.context),)))

    async def read_context(self) -> None:
        """A document may take seconds to read, so that is done in a thread.

        Siblings wait for the same read. They then start together, and can share a prompt cache.
        """
        task, reading = self.task, self.state.reading_context
        system = partial(task.system, self.guard, self._context_access)
        if not task.context:
            self.system = system()
            return
        files = tuple((it, type(it)) for it in task.context)  # the type says if it is trusted
        step = re.sub(r"\[\d+\]$", "", self.frame.path)  # another step may need a newer version
        key = step, self.frame.workspace, task.body, files, self.guard.briefing()
        if key not in reading:
            reading[key] = asyncio.ensure_future(asyncio.to_thread(system))
            reading[key].add_done_callback(lambda _: reading.pop(key))
        self.system = await asyncio.shield(reading[key])

    def call(
        self,
        round: int,
        prompt: str,
        follows: FollowUp | None,
        drafts: Sequence[Draft],
        files: str | None,
        returned: Any,
    ) -> AgentCall:
        """`files` is the commit to start from, and `returned` a draft that may be edited."""
        task = self.task
        failed = any(draft.fault for draft in drafts)
        tier, why = route(task.model, task.tools, reviewing=task.reviewing, failed=failed)
        model = self.runtime.model(tier)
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
            draft=self._editable(returned, prompt, model),
            servers=task.servers,
            attachments=self.attached,
            env=task.env,
            limits_files=bool(self.guard.limits.files),
        )
        key = digest(replace(task, prompt=prompt), self.guard.briefing(), self.frame.after, files)
        key = digest(key, contents_of(self.attached)) if self.attached else key
        key = digest(key, self.continues) if self.continues else key
        output = DEFAULT_OUTPUT * 2 ** min(2, sum(draft.answer.cut_off for draft in drafts))
        frame = self.frame
        return AgentCall(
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
            runtime=self.agents.runtimes.name(task.runtime),
        )

    async def answer(self, call: AgentCall) -> Answer:
        frame, first = self.frame, call.request.round == 1 and not call.follows
        scripted = self.runtime.capabilities.scripted  # a script answers each item
        if frame.groups and first and not (scripted or self.agents.stored(call)):
            await frame.groups.join(call)
        return await frame.executor.call_agent(call)

    def _editable(self, returned: Any, prompt: str, model: Model) -> str | None:
        """A model that costs nothing saves nothing by edits, and is often too small for them."""
        pays = model.price != FREE or self.agents.ledger.pretend
        return edits.editable(returned, prompt) if pays and returned else None


def contents_of(attached: Iterable[Attachment]) -> str:
    return digest(*((it.name, it.digest) for it in attached))
