"""Runs on two workers that are separate processes with separate homes."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from unittest import mock

import pytest
from support import swarms
from support.messages_api import Reply, tool
from support.pipelines import calls, log, most_at_once, outcomes, resume, run, until, write
from support.postgres import PASSWORD, programs, sql
from support.repos import repository
from support.serving import Server
from support.web_server import WebServer

import tallyrun
from tallyrun import library
from tallyrun.engine.events import CallStarted
from tallyrun.library.portable import portable
from tallyrun.service import project

SESSION = {"minutes": 30, "practice": 10, "points": ["A point"], "exercise": "Try it"}
LECTURE = {
    "plan": dict.fromkeys(("topic", "audience", "level"), "ants")
    | {"language": "English", "constraints": [], "assumptions": [], "subtopics": ["a", "b", "c"]}
    | {"length": {"days": 1, "minutes_per_day": 60, "start": "09:00"}},
    "research[*]": {
        "$answer": {
            "how_it_is_taught": "By watching ants at work. " * 5,
            "sources": [{"title": "Ants", "url": "https://ants.example/"}],
        },
        "$tools": [{"WebSearch": {"query": "ants", "$result": "https://ants.example/"}}],
        "$usd": 0.125,
    },
    "draft": {"title": "Ants", "summary": "All about ants", "objectives": ["See", "Count"]}
    | {"sessions": [{"title": it, **SESSION} for it in ("One", "Two")], "sources": [1]}
    | {"materials": ["Sugar"], "assessment": ["A quiz"]},
    "draft/round*/*": {"score": 90, "feedback": "Good."},
}


def on(name, folder):
    """As that machine, whose state is in the folder."""
    own = {"TALLYRUN_MACHINE": name, "TALLYRUN_HOME": str(Path(folder).absolute() / "state")}
    return mock.patch.dict(os.environ, own)


@contextmanager
def alone(home):
    with on("alone", home):
        del os.environ["TALLYRUN_DATABASE"]
        yield


def stopped(result):
    return until(lambda: (now := tallyrun.show(result.run)).outcome != "running" and now, 120)


def files(folder):
    found = (it for it in folder.rglob("*") if it.is_file())
    return {str(it.relative_to(folder)): it.read_bytes() for it in found}


def facts(result):
    return result.outcome, result.cost_usd, outcomes(result), files(result.folder).keys()


def test_calls_spread_over_the_workers_within_the_clusters_concurrency(cluster, monkeypatch):
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", "3")
    answers = {"*": {"$answer": "a\0b", "$seconds": 0.5, "$usd": 0.25}}
    result = run("steps: {each: {for_each: range(8), prompt: x}}", answers, cluster=True)
    assert (result.outcome, result.result, result.cost_usd) == ("complete", ["a\0b"] * 8, 2)
    assert most_at_once(result) <= 3 and len(log(result.folder)) == 16
    assert all(f"{result.run}: each[" in it.log for it in (cluster.east, cluster.west))


def test_lecture_needs_nothing_of_the_machine_that_left_it_to_workers(cluster):
    options = {"script": write("answers.yaml", LECTURE)}
    with alone("local"):
        local = tallyrun.run("lecture", {"request": "Ants"}, **options)
    # As if this machine kept its built-ins where no worker has any.
    moved = shutil.copytree(library.PIPELINES, Path("tallyrun/library/pipelines").absolute())
    with mock.patch.object(library, "PIPELINES", moved), on("laptop", "left"):
        left = tallyrun.run("lecture", {"request": "Ants"}, cluster=True, detach=True, **options)
    shutil.rmtree("tallyrun"), options["script"].unlink()
    with on("fourth", "fourth"):
        result = stopped(left)
    assert local.outcome == "complete" and result.folder.is_relative_to(Path("fourth").absolute())
    assert (result.result, facts(result)) == (local.result, facts(local))
    assert files(result.folder)["lecture_plan.md"] == files(local.folder)["lecture_plan.md"]


def test_night_gives_what_it_gives_locally_and_any_machine_has_its_files(cluster):
    built = [{"Write": {"file_path": "try.py", "content": "print('한')"}}]
    script = swarms.answers("swarms[*]") | swarms.CASCADE
    script["actions"] = script["actions"] | {"prototype": 1}
    script["prototype"] = {"$answer": "It tests the price.", "$tools": built}
    options = {"script": write("answers.yaml", script), "date": "2026-03-03", "id": "night-1"}
    with WebServer({"/": swarms.feed(("News", "https://news.example/1", "Seats"))}) as web:
        swarms.swarm("ants", web.url), swarms.swarm("bees")
        with alone("local"):
            local = tallyrun.run("night", **options)
        with on("east", "east"):  # so the worker there has the workspace
            left = tallyrun.run("night", cluster=True, detach=True, **options)
        result = stopped(left)
    assert local.outcome == "complete", local.notes

    def unplaced(it):
        return re.sub(r"Files: .*", "", it.result)

    def names(it):
        return {re.sub(r"^messages/.*\.", "message.", name) for name in files(it.folder)}

    assert (unplaced(result), facts(result)[:3]) == (unplaced(local), facts(local)[:3])
    assert names(result) == names(local) and "message.md" in names(result)
    assert files(result.folder)["prototype/try.py"] == "print('한')".encode()
    assert "night-1: driven by" in cluster.east.log and "night-1: driven by" not in cluster.west.log


def test_each_worker_pays_with_its_own_key_and_no_secret_is_stored(cluster):
    together = threading.Barrier(4, timeout=90)

    def answer(request):
        together.wait()
        return Reply("OK")

    cluster.api.script = answer
    flow = write("flow.yaml", "steps: {each: {for_each: range(4), prompt: x}}")
    result = tallyrun.run(flow, cluster=True)
    assert result.result == ["OK"] * 4 and result.cost_usd == pytest.approx(cluster.api.bill)
    keys = {request.headers["x-api-key"] for request in cluster.api.requests}
    assert keys == {"dummy-key-of-east", "dummy-key-of-west"}
    dump = subprocess.check_output([programs() / "pg_dump", os.environ["TALLYRUN_DATABASE"]])
    written = dump.decode() + cluster.east.log + cluster.west.log
    assert result.run in dump.decode() and "dummy-key" not in written and PASSWORD not in written


def test_a_rework_and_a_revision_on_a_worker_go_on_with_the_stored_conversation(cluster):
    fetch = Reply(tool("WebFetch", url=cluster.api.url))
    replies = {1: fetch, 3: Reply("Far too many words. " * 20), 5: Reply("Short.")}
    cluster.api.script = lambda request: replies[len(request.body["messages"])]
    step = {"prompt": "x", "tools": ["WebFetch"], "model": "sonnet", "limits": {"words": 5}}
    result = tallyrun.run(write("flow.yaml", {"steps": {"a": step}}), runtime="api", cluster=True)
    assert (result.result, [it.continued for it in calls(result)]) == ("Short.", [False, True])
    replies[7] = Reply("Shorter.")
    revised = tallyrun.revise(result.run, "Shorter, please.")
    assert (revised.result, calls(revised)[-1].continued) == ("Shorter.", True)
    assert f"{revised.run}: a: answered" in cluster.east.log + cluster.west.log


def test_files_are_read_where_they_are_and_a_worker_keeps_the_steps_limits(cluster):
    write("notes.txt", "only here")
    search = {"WebSearch": {"query": "q", "$result": "found"}}
    flow = """
        steps:
          read: {prompt: x, tools: [Read]}
          told: {prompt: x, context: [notes.txt]}
          web: {prompt: x, tools: [WebSearch], limits: {searches: 1, words: 1}}
    """
    answers = {
        "read": {"$answer": "ok", "$tools": [{"Read": {"file_path": "notes.txt"}}]},
        "told": "ok",
        "web": [{"$answer": it, "$tools": [search]} for it in ("too long", "short")],
    }
    result = run(flow, answers, cluster=True)
    workers = cluster.east.log + cluster.west.log
    assert set(re.findall(rf"{result.run}: (\w+): answered", workers)) == {"told", "web"}
    assert "only here" in calls(result, "read")[0].tools[0]["result"]
    assert "only here" in calls(result, "told")[0].system
    assert [call.tools[0]["outcome"] for call in calls(result, "web")] == ["ok", "denied"]


def test_a_step_waits_for_the_machine_with_its_workspace(cluster):
    repository({"name.txt": "from the laptop"})
    write("inner.yaml", "workspace: worktree\nsteps: {copy: {run: cp name.txt copy.txt}}")
    flow = """
        steps:
          free: {prompt: x, save: free.md}
          tree: {pipeline: inner.yaml}
          name: {run: cat name.txt}
    """
    waiting = stopped(run(flow, {"free": "done"}, cluster=True, detach=True))
    assert (waiting.outcome, waiting.reason) == ("paused", "workspace")
    assert outcomes(waiting) == {"free": "complete", "tree": "paused", "name": "paused"}
    assert f"needs {Path.cwd()} on laptop" in waiting.notes[0]
    done = resume()
    assert (done.outcome, done.result, len(calls(done))) == ("complete", "from the laptop", 1)


def test_a_secret_does_not_travel_and_a_worker_without_it_pauses_the_run(cluster, monkeypatch):
    monkeypatch.setenv("PIN", "canary-4711")
    steps = {"first": {"prompt": "Go"}, "show": {"run": "echo $PIN", "secrets": ["PIN"]}}
    with on("east", "east"):
        paused = stopped(run({"steps": steps}, {"first": "OK"}, cluster=True, detach=True))
        assert (paused.reason, "On east" in paused.notes[0]) == ("login", True)
        assert "export PIN=" in paused.notes[0]
        assert resume().result == "[hidden: PIN]"


def test_a_run_is_approved_resumed_and_served_from_other_machines(cluster):
    flow = """
        steps:
          draft: {prompt: x}
          check: {approve: "{{ draft }}"}
          final: {prompt: "{{ check }}"}
    """
    answers = {"draft": {"$answer": "Shall I?", "$usd": 1}, "final": {"$answer": "Yes", "$usd": 1}}
    asked = run(flow, answers, usd=1.5, cluster=True)
    assert asked.reason == "approval"
    Path("answers.yaml").unlink()
    with on("fourth", "fourth"):
        assert tallyrun.approve(asked.run, comment="Go on").reason == "budget"
        done = tallyrun.resume(asked.run, usd=2)
        with Server() as server:
            page = server.client.get(f"runs/{asked.run}/step", params={"path": "draft"})
            assert "Shall I?" in page.text
        with pytest.raises(tallyrun.UsageError, match="workspace is on laptop"):
            tallyrun.resume(asked.run, from_step="final")
    assert (done.result, done.cost_usd, calls(done, "final")[-1].prompt) == ("Yes", 2, "Go on")
    assert files(done.folder)["result.md"] == b"Yes\n"


def test_cancelling_from_another_machine_stops_the_workers_agents(cluster):
    cancelled = []

    def cancel(event):
        if isinstance(event, CallStarted):
            thread = threading.Thread(
                target=lambda: cancelled.append(cluster.west.command("cancel", "slow-1"))
            )
            thread.start()

    slow = {"a": {"$seconds": 100, "$usd": 0.5}}
    result = run("steps: {a: {prompt: x}}", slow, cluster=True, on_event=cancel, id="slow-1")
    assert (result.reason, result.assumed_usd) == ("interrupted", 0.5)
    assert [call.outcome for call in calls(result)] == ["interrupted"]
    assert until(lambda: cancelled)[0].returncode == 0
    assert resume({"a": "again"}).result == "again"


def test_a_quota_pause_holds_on_every_worker(cluster):
    url = os.environ["TALLYRUN_DATABASE"]
    paused = run("steps: {a: {prompt: x}}", {"a": {"$pause": "quota"}}, cluster=True)
    tallyrun.cancel(paused.run)
    sql(url, "UPDATE quota_pauses SET until = until + 3600")
    other = run("steps: {a: {for_each: range(4), prompt: x}}", {"*": "ok"}, cluster=True)
    assert (paused.reason, other.reason, calls(other)) == ("quota", "quota", [])
    sql(url, "DELETE FROM quota_pauses")
    sql(url, "UPDATE runs SET resume_at = 1 WHERE id = %s", other.run)
    until(lambda: tallyrun.show(other.run).result == ["ok"] * 4)  # by itself
    assert tallyrun.show(paused.run).outcome == "paused"


def test_a_failure_names_the_worker(cluster):
    result = run("steps: {a: {prompt: x}}", {"a": {"$error": "No model."}}, cluster=True)
    assert result.outcome == "failed"
    assert re.fullmatch(r"No model\. \(on (east|west)\)", result.steps[0].error)


def test_another_version_is_refused(cluster, tmp_path):
    write("other/tallyrun-99.0.dist-info/METADATA", "Name: tallyrun\nVersion: 99.0\n")
    entry_points = metadata.distribution("tallyrun").read_text("entry_points.txt")
    write("other/tallyrun-99.0.dist-info/entry_points.txt", entry_points)
    newer = cluster.add("newer", PYTHONPATH=str(tmp_path / "other"))
    flow = write("flow.yaml", "steps: {a: {value: 1}}").absolute()
    for refused in (newer.command("worker"), newer.command("run", flow, "--cluster")):
        assert refused.returncode == 2
        assert re.match(r"This is tallyrun 99\.0, but the worker on (east|west) is", refused.stderr)


def test_a_users_function_never_leaves_the_workspace():
    write("code.py", "def work(): return 1")
    steps = {
        "own": {"call": "code.py:work", "idempotent": True},
        "send": {"call": "send", "with": {"subject": "x", "text": "x"}},
        "load": {"call": "load", "with": {"path": "code.py"}},
        "fetch": {"call": "fetch", "with": {"url": "https://news.example/"}},
    }
    loaded = project.load(write("flow.yaml", {"steps": steps})).pipeline.steps
    assert [name for name, it in loaded.items() if portable(it.action.function, {})] == ["fetch"]
    assert not portable(loaded["fetch"].action.function, {"private": True})
