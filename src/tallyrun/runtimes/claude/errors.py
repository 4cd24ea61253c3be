"""Collecting the agent's text, and turning the CLI's result into an error."""

import re
from dataclasses import dataclass, field

from claude_agent_sdk import ResultMessage

from tallyrun.runtimes.claude.auth import sign_in
from tallyrun.runtimes.claude.executable import Cli
from tallyrun.runtimes.protocol import CallFailed, Pause, Transient

_FINISHED = ("end_turn", "stop_sequence")
_NEVER_SENT = re.compile(r"\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH)\b")


class OutOfMoney(Transient):
    """The process has used up its reservation. The run may have more money."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, wait=0)


@dataclass
class ReplyText:
    """The text since the last tool result, joined across replies that continue each other."""

    parts: list[str] = field(default_factory=list)
    stop: str | None = None  # why the newest reply ended; None until it has
    _before: str | None = None
    _whole: bool = False  # the parts are a finished answer, which any new text replaces

    @property
    def text(self) -> str:
        return "".join(self.parts)

    @property
    def finished(self) -> bool:
        return self.stop in _FINISHED

    @property
    def was_cut(self) -> bool:
        """Whether there is text, and the output limit ended the last reply that ended."""
        return bool(self.text) and (self.stop or self._before) == "max_tokens"

    def next_reply(self) -> None:
        self._before, self.stop = self.stop, None
        self._whole = self._whole or self._before in _FINISHED

    def add(self, text: str) -> None:
        if self._whole:
            self.parts, self._whole = [], False
        self.parts.append(text)


def cost_nothing(result: ResultMessage, kind: str | None) -> bool:
    """Whether a request that got no answer was refused or never sent, and not just lost."""
    unsent = kind == "authentication_failed" or _NEVER_SENT.search(result.result or "")
    return bool(result.api_error_status or unsent)


def failure(result: ResultMessage, kind: str | None, cli: Cli) -> Exception | None:
    """What went wrong, if anything. `kind` is the type that the CLI gave its last API error."""
    if result.subtype == "error_max_budget_usd":
        return OutOfMoney("The agent used up the money that was set aside for it.")
    if result.subtype == "error_max_structured_output_retries":
        return None  # the last try is the answer, for the engine to judge
    if not result.is_error:
        done = result.terminal_reason in ("completed", None)
        return None if done else Transient(f"Claude Code was stopped ({result.terminal_reason}).")
    status = result.api_error_status
    said = (result.result or "; ".join(result.errors or ()) or result.subtype).strip()
    if status == 401 or kind == "authentication_failed":
        return Pause("login", f"Claude Code could not sign in ({said}). {sign_in(cli)}")
    if kind == "billing_error":
        return Pause("quota", f"{said.rstrip('.')}. Add credit to the account, then resume.")
    if status in (429, 529) or kind == "rate_limit":
        return Transient(said, throttled=True)
    if status == 408 or (status >= 500 if status else kind in ("server_error", "unknown")):
        return Transient(said)
    return CallFailed(f"Claude Code stopped: {said}")
