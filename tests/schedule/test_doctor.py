import asyncio
import os
from pathlib import Path

import pytest
from support.claude import stand_in
from support.messages_api import HttpError
from support.pipelines import command, run, write

import tallyrun
from tallyrun import settings
from tallyrun.service.doctor import examine


def doctor(pipeline=None, **options):
    checkup = asyncio.run(examine(options, pipeline))
    return checkup.ok, {each.name: f"{each.status}: {each.detail}" for each in checkup.checks}


def test_a_sound_setup_is_proven_by_one_metered_call(api, inbox):
    mine = run("steps: {a: {value: 1}}")
    checkup = asyncio.run(examine({}))
    assert (checkup.ok, checkup.payer) == (True, "API key")
    found = {each.name: each.status for each in checkup.checks}
    assert found.pop("sandbox") in ("ok", "warning")
    assert found == dict.fromkeys(
        ("settings", "store", "runtime", "cli", "payer", "login", "mail"), "ok"
    )
    assert len(api.requests) == 1
    assert checkup.cost_usd == pytest.approx(api.bill)
    assert (tallyrun.show("last").run, inbox.messages) == (mine.run, [])


def test_a_login_that_only_looks_fine_fails_and_no_secret_is_shown(api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-that-expired")
    api.script = [HttpError(401, "key-that-expired is no longer valid")]
    ok, found = doctor()
    assert (ok, found["payer"]) == (False, "ok: API key")
    assert found["login"].startswith("failed")
    assert "auth login" in found["login"]
    assert "key-that-expired" not in str(found)


def test_an_api_that_keeps_failing_is_given_up_on_early(api):
    api.script = [HttpError(500, "Out of order.", {"retry-after": "1"})]
    ok, found = doctor()
    assert not ok
    assert "Out of order" in found["login"]
    assert len(api.requests) == 2


def test_the_days_cap_holds_for_the_call_too_and_only_warns(api, monkeypatch):
    monkeypatch.setenv("TALLYRUN_DAY_USD", "0")
    ok, found = doctor()
    assert (ok, api.requests) == (True, [])
    assert found["login"].startswith("warning")
    assert tallyrun.show("tallyrun-doctor").resume_at is None


def test_an_old_cli_fails_before_any_call(monkeypatch):
    stand_in(monkeypatch, version="1.0.0")
    ok, found = doctor()
    assert not ok
    assert "claude update" in found["cli"]
    assert found["login"].startswith("skipped")


def test_a_missing_sandbox_fails_only_a_pipeline_that_needs_it(monkeypatch):
    stand_in(monkeypatch)
    monkeypatch.setenv("PATH", str(Path.home() / "bin"))
    write("flow.yaml", "steps: {a: {prompt: Go., tools: [Bash]}}")
    _, found = doctor("flow.yaml")
    assert found["sandbox"].startswith("warning")
    assert found["pipeline"].startswith("failed")


def test_mail_that_cannot_go_out_only_warns(inbox):
    inbox.configure(security="starttls")  # which this server does not offer
    ok, found = doctor(script=write("answers.yaml", {}))
    assert ok
    assert found["mail"].startswith("warning")
    assert "cli" not in found  # it means nothing to this runtime


def test_bad_settings_and_an_unusable_store_are_named():
    write(os.environ["TALLYRUN_HOME"], "a file")
    assert "TALLYRUN_HOME" in doctor(script=write("answers.yaml", {}))[1]["store"]
    write(settings.user_file(), "day_usd: lots")
    done = command("doctor")
    assert done.returncode == 1
    assert done.stdout.startswith(f"failed   settings  {settings.user_file()}:1:")
