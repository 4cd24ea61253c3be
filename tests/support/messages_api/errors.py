"""The API's refusals, in the shapes that its SDK knows."""

from dataclasses import dataclass, field

_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass
class HttpError:
    """A refusal, which costs nothing. `code` is the machine-readable cause that some carry."""

    status: int
    message: str = "The mock refused."
    headers: dict = field(default_factory=dict)
    code: str | None = None

    @property
    def body(self):
        usual = "api_error" if self.status >= 500 else "invalid_request_error"
        error = {"type": _TYPES.get(self.status, usual), "message": self.message}
        if self.code:
            error["details"] = {"error_code": self.code}
        return {"type": "error", "error": error, "request_id": "req_mock"}


class Invalid(Exception):
    """A request that the API answers with a 400: its message and, optionally, its code."""


_UNTIL = "You will regain access on 2099-01-01 at 00:00 UTC."

# Each way in which an account runs out of money. None has a `retry-after` header.
SPEND_LIMITS = {
    "own limit": HttpError(400, f"You have reached your specified API usage limits. {_UNTIL}"),
    "workspace limit": HttpError(
        400, f"You have reached your specified workspace API usage limits. {_UNTIL}"
    ),
    "no credit": HttpError(400, "Your credit balance is too low to access the Anthropic API."),
    "payment": HttpError(402, "There is a problem with your payment details."),
    "linked limit": HttpError(
        402, "The linked organization cannot pay.", code="linked_organization_spend_limit_reached"
    ),
    "tier limit": HttpError(
        429, f"The monthly threshold was crossed. {_UNTIL}", code="enforced_spend_limit_reached"
    ),
    "contract limit": HttpError(
        429, "The contract's amount is used up.", code="contract_spend_limit_reached"
    ),
}

ERRORS = SPEND_LIMITS | {
    "invalid": HttpError(400, "temperature: Input should be a valid number"),
    "bad key": HttpError(401, "invalid x-api-key"),
    "forbidden": HttpError(403, "Your API key may not use the specified resource."),
    "on hold": HttpError(400, "This organization is disabled.", code="organization_on_hold"),
    "no such model": HttpError(404, "model: claude-none"),
    "request timeout": HttpError(408, "The request was not received in time."),
    "conflict": HttpError(409, "The resource was changed by another request."),
    "too large": HttpError(413, "Request exceeds the maximum allowed number of bytes."),
    "rate limit": HttpError(429, "This request would exceed your rate limit.", {"retry-after": 1}),
    "ramp limit": HttpError(429, "Usage grew too fast.", {"retry-after": 1}, "ramp_limit_exceeded"),
    "internal": HttpError(500, "Internal server error"),
    "unavailable": HttpError(503, "Service unavailable"),
    "timeout": HttpError(504, "Request timed out"),
    "overloaded": HttpError(529, "Overloaded"),
}
