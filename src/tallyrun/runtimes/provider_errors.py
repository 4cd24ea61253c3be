"""The one place where a provider's error becomes a retry, a pause or a failure.

A runtime fills in a `ProviderError` with whatever it knows, and raises what `classify` returns.
A new provider's codes go in the tables here.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from tallyrun.runtimes.protocol import CallFailed, ContextFull, Pause, Transient

Kind = Literal[
    "login",
    "credit",  # the account has no money, or has reached its spend limit
    "rate_limit",
    "overloaded",
    "unreachable",
    "server",
    "broken",  # the connection or the reply broke off
    "context",
    "cache_marks",
    "not_found",
    "rejected",
]

# Codes and types that say more than the status does.
_NAMES: dict[Kind, tuple[str, ...]] = {
    "login": (
        *("authentication_error", "authentication_failed", "invalid_api_key"),
        *("permission_error", "organization_on_hold"),
    ),
    "credit": (
        *("billing_error", "insufficient_quota", "credit_balance_exhausted"),
        *("enforced_spend_limit_reached", "contract_spend_limit_reached"),
        *("linked_organization_spend_limit_reached", "organization_spend_limit_exceeded"),
        *("project_spend_limit_exceeded", "api_key_spend_limit_exceeded"),
        *("organization_usage_limit_exceeded", "usage_limit_exceeded"),
    ),
    "context": (
        "context_length_exceeded",
        "exceed_context_size_error",
        "prompt_too_long",
        "blocking_limit",
    ),
    "rate_limit": ("rate_limit", "rate_limit_error"),
    "overloaded": ("overloaded", "overloaded_error"),
}
_STATUSES: dict[int, Kind] = {
    401: "login",
    402: "credit",
    404: "not_found",
    408: "broken",
    409: "broken",
    429: "rate_limit",
    502: "unreachable",
    503: "unreachable",
    504: "unreachable",
    529: "overloaded",
}
# Anthropic gives these no code, and agent CLIs pass on only the message of many errors.
_MESSAGES: dict[Kind, str] = {
    "credit": r"credit balance is too low|specified (workspace )?API usage limits"
    r"|you will regain access on",
    "login": r"organization (is|has been) disabled",
    "context": r"prompt is too long|maximum context length|context size",
    "cache_marks": r"cache_control",
    "unreachable": r"\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH)\b",
}
_LIMIT_NOTICE = re.compile(
    r"\b(hit|reached|exceeded) your .{0,40}(limit|quota)|\blimit (is )?(reached|exceeded)"
    r"|\bout of (credits?|extra usage)",
    re.IGNORECASE,
)

# Stop reasons that are neither an error nor the end of an answer.
UNFINISHED = frozenset({"pause_turn", "server_timeout", "compaction", "tool_use", "tool_calls"})


class CacheMarksRefused(CallFailed):
    """The request has more cache breakpoints than the provider allows."""


@dataclass(frozen=True, kw_only=True)
class ProviderError:
    cause: str  # for people: who said what, with secrets masked
    status: int | None = None
    code: str | None = None
    type: str | None = None
    message: str = ""  # the provider's own words
    retry_after: float | None = None  # seconds
    known: Kind | None = None  # if the client's library can tell, as when it could not connect

    @property
    def kind(self) -> Kind:
        named = [kind for kind, names in _NAMES.items() if {self.code, self.type} & set(names)]
        if kind := self.known or next((it for it in named if it != "rate_limit"), None):
            return kind
        # A 429 that says when to try again is a rate limit, whatever its message says.
        if self.status in (None, 400, 429) and self.retry_after is None:
            for kind, pattern in _MESSAGES.items():
                if re.search(pattern, self.message, re.IGNORECASE):
                    return kind
        if named or self.status is None:
            return named[0] if named else "broken"
        return _STATUSES.get(self.status, "server" if self.status >= 500 else "rejected")


def classify(error: ProviderError, remedies: Mapping[Kind, str] = {}) -> Exception:
    """What to raise. `remedies` has the runtime's own advice, such as how to sign in."""
    usual: dict[Kind, str] = {
        "credit": "Add credit or raise the account's limit, then resume.",
        "context": "Shorten the prompt, lower `reads`, or use a larger model.",
    }
    kind, wait = error.kind, error.retry_after
    text = f"{error.cause} {(usual | dict(remedies)).get(kind, '')}".strip()
    match kind:
        case "login":
            return Pause("login", text)
        case "credit":
            return Pause("quota", text)
        case "rate_limit":
            return Transient(text, wait=wait, throttled=True, lasting="quota")
        case "overloaded" | "unreachable":
            return Transient(text, wait=wait, throttled=kind == "overloaded", lasting="outage")
        case "server":
            return Transient(text, wait=wait, lasting="server")
        case "broken":
            return Transient(text, wait=wait)
        case "context":
            return ContextFull(text)
        case "cache_marks":
            return CacheMarksRefused(text)
        case "not_found" | "rejected":
            return CallFailed(text)


def classify_notice(sender: str, text: str, *, counts_tokens: bool = True) -> Exception | None:
    """For text that came with no output tokens: no model wrote it, so it is an error's message.

    A server that may report zero for everything is believed, unless the text is a limit notice.
    """
    cause = f"{sender} sent a notice in place of an answer: {' '.join(text.split())[:400]}"
    error = ProviderError(cause=cause.rstrip(".") + ".", message=text)
    if len(text) < 400 and (_LIMIT_NOTICE.search(text) or error.kind == "credit"):
        return Pause("quota", f"{error.cause} Resume when the limit allows.")
    return classify(error) if counts_tokens and text.strip() else None
