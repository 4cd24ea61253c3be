"""Making agent calls on this machine: stored answers, slots, metering, and the only retries."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from tallyrun.engine.batches.batcher import Batcher, Queue
from tallyrun.engine.calls import edits, retries
from tallyrun.engine.calls.call import AgentCall, FollowUp
from tallyrun.engine.calls.history import History, with_text_before_last_call
from tallyrun.engine.calls.prompt_cache import PromptCache
from tallyrun.engine.calls.recorder import Recorder
from tallyrun.engine.calls.recovery import recover
from tallyrun.engine.calls.start import Start, plan
from tallyrun.engine.events import CallEnded, CallStarted, Notice
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import Ledger, Meter
from tallyrun.engine.limits.search_cache import SearchCache
from tallyrun.engine.limits.slots import Slot, Slots
from tallyrun.engine.state import RunState
from tallyrun.runtimes import Runtimes, describe_payers
from tallyrun.runtimes.protocol import (
    Answer,
    CallFailed,
    CannotContinue,
    Pause,
    Request,
    Runtime,
    Transient,
)
from tallyrun.store import spending
from tallyrun.store.records import CallOutcome, CallRecord

LONGEST_WAIT = 300  # seconds; a longer retry-after pauses the run instead


class _OutputLimitTooLow(Transient):
    """The answer hit an output limit that was lowered to fit the cap."""


class AgentCaller:
    """Holds what a run's calls share: the runtimes, the slots, the ledger and two caches."""

    def __init__(self, state: RunState, runtime: Runtime) -> None:
        lease, settings = state.journal.lease, state.settings
        scripted = runtime.capabilities.scripted
        self.runtimes = Runtimes(runtime)
        self.searches: SearchCache | None = None
        if settings.search.reuse_minutes and not scripted:  # a script has a result for each
            self.searches = SearchCache(lease.store, state.run, settings.search, state.mask)
        self._state = state
        self._slots = Slots(lease, settings.concurrency, state.emit)
        self.ledger = Ledger(lease, self._slots, settings.day_usd, state.emit, scripted)
        self.batcher = Batcher(state, self.ledger)
        self._prompt_caches: dict[str, PromptCache] = {}
        self._payers: dict[str, str] = {}  # by runtime
        self._finding_payer = asyncio.Lock()

    async def find_payer(self, name: str) -> None:
        """Find out who pays for this process's calls on a runtime. Raises Pause if nobody can."""
        state, runtime = self._state, self.runtimes[name]
        async with self._finding_payer:
            if name not in self._payers:
                payer = self._payers[name] = await runtime.payer()
                self._prompt_caches[name] = PromptCache(runtime.capabilities.tool_size)
                state.journal.update(payer=describe_payers(self._payers, state.run.runtime))
                state.emit(Notice(f"Runtime {name}, paid by {payer}."))

    def stored(self, call: AgentCall) -> list[CallRecord]:
        """Its earlier attempts, in this run or else in the one that this was made from."""
        journal, ancestor = self._state.journal, self._state.ancestor
        if ancestor and not (self._state.revision or journal.calls(*call.identity)):
            with journal.lease.transaction(synced=False) as db:
                ancestor.copy_call(db, journal.run, *call.identity)
        return journal.calls(*call.identity)

    async def answer(self, call: AgentCall) -> Answer:
        """The stored answer if there is one. Otherwise, attempts until one ends the call."""
        if stored := await self._replay(call):
            return stored
        self.batcher.check_waiting(call.identity)
        await self.find_payer(call.runtime)
        try:
            return await self._attempts(call)
        except Pause as pause:
            pause.runtime = pause.runtime or call.runtime
            raise

    async def _attempts(self, call: AgentCall) -> Answer:
        guard = call.guard
        history, others = await recover(self._state, call)
        guard.recall(it.use for it in history.done(history.own))
        guard.turns = history.turns if history.under_way else 0
        can_continue = continues = self.runtimes[call.runtime].capabilities.continues
        failures: list[Transient] = []
        while True:
            done = len(guard.uses)
            start = plan(self._state, call, history, others, can_continue=can_continue)
            can_continue = continues
            try:
                return await self._attempt(call, start, history)
            except CannotContinue as error:
                if not start.entries:
                    raise CallFailed(str(error)) from None
                can_continue, guard.turns = False, 0
            except edits.EditError as error:
                if call.edit_error:
                    raise CallFailed(f"Its edits could not be used. {error}") from None
                call.edit_error = error  # it is asked once more, and loses no round
                call.follows = FollowUp(call.attempt or "", "", required=bool(start.entries))
                guard.turns = 0
            except _OutputLimitTooLow:
                guard.turns = max(0, guard.turns - 1)
            except Transient as error:
                if can_continue and len(guard.uses) > done:
                    failures.clear()  # it has made progress since, and has lost none
                if error.wait != 0 or len(guard.uses) == done:  # else it only used its share
                    guard.turns = max(0, guard.turns - 1)
                    failures.append(error)
                    await self._back_off(call, failures)
            history, others = await recover(self._state, call)

    async def _replay(self, call: AgentCall) -> Answer | None:
        """The stored answer, if any, with the files and the tool calls that led to it."""
        stored = self.stored(call)
        call.attempt = stored[-1].attempt if stored else None
        for count, record in enumerate(stored, 1):
            if record.outcome == "answered" and record.answer:
                history = History(stored[:count], stored[:count], call.commits)
                await call.workspace.restore(record.commit_id)
                call.commit, call.attempt = record.commit_id, record.attempt
                call.guard.recall(it.use for it in history.done(history.own))
                return Answer(**record.answer)
        return None

    async def _attempt(self, call: AgentCall, start: Start, history: History) -> Answer:
        mask = self._state.mask
        async with (
            self._slot(call, start) as (request, slot),
            self._recording(call, start, slot) as (meter, recorder),
        ):
            queue = self._batch_queue(call, slot.use, meter, history)
            request = replace(request, conversation=recorder, batch=queue)
            async with _committing(call), _time_limit(call.guard, meter):
                answer = await self.runtimes[call.runtime].call(request, call.guard, meter)
            if start.entries and not recorder.events:  # its answer was stored already
                await recorder.save(complete=True)
            earlier = (it for each in history.own if start.entries for it in each.events)
            answer = with_text_before_last_call(answer, [*earlier, *recorder.events], request)
            answer = replace(answer, text=mask(answer.text), data=mask(answer.data))
            slot.use = replace(slot.use, answer=vars(answer))  # kept even if it cannot be used
            if answer.cut_off and meter.limit and meter.limit < call.max_output:
                call.min_output = min(call.max_output, 4 * meter.limit)
                raise _OutputLimitTooLow(
                    f"Cut off at {meter.limit} tokens, all that the cap left room for."
                )
            asked = replace(call.request, draft=request.draft)
            answer = edits.whole(answer, asked, invited=not call.edit_error)
            answer = replace(answer, last_turn=call.guard.on_last_turn)
            slot.use = replace(slot.use, answer=vars(answer))
        return answer

    def _batch_queue(
        self, call: AgentCall, record: CallRecord, meter: Meter, history: History
    ) -> Queue | None:
        if not self.batcher.plan:
            return None
        cut_off = (it.output_limit or 0 for it in history.own if (it.answer or {}).get("cut_off"))
        least = max(call.min_output, min(call.max_output, 4 * max(cut_off, default=0)))
        runtime, output = self.runtimes[call.runtime], range(least, call.max_output + 1)
        return Queue(self.batcher, runtime, call.request, record, call.caps, meter, output)

    @asynccontextmanager
    async def _slot(
        self, call: AgentCall, start: Start
    ) -> AsyncIterator[tuple[Request, Slot[CallRecord]]]:
        """Hold a slot. A pause is made known before the slot is free, so nothing else starts."""
        request = start.request
        async with AsyncExitStack() as held:
            shared_prefix = held.enter_context(self._prompt_caches[call.runtime].join(request))
            for gate in call.gates:
                await held.enter_async_context(gate)
            opening = partial(self._open, call, start)
            slot = await held.enter_async_context(self._slots.take(opening))
            # A first request that an earlier batch had no room for is stored already.
            first = not start.entries or (self.batcher.plan and call.guard.turns <= 1)
            if first and (shared := shared_prefix()):
                held.callback(shared.cached)  # nobody waits for a call that has failed
                request = replace(request, shared=shared)
            try:
                yield request, slot
            except Pause as pause:
                raise self._pause(call, pause) from None
            except Transient as error:
                if error.throttled:
                    self._slots.throttle()
                if (error.wait or 0) > LONGEST_WAIT:
                    until = time.time() + (error.wait or 0)
                    raise self._pause(call, Pause("quota", str(error), until=until)) from None
                raise
        self._slots.recover()

    def _open(self, call: AgentCall, start: Start, db: Connection) -> CallRecord:
        """A slot is free: store the attempt, unless nothing more may start."""
        state, request = self._state, start.request
        state.check_halt(call.runtime)
        if limited := spending.quota_pause(db, self._payer_of(call)):
            state.pause(pause := Pause("quota", limited[1], until=limited[0], runtime=call.runtime))
            raise pause
        record = CallRecord(
            path=request.path,
            round=request.round,
            key=call.key,
            parent=start.parent,
            agent=request.agent,
            model=request.model.id,
            why=call.why,
            system=state.mask(request.system),
            prompt=state.mask(request.prompt),
            started=time.time(),
        )
        return state.journal.open_call(db, record)

    @asynccontextmanager
    async def _recording(
        self, call: AgentCall, start: Start, slot: Slot[CallRecord]
    ) -> AsyncIterator[tuple[Meter, Recorder]]:
        """Meter an attempt, and store it however it ends."""
        state, call.attempt = self._state, slot.use.attempt
        call.guard.log = recorder = Recorder(state, call, start, slot.use)
        output = range(call.min_output, call.max_output + 1)
        meter = Meter(self.ledger, slot.ticket, slot.use, call.request.model, call.caps, output)
        try:
            state.emit(CallStarted(slot.use))
            yield meter, recorder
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
                waited=meter.waited,
                output_limit=meter.limit,
                events=recorder.events,
                commit_id=call.commit,
            )
            meter.close()
            if meter.pause:
                self._pause_payer(call, meter.pause)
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

    def _pause(self, call: AgentCall, pause: Pause) -> Pause:
        pause.runtime = call.runtime
        self._state.pause(pause)
        self._pause_payer(call, pause)
        return pause

    def _pause_payer(self, call: AgentCall, pause: Pause) -> None:
        """Other runs on the same account wait for its quota too."""
        if pause.reason == "quota" and pause.until:
            self._state.journal.pause_payer(self._payer_of(call), pause.until, str(pause))

    def _payer_of(self, call: AgentCall) -> str:
        own = self.runtimes[call.runtime].payer_of(call.request.model)
        return f"{call.runtime}: {own or self._payers[call.runtime]}"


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


def _outcome_of(error: BaseException) -> CallOutcome:
    if isinstance(error, Transient | edits.EditError | CannotContinue):
        return "retried"
    if isinstance(error, Pause):
        return "paused"
    return "failed" if isinstance(error, Exception) else "interrupted"
