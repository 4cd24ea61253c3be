"""pydantic-ai's errors, as the engine needs them: try again, pause, or fail."""

from pydantic_ai import exceptions as errors

from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.protocol import CallFailed, ContextFull, Pause, Transient


def cost_nothing(error: Exception) -> bool:
    """Whether the request was never sent, or was rejected before an answer began."""
    if _redirected(error):
        return True
    if isinstance(error, errors.ModelHTTPError):
        return not error.in_stream
    if isinstance(error, errors.ModelConnectionError):
        return error.phase in ("pool", "connect")
    return isinstance(error, errors.UserError)


def translate(error: Exception, endpoint: Endpoint, model: str) -> Exception:
    status = getattr(error, "status_code", None)
    said = " ".join(endpoint.mask(_message(error)).split())[:400].rstrip(".")
    cause = f"{endpoint.host} answered {status}: {said}." if status else f"{endpoint.host}: {said}."
    if _redirected(error):
        return CallFailed(
            f"{endpoint.host} redirects, and a key is never sent on. Set `api.url` to the server's "
            "final address."
        )
    if isinstance(error, errors.ModelQuotaExceededError) or status == 402:
        return Pause("quota", f"{cause} Add credit or raise the account's limit, then resume.")
    if status == 401:
        return Pause("login", f"{endpoint.host} refused the API key. {endpoint.key_remedy}")
    if isinstance(error, errors.ModelContextWindowExceededError):
        return ContextFull(f"{cause} Shorten the prompt, lower `reads`, or use a larger model.")
    if status == 404:
        return CallFailed(
            f"{cause} Check `api.url`, and that it serves '{model}'. To choose the model for a "
            "tier, set `models: {api: {haiku: NAME, sonnet: NAME, opus: NAME}}`."
        )
    if isinstance(error, errors.ModelEmptyResponseError | errors.ModelInvalidResponseError):
        return Transient(f"{cause} If it goes on, check `api.url` and `api.provider`.")
    if _transient(error, status):
        wait = getattr(error, "retry_after", None)
        return Transient(cause, wait=wait, throttled=status in (429, 529))
    return CallFailed(cause)


def _redirected(error: Exception) -> bool:
    return getattr(error.__cause__, "status_code", None) in range(300, 400)


def _transient(error: Exception, status: int | None) -> bool:
    if status and status != 200:
        return status in (408, 409, 429) or status >= 500
    return not isinstance(error, errors.ModelRequestRejectedError | errors.UserError)


def _message(error: Exception) -> str:
    """The server's own words, where it sent them in the usual place."""
    body = getattr(error, "body", None)
    inner = body.get("error", body) if isinstance(body, dict) else body
    return str((inner.get("message") if isinstance(inner, dict) else inner) or error) or repr(error)
