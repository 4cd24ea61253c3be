"""A driver's side of agent calls that workers make: queueing them, and watching for their end."""

import asyncio
import secrets
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from tallyrun.cluster import messages, queues
from tallyrun.engine.agent.call import AgentCall
from tallyrun.engine.events import CallEnded, CallStarted, Charged
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import CallFailed
from tallyrun.store.database import retried
from tallyrun.store.records import CallRecord
from tallyrun.store.tables import calls

Which = tuple[str, int, str]  # a call's path, round and key


@dataclass
class _Sent:
    which: Which
    seen: dict[int, str]  # the outcome of each launch, as it was last told
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Dispatch:
    def __init__(self, state: RunState) -> None:
        self._session = state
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
            left = queues.unfinished_of(self._store, self._session.run.id)
            self._inherited = {id.rpartition("/")[0]: id for id in left}
            self._open.set()

    async def make(self, call: AgentCall) -> None:
        """Return when the answer is in the store, or raise what the call raised."""
        which = (call.request.path, call.request.round, call.key)
        self.wanted.add(call.request.path)
        try:
            await self._open.wait()
            while not _answered(stored := self._session.journal.calls(*which)):
                sent = _Sent(which, {it.id: it.outcome for it in stored if it.outcome != "running"})
                workflow = await self._see_through(call, sent)
                if "answered" in sent.seen.values():
                    return
                messages.raise_mishap(await self._ending(workflow))
        finally:
            self.wanted.discard(call.request.path)

    async def _see_through(self, call: AgentCall, sent: _Sent) -> str:
        name = f"{self._session.run.id}/{digest(sent.which)}"
        async with AsyncExitStack() as held:
            for gate in call.frame.gates:
                await held.enter_async_context(gate)
            if not (workflow := self._inherited.pop(name, None)):
                # Until they are taken over, inherited calls count against no `concurrency`.
                await self._settled.wait()
                await held.enter_async_context(self._room)
                self._session.check_halt()
                self._enqueue(workflow := f"{name}/{secrets.token_hex(4)}", messages.pack(call))
            self._sent[workflow] = sent
            held.callback(self._sent.pop, workflow)
            await sent.ended.wait()
        return workflow

    @retried
    def _enqueue(self, workflow: str, parcel: str) -> None:
        """Under the lease, so that a driver that was taken for dead queues nothing."""
        entry = queues.entry(queues.CALLS, "call", workflow_id=workflow)
        with self._session.journal.lease.transaction() as db:
            self._client.enqueue_in_transaction(db, entry, parcel)

    async def _ending(self, workflow: str) -> str:
        with suppress(DBAPIError):  # then the call is sent again, and meets its mishap again
            for it in await self._client.list_workflows_async(
                workflow_ids=[workflow], load_input=False
            ):
                if it.status != "SUCCESS":
                    raise CallFailed(f"No worker could make this call: {it.error or it.status}.")
                return str(it.output)
        return messages.NO_MISHAP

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
            self._tell_news()
        for workflow in self._sent.keys() - live:
            self._sent[workflow].ended.set()

    def _tell_news(self) -> None:
        """Watchers hear of these calls as they do of those made here."""
        by_call = {sent.which: sent for sent in self._sent.values()}
        for id, outcome, path, round, key in self._launches({path for path, _, _ in by_call}):
            if (sent := by_call.get((path, round, key))) and sent.seen.get(id) != outcome:
                for call in self._session.journal.calls(*sent.which):
                    self._tell(sent, call)

    def _tell(self, sent: _Sent, call: CallRecord) -> None:
        emit, before = self._session.emit, sent.seen.get(call.id)
        sent.seen[call.id] = call.outcome
        if before is None:
            emit(CallStarted(call))
        if call.outcome not in ("running", before):
            spend = self._session.journal.spend(call.id)
            emit(Charged(call.path, spend))
            emit(CallEnded(call, spend))

    @retried
    def _launches(self, paths: set[str]) -> list[tuple[int, str, str, int, str]]:
        columns = calls.c["id", "outcome", "path", "round", "key"]
        query = select(*columns).where(calls.c.run == self._session.run.id, calls.c.path.in_(paths))
        with self._store.transaction() as db:
            return [tuple(row) for row in db.execute(query)]


def _answered(stored: list[CallRecord]) -> bool:
    return any(call.outcome == "answered" for call in stored)
