"""Collecting the agent's text, and turning the CLI's result into an error."""

from dataclasses import dataclass, field, replace

from claude_agent_sdk import ResultMessage

from tallyrun.runtimes.claude.auth import sign_in
from tallyrun.runtimes.claude.executable import Cli
from tallyrun.runtimes.protocol import Transient
from tallyrun.runtimes.provider_errors import ProviderError, classify

_FINISHED = ("end_turn", "stop_sequence")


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
    unsent = result.is_error and _described(result, kind).kind in ("login", "unreachable")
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
