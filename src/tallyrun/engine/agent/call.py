"""One agent call: a slot, a meter and a time limit around the runtime, and the only retries."""

import asyncio
import json
import random
import sys
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from tallyrun.engine.agent import edits
from tallyrun.engine.events import CallEnded, CallStarted, Notice
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import LEAST, Meter
from tallyrun.engine.limits.slots import Slot
from tallyrun.engine.state import Frame, RunState
from tallyrun.runtimes.protocol import Answer, CallFailed, Pause, Request, ToolUse, Transient
from tallyrun.store import spending
from tallyrun.store.records import CallOutcome, CallRecord
from tallyrun.util.secrets import LONG, Mask

RETRIES = 6
LONGEST_WAIT = 300  # seconds; a longer retry-after pauses the run instead


class _Silent(Transient):
    """The time ran out with no sign of life."""


class _Cramped(Transient):
    """The answer hit an output limit that was lowered to fit the cap."""


@dataclass
class AgentCall:
    state: RunState
    frame: Frame
    guard: Guard
    request: Request
    key: str
    why: str
    most_output: int
    commits: bool  # it writes in a worktree
    least_output: int = LEAST
    commit: str | None = None
    edit_error: edits.EditError | None = None  # why its edits were refused

    async def answer(self) -> Answer:
        """The stored answer if there is one, else a new one."""
        before, stored, executor = len(self.guard.uses), self._stored(), self.state.executor
        if executor and executor.takes(self):
            await executor.make(self)
            stored = self._stored()
        for call in stored:
            if self.commits and not call.commit_id:
                continue  # what its tools changed was set aside
            await self.frame.workspace.restore(call.commit_id)
            self.commit = call.commit_id
            self.guard.recall(ToolUse(**use) for use in call.tools)
            if call.outcome == "answered" and call.answer:
                return Answer(**call.answer)
        return await self._new_answer(before)

    async def _new_answer(self, before: int) -> Answer:
        """`before` counts the step's tool calls in earlier rounds."""
        self.guard.turns = 0
        if not self.state.payer:
            await self.state.find_payer()
        failures: list[Transient] = []
        while True:
            done = len(self.guard.uses)
            try:
                return await self._launch(_carry_on(self._asked(), self.guard.uses[before:]))
            except edits.EditError as edit_error:
                if self.edit_error:
                    raise CallFailed(f"Its edits could not be used. {edit_error}") from None
                self.edit_error = edit_error  # it is asked once more, and loses no round
                self.guard.turns = 0
            except _Cramped:
                self.guard.turns = max(0, self.guard.turns - 1)
            except Transient as error:
                if error.wait != 0 or len(self.guard.uses) == done:  # else it only used its share
                    self.guard.turns = max(0, self.guard.turns - 1)
                    failures.append(error)
                    await self._back_off(failures)

    def _asked(self) -> Request:
        if self.edit_error:
            return edits.insist(self.request, self.edit_error)
        return edits.invite(self.request)

    def _stored(self) -> list[CallRecord]:
        journal, this = self.state.journal, (self.request.path, self.request.round, self.key)
        if (ancestor := self.state.ancestor) and not journal.calls(*this):
            with journal.lease.transaction(synced=False) as db:
                ancestor.copy_call(db, journal.run, *this)
        return journal.calls(*this)

    async def _back_off(self, failures: list[Transient]) -> None:
        error = failures[-1]
        if len(failures) > RETRIES or sum(isinstance(it, _Silent) for it in failures) > 1:
            raise CallFailed(f"{error} Gave up after {len(failures)} tries.")
        wait = error.wait
        if wait is None:
            wait = 2 ** (len(failures) - 1) * random.uniform(0.75, 1.25)
        self.state.emit(Notice(f"{self.frame.path}: {error} Trying again in {wait:.0f} s."))
        await asyncio.sleep(wait)

    async def _launch(self, request: Request) -> Answer:
        state = self.state
        # A context file may hold a secret. A short one is left, as it could be any word here.
        system, prompt = state.mask((request.system, request.prompt), shortest=LONG)
        request = replace(request, system=system, prompt=prompt)
        async with AsyncExitStack() as held:
            share = held.enter_context(state.prompt_cache.join(request))
            for gate in self.frame.gates:
                await held.enter_async_context(gate)
            slot = await held.enter_async_context(state.slots.take(partial(self._open, request)))
            if shared := share():
                held.callback(shared.cached)  # nobody waits for one that has failed
                request = replace(request, shared=shared)
            try:
                answer = await self._recorded(request, slot)
            except Pause as pause:
                raise self._paused(pause) from None
            except Transient as error:
                if error.throttled:
                    state.slots.throttle()
                if (error.wait or 0) > LONGEST_WAIT:
                    until = time.time() + (error.wait or 0)
                    raise self._paused(Pause("quota", str(error), until=until)) from None
                raise
        state.slots.recover()
        return answer

    def _paused(self, pause: Pause) -> Pause:
        """Make it known before the slot is free, here and to the payer's other runs."""
        self.state.pause(pause)
        self._pause_payer(pause)
        return pause

    def _pause_payer(self, pause: Pause) -> None:
        if pause.reason == "quota" and pause.until:
            self.state.journal.pause_payer(self.state.payer, pause.until, str(pause))

    def _open(self, request: Request, db: Connection) -> CallRecord:
        """A slot is free: store the call, unless nothing more may start."""
        self.state.check_halt()
        if limited := spending.quota_pause(db, self.state.payer):
            self.state.pause(pause := Pause("quota", limited[1], until=limited[0]))
            raise pause
        call = CallRecord(
            path=request.path,
            round=request.round,
            key=self.key,
            agent=request.agent,
            model=request.model.id,
            why=self.why,
            system=self.state.mask(request.system),
            prompt=self.state.mask(request.prompt),
            started=time.time(),
        )
        return self.state.journal.open_call(db, call)

    async def _recorded(self, request: Request, slot: Slot[CallRecord]) -> Answer:
        state, call = self.state, slot.use
        output = range(self.least_output, self.most_output + 1)
        meter = Meter(state.ledger, slot.ticket, call, request.model, self.frame.caps, output)
        before = len(self.guard.uses)
        end: dict[str, Any] = {}
        try:
            state.emit(CallStarted(call))
            answer = await self._committed(request, meter)
            answer = replace(answer, text=state.mask(answer.text), data=state.mask(answer.data))
            end.update(outcome="answered", answer=vars(answer))
            if answer.cut_off and meter.limit and meter.limit < self.most_output:
                self.least_output = min(self.most_output, 4 * meter.limit)
                raise _Cramped(f"Cut off at {meter.limit} tokens, all that the cap left room for.")
            answer = edits.whole(answer, self.request, invited=not self.edit_error)
            end.update(answer=vars(answer))
            return answer
        except BaseException as error:
            error.args = state.mask(error.args)  # a server may quote the key that it was sent
            end.update(outcome=_ending(error), error=str(error) or None)
            raise
        finally:
            self.guard.call_ended()
            tools = [_stored_use(use, state.mask) for use in self.guard.uses[before:]]
            end.update(output_limit=meter.limit, tools=tools, commit_id=self.commit)
            call = replace(call, model=meter.model.id, ended=time.time(), **end)
            meter.close()
            if meter.pause:
                self._pause_payer(meter.pause)
            leaving = call.outcome == "answered"  # any other ending must be known to others first
            state.journal.close_call(call, slot.ticket if leaving else None)
            slot.left = leaving
            state.emit(CallEnded(call, meter.spend))

    async def _committed(self, request: Request, meter: Meter) -> Answer:
        """The files are committed before the call is stored, so a stored call always has them."""
        self.commit = None
        try:
            return await self._timed(request, meter)
        finally:
            if self.commits and not isinstance(sys.exception(), asyncio.CancelledError):
                self.commit = await self.frame.workspace.commit(
                    f"{request.path}, round {request.round}"
                )

    async def _timed(self, request: Request, meter: Meter) -> Answer:
        seconds, before = self.frame.limits.timeout, len(self.guard.uses)
        try:
            async with asyncio.timeout(seconds) as meter.deadline:
                return await self.state.runtime.call(request, self.guard, meter)
        except TimeoutError:
            cause = f"No answer within its timeout of {seconds:g} s."
            if len(self.guard.uses) == before:
                raise _Silent(cause) from None
            raise CallFailed(f"{cause} Raise `limits.timeout`, or narrow the task.") from None


def _stored_use(use: ToolUse, mask: Mask) -> dict[str, Any]:
    return {**mask(vars(use)), "name": use.name, "outcome": use.outcome}


def _ending(error: BaseException) -> CallOutcome:
    if isinstance(error, Transient | edits.EditError):
        return "retried"
    if isinstance(error, Pause):
        return "paused"
    return "failed" if isinstance(error, Exception) else "interrupted"


def _carry_on(request: Request, uses: Sequence[ToolUse]) -> Request:
    """Hand a relaunched agent what its tools already returned, so that it need not start over."""
    if not uses:
        return request
    done = "\n".join(
        f"<tool_call>{use.name} {json.dumps(use.arguments, ensure_ascii=False)}</tool_call>\n"
        f"<tool_result>{use.result}</tool_result>"
        for use in uses
    )
    intro = (
        "You began this task and were interrupted. Go on from these results; do not repeat them."
    )
    return replace(request, prompt=f"{request.prompt}\n\n{intro}\n{done}")
