"""Pruning deletes what is ours and old, and nothing else."""

import json
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select
from support.pipelines import command, resume, run, write
from support.repos import files_on, git, repository, writing

import tallyrun
from tallyrun import schedule
from tallyrun.engine.events import CallStarted
from tallyrun.service.history import open_store
from tallyrun.service.prune import prune
from tallyrun.store import knowledge, queries, tables

ASK = "steps: {a: {prompt: x, limits: {usd: 1}}}"
PAID = {"a": {"$answer": "Done.", "$usd": 0.6}}
WAITS = "steps: {a: {approve: Go on}}"


def stored():
    with open_store() as store:
        return {it.run for it in queries.recent_runs(store, 99)}


def rows():
    with open_store() as store, store.transaction() as db:
        found = {name: db.execute(select(it)).all() for name, it in tables.metadata.tables.items()}
    return {name: it for name, it in found.items() if it}


def test_old_runs_go_by_age_and_paused_ones_only_on_request():
    old, failed, paused, new = run(ASK, PAID), run(ASK), run(WAITS), run(ASK, PAID)
    with open_store() as store, store.transaction() as db:
        older = tables.runs.update().where(tables.runs.c.id != new.run)
        db.execute(older, {"ended": time.time() - 31 * 86400})
    listed = json.loads(command("prune", "--older-than", 30, "--dry-run", "--json").stdout)
    assert {it["run"] for it in listed} == {old.run, failed.run}
    assert len(stored()) == 4
    assert command("prune", "--older-than", 30).returncode == 0
    assert stored() == {paused.run, new.run}
    assert [it.folder.exists() for it in (old, paused, new)] == [False, True, True]
    prune(30, paused=True)
    assert stored() == {new.run}
    assert tallyrun.show(new.run) == new


def test_only_the_days_spend_and_knowledge_are_left(monkeypatch):
    monkeypatch.setenv("TALLYRUN_DAY_USD", "1")
    result = run(ASK, PAID, out="mine")
    with open_store() as store:
        knowledge.add(store, [knowledge.Finding("Tides turn.", "sea", [], "d", "d")], result.run)
    prune(0)
    assert rows().keys() == {"accounts", "findings", "postings", "term_counts"}
    assert [it.spent for it in rows()["accounts"]] == [0.6]
    assert Path("mine/result.md").exists()
    assert run(ASK, PAID).reason == "budget"


def test_a_scheduled_time_does_not_run_again():
    file = write("flow.yaml", "steps: {a: {run: echo >> ran}}")
    before, after = datetime(2026, 3, 1, tzinfo=UTC), datetime(2026, 3, 1, 1, 1, tzinfo=UTC)
    schedule.install(file, timer="none", cron="0 1 * * *", zone="UTC", now=before)
    ticked = schedule.tick(now=after)
    assert len(prune(0)) == 1, ticked
    schedule.tick(now=after)
    assert (stored(), Path("ran").read_text()) == (set(), "\n")


def test_a_running_run_stays():
    listed = []

    def meanwhile(event):
        if isinstance(event, CallStarted):
            listed.append(command("prune", "--older-than", 0, "--paused", "--json").stdout)

    assert run(ASK, PAID, on_event=meanwhile).outcome == "complete"
    assert listed == ["[]\n"]


def test_a_run_stays_while_a_paused_one_may_still_copy_from_it():
    first = run("steps: {a: {prompt: x}}", PAID)
    write("flow.yaml", "steps: {ok: {approve: Go on}, a: {prompt: x, after: ok}}")
    second = resume(from_step="ok")
    assert (prune(0), stored()) == ([], {first.run, second.run})
    assert len(prune(0, paused=True)) == 2


def failed_in_a_worktree():
    repository({"a.txt": "one\n"})
    pipeline = "{workspace: worktree, steps: {a: {prompt: x, tools: [Write]}, b: {run: 'false'}}}"
    result = run(pipeline, {"a": writing(files={"a.txt": "two"})})
    [folder] = prune(0, dry_run=True)[0].worktrees
    write(folder / "by-hand.txt", "Not committed")
    return result, folder


def test_a_worktrees_edits_are_saved_to_a_ref_first():
    result, folder = failed_in_a_worktree()
    assert [it.problem for it in prune(0)] == [None]
    assert not folder.exists()
    assert len(git("worktree", "list").splitlines()) == 1
    assert files_on(f"tallyrun/{result.run}")["a.txt"] == "two"
    refs = git("for-each-ref", "--format=%(refname)", f"refs/tallyrun/{result.run}*/*").split()
    assert "Not committed" in [files_on(ref).get("by-hand.txt") for ref in refs]


def test_a_worktree_that_cannot_be_saved_keeps_its_run():
    result, folder = failed_in_a_worktree()
    shutil.rmtree(".git")
    assert "cannot be saved" in prune(0)[0].problem
    assert (folder / "by-hand.txt").exists()
    assert tallyrun.show(result.run) == result
    shutil.rmtree(folder)
    prune(0)
    assert stored() == set()


def test_a_projects_caches_go_with_its_last_run(project):
    fill = "mkdir $GOPATH/m; touch $GOPATH/m/f; chmod 500 $GOPATH/m; ln -s ~ $GOPATH/link"
    steps = {"a": {"run": f"{fill}; echo $GOPATH", "sandbox": True}, "b": {"approve": "Go on"}}
    waiting = run(json.dumps({"steps": steps}))
    write("other/flow.yaml", {"steps": {"a": steps["a"]}})
    finished = tallyrun.run("flow.yaml", workspace=project / "other")
    caches = Path(finished.result).parents[1]
    users = write(caches / "mine/notes.txt", "kept")
    prune(0, dry_run=True)
    assert len(list(caches.iterdir())) == 3
    prune(0)
    assert stored() == {waiting.run} and len(list(caches.iterdir())) == 2
    assert not Path(finished.result).exists()
    prune(0, paused=True)
    assert list(caches.iterdir()) == [users.parent]
