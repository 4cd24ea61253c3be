"""`secrets` gives a command its variables, and their values reach no file, stream or model."""

import base64
import json
import os
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import calls, command, outcomes, resume, run, write

import tallyrun
from tallyrun.engine.jobs.effects import CommandJob
from tallyrun.engine.jobs.perform import digest
from tallyrun.errors import UsageError
from tallyrun.util.secrets import Mask

NAME, HIDDEN = "TRACKER_API_KEY", "[hidden: TRACKER_API_KEY]"
SHOW = {"run": f'echo "${NAME}"', "secrets": [NAME]}


def files_with(text):
    files = [it for it in Path(os.environ["TALLYRUN_HOME"]).rglob("*") if it.is_file()]
    assert "report.html" in {it.name for it in files}
    return [it.name for it in files if text.encode() in it.read_bytes()]


@pytest.mark.parametrize("value", ["cänary-0123456789", "zq§", "cänary one\r\n  cänary 'two'\n"])
def test_a_secret_is_passed_and_never_stored(monkeypatch, value):
    monkeypatch.setenv(NAME, value)
    check = {"run": f'echo "${NAME}"; exit 1', "secrets": NAME, "optional": True}
    steps = {
        "keep": {"run": f'printf %s "${NAME}" | tee kept', "secrets": [NAME]},
        "later": {"run": "tail -n 1 kept", "after": "keep"},
        "fails": {"run": "cat kept >&2; exit 1", "after": "keep", "optional": True},
        "ask": {
            "prompt": "{{ later }}",
            "context": "kept",
            "review": {"checks": [check], "rework": 1},
        },
    }
    result = run({"steps": steps}, {"ask": "Done."})
    assert Path("kept").read_bytes().decode() == value
    assert outcomes(result)["ask"] == "degraded"
    assert calls(result)[-1].prompt.count(HIDDEN) >= 2  # from `later` and from the check
    assert files_with("nary") == files_with("zq§") == []


def test_it_is_hidden_after_a_resume_and_a_new_value_repeats_nothing(monkeypatch):
    monkeypatch.setenv("PIN", "first-canary")
    write("inner.yaml", {"steps": {"a": {"run": "echo >> count", "secrets": ["PIN"]}}})
    steps = {"a": {"pipeline": "inner.yaml"}, "b": {"run": "cat pin", "after": "a"}}
    assert run({"steps": steps}).outcome == "failed"
    monkeypatch.delenv("PIN")
    with pytest.raises(UsageError, match="export PIN="):
        resume()
    monkeypatch.setenv("PIN", "open")
    write("pin", "-popen")
    assert resume().result == "-p[hidden: PIN]"
    assert Path("count").read_text() == "\n"


def test_a_short_secret_changes_none_of_our_own_records(monkeypatch):
    monkeypatch.setenv(NAME, "complete")
    monkeypatch.setenv("PIN", "4711")
    pin = {"run": 'echo "{\\"pin\\": $PIN}"', "secrets": ["PIN"], "output": {"pin": {}}}
    result = run({"steps": {"complete": SHOW, "pin": pin}})
    assert outcomes(result) == {"complete": "complete", "pin": "complete"}
    assert result.result == {"pin": "[hidden: PIN]"}


def test_a_missing_secret_stops_a_run_before_it_starts_but_not_check(monkeypatch):
    monkeypatch.setenv(NAME, "")
    write("flow.yaml", {"steps": {"first": {"run": "touch ran"}, "show": SHOW}})
    assert command("check", "flow.yaml").returncode == 0
    done = command("run", "flow.yaml")
    assert (done.returncode, Path("ran").exists()) == (2, False)
    assert f"export {NAME}=" in done.stderr
    assert f"export {NAME}=" in command("doctor", "flow.yaml").stdout


def test_a_command_that_lacked_a_variable_is_told_how_to_get_it(monkeypatch):
    monkeypatch.setenv(NAME, "canary-0123456789")
    write("script.sh", f'set -u; echo "${NAME}"')
    steps = {
        "a": {"run": f'test -n "${NAME}"'},
        "b": {"run": "sh script.sh"},
        "c": {"run": "false"},
    }
    told = [it.path for it in run({"steps": steps}).steps if f"secrets: [{NAME}]" in it.error]
    assert sorted(told) == ["a", "b"]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"run": "true", "secrets": ["KEY=canary"]}, "not the name"),
        ({"run": "true", "secrets": ["KEY"], "env": {"KEY": "x"}}, "under both"),
        ({"prompt": "Go", "secrets": ["KEY"]}, "only with `run`"),
    ],
)
def test_mistakes(step, said):
    with pytest.raises(UsageError, match=said) as caught:
        tallyrun.run(write("flow.yaml", {"steps": {"a": step}}))
    assert "canary" not in str(caught.value)


def test_a_command_without_secrets_keeps_its_stored_key():
    assert digest(CommandJob(("ls",), {}, "")) == digest({"argv": ["ls"], "env": {}, "stdin": ""})


def test_credentials_in_the_environment_are_hidden_and_ordinary_text_is_not(monkeypatch, tmp_path):
    secret = {
        "GITHUB_TOKEN": "ghp_canary0123456789",
        "AWS_SECRET_ACCESS_KEY": "canary/K7MDENG+bPxRfiCY",
        "STRIPE_KEY": "sk_live_canary0123456789",
        "PGPASSWORD": "canary",
        "DATABASE_URL": "postgres://app:canary%402024@db/shop",
        "REDIS_URL": "redis://:canary@cache",
        "OTEL_EXPORTER_OTLP_HEADERS": "api-key=canary0123456789abc",
    }
    ordinary = {
        "SORT_KEY": "customer_account_id",
        "MAX_TOKENS": "10000000",
        "USE_TOKEN": "true",
        "SSH_PRIVATE_KEY": str(write(tmp_path / "id", "")),
        "SECRET_NAME": "shop-production-2024",
    }
    for name, value in (secret | ordinary).items():
        monkeypatch.setenv(name, value)
    shown = run({"steps": {"a": {"run": "env"}}}).result
    assert [
        name for name, value in secret.items() if f"{name}=" not in shown or value in shown
    ] == []
    assert "postgres://app:[hidden: DATABASE_URL]@db/shop" in shown
    assert all(f"{name}={value}" in shown for name, value in ordinary.items())
    assert Mask()("A canary sang canary@2024") == "A canary sang [hidden: DATABASE_URL]"


@given(st.text('ABCDEF019 "\\/+é\n', min_size=8).map(lambda it: f"Q{it}Z"), st.text("xyz:"))
def test_every_form_is_hidden_and_masking_twice_changes_nothing(secret, before):
    mask = Mask([("S", secret)])
    encoded = base64.b64encode(f"{before}{secret}\n".encode()).decode()
    for text in (before + secret, json.dumps([secret]), repr(secret), quote(secret), encoded):
        assert "[hidden: S]" in mask(text)
        assert secret not in mask(text)
        assert mask(mask(text)) == mask(text)
