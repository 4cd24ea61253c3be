"""The real Codex, Gemini and OpenCode CLIs, each with a mock of its provider on loopback.

Scripts call tools by tallyrun's names (Read, Write, Bash), and the mock gives each CLI its own.
"""

import json
import os
import shlex
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.chat_api import ChatApi
from support.messages_api import MessagesApi, tool
from support.provider_apis import GeminiApi

ROOT = Path(__file__).parents[2]
PROGRAMS = [ROOT / ".cache/node/bin", ROOT / "tests/agent_clis/node_modules/.bin"]
CLIS = ["codex", "gemini", "opencode"]
GEMINI_MODEL = "gemini-3.5-flash-lite"  # the one that the mock can bill


class CodexApi(ChatApi):
    """codex-acp also asks a small model for a title. That is billed, and kept out of `requests`."""

    def __init__(self, script):
        super().__init__(script)
        self.titles = ChatApi([{"title": "A task"}])
        self.titles._server.server_close()

    def accept(self, headers, body):
        if body["model"] == "gpt-5.6-luna":
            return self.titles.accept(headers, body | {"model": "gpt-6-luna"})
        return super().accept(headers, body)

    @property
    def bill(self):
        return super().bill + self.titles.bill


def own_tool(cli, name, **given):
    """A call of the CLI's own tool that does what Read, Write or Bash would."""
    path, content, command = given.get("file_path"), given.get("content"), given.get("command")
    if cli == "codex":
        if name != "Bash":
            words = ["cat", path] if name == "Read" else ["printf", "%s", content]
            command = shlex.join(words) + (f" > {shlex.quote(path)}" if name == "Write" else "")
        return tool("exec_command", cmd=command, login=False)
    if cli == "gemini":
        names = {"Read": "read_file", "Write": "write_file", "Bash": "run_shell_command"}
        return tool(names[name], **given)
    if name == "Bash":
        return tool("bash", command=command, description="A command")
    return tool(name.lower(), filePath=path, **({"content": content} if name == "Write" else {}))


@contextmanager
def mocked_cli(cli, monkeypatch, script=("OK",)):
    """Sets the CLI up in the temporary home folder as its user would, and gives its mock."""
    if not all(it.is_dir() for it in PROGRAMS):
        pytest.skip("The agent CLIs are not installed. See .ci/run.")
    folders = dict.fromkeys([*map(str, PROGRAMS), *os.get_exec_path()])
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    # Whatever else a CLI tries to reach, such as its list of models, meets a closed port.
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.setenv("NPM_CONFIG_OFFLINE", "true")
    with {"codex": CodexApi, "gemini": GeminiApi, "opencode": MessagesApi}[cli](script) as api:
        if cli == "codex":
            provider = {"name": "mock", "base_url": api.url, "env_key": "OPENAI_API_KEY"}
            provider |= {"wire_api": "responses", "request_max_retries": 0, "stream_max_retries": 0}
            lines = [
                f"model_providers.mock.{key} = {json.dumps(it)}" for key, it in provider.items()
            ]
            _write(".codex/config.toml", "\n".join(['model_provider = "mock"', *lines]))
        elif cli == "gemini":
            monkeypatch.setenv("GEMINI_API_KEY", "dummy")
            monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", api.url)
            tiers = dict.fromkeys(("haiku", "sonnet", "opus"), GEMINI_MODEL)
            monkeypatch.setenv("TALLYRUN_MODELS__GEMINI", json.dumps(tiers))
        else:
            monkeypatch.setenv("OPENCODE_DISABLE_MODELS_FETCH", "1")
            monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield api


def _write(name, text):
    assert os.environ.get("TALLYRUN_ISOLATED"), "Run this through scripts/isolated."
    file = Path.home() / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
