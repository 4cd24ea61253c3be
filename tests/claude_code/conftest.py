import json
import os
import subprocess

import pytest
from support.messages_api import MessagesApi


@pytest.fixture
def session():
    """Types one message into the real CLI, with no permission beyond what its project gives."""

    def send(message, script, **env):
        with MessagesApi(script) as api:
            done = subprocess.run(
                [
                    os.environ["CLAUDE_BIN"],
                    "-p",
                    "--permission-mode=default",
                    "--output-format=json",
                ],
                input=message,
                capture_output=True,
                encoding="utf-8",
                env={**os.environ, "ANTHROPIC_BASE_URL": api.url, **env},
            )
        assert done.returncode == 0, done.stderr + done.stdout
        ending = json.loads(done.stdout)
        assert ending["permission_denials"] == []
        return ending["result"]

    return send
