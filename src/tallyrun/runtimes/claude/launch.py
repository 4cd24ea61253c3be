"""The flags, variables and files with which the CLI is started."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from claude_agent_sdk import ClaudeAgentOptions

from tallyrun.runtimes.claude.auth import Auth
from tallyrun.runtimes.protocol import Request
from tallyrun.runtimes.tools.mcp_client import variables
from tallyrun.util.secrets import is_withheld

MAX_MESSAGE = 256 * 2**20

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
    # We cut MCP results ourselves. The CLI would move a long one to a file that cannot be read.
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
    # A resumed conversation that ends with tool results goes on without a new message.
    "CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "1",
    "ENABLE_TOOL_SEARCH": "false",
    "DISABLE_AUTOUPDATER": "1",
}
_FLAGS = ("safe-mode", "disable-slash-commands", "no-session-persistence")


@dataclass(frozen=True)
class Launch:
    request: Request
    connection: Auth
    silence: float
    extra_body: Mapping[str, Any] | None = None  # fields that replace those of each request

    def options(self, folder: Path, group: int, limit: int, budget: float) -> ClaudeAgentOptions:
        """`folder` is for files that last as long as the process; `group` is for it to join."""
        request, env = self.request, self._env(limit)
        system, settings = folder / "system", folder / "settings.json"
        system.write_bytes(request.system.encode(errors="replace"))
        settings.write_text(json.dumps(self.connection.settings), encoding="ascii")
        return ClaudeAgentOptions(
            cli_path=Path(__file__).with_name("launcher.sh"),
            cwd=request.workspace,
            env=env | self._for_launcher(group, env),
            model=request.model.id,
            effort=cast(Any, request.effort),
            system_prompt={"type": "file", "path": str(system)},
            max_budget_usd=budget,
            tools=[],
            permission_mode="dontAsk",
            settings=str(settings),
            setting_sources=[],
            strict_mcp_config=True,
            verbatim_prompts=True,
            extra_args=dict.fromkeys(_FLAGS),
            include_partial_messages=True,
            max_buffer_size=MAX_MESSAGE,
        )

    def _env(self, limit: int) -> dict[str, str]:
        tools, shared = self.request.tools, self.request.shared
        milliseconds = str(round(self.silence * 1000))
        return {
            **self.connection.env,
            **_SWITCHES,
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(limit),
            **({"CLAUDE_CODE_EXTRA_BODY": json.dumps(self.extra_body)} if self.extra_body else {}),
            "API_TIMEOUT_MS": milliseconds,
            "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": milliseconds,
            # With no tools there is no second request to read what the first paid to cache.
            # A shared prompt prefix has our own cache breakpoint, which the CLI passes on.
            "DISABLE_PROMPT_CACHING": "0" if tools or (shared and not shared.text) else "1",
        }

    def _for_launcher(self, group: int, env: Mapping[str, str]) -> dict[str, str]:
        theirs = {name for server in self.request.servers for name in variables.secrets(server)}
        unset = [it for it in os.environ if (is_withheld(it) or it in theirs) and it not in env]
        return {
            "TALLYRUN_LAUNCH_PYTHON": sys.executable,
            "TALLYRUN_LAUNCH_CLI": str(self.connection.cli.path),
            "TALLYRUN_LAUNCH_GROUP": str(group),
            "TALLYRUN_LAUNCH_UNSET": "=".join(unset),  # the one character that no name holds
        }
