"""What the store promises, on each database. Threads stand for processes: each opens its own."""

import asyncio
import os
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import func, select, text
from support.pipelines import calls, outcomes, resume, run, write

import tallyrun
from tallyrun import settings
from tallyrun.engine.limits.slots import Slots
from tallyrun.notes import Remark
from tallyrun.service.history import open_store
from tallyrun.store import batches, knowledge, leases, spending, tables, web_cache
from tallyrun.store.database import Store, StoreError
from tallyrun.store.journal import Journal
from tallyrun.store.leases import Lease, LeaseLost
from tallyrun.store.outbox import Delivery
from tallyrun.store.records import CallRecord, RunRecord, StepRecord

pytestmark = pytest.mark.usefixtures("either")


def at_once(count, work):
    barrier = threading.Barrier(count)

    def begin(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(begin, range(count)))


def new_run(lease, id="r"):
    journal = Journal(lease, id)
    place = {"workspace": ".", "folder": ".", "machine": lease.store.machine}
    journal.create(
        RunRecord(id, "p", time.time(), 5, "script", "", inputs={}, definition={}, **place)
    )
    return journal


def expire(store, lease):
    (store.home / "leases" / lease.id).unlink()  # as another machine sees it
    with store.transaction() as db:
        db.execute(tables.leases.update().where(tables.leases.c.id == lease.id), {"expires": 1})


def test_any_text_and_any_number_come_back_as_they_went_in():
    value = {"nul": "a\0b", "half": "\ud83d", "한": "'; --%s 😀", "numbers": [2**70, 1e-9, 1.0]}
    with open_store() as store, Lease(store) as lease:
        notes = [Remark("a", "\0")]
        step = StepRecord("complete", value, "\0", notes, value, "a", "k", True, 1e9 + 0.000001)
        (journal := new_run(lease)).save(step)
        assert repr(journal.step("a")) == repr(step)


def test_many_can_open_a_new_store_at_the_same_moment(tmp_path):
    chosen = settings.load(tmp_path)

    def open_it(number):
        own = {"home": tmp_path / str(number)} if chosen.database else {}
        with Store(chosen.model_copy(update=own)) as store, store.transaction() as db:
            return db.scalars(text("SELECT version_num FROM alembic_version")).all()

    assert at_once(6, open_it) == [[tables.REVISION]] * 6


def test_a_newer_store_is_refused_and_left_as_it_is():
    with open_store() as store:
        with store.transaction() as db:
            db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        with pytest.raises(StoreError, match=r"newer tallyrun\. Upgrade"):
            tallyrun.show()
        with store.transaction() as db:
            assert db.scalar(text("SELECT version_num FROM alembic_version")) == "9999"


