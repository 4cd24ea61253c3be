"""What 0.3.0 added to the store opens whole on each database, and its paused runs go on."""

from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support.batch_apis import AnthropicBatches
from support.pipelines import write
from support.released import DUMPS, copy_to_postgres, restore

import tallyrun
from tallyrun import schedule, settings
from tallyrun.service import knowledge
from tallyrun.service.history import open_store
from tallyrun.store import tables

# They hold rows only while a process works, on a cluster, or until a quota's reset.
EMPTY = {"leases", "tickets", "files", "quota_pauses"}


def rows(db, schema):
    listed = (it for name, it in schema.tables.items() if name != "alembic_version")
    return {it.name: sorted(map(repr, db.execute(it.select()))) for it in listed}


@pytest.fixture
def api(monkeypatch):
    with AnthropicBatches(["At noon."]) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


@pytest.fixture
def stored(either, api, project, monkeypatch):
    """Its tables, and their rows before the store is first opened."""
    monkeypatch.setenv("TALLYRUN_HOME", str(project / "state"))
    restore(DUMPS / "0012.sql", file := project / "state/tallyrun.db", project, api.url)
    schema = sa.MetaData()
    with sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool).begin() as source:
        schema.reflect(source)
        if url := settings.load(project).database:
            monkeypatch.setenv("TALLYRUN_MACHINE", "here")
            for table in ("runs", "schedules"):
                source.exec_driver_sql(f"UPDATE {table} SET machine = 'here'")
            copy_to_postgres(source, schema, url.get_secret_value())
        return schema, rows(source, schema)


def test_every_row_is_there_and_means_what_it_did(stored, project):
    schema, before = stored
    assert {name for name, found in before.items() if not found} == EMPTY
    with open_store() as store:
        with store.transaction() as db:
            assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []
            assert rows(db, schema) == before
        assert [it.text for it in knowledge.requests(store, project)] == ["Which run on a phone?"]
        assert [it.text for it in knowledge.restore(store, [3])] == ["The harbour closes in May."]
    [inbox] = (it for it in schedule.schedules() if it.watch)
    assert (inbox.paused, [it.status for it in inbox.recent]) == (True, ["complete"])


def test_every_paused_run_goes_on_and_repeats_nothing(stored, api):
    for runtime in ("api", "claude"):
        api.requests.clear()
        assert tallyrun.resume(f"read-{runtime}").result == "At noon."
        [request] = api.requests  # the file is gone, so this is the stored conversation
        assert request.mentions("High tide 199") and request.mentions("The Moon pulls the sea.")

    with open_store() as store, store.transaction() as db:
        ids = db.scalars(sa.select(tables.batch_requests.c.id)).all()
        handle = db.scalar(sa.select(tables.batches.c.handle))
    messages = [{"role": "user", "content": "Define it."}]
    body = {"model": handle["model_name"], "max_tokens": 4000, "messages": messages}
    api.add(dict.fromkeys(ids, body)).id = handle["id"]
    api.requests.clear()
    api.finish()
    assert (tallyrun.resume("batch").result, api.direct) == (["At noon."] * 2, [])

    write("answers.yaml", {"draft": "It is brief."})
    approved = tallyrun.approve("rejected")
    assert approved.result == "It is short."
    assert [(it.approved, it.comment) for it in approved.decisions] == [
        (False, "Shorter."),
        (True, ""),
    ]
    assert tallyrun.revise("rejected", "Briefer.").reason == "approval"
    assert not Path("stamps.txt").exists()  # its command was not run again
