"""The flags and variables with which the CLI is started."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

from tallyrun.runtimes.claude.auth import Auth
from tallyrun.runtimes.protocol import Request
from tallyrun.runtimes.tools.mcp_client import variables
from tallyrun.util import processes

_SWITCHES = {
    # Each of these would send requests that no hook can block.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_RETRY": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "DISABLE_COMPACT": "1",
    # Without this, the CLI sends the newest Opus in place of an older one that was named.
    "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
    # Announces a retry after 429 and 529, the only way to learn `retry-after`. We stop it there.
    "CLAUDE_CODE_RETRY_WATCHDOG": "1",
    # Attachments add text of unknown size, and a budget that would hurry the model.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # On a subscription the default is the one-hour cache, at twice the input price.
    "FORCE_PROMPT_CACHING_5M": "1",
    # Our tools keep their own names, which are those that the model knows.
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1",
    # Up to 430 tokens on the shell, git and the folder. The date is still given.
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    # It would still run git as it starts, for a status that is never sent.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    # We cut MCP results ourselves. The CLI would move a long one to a file that cannot be read.
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
    # A resumed conversation that ends with tool results goes on without a new message.
    "CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "1",
    "CLAUDE_CODE_ENTRYPOINT": "sdk-py",  # as the SDK's own transport sets it
    "ENABLE_TOOL_SEARCH": "false",
    "DISABLE_AUTOUPDATER": "1",
}
# Beside a tool named Bash, each process would add a note on signing commits to its first message.
# The next process does not have it there, which would void the prompt cache and all thinking.
_SETTINGS = {"attribution": {"commit": "", "pr": ""}}
_FLAGS = (
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    # Nothing is loaded from the project or the user, and nothing is saved.
    "--safe-mode",
    "--setting-sources=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    # It has none of its own tools, and may use ours only when our hook says so.
    "--tools=",
    "--permission-mode=dontAsk",
)
SERVER = "tallyrun"  # the MCP server in our process


@dataclass(frozen=True)
class Command:
    """All that is fixed once a CLI has started. Its prompts, tools and hooks are sent later."""

    words: tuple[str, ...]
    folder: Path
    env: frozenset[tuple[str, str]] = field(repr=False)
    settings: str = field(repr=False)  # JSON
    day: date = field(default_factory=date.today)  # the CLI tells the model the date

    def resuming(self, *, tools: bool) -> Self:
        """Without these flags, a stored conversation goes on before it has its hooks and tools."""
        servers = {SERVER: {"type": "sdk", "name": SERVER}} if tools else {}
        flags = "--await-initialize", f"--mcp-config={json.dumps({'mcpServers': servers})}"
        return replace(self, words=(*self.words, *flags))


@dataclass(frozen=True)
class Launch:
    request: Request
    connection: Auth
    silence: float
    extra_body: Mapping[str, Any] | None = None  # fields that replace those of each request

    def command(self, limit: int, budget: float) -> Command:
        """`limit` is in output tokens for one request, and `budget` in dollars for the process."""
        request, connection = self.request, self.connection
        effort = [f"--effort={request.effort}"] if request.effort else []
        flags = (*_FLAGS, f"--model={request.model.id}", f"--max-budget-usd={budget}", *effort)
        words = (str(connection.cli.path), *flags)
        env = frozenset((self._inherited() | self._env(limit)).items())
        return Command(
            words, request.workspace, env, json.dumps({**connection.settings, **_SETTINGS})
        )

    def _inherited(self) -> dict[str, str]:
        theirs = {name for server in self.request.servers for name in variables.secrets(server)}
        dropped = {*theirs, "CLAUDECODE"}  # which says that we were started from Claude Code
        return {name: it for name, it in processes.environment().items() if name not in dropped}

    def _env(self, limit: int) -> dict[str, str]:
        tools, shared = self.request.tools, self.request.shared
        milliseconds = str(round(self.silence * 1000))
        return {
            **self.connection.env,
            **_SWITCHES,
            "PWD": str(self.request.workspace),
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(limit),
            **({"CLAUDE_CODE_EXTRA_BODY": json.dumps(self.extra_body)} if self.extra_body else {}),
            "API_TIMEOUT_MS": milliseconds,
            "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": milliseconds,
            # With no tools there is no second request to read what the first paid to cache.
            # A shared prompt prefix has our own cache breakpoint, which the CLI passes on.
            "DISABLE_PROMPT_CACHING": "0" if tools or (shared and not shared.text) else "1",
        }
