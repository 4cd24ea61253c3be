"""A run's batches. Requests are queued as steps reach them, and sent when no step can go on."""

import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from tallyrun.engine.batches import holds, timing, trials
from tallyrun.engine.batches.collector import Collector
from tallyrun.engine.batches.holds import Queued
from tallyrun.engine.events import Notice
from tallyrun.engine.limits.ledger import LOW_OUTPUT, Cap, Ledger, Meter
from tallyrun.engine.state import RunState
from tallyrun.runtimes.batching import BatchApi, Due, Encoded, NotSubmitted, Outcome, SharedPrefix
from tallyrun.runtimes.protocol import CallFailed, Pause, Request, Runtime, Transient
from tallyrun.store import batches, spending
from tallyrun.store.batches import BatchRecord, PrefixRecord, RequestRecord
from tallyrun.store.database import lock_writers, retried
from tallyrun.store.records import CallRecord
from tallyrun.util.text import counted


class Batcher:
    def __init__(self, state: RunState, ledger: Ledger) -> None:
        self.state = state
        self.plan = state.run.options.get("batch")
        self.queued: list[Queued] = []
        self.pause = Pause("batch", "It waits for a batch.")
        self.go_direct_now = False  # the run paused for a batch that there is no time for
        self._ledger = ledger
        self._collector = Collector(state.journal.lease, state.run, state.settings, state.emit)
        self._waiting: set[tuple[str, int, str]] = set()
        self._prefixes: dict[str, PrefixRecord] = {}
        self._given_up: set[str] = set()  # prefixes
        self._held_back = 0  # requests that wait for the results of a trial

    async def collect(self) -> None:
        """Before any step runs."""
        if self.plan:
            if self.plan["by"] and timing.is_direct(self.plan):
                self.state.emit(
                    Notice("Too little time is left for a batch, so requests go direct.")
                )
            await self._collector.collect(self._collector.open_batches())
            self._waiting = {(it.path, it.round, it.key) for it in self._collector.waiting()}
            self._prefixes = self._collector.prefixes()

    def pays(self, prefix: SharedPrefix, path: str) -> bool:
        past = self._prefixes.get(prefix.key)
        if past and trials.has_failed(past) and prefix.key not in self._given_up:
            self._given_up.add(prefix.key)
            why = "Batches miss the prompt cache too often to save money"
            remedy = "With `per_call`, they depend less on it."
            self.state.emit(Notice(f"{why}, so requests like {path} go direct. {remedy}"))
        return prefix.key not in self._given_up

    def check_waiting(self, identity: tuple[str, int, str]) -> None:
        if identity in self._waiting:
            raise self.pause.with_traceback(None)

    async def finish(self, *, paused: bool) -> None:
        """When no step can go on: send what is queued, and say what the run waits for."""
        if not self.plan or self._ledger.stop:
            return
        if not paused:
            await self._drop_unneeded()
            return
        if self.queued and self._has_time():
            await self._send()
        elif self.queued:
            self.go_direct_now = True
        if (sent := self._collector.open_batches()) or self.pause in self.state.pauses:
            self._announce(sent)

    def _has_time(self) -> bool:
        state = self.state
        if self.plan and self.plan["by"] and not timing.is_direct(self.plan):
            turns = sum(it.turns for it in self.queued)
            turns += sum(it.turns for it in self._collector.waiting())
            self.plan = timing.plan_for(self.plan["by"], turns, state.settings.concurrency)
            state.journal.update(options={**state.run.options, "batch": self.plan})
        return not timing.is_direct(self.plan)

    async def _send(self) -> None:
        day = self._ledger.day()
        with self.state.journal.lease.store.transaction() as db:
            rooms = _rooms(db, self.queued, day)
        by_model = defaultdict(list)
        admitted = trials.admit(self.queued, self._prefixes)
        self._held_back = len(self.queued) - len(admitted)
        for it, limit in holds.fit(admitted, rooms, day.account):
            by_model[it.runtime, it.model].append((it, limit))
        for (runtime, model), chosen in by_model.items():
            asked = {it.due.id: (it, limit) for it, limit in chosen}
            try:
                api = await runtime.batch_api(model)
                encoded = [await it.due.encode(limit, it.long_cache) for it, limit in chosen]
                for part in api.split(encoded):
                    await self._submit(api, part, [asked[it.id] for it in part], day)
            except Transient as error:
                self.state.emit(Notice(self.state.mask(str(error))))
            except CallFailed as error:
                self._collector.problems.append(self.state.mask(f"A batch was refused. {error}"))
            except Pause as pause:
                pause.args = self.state.mask(pause.args)
                self.state.pause(pause)

    async def _submit(
        self, api: BatchApi, part: list[Encoded], asked: list[tuple[Queued, int]], day: Cap
    ) -> None:
        """It is stored first, so that after a crash it is looked for and not sent again."""
        if not (batch := self._reserve(part[0].group, asked, day)):
            return
        try:
            handle = await api.submit(part)
        except NotSubmitted as refusal:
            self._collector.withdraw(batch)
            raise refusal.error from None
        self._collector.change(batch, handle=handle)

    @retried
    def _reserve(self, group: str, asked: list[tuple[Queued, int]], day: Cap) -> BatchRecord | None:
        """None if another run has just taken the money."""
        run, id, first = self.state.run.id, secrets.token_hex(8), asked[0][0]
        requests = [_request(run, id, it, limit, day) for it, limit in asked]
        held: dict[str, float] = defaultdict(float)
        for request in requests:
            for account in set(request.accounts):
                held[account] += request.held
        runtime, total = first.runtime.settings.runtime, held[day.account]
        batch = BatchRecord(id, run, runtime, first.model.id, group, time.time(), held, total)
        with self.state.journal.lease.transaction() as db:
            lock_writers(db)
            rooms = _rooms(db, [it for it, _ in asked], day)
            if any(usd > rooms[account] + 1e-9 for account, usd in held.items()):
                return None
            batches.add(db, batch, requests)
        return batch

    def _announce(self, sent: Sequence[BatchRecord]) -> None:
        state, pause, waiting = self.state, self.pause, self._collector.waiting()
        if problems := self._collector.problems:
            remedy = f"To go on at the full price: `tallyrun resume {state.run.id} --no-batch`."
            others = (it for it in state.pauses if it is not pause)
            refused = Pause("login", f"{problems[0]} {remedy}", cause=problems[0])
            state.pauses[:] = [refused, *others]
            return
        pause.until = timing.next_look(self.plan, sent)
        pause.cause = self._describe(sent, waiting)
        pause.args = (f"{pause.cause} `tallyrun tick`, `resume` or `resume --wait` collects them.",)
        # The first pause decides when the run resumes. A question must not be answered by that.
        before = ("uncertain",) if sent else ("uncertain", "budget", "quota", "outage", "login")
        first = [it for it in state.pauses if it.reason in before]
        state.pauses[:] = dict.fromkeys([*first, pause, *state.pauses])

    def _describe(self, sent: Sequence[BatchRecord], waiting: Sequence[RequestRecord]) -> str:
        ids, usd = {it.id for it in waiting}, sum(it.held for it in sent)
        text = f"Waiting for {counted(len(ids), 'batched request')}, with ${usd:.2f} reserved."
        later = sum(it.due.id not in ids for it in self.queued)
        if self._held_back:
            text += f" {later} more will follow, once it is known that batches save money here."
        elif later:
            text += f" {later} more will follow; a higher cap lets more go at once."
        if timing.is_direct(self.plan):
            text += " What is left goes direct once the provider has ended the cancelled batch."
        elif self.plan and (at := self.plan["direct_at"]):
            moment = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(at))
            text += f" From {moment} on, what is left goes direct."
        return text

    async def _drop_unneeded(self) -> None:
        """The run has ended without these, as it may after it changed its runtime."""
        await self._collector.collect(self._collector.open_batches(), cancel=True)
        with self.state.journal.lease.transaction(synced=False) as db:
            batches.forget_ended(db, self.state.run.id)


