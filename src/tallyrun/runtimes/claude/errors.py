"""Turning the CLI's result into an error."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from tallyrun.runtimes.claude.auth import sign_in
from tallyrun.runtimes.claude.executable import Cli
from tallyrun.runtimes.protocol import Transient
from tallyrun.runtimes.provider_errors import ProviderError, classify

if TYPE_CHECKING:
    from claude_agent_sdk import ResultMessage


def cost_nothing(result: ResultMessage, kind: str | None) -> bool:
    """Whether a request that got no answer was refused or never sent, and not just lost."""
    unsent = result.is_error and _described(result, kind).kind in ("login", "unreachable")
    return bool(result.api_error_status or unsent)


def failure(result: ResultMessage, kind: str | None, cli: Cli) -> Exception | None:
    """What went wrong, if anything. `kind` is the type that the CLI gave its last API error."""
    if result.subtype == "error_max_budget_usd":  # how we end a process
        return None
    if not result.is_error:
        done = result.terminal_reason in ("completed", None)
        return None if done else Transient(f"Claude Code was stopped ({result.terminal_reason}).")
    return classify(_described(result, kind), {"login": sign_in(cli)})


def _described(result: ResultMessage, kind: str | None) -> ProviderError:
    said = (result.result or "; ".join(result.errors or ()) or result.subtype).strip()
    error = ProviderError(
        cause=f"Claude Code stopped: {said.rstrip('.')}.",
        status=result.api_error_status,
        code=result.terminal_reason,
        type=kind,
        message=said,
    )
    # With no status, only these two types mean that the connection broke.
    if not error.status and error.kind == "broken" and kind not in ("server_error", "unknown"):
        return replace(error, known="rejected")
    return error
