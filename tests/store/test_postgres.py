"""What only a database server can do to us: refuse, restart, lose a commit, keep another time."""

import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest
from support.pipelines import calls, run, write
from support.postgres import PASSWORD, Cable, Postgres, sql

import tallyrun
from tallyrun.engine.events import CallStarted
from tallyrun.service.history import open_store
from tallyrun.store import spending
from tallyrun.store.database import Unreachable
from tallyrun.store.leases import Lease

PAID = {"*": {"$answer": "paid for", "$usd": 0.25}}


@pytest.fixture(scope="module")
def own(postgres):
    """A server to stop and start, 14 hours ahead of UTC."""
    with Postgres(fsync="off", log_timezone="Etc/GMT-14") as server:
        yield server


def test_a_local_run_imports_neither_dbos_nor_the_driver(monkeypatch):
    monkeypatch.delenv("TALLYRUN_DATABASE", raising=False)
    write("flow.yaml", "steps: {a: {prompt: x}}"), write("answers.yaml", "a: ok")
    code = """if True:
        import sys, tallyrun, tallyrun.cli
        assert tallyrun.run("flow.yaml", script="answers.yaml").result == tallyrun.show().result
        print([it for it in sys.modules if it.startswith(("dbos", "psycopg"))])
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "mysql://me:hunter2@127.0.0.1/db",
        "host=127.0.0.1 password=hunter2",
        "postgresql://me:p@hunter2@127.0.0.1/db",
        "postgresql://me:p@ss/hunter2@127.0.0.1/db",
        "postgresql://me:hunter2/db",
    ],
)
def test_a_bad_url_is_refused_without_being_shown(url, monkeypatch):
    monkeypatch.setenv("TALLYRUN_DATABASE", url)
    with pytest.raises(tallyrun.UsageError, match="must be a URL such as") as refused:
        tallyrun.show()
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(PASSWORD, "hunter2", "authentication failed"), ("/test_", "/no_", "does not exist")],
)
def test_a_refusal_names_the_server_and_no_password(database, monkeypatch, old, new, cause):
    monkeypatch.setenv("TALLYRUN_DATABASE", database.replace(old, new))
    with pytest.raises(Unreachable, match=rf"Postgres at 127\.0\.0\.1:\d+/.*{cause}") as refused:
        tallyrun.show()
    assert "hunter2" not in str(refused.value) and PASSWORD not in str(refused.value)


def test_another_programs_tables_are_left_alone(database):
    sql(database, "CREATE TABLE public.alembic_version AS SELECT 'theirs' AS version_num")
    sql(database, "CREATE TABLE public.runs (theirs text)")
    assert run("steps: {a: {prompt: x}}", PAID).outcome == "complete"
    assert sql(database, "SELECT * FROM public.alembic_version") == [("theirs",)]


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_an_answer_that_arrives_while_postgres_is_down_is_kept(own, monkeypatch, mode):
    monkeypatch.setenv("TALLYRUN_DATABASE", own.create())
    back = threading.Timer(0.5, own.start)

    def stop(event):
        if isinstance(event, CallStarted):
            own.stop(mode)
            back.start()

    result = run("steps: {a: {prompt: x}}", PAID, on_event=stop)
    back.join()
    assert (result.result, result.cost_usd, len(calls(result))) == ("paid for", 0.25, 1)


@pytest.mark.parametrize("fate", ["lost", "unanswered"])
def test_a_commit_that_breaks_counts_exactly_once(database, monkeypatch, fate):
    with Cable(database) as cable:
        monkeypatch.setenv("TALLYRUN_DATABASE", f"{cable.url}?sslmode=disable")

        def break_each_write_of_the_call(event):
            if isinstance(event, CallStarted):  # then: hold, charge, answer, slot, step
                cable.breaks += [fate, None] * 5

        result = run("steps: {a: {prompt: x}}", PAID, on_event=break_each_write_of_the_call)
        assert not cable.breaks
        assert (result.result, result.cost_usd, len(calls(result))) == ("paid for", 0.25, 1)
    assert sql(database, "SELECT spent FROM accounts") == [(0.25,), (0.25,)]


def test_a_server_that_stays_down_is_waited_for_once(own, monkeypatch):
    monkeypatch.setenv("TALLYRUN_DATABASE", own.create())
    monkeypatch.setattr("tallyrun.store.postgres.PATIENCE", 0.3)
    with open_store() as store, Lease(store) as lease:
        own.stop()
        with pytest.raises(Unreachable, match="Nothing stored is lost"):
            lease.renew()
        own.start()
        with pytest.raises(Unreachable):  # others may have taken it for dead
            lease.renew()


def test_a_process_that_freezes_in_the_ledger_holds_nobody_up_for_long(database):
    def freeze(lease):
        with lease.transaction() as db:
            spending.queue(db, lease.id)
            assert run("steps: {a: {prompt: x}}", PAID).outcome == "complete"

    with open_store() as store, Lease(store) as lease, pytest.raises(Unreachable):
        freeze(lease)
    assert tallyrun.show().outcome == "complete"


def test_the_day_is_the_servers_whatever_the_clients_zone(own, monkeypatch):
    monkeypatch.setenv("TALLYRUN_DATABASE", url := own.create())
    monkeypatch.setenv("TALLYRUN_DAY_USD", "0.3")
    monkeypatch.setenv("PGTZ", "Etc/GMT+12")  # 26 hours behind, so never the same day
    result = run("steps: {a: {prompt: x}, b: {prompt: '{{ a }}'}}", PAID)
    ahead = timedelta(hours=14)
    midnight = datetime.fromtimestamp(result.resume_at, UTC) + ahead
    assert f"{midnight:%T}" == "00:00:00"
    assert sql(url, "SELECT day FROM charges") == [(f"pretend {midnight.date() - timedelta(1)}",)]
