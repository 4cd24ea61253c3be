"""Making agent calls on this machine: stored answers, slots, metering, and the only retries."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from tallyrun.engine.calls import edits, retries
from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.calls.prompt_cache import PromptCache
from tallyrun.engine.events import CallEnded, CallStarted, Notice
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import Ledger, Meter
from tallyrun.engine.limits.search_cache import SearchCache
from tallyrun.engine.limits.slots import Slot, Slots
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import (
    Answer,
    CallFailed,
    Pause,
    Request,
    Runtime,
    ToolUse,
    Transient,
)
from tallyrun.store import spending
from tallyrun.store.records import CallOutcome, CallRecord
from tallyrun.util.secrets import LONG, Mask

LONGEST_WAIT = 300  # seconds; a longer retry-after pauses the run instead


class _OutputLimitTooLow(Transient):
    """The answer hit an output limit that was lowered to fit the cap."""


class AgentCaller:
    """Holds what a run's calls share: the runtime, the slots, the ledger and two caches."""

    def __init__(self, state: RunState, runtime: Runtime) -> None:
        lease, settings = state.journal.lease, state.settings
        scripted = runtime.capabilities.scripted
        self.runtime = runtime
        self.searches = None if scripted else SearchCache()  # a script has a result for each
        self._state = state
        self._slots = Slots(lease, settings.concurrency, state.emit)
        self.ledger = Ledger(lease, self._slots, settings.day_usd, state.emit, scripted)
        self._prompt_cache = PromptCache(runtime.capabilities.tool_size)
        self._payer = ""
        self._finding_payer = asyncio.Lock()

    async def find_payer(self) -> None:
        """Find out who pays for this process's calls. Raises Pause if nobody can."""
        state = self._state
        async with self._finding_payer:
            if not self._payer:
                payer = await self.runtime.payer()
                self._payer = f"{state.run.runtime}: {payer}"
                state.journal.update(payer=payer)
                state.emit(Notice(f"Runtime {state.run.runtime}, paid by {payer}."))

    def stored(self, call: AgentCall) -> list[CallRecord]:
        """Its earlier attempts, in this run or else in the one that this was made from."""
        journal = self._state.journal
        if (ancestor := self._state.ancestor) and not journal.calls(*call.identity):
            with journal.lease.transaction(synced=False) as db:
                ancestor.copy_call(db, journal.run, *call.identity)
        return journal.calls(*call.identity)

    async def answer(self, call: AgentCall) -> Answer:
        """The stored answer if there is one. Otherwise, attempts until one ends the call."""
        guard, earlier_rounds = call.guard, len(call.guard.uses)
        if stored := await self._replay(call):
            return stored
        await self.find_payer()
        guard.turns = 0
        failures: list[Transient] = []
        while True:
            done = len(guard.uses)
            try:
                return await self._attempt(call, guard.uses[earlier_rounds:])
            except edits.EditError as error:
                if call.edit_error:
                    raise CallFailed(f"Its edits could not be used. {error}") from None
                call.edit_error = error  # it is asked once more, and loses no round
                guard.turns = 0
            except _OutputLimitTooLow:
                guard.turns = max(0, guard.turns - 1)
            except Transient as error:
                if error.wait != 0 or len(guard.uses) == done:  # else it only used its share
                    guard.turns = max(0, guard.turns - 1)
                    failures.append(error)
                    await self._back_off(call, failures)

    async def _replay(self, call: AgentCall) -> Answer | None:
        """Restore the files and tool calls of earlier attempts, and give the answer if any."""
        for record in self.stored(call):
            if call.commits and not record.commit_id:
                continue  # its changes to the files were not kept
            await call.workspace.restore(record.commit_id)
            call.commit = record.commit_id
            call.guard.recall(ToolUse(**use) for use in record.tools)
            if record.outcome == "answered" and record.answer:
                return Answer(**record.answer)
        return None

    async def _attempt(self, call: AgentCall, done: Sequence[ToolUse]) -> Answer:
        mask = self._state.mask
        async with (
            self._slot(call, self._request(call, done)) as (request, slot),
            self._recording(call, slot) as meter,
        ):
            async with _committing(call), _time_limit(call.guard, meter):
                answer = await self.runtime.call(request, call.guard, meter)
            answer = replace(answer, text=mask(answer.text), data=mask(answer.data))
            slot.use = replace(slot.use, answer=vars(answer))  # kept even if it cannot be used
            if answer.cut_off and meter.limit and meter.limit < call.max_output:
                call.min_output = min(call.max_output, 4 * meter.limit)
                raise _OutputLimitTooLow(
                    f"Cut off at {meter.limit} tokens, all that the cap left room for."
                )
            answer = edits.whole(answer, call.request, invited=not call.edit_error)
            answer = replace(answer, last_turn=call.guard.on_last_turn)
            slot.use = replace(slot.use, answer=vars(answer))
        return answer

    def _request(self, call: AgentCall, done: Sequence[ToolUse]) -> Request:
        error = call.edit_error
        request = edits.insist(call.request, error) if error else edits.invite(call.request)
        request = _with_results(request, done)
        # A context file may hold a secret. A short one is left, as it could be any word here.
        system, prompt = self._state.mask((request.system, request.prompt), shortest=LONG)
        return replace(request, system=system, prompt=prompt)

    @asynccontextmanager
    async def _slot(
        self, call: AgentCall, request: Request
    ) -> AsyncIterator[tuple[Request, Slot[CallRecord]]]:
        """Hold a slot. A pause is made known before the slot is free, so nothing else starts."""
        async with AsyncExitStack() as held:
            shared_prefix = held.enter_context(self._prompt_cache.join(request))
            for gate in call.gates:
                await held.enter_async_context(gate)
            opening = partial(self._open, call, request)
            slot = await held.enter_async_context(self._slots.take(opening))
            if shared := shared_prefix():
                held.callback(shared.cached)  # nobody waits for a call that has failed
                request = replace(request, shared=shared)
            try:
                yield request, slot
            except Pause as pause:
                raise self._pause(pause) from None
            except Transient as error:
                if error.throttled:
                    self._slots.throttle()
                if (error.wait or 0) > LONGEST_WAIT:
                    until = time.time() + (error.wait or 0)
                    raise self._pause(Pause("quota", str(error), until=until)) from None
                raise
        self._slots.recover()

    def _open(self, call: AgentCall, request: Request, db: Connection) -> CallRecord:
        """A slot is free: store the attempt, unless nothing more may start."""
        state = self._state
        state.check_halt()
        if limited := spending.quota_pause(db, self._payer):
            state.pause(pause := Pause("quota", limited[1], until=limited[0]))
            raise pause
        record = CallRecord(
            path=request.path,
            round=request.round,
            key=call.key,
            agent=request.agent,
            model=request.model.id,
            why=call.why,
            system=state.mask(request.system),
            prompt=state.mask(request.prompt),
            started=time.time(),
        )
        return state.journal.open_call(db, record)

    @asynccontextmanager
    async def _recording(self, call: AgentCall, slot: Slot[CallRecord]) -> AsyncIterator[Meter]:
        """Meter an attempt, and store it however it ends."""
        state, before = self._state, len(call.guard.uses)
        output = range(call.min_output, call.max_output + 1)
        meter = Meter(self.ledger, slot.ticket, slot.use, call.request.model, call.caps, output)
        try:
            state.emit(CallStarted(slot.use))
            yield meter
            slot.use = replace(slot.use, outcome="answered")
        except BaseException as error:
            error.args = state.mask(error.args)  # a server may quote the key that it was sent
            slot.use = replace(slot.use, outcome=_outcome_of(error), error=str(error) or None)
            raise
        finally:
            call.guard.call_ended()
            record = replace(
                slot.use,
                model=meter.model.id,
                ended=time.time(),
                output_limit=meter.limit,
                tools=[_stored_use(use, state.mask) for use in call.guard.uses[before:]],
                commit_id=call.commit,
            )
            meter.close()
            if meter.pause:
                self._pause_payer(meter.pause)
            # After any other outcome, the slot is kept until the run knows of it.
            leaving = record.outcome == "answered"
            state.journal.close_call(record, slot.ticket if leaving else None)
            slot.left = leaving
            state.emit(CallEnded(record, meter.spend))

    async def _back_off(self, call: AgentCall, failures: list[Transient]) -> None:
        error = failures[-1]
        if retries.used_up(failures):
            raise retries.give_up(failures, self.stored(call))
        wait = retries.delay(failures)
        self._state.emit(Notice(f"{call.request.path}: {error} Trying again in {wait:.0f} s."))
        await asyncio.sleep(wait)

    def _pause(self, pause: Pause) -> Pause:
        self._state.pause(pause)
        self._pause_payer(pause)
        return pause

    def _pause_payer(self, pause: Pause) -> None:
        """Other runs on the same account wait for its quota too."""
        if pause.reason == "quota" and pause.until:
            self._state.journal.pause_payer(self._payer, pause.until, str(pause))


