"""What a CLI's error means. The protocol has few codes, so most errors come only as text."""

import re

from tallyrun.runtimes.provider_errors import Kind, ProviderError
from tallyrun.util.text import one_line

_CODES: dict[int, Kind] = {-32000: "login", -32003: "credit"}
_STATUS = re.compile(r"(?i)(?:status(?:_?code)?|\"code\")\W{1,4}([45]\d\d)\b")
_WORDS: dict[Kind, str] = {
    "login": r"invalid x-api-key|Incorrect API key|API key not valid",
    "rate_limit": r"\brate limit",
    "overloaded": r"\boverloaded\b",
    "server": r"experiencing high demand|internal server error",
    # OpenCode drops the status, and has already retried whatever is worth it.
    "rejected": r"\binvalid_request_error\b|\bcontent_filter\b|'APIError'",
}


def provider_error(agent: str, text: str, code: int = 0) -> ProviderError:
    """Gemini gives the provider's HTTP status as the code."""
    said = one_line(text, 600)
    found = _STATUS.search(said)
    status = code if 400 <= code < 600 else int(found[1]) if found else None
    cause = f"{agent} says: {said.rstrip('.')}."
    error = ProviderError(cause=cause, status=status, message=said, known=_CODES.get(code))
    if error.kind == "broken":
        kinds = (kind for kind, words in _WORDS.items() if re.search(words, said, re.IGNORECASE))
        return ProviderError(cause=cause, known=next(kinds, None))
    return error


def is_cut_off(text: str) -> bool:
    """Codex reports a reply that reached its output limit as an error."""
    return "reason: max_output_tokens" in text
