"""A driver's side of agent calls that workers make: queueing them, and watching for their end."""

import asyncio
import secrets
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from tallyrun.cluster import messages, queues
from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.events import CallEnded, CallStarted, Charged
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import CallFailed
from tallyrun.store.database import retried
from tallyrun.store.records import CallRecord
from tallyrun.store.tables import calls

Identity = tuple[str, int, str]  # a call's path, round and key


@dataclass
class _Sent:
    identity: Identity
    seen: dict[int, str]  # the outcome of each attempt, as it was last reported
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Dispatch:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._store = state.journal.lease.store
        self._client = queues.client(self._store)
        # Enough that a freed slot finds the next call queued, and too few to starve other runs.
        self._room = asyncio.Semaphore(2 * state.settings.concurrency)
        self._sent: dict[str, _Sent] = {}  # by workflow
        self._open = asyncio.Event()
        self._inherited: dict[str, str] = {}  # workflows that an earlier driver left under way
        self._settled = asyncio.Event()
        self.wanted: set[str] = set()  # the paths of the steps that wait for a worker

    def open(self) -> None:
        """A worker has been seen, so the queues exist."""
        if not self._open.is_set():
            left = queues.unfinished_of(self._store, self._state.run.id)
            self._inherited = {id.rpartition("/")[0]: id for id in left}
            self._open.set()

    async def make(self, call: AgentCall) -> None:
        """Return when the answer is in the store, or raise what the call raised."""
        identity = call.identity
        self.wanted.add(call.request.path)
        try:
            await self._open.wait()
            while not _answered(stored := self._state.journal.calls(*identity)):
                sent = _Sent(
                    identity, {it.id: it.outcome for it in stored if it.outcome != "running"}
                )
                workflow = await self._send_and_wait(call, sent)
                if "answered" in sent.seen.values():
                    return
                messages.raise_error(await self._result(workflow))
        finally:
            self.wanted.discard(call.request.path)

    async def _send_and_wait(self, call: AgentCall, sent: _Sent) -> str:
        name = f"{self._state.run.id}/{digest(sent.identity)}"
        async with AsyncExitStack() as held:
            for gate in call.gates:
                await held.enter_async_context(gate)
            if not (workflow := self._inherited.pop(name, None)):
                # Wait until inherited calls are taken over, or `concurrency` would be exceeded.
                await self._settled.wait()
                await held.enter_async_context(self._room)
                self._state.check_halt(call.runtime)
                self._enqueue(
                    workflow := f"{name}/{secrets.token_hex(4)}", messages.pack(self._state, call)
                )
            self._sent[workflow] = sent
            held.callback(self._sent.pop, workflow)
            await sent.ended.wait()
        return workflow

    @retried
    def _enqueue(self, workflow: str, message: str) -> None:
        """Under the lease, so that a driver that has lost it queues nothing."""
        entry = queues.entry(queues.CALLS, "call", workflow_id=workflow)
        with self._state.journal.lease.transaction() as db:
            self._client.enqueue_in_transaction(db, entry, message)

    async def _result(self, workflow: str) -> str:
        with suppress(DBAPIError):  # then the call is sent again, and meets its error again
            for it in await self._client.list_workflows_async(
                workflow_ids=[workflow], load_input=False
            ):
                if it.status != "SUCCESS":
                    raise CallFailed(f"No worker could make this call: {it.error or it.status}.")
                return str(it.output)
        return messages.NO_ERROR

    def poll(self) -> None:
        """Two queries, however many calls are out."""
        if not self._open.is_set():
            return
        out = [*self._sent, *self._inherited.values()]
        live = queues.unfinished(self._store, out) if out else set()
        self._inherited = {name: id for name, id in self._inherited.items() if id in live}
        if not self._inherited:
            self._settled.set()
        if self._sent:
            self._emit_events()
        for workflow in self._sent.keys() - live:
            self._sent[workflow].ended.set()

    def _emit_events(self) -> None:
        """Emit the same events for workers' calls as for local ones."""
        by_call = {sent.identity: sent for sent in self._sent.values()}
        for id, outcome, path, round, key in self._attempts({path for path, _, _ in by_call}):
            if (sent := by_call.get((path, round, key))) and sent.seen.get(id) != outcome:
                for call in self._state.journal.calls(*sent.identity):
                    self._emit(sent, call)

    def _emit(self, sent: _Sent, call: CallRecord) -> None:
        emit, before = self._state.emit, sent.seen.get(call.id)
        sent.seen[call.id] = call.outcome
        if before is None:
            emit(CallStarted(call))
        if call.outcome not in ("running", before):
            spend = self._state.journal.spend(call.id)
            emit(Charged(call.path, spend))
            emit(CallEnded(call, spend))

    @retried
    def _attempts(self, paths: set[str]) -> list[tuple[int, str, str, int, str]]:
        columns = calls.c["id", "outcome", "path", "round", "key"]
        query = select(*columns).where(calls.c.run == self._state.run.id, calls.c.path.in_(paths))
        with self._store.transaction() as db:
            return [tuple(row) for row in db.execute(query)]


def _answered(stored: list[CallRecord]) -> bool:
    return any(call.outcome == "answered" for call in stored)
