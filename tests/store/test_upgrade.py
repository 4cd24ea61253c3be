"""A store of the first format migrates whole, on each database, when two processes open it."""

import json

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support.pipelines import start, write
from support.released import DUMPS, copy_to_postgres, restore

import tallyrun
from tallyrun import notes, settings
from tallyrun.service.history import open_store
from tallyrun.store import conversations, tables

SHORTENED = "the model did not stop by itself, so its answer was shortened"
OLD_USES = [
    {
        "name": name,
        "arguments": {"a": 1},
        "result": "Odd: \0 \ud83d" * 99,
        "outcome": "ok",
        "urls": [],
    }
    for name in ("Read", "mcp__mail__send")
]
OLD_NOTES = {
    "a[0]/b failed: It said:\n\0": notes.Failed("a[0]/b", "It said:\n\0"),
    f"a: {SHORTENED}": notes.Shortened("a"),
    f"a: editor: {SHORTENED}": notes.ReviewShortened("a", "editor"),
    "a: it still fails an optional check: x: y": notes.FailedCheck("a", "x: y"),
    "a: the best draft did not pass review: x": notes.FailedReview("a", "x"),
    "a: its rework failed: x": notes.FailedRework("a", "x"),
    "a: every use of Read was denied (x (y))": notes.ToolDenied("a", "Read", "x (y)"),
    "a: ungrounded: it had web tools, but nothing in its answer came from one": notes.Ungrounded(
        "a"
    ),
    "a: ungrounded: it ran without WebSearch, as no search back end is set": notes.NoSearch("a"),
    "a: only 2 of its 10 items ran, by --limit": notes.ItemsLimited("a", 2, 10),
    "a: one feed failed: 404": notes.Shortfall("a", "one feed failed: 404"),
    "No path: none": notes.Shortfall("", "No path: none"),
}


def rows(db, schema):
    """With each note in words, as the first format kept it."""

    def plain(row):
        row = row._asdict()
        if "notes" in row:
            texts = (it if isinstance(it, str) else str(notes.from_json(it)) for it in row["notes"])
            row["notes"] = [*texts, *row.get("details", {}).pop("remarks", ())]
        return repr(row)

    return {name: sorted(map(plain, db.execute(it.select()))) for name, it in schema.tables.items()}


def test_two_processes_open_an_old_store_at_once(either, project, monkeypatch):
    file = project / "one" / "tallyrun.db"
    restore(DUMPS / "0001.sql", file, project)
    schema, url = sa.MetaData(), settings.load(project).database
    with sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool).begin() as source:
        schema.reflect(source)
        steps = schema.tables["steps"]
        asked = steps.c.details["question"].as_string().is_not(None)
        rejected = {"outcome": "failed", "final": True, "error": "It was rejected: No.\0"}
        source.execute(steps.update().where(asked, steps.c.run == "approval"), rejected)
        noted = {"notes": list(OLD_NOTES), "details": {"remarks": ["file: a.csv"]}}
        source.execute(
            steps.update().where(steps.c.run == "degraded", steps.c.path == "title"), noted
        )
        source.exec_driver_sql("UPDATE runs SET outcome = 'failed' WHERE id = 'approval'")
        calls = schema.tables["calls"]
        source.execute(calls.update().where(calls.c.id == 1), {"tools": OLD_USES})
        if url:
            monkeypatch.setenv("TALLYRUN_MACHINE", "here")
            source.exec_driver_sql("UPDATE runs SET machine = 'here'")
            copy_to_postgres(source, schema, url.get_secret_value())
        old = sa.MetaData()
        for table in schema.tables.values():  # `tools` moves to a table of its own
            sa.Table(table.name, old, *(it._copy() for it in table.c if it is not calls.c.tools))
        before = rows(source, old)
    openers = []
    for home in ("two" if url else "one", "one"):  # on Postgres, as if from two machines
        monkeypatch.setenv("TALLYRUN_HOME", str(project / home))
        openers.append(start("runs", "--json"))
    assert [len(json.loads(it.communicate()[0])) for it in openers] == [4, 4]

    with open_store() as store, store.transaction() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []
        after = rows(db, old)
        used = [it.tools for it in conversations.read(db, "complete") if it.tools]
        typed = db.scalar(sa.select(tables.steps.c.notes).filter_by(run="degraded", path="title"))
    assert used == [OLD_USES]
    assert typed == [*OLD_NOTES.values(), notes.Remark("title", "file: a.csv")]
    assert after.pop("alembic_version") != before.pop("alembic_version")
    after["steps"] = [row.replace(", 'rejections': 1", "") for row in after["steps"]]
    assert after == before
    write("answers.yaml", {"title": "A title"})
    assert tallyrun.resume("approval").reason == "approval"
    result = tallyrun.approve("approval")
    assert (result.outcome, [it.approved for it in result.decisions]) == ("complete", [False, True])
    assert "No." in result.decisions[0].comment
