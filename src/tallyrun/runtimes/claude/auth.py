"""Choosing the CLI's credentials. The CLI keeps its login; we only ask for its status."""

import asyncio
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tallyrun.errors import UsageError
from tallyrun.runtimes.claude.executable import Cli, find_cli
from tallyrun.runtimes.protocol import Pause
from tallyrun.settings import Settings
from tallyrun.util import processes
from tallyrun.util.network import is_loopback

# The CLI's other variables and settings could switch off a hook or a limit, so they are dropped.
_VARIABLES = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS|(AWS|BEDROCK|VERTEX|FOUNDRY)_.*)"
    r"|CLAUDE_CODE_(USE_(ANTHROPIC_AWS|BEDROCK|VERTEX|FOUNDRY|MANTLE)|SKIP_.*_AUTH|OAUTH_TOKEN"
    r"|CLIENT_(CERT|KEY).*|CERT_STORE|API_KEY_HELPER_TTL_MS"
    r"|DISABLE_(NONESSENTIAL_TRAFFIC|EXPERIMENTAL_BETAS))"
    r"|AWS_.*|CLOUD_ML_REGION|VERTEX_REGION_.*|GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_PROJECT)"
    r"|(?i:(HTTPS?|NO)_PROXY)|NODE_EXTRA_CA_CERTS|DISABLE_(TELEMETRY|ERROR_REPORTING)"
)
_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "apiKeyHelper")
_NO_ACCOUNT = "With no account, use `--runtime local`."


@dataclass(frozen=True)
class Auth:
    cli: Cli
    payer: str
    env: Mapping[str, str]
    settings: Mapping[str, Any]


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def sign_in(cli: Cli) -> str:
    return f"Sign in with `{cli.path} auth login`, or set ANTHROPIC_API_KEY. {_NO_ACCOUNT}"


async def connect(settings: Settings) -> Auth:
    """Choose the payer. Other credentials are left out, so the CLI cannot pick another."""
    cli = await asyncio.to_thread(find_cli)
    env, kept = _provider_settings()
    has_key = any(env.get(name) or kept.get(name) for name in _KEYS)
    status = await _status(cli, _without(env, *_KEYS))
    if status.get("authMethod") == "third_party":
        provider = str(status.get("apiProvider"))
        if settings.billing == "subscription":
            raise Pause(
                "login",
                f"The settings say `billing: subscription`, but Claude Code is set to use "
                f"{provider}, which would bill you. Switch that off, or set `billing: auto`.",
            )
        return Auth(cli, provider, env, kept)

    wants_key = settings.billing == "api" or (settings.billing == "auto" and _has_gateway(env))
    if has_key and settings.billing != "subscription" and (wants_key or not status["loggedIn"]):
        return Auth(cli, "API key", _without(env, "CLAUDE_CODE_OAUTH_TOKEN"), kept)
    payer = "API key" if status.get("apiKeySource") else "subscription"  # a Console login has a key
    wanted = {"api": "API key", "subscription": "subscription"}.get(settings.billing, payer)
    if status["loggedIn"] and payer == wanted:
        if settings.billing == "auto" and _has_gateway(env):
            raise Pause(
                "login",
                "ANTHROPIC_BASE_URL names another party's host, which would be sent your login. "
                "Set that host's key in ANTHROPIC_API_KEY or, if you trust it with the login, set "
                f"`billing: {'subscription' if payer == 'subscription' else 'api'}`.",
            )
        if payer == "subscription" and settings.claude.extra_usage:
            payer = "subscription, then extra usage (real money)"
        return Auth(cli, payer, _without(env, *_KEYS), _without(kept, *_KEYS))
    if settings.billing == "auto":
        raise Pause("login", f"Claude Code is not signed in. {sign_in(cli)}")
    raise Pause(
        "login",
        f"The settings say `billing: {settings.billing}`, and there is no {wanted}. {sign_in(cli)}",
    )


def _provider_settings() -> tuple[dict[str, str], dict[str, Any]]:
    """The variables and the Claude Code settings that say how to reach a provider."""
    path = config_folder() / "settings.json"
    try:
        saved = dict(json.loads(path.read_text(encoding="utf-8-sig").strip() or "{}"))
        given = {**os.environ, **saved.get("env", {})}
    except FileNotFoundError:
        saved, given = {}, dict(os.environ)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Correct it, or move it away.") from None
    env = {name: str(value) for name, value in given.items() if _VARIABLES.fullmatch(name)}
    kept = {name: saved[name] for name in _HELPERS if isinstance(saved.get(name), str)}
    return env, kept


def _has_gateway(env: Mapping[str, str]) -> bool:
    """Whether requests go to another party's machine, which must not be handed the login."""
    host = urlsplit(env.get("ANTHROPIC_BASE_URL", "")).hostname
    return host not in (None, "api.anthropic.com") and not is_loopback(host or "")


async def _status(cli: Cli, env: Mapping[str, str]) -> dict[str, Any]:
    command = [str(cli.path), "--setting-sources=", "auth", "status"]
    try:
        async with asyncio.timeout(30):
            finished = await processes.run(command, cwd=Path("/"), env=env)
        return {"loggedIn": False, **json.loads(finished.stdout)}
    except (TimeoutError, ValueError, TypeError):
        raise UsageError(
            f"Claude Code did not say who is signed in. Run `{cli.path} auth status` to see why."
        ) from None


def _without(values: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}
