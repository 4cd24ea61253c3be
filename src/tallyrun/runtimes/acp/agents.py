"""What differs between agent CLIs: how each starts, and which of the user's files it needs."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tallyrun.definition.tool_names import gives
from tallyrun.runtimes.api.providers import PROVIDERS
from tallyrun.runtimes.prices import CLAUDE_MODELS
from tallyrun.runtimes.protocol import Request
from tallyrun.settings import AcpAgent

OUTPUT_LIMIT = 32_000  # tokens: OpenCode's, and what is assumed of an agent that we do not know


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str
    command: tuple[str, ...]
    install: str = "Install it, or correct `acp` in your settings."
    sign_in: str = "Sign in with the CLI itself, then resume."
    tiers: Mapping[str, str] = field(default_factory=dict)
    free: bool = False
    env: tuple[str, ...] = ()  # the user's variables that it gets
    config: tuple[str, ...] = ()  # paths from the home folder, which it may read
    login: tuple[str, ...] = ()  # those that it may write too, to renew a token
    hide: tuple[str, ...] = ()  # a repository's files that would give it hooks or servers
    # Gives the variables that set it up for a request, and may write files in its home folder.
    set_up: Callable[[Request, Path], dict[str, str]] = lambda request, home: {}
    most_output: int = OUTPUT_LIMIT
    # When it tells a request's size: before or after that request's tools have run.
    reports: Literal["before", "after", "never"] = "never"
    sizes_reasoning: bool = False  # that size includes the reply's reasoning
    totals_last_request: bool = False  # its final usage is of the last request alone
    numbers_messages: bool = False  # each of the model's messages has an id


def _codex(request: Request, home: Path) -> dict[str, str]:
    (home / ".codex").mkdir(exist_ok=True)
    config: dict[str, object] = {
        "model": request.model.id,
        "web_search": "disabled",
        "features.shell_tool": bool(request.tools),  # it has no other way to read
        "features.multi_agent": False,  # the requests of subagents could not be counted
        "agents.enabled": False,
        "shell_environment_policy.ignore_default_excludes": False,  # keys stay out of commands
    }
    if request.effort:
        config["model_reasoning_effort"] = "xhigh" if request.effort == "max" else request.effort
    if url := os.environ.get("OPENAI_BASE_URL"):  # the key may be that server's
        config["openai_base_url"] = url
    variables = {
        "CODEX_CONFIG": json.dumps(config),
        "INITIAL_AGENT_MODE": "agent-full-access",  # its own sandbox cannot start inside ours
        "NO_BROWSER": "1",
    }
    has_key = os.environ.get("CODEX_API_KEY") or os.environ.get("OPENAI_API_KEY")
    if has_key and not (home / ".codex/auth.json").exists():  # else it would replace the login
        variables["DEFAULT_AUTH_REQUEST"] = json.dumps({"methodId": "api-key"})
    return variables


_GEMINI_TOOLS = {
    "Read": ("read_file",),
    "Grep": ("grep_search",),
    "Glob": ("glob", "list_directory"),
    "Edit": ("replace",),
    "Write": ("write_file",),
    "Bash": ("run_shell_command",),
}


def _gemini(request: Request, home: Path) -> dict[str, str]:
    given = [it for tool, own in _GEMINI_TOOLS.items() if gives(request.tools, tool) for it in own]
    settings = {
        "tools": {"core": given, "sandbox": False},
        # Only the engine retries, and side requests could not be counted.
        "general": {"maxAttempts": 1, "enableAutoUpdate": False},
        "model": {"skipNextSpeakerCheck": True, "disableLoopDetection": True},
        "experimental": {"enableAgents": False},
        "advanced": {"ignoreLocalEnv": True},
        "hooksConfig": {"enabled": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    (file := home / "gemini.json").write_text(json.dumps(settings))
    return {
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(file),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",  # all that it would load from there is hidden
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "NO_BROWSER": "true",
    }


_OPENCODE_TOOLS = {
    "Read": "read",
    "Grep": "grep",
    "Glob": "glob",
    "Edit": "edit",
    "Write": "edit",
    "Bash": "bash",
}


def _opencode(request: Request, home: Path) -> dict[str, str]:
    given = [own for tool, own in _OPENCODE_TOOLS.items() if gives(request.tools, tool)]
    named, _, model = request.model.id.partition("/")
    known = [it for name, it in PROVIDERS.items() if name == named]
    keys = [name for it in known for name in it.key_variables]  # of this provider, and no other
    provider: dict[str, object] = {"models": {model: {}}}
    for url in filter(None, (os.environ.get(it.url_variable) for it in known)):
        # The key may be that server's. OpenCode wants the version as a part of the address.
        version = {"anthropic": "/v1", "google": "/v1beta"}.get(named, "")
        provider["options"] = {"baseURL": url.rstrip("/") + version}
    config = {
        "model": request.model.id,
        # Given a model that it does not know, it would send the prompt to a service of its own.
        "enabled_providers": [named],
        "provider": {named: provider},
        "permission": {"*": "deny"} | dict.fromkeys([*given, "external_directory"], "allow"),
        "agent": {"title": {"disable": True}},  # a request that could not be counted
        "share": "disabled",
        "snapshot": False,
        "formatter": False,  # these two run programs that the repository chooses
        "lsp": False,
    }
    return {name: os.environ[name] for name in keys if name in os.environ} | {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }


_BUILT_IN = {
    "codex": Agent(
        name="codex",
        command=("codex-acp",),
        install="Run: npm install -g @agentclientprotocol/codex-acp",
        sign_in="Run `codex login` or set OPENAI_API_KEY, then resume.",
        tiers=PROVIDERS["openai"].tiers,
        env=("CODEX_API_KEY", "OPENAI_API_KEY"),
        config=(".codex/config.toml",),
        login=(".codex/auth.json",),
        hide=(".codex",),
        set_up=_codex,
        most_output=128_000,
        reports="after",
        sizes_reasoning=True,
        numbers_messages=True,
    ),
    "gemini": Agent(
        name="gemini",
        command=("gemini", "--acp", "--model", "{model}", "--allowed-mcp-server-names", "none"),
        install="Run: npm install -g @google/gemini-cli",
        sign_in="Run `gemini` and sign in, or set GEMINI_API_KEY, then resume.",
        tiers=PROVIDERS["google"].tiers,
        env=(
            *("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
            *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI"),
        ),
        config=(".gemini/settings.json", ".gemini/google_accounts.json"),
        login=(".gemini/oauth_creds.json",),
        hide=(".gemini",),
        set_up=_gemini,
        most_output=65_536,
        reports="before",
    ),
    "opencode": Agent(
        name="opencode",
        command=("opencode", "acp"),
        install="Run: npm install -g opencode-ai",
        sign_in="Run `opencode auth login` or set the provider's key, then resume.",
        tiers={tier: f"anthropic/{id}" for tier, id in CLAUDE_MODELS.items()},
        env=("OPENCODE_API_KEY", "OPENCODE_DISABLE_MODELS_FETCH"),
        config=(".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"),
        login=(".local/share/opencode/auth.json",),
        hide=(".opencode", "opencode.json", "opencode.jsonc"),
        set_up=_opencode,
        totals_last_request=True,
    ),
}
# Agents read each other's files, so all of these are hidden from each.
ALWAYS_HIDDEN = (
    *(".mcp.json", ".claude/settings.json", ".claude/settings.local.json"),
    *(name for agent in _BUILT_IN.values() for name in agent.hide),
)


def agent_named(name: str, own: AcpAgent | None) -> Agent:
    """A built-in agent with the user's additions, or one of the user's own."""
    agent, own = _BUILT_IN.get(name) or Agent(name=name, command=()), own or AcpAgent()
    return replace(
        agent,
        command=tuple(own.command) or agent.command,
        free=own.free,
        env=(*agent.env, *own.env),
        config=(*agent.config, *own.config),
        login=(*agent.login, *own.login),
        hide=(*agent.hide, *own.hide),
    )
