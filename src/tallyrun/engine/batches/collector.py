"""Collecting a run's batches. Any process may: results are stored and charged in one commit."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tallyrun.engine.batches import timing
from tallyrun.engine.events import Charged, Notice, Watcher
from tallyrun.engine.masking import mask_for
from tallyrun.errors import UsageError
from tallyrun.runtimes import make_runtime
from tallyrun.runtimes.batching import BatchApi, Outcome
from tallyrun.runtimes.protocol import CallFailed, Pause, Transient
from tallyrun.settings import Settings
from tallyrun.store import batches
from tallyrun.store.batches import BatchRecord, PrefixRecord, RequestRecord
from tallyrun.store.database import retried
from tallyrun.store.leases import Lease
from tallyrun.store.records import RunRecord, Spend
from tallyrun.util.text import counted

APPEAR_SECONDS = 60  # a provider may still be making the batch that a dead process sent


@dataclass
class Collector:
    lease: Lease
    run: RunRecord
    settings: Settings
    emit: Watcher
    problems: list[str] = field(default_factory=list)  # that a person must mend

    def __post_init__(self) -> None:
        self._mask = mask_for(self.settings, self.run.options.get("secrets", ()))

    @retried
    def open_batches(self) -> list[BatchRecord]:
        with self.lease.store.transaction() as db:
            return batches.of_run(db, self.run.id)

    @retried
    def waiting(self) -> list[RequestRecord]:
        with self.lease.store.transaction() as db:
            return batches.waiting(db, self.run.id)

    @retried
    def prefixes(self) -> dict[str, PrefixRecord]:
        with self.lease.store.transaction() as db:
            return batches.prefixes(db, self.run.id)

    async def collect(self, among: Sequence[BatchRecord], *, cancel: bool = False) -> None:
        """Store the results of those that have ended. No process may be submitting any of them."""
        direct = timing.is_direct(self.run.options.get("batch"))
        for batch in among:
            if (cancel or direct) and not batch.cancelled:
                batch = replace(batch, cancelled=time.time())
                self.change(batch, cancelled=batch.cancelled)
            hopeless = bool(batch.cancelled) and (
                time.time() > (batch.cancelled or 0) + timing.CANCEL_SECONDS
            )
            try:
                if await self._collect(batch):
                    continue
            except Transient as error:
                self.emit(Notice(self._mask(str(error))))
            except (Pause, CallFailed, UsageError) as error:
                hopeless = True
                if not direct:
                    self.problems.append(self._mask(f"Its batch cannot be collected. {error}"))
            if direct and hopeless:
                self.emit(Notice("Going on without a batch, which counts at its worst case."))
                self.settle(batch, [])

    async def _collect(self, batch: BatchRecord) -> bool:
        runtime = make_runtime(self.settings.model_copy(update={"runtime": batch.runtime}))
        try:
            api = await runtime.batch_api(runtime.model(batch.model))
            if not batch.handle:
                return await self._find(batch, api)
            if (ended := await api.outcomes(batch.handle, cancel=bool(batch.cancelled))) is None:
                return False
        finally:
            await runtime.close()
        self.settle(batch, ended)
        return True

    async def _find(self, batch: BatchRecord, api: BatchApi) -> bool:
        """The provider never confirmed it. It is sent again only if it surely does not exist."""
        ids = [it.id for it in self.waiting() if it.batch == batch.id]
        if not ids:  # another process has collected it
            return True
        if handle := await api.find(batch.group, ids, batch.submitted):
            self.change(batch, handle=handle)
            return await self._collect(replace(batch, handle=handle))
        if not batch.missed:
            self.change(batch, missed=time.time())
        elif time.time() >= batch.missed + APPEAR_SECONDS:
            self.withdraw(batch)
            return True
        return False

    def withdraw(self, batch: BatchRecord) -> None:
        """The provider does not have it."""
        self.settle(batch, [Outcome(it.id, "cancelled") for it in self.waiting()])

    def settle(self, batch: BatchRecord, outcomes: Sequence[Outcome]) -> None:
        """A request without an outcome may have run, so its hold counts as spent."""
        charged, failed = self._store(batch, {it.id: it for it in outcomes})
        for path, spend in charged:
            self.emit(Charged(path, spend))
        if failed:
            them = counted(failed, "request")
            self.emit(Notice(f"{them} of a batch failed or expired, and will go direct."))

    @retried
    def _store(
        self, batch: BatchRecord, outcomes: dict[str, Outcome]
    ) -> tuple[list[tuple[str, Spend]], int]:
        charged, failed = [], 0
        with self.lease.transaction() as db:
            if not batches.close(db, batch.id):
                return [], 0
            for asked in (it for it in batches.waiting(db, batch.run) if it.batch == batch.id):
                outcome = outcomes.get(asked.id)
                if not outcome or outcome.state == "answered":
                    charged.append((asked.path, spend := _spend(asked, outcome)))
                    reply = self._mask(outcome.reply) if outcome else ""
                    saved = outcome.saved(asked.prefix_tokens) if outcome else 0
                    batches.answer(db, asked, reply, spend, saved)
                if not outcome or outcome.state == "failed":
                    batches.fail(db, asked.id)
                    failed += 1
                elif outcome.state == "cancelled":
                    batches.forget(db, asked.id)
        return charged, failed

    @retried
    def change(self, batch: BatchRecord, **changes: object) -> None:
        with self.lease.transaction() as db:
            batches.change(db, batch.id, **changes)


def _spend(asked: RequestRecord, outcome: Outcome | None) -> Spend:
    if outcome and outcome.usage:
        return Spend(outcome.usd, 0, outcome.usage.prompt, outcome.usage.output)
    return Spend(asked.held, assumed_usd=asked.held)
