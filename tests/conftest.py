"""The suite runs only under scripts/isolated, where no real account is within reach."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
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


@pytest.fixture(autouse=True)
def project(tmp_path, tmp_path_factory, monkeypatch):
    """Each test starts in an empty project folder, with a home and a store of its own."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TALLYRUN_HOME", str(home / "state"))
    monkeypatch.chdir(tmp_path)
    return tmp_path