@asynccontextmanager
async def _committing(call: AgentCall) -> AsyncIterator[None]:
    """The files are committed before the attempt is stored, so a stored one always has them."""
    call.commit, request = None, call.request
    try:
        yield
    finally:
        if call.commits and not isinstance(sys.exception(), asyncio.CancelledError):
            call.commit = await call.workspace.commit(f"{request.path}, round {request.round}")


@asynccontextmanager
async def _time_limit(guard: Guard, meter: Meter) -> AsyncIterator[None]:
    seconds, before = guard.limits.timeout, len(guard.uses)
    try:
        async with asyncio.timeout(seconds) as meter.deadline:
            yield
    except TimeoutError:
        cause = f"No answer within its timeout of {seconds:g} s."
        if len(guard.uses) == before:
            raise retries.NoResponse(cause) from None
        raise CallFailed(f"{cause} Raise `limits.timeout`, or narrow the task.") from None


def _stored_use(use: ToolUse, mask: Mask) -> dict[str, Any]:
    return {**mask(vars(replace(use, images=()))), "name": use.name, "outcome": use.outcome}


def _outcome_of(error: BaseException) -> CallOutcome:
    if isinstance(error, Transient | edits.EditError):
        return "retried"
    if isinstance(error, Pause):
        return "paused"
    return "failed" if isinstance(error, Exception) else "interrupted"


def _with_results(request: Request, uses: Sequence[ToolUse]) -> Request:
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
