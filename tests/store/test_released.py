"""What each released version stored still opens, reads and resumes.

scripts/released.py made each file in released/. Never edit one: if it fails, so do users' stores.
"""

from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support.pipelines import calls, write
from support.released import DUMPS, restore

import tallyrun
from tallyrun import schedule
from tallyrun.service.history import open_store
from tallyrun.store import knowledge, tables

RELEASED = sorted(DUMPS.glob("*.sql"))


@pytest.fixture(autouse=True, params=RELEASED, ids=lambda it: it.stem)
def released(request, project, monkeypatch):
    monkeypatch.delenv("TALLYRUN_DATABASE", raising=False)
    monkeypatch.setenv("TALLYRUN_HOME", str(project / "state"))
    restore(request.param, project / "state/tallyrun.db", project)


def test_its_tables_become_the_current_ones():
    with open_store() as store, store.transaction() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


@pytest.mark.parametrize(
    ("run", "outcome", "reason", "usd"),
    [
        ("complete", "complete", None, 1.2),
        ("degraded", "degraded", None, 1.2),
        ("budget", "paused", "budget", 0.2),
        ("approval", "paused", "approval", 0.2),
    ],
)
def test_each_run_is_shown_as_it_ended(run, outcome, reason, usd):
    shown = tallyrun.show(run)
    assert (shown.outcome, shown.reason, shown.cost_usd) == (outcome, reason, pytest.approx(usd))
    assert shown.result == (None if reason else "Moon and sea")


def test_its_findings_and_its_schedule_are_there():
    with open_store() as store:
        assert [it.text for it in knowledge.search(store, "tide")] == ["The moon raises the tides."]
        assert len(knowledge.search(store, "조류")) == 1
    [listed] = (it for it in schedule.schedules() if not it.watch)
    assert (listed.name, listed.cron, listed.zone) == ("notes", "0 6 * * *", "Europe/Lisbon")


@pytest.mark.parametrize(("run", "go_on"), [("budget", "resume"), ("approval", "approve")])
def test_a_paused_run_goes_on_and_repeats_nothing(run, go_on):
    before = calls(tallyrun.show(run))
    write("answers.yaml", {"title": {"$answer": "A new title", "$usd": 1}})
    result = getattr(tallyrun, go_on)(run, usd=5)
    assert (result.outcome, result.result) == ("complete", "A new title")
    assert [it.path for it in calls(result) if it not in before] == ["title"]
    assert result.cost_usd == pytest.approx(1.2)
    assert not Path("stamps.txt").exists()  # its command was not run again
    assert (result.folder / "title.md").read_text().strip() == "A new title"