def test_state_is_private_to_the_user_whatever_the_umask(tmp_path):
    before = os.umask(0)
    try:
        with open_store() as store:
            result = run("steps: {a: {prompt: x}}", {"a": "1"}, out=tmp_path / "out")
            private = [store.home, result.folder, *store.home.glob("tallyrun.db*")]
            assert not [it for it in private if it.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
            assert store.file.exists() == (not store.postgres)
    finally:
        os.umask(before)


def test_an_expired_lease_is_written_off_once_and_can_write_no_more():
    with open_store() as store, Lease(store) as lease:
        journal = new_run(lease)
        with lease.transaction() as db:
            call = journal.open_call(db, CallRecord("a", 1, "k", "agent", "model", "", "", ""))
            spending.hold(
                db, spending.queue(db, lease.id), call.id, ["r", spending.today(store)], 0.5
            )
        expire(store, lease)
        at_once(4, lambda _: leases.reap(store))
        with pytest.raises(LeaseLost):
            journal.save(StepRecord("complete", path="a"))
        assert journal.step("a") is None
    dead = tallyrun.show()
    assert (dead.reason, dead.cost_usd, dead.assumed_usd) == ("interrupted", 0.5, 0.5)
    assert [it.outcome for it in calls(dead)] == ["interrupted"]


def test_a_run_has_one_owner():
    with open_store() as store, Lease(store) as lease:
        new_run(lease)
    tried = threading.Barrier(5)

    def claim(_):
        with open_store() as store, Lease(store) as lease:
            try:
                Journal(lease, "r").claim()
            except tallyrun.UsageError:
                return False
            finally:
                tried.wait()
            return True

    assert sum(at_once(5, claim)) == 1


def test_the_slots_are_never_overfull():
    inside, seen = set(), []

    async def use(slots, name):
        async with slots.take(lambda _: None):
            inside.add(name)
            seen.append(len(inside))
            await asyncio.sleep(0.01)
            inside.remove(name)

    def queue(number):
        with open_store() as store, Lease(store) as lease:
            for _ in range(4):
                asyncio.run(use(Slots(lease, 2), number))

    at_once(6, queue)
    assert len(seen) == 24 and max(seen) <= 2


def test_runs_that_race_for_the_last_dollar_keep_the_days_cap(monkeypatch):
    monkeypatch.setenv("TALLYRUN_DAY_USD", "1")
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", "50")
    flow = write("flow.yaml", "steps: {each: {for_each: range(6), prompt: x}}")
    script = write("answers.yaml", {"*": {"$answer": "ok", "$usd": 0.125, "$seconds": 0.3}})
    results = at_once(4, lambda _: tallyrun.run(flow, script=script))
    assert sum(it.cost_usd for it in results) == 1
    assert {it.reason for it in results} - {None} == {"budget"}


def test_a_new_run_from_an_old_one_takes_its_own_reviews_and_no_neighbours():
    flow = """
        steps:
          a: {prompt: x, review: {panel: [{name: judge, prompt: Good}]}}
          around: {prompt: "{{ a }}"}
    """
    first = run(flow, {"a": "1", "a/*/judge": {"score": 90, "feedback": ""}, "around": "old"})
    second = resume({"around": "new"}, from_step="around")
    assert (second.result, outcomes(second)) == ("new", outcomes(first))
    assert [it.path for it in calls(second)] == ["a", "a/round1/judge", "around"]


def test_one_of_those_who_begin_a_delivery_may_make_it():
    with open_store() as store:
        assert sum(at_once(5, lambda _: Delivery(store, "r", "key").begin())) == 1


def test_a_finding_that_several_add_at_once_is_new_to_one():
    found = [knowledge.Finding("Seats cost $12", "prices", [], "2026-01-01", "2026-01-01")]
    with open_store() as store:
        assert sum(at_once(4, lambda n: knowledge.add(store, found, f"run{n}")[0])) == 1
        assert [it.text for it in knowledge.search(store, "seat")] == ["Seats cost $12"]


def test_a_finished_run_leaves_no_lease_or_ticket_behind():
    run("steps: {a: {for_each: [1, 2], prompt: x}}", {"*": "1"})
    with open_store() as store, store.transaction() as db:
        left = [
            db.scalar(select(func.count()).select_from(it))
            for it in (tables.leases, tables.tickets)
        ]
    assert left == [0, 0] and not list(Path(store.home, "leases").iterdir())


def test_a_search_is_replaced_and_then_expires():
    with open_store() as store:
        for made in (10, 20):
            found = web_cache.KeptSearch("r", made, "text\0", ["https://a.example"])
            web_cache.keep_search(store, "q\0", found, since=0)
        assert web_cache.kept_search(store, "q\0", since=19) == found
        assert web_cache.kept_search(store, "q\0", since=20) is None


def test_what_batched_requests_saved_is_summed_by_prefix():
    def request(id, prefix, state, saved):
        return batches.RequestRecord(
            id, "r", "b", 1, "a", 1, "k", [], 0, 1, 1, state, prefix=prefix, saved=saved
        )

    asked = [("p", "answered", -2), ("p", "answered", 3), ("p", "waiting", 0), (None, "failed", 0)]
    batch = batches.BatchRecord("b", "r", "api", "m", "g", 0, {}, 0)
    with open_store() as store, store.transaction() as db:
        batches.add(db, batch, [request(str(n), *it) for n, it in enumerate(asked)])
        assert batches.prefixes(db, "r") == {"p": batches.PrefixRecord(1, 2, 1, -2)}
