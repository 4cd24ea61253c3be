import os
from pathlib import Path

import pytest
from support.messages_api import MessagesApi
from support.pipelines import write
from support.smtp_server import SmtpServer

# None of the machine's own service managers is ever reached: these come first on PATH.
STAND_INS = {
    "systemctl": """case $2 in show-environment) cat "$HOME/manager-environment" ;; esac""",
    "launchctl": "",
    "crontab": """case $1 in
        -l) cat "$HOME/crontab" 2>/dev/null || { echo 'no crontab for you' >&2; exit 1; } ;;
        -) cat >"$HOME/crontab" ;;
    esac""",
}


@pytest.fixture(autouse=True)
def managers(project, monkeypatch):
    """Gives the calls that the stand-ins have had."""
    home = Path.home()
    for name, code in STAND_INS.items():
        text = f'#!/bin/sh\necho "{name} $*" >>"$HOME/calls"\n{code}\n'
        write(home / "bin" / name, text).chmod(0o755)
    write(home / "manager-environment", "PATH=/usr/bin:/bin\n")
    write(home / "calls", "")
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
    return lambda: (home / "calls").read_text().splitlines()


@pytest.fixture
def inbox(project):
    """The mail that reaches the user."""
    with SmtpServer() as server:
        server.configure()
        yield server


@pytest.fixture
def api(monkeypatch):
    with MessagesApi(["OK"]) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server
