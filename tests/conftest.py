"""The suite runs only under scripts/isolated, where no real account is within reach."""

import os
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings
from support import postgres as server

from tallyrun.util.garbage import collect_rarely

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
collect_rarely()
# A shell starts a background job with Ctrl-C ignored, and our children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="give every test a store on Postgres")
    parser.addoption("--agent-clis", action="store_true", help="run every test of the agent CLIs")
    parser.addoption("--runtime", help="run the contract tests on this installed runtime")
    parser.addoption("--runtime-mock", choices=["anthropic", "openai"], help="the API that it uses")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


def _no_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"In CI a skip fails. {report.longrepr[2]}"
    return report


def pytest_configure(config):
    config.addinivalue_line("markers", "runs_on: the harnesses that a contract test can use")
    config.addinivalue_line("markers", "on_clis: it runs on the agent CLIs too, with --agent-clis")
    env = os.environ
    isolated = (
        env.get("HOME") == env.get("TALLYRUN_ISOLATED", "unset")
        and Path(env.get("CLAUDE_BIN", "")).match("claude_agent_sdk/_bundled/claude")
        and "CLAUDE_CODE_OAUTH_TOKEN" not in env
        and "ANTHROPIC_AUTH_TOKEN" not in env
        and all(
            env.get(f"{provider}_API_KEY") == "dummy"
            and urlsplit(env.get(f"{provider}_BASE_URL", "")).hostname == "127.0.0.1"
            for provider in ("ANTHROPIC", "OPENAI")
        )
    )
    if not isolated:
        raise pytest.UsageError("Run the tests with `make test` or `scripts/isolated pytest`.")
    env["TALLYRUN_EMBEDDINGS"] = "none"  # a test that needs the model uses the fixture `encoder`


@pytest.fixture(autouse=True)
def project(request, tmp_path, tmp_path_factory, monkeypatch):
    """Each test starts in an empty project folder, with a home and a store of its own."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TALLYRUN_HOME", str(home / "state"))
    monkeypatch.chdir(tmp_path)
    if request.config.getoption("--postgres"):
        request.getfixturevalue("database")
    return tmp_path


@pytest.fixture
def loopback_sources(monkeypatch):
    """The user allows swarms to read feeds on this machine."""
    monkeypatch.setenv("TALLYRUN_PRIVATE_HOSTS", "127.0.0.1")


@pytest.fixture
def encoder(monkeypatch):
    """The test compares by meaning, with the real model."""
    from tallyrun.util.embeddings import EMBEDDING_MODEL, load_encoder

    monkeypatch.delenv("TALLYRUN_EMBEDDINGS")
    said = []
    loaded = load_encoder(EMBEDDING_MODEL, True, said.append)
    assert loaded, said
    return loaded


@pytest.fixture(scope="session")
def postgres():
    if missing := server.missing():
        pytest.skip(missing)
    with server.Postgres(fsync="off") as running:
        yield running


@pytest.fixture
def database(postgres, monkeypatch):
    """The test's store is a new Postgres database, with this URL."""
    monkeypatch.setenv("TALLYRUN_DATABASE", url := postgres.create())
    return url


@pytest.fixture(params=["SQLite", "Postgres"])
def either(request, monkeypatch):
    """The test runs once on each database."""
    if request.param == "Postgres":
        request.getfixturevalue("database")
    else:
        monkeypatch.delenv("TALLYRUN_DATABASE", raising=False)