@dataclass
class Queue:
    """One attempt's side of the batcher. The protocol BatchQueue says how runtimes use it."""

    batcher: Batcher
    runtime: Runtime
    request: Request
    call: CallRecord
    caps: tuple[Cap, ...]
    meter: Meter
    output: range

    @property
    def open(self) -> bool:
        if timing.is_direct(self.batcher.plan):
            return False
        self.runtime.check_batches(self.request.model)  # a template may have chosen it
        return True

    def pays(self, prefix: SharedPrefix) -> bool:
        return self.batcher.pays(prefix, self.request.path)

    def add(self, due: Due) -> Exception:
        least = max(self.output[0], min(LOW_OUTPUT, self.meter.limit or LOW_OUTPUT))
        turns = timing.TOOL_TURNS if self.request.tools else 1
        model, most = self.request.model, self.output[-1]
        queued = Queued(due, self.runtime, model, self.call, self.caps, least, most, turns)
        self.batcher.queued.append(queued)
        return self.batcher.pause.with_traceback(None)

    @retried
    def outcome(self, id: str) -> Outcome | None:
        journal = self.batcher.state.journal
        with journal.lease.store.transaction() as db:
            found = batches.request(db, journal.run, id)
        if not found:
            return None
        if found.state == "waiting":
            raise self.batcher.pause.with_traceback(None)
        self.meter.limit = found.output_limit
        return Outcome(id, found.state, found.reply)

    @retried
    def discard(self, id: str) -> None:
        with self.batcher.state.journal.lease.transaction() as db:
            batches.fail(db, id)


def _rooms(db: Connection, queued: Sequence[Queued], day: Cap) -> dict[str, float]:
    caps = [*dict.fromkeys(cap for it in queued for cap in it.caps), day]
    found = spending.balances(db, 0, [cap.account for cap in caps])
    return {cap.account: cap.usd - it.spent - it.held for cap, it in zip(caps, found, strict=True)}


def _request(run: str, batch: str, queued: Queued, limit: int, day: Cap) -> RequestRecord:
    call, prefix = queued.call, queued.due.prefix
    return RequestRecord(
        id=queued.due.id,
        run=run,
        batch=batch,
        call=call.id,
        path=call.path,
        round=call.round,
        key=call.key,
        accounts=[cap.account for cap in (*queued.caps, day)],
        held=queued.due.worst_cost(limit),
        output_limit=limit,
        turns=queued.turns,
        prefix=prefix.key if prefix else None,
        prefix_tokens=prefix.tokens if prefix else 0,
    )
