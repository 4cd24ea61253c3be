"""Describing pydantic-ai's errors and stop reasons for `provider_errors`."""

from pydantic_ai import ModelResponse
from pydantic_ai import exceptions as errors

from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.protocol import CallFailed, Transient
from tallyrun.runtimes.provider_errors import (
    UNFINISHED,
    Kind,
    ProviderError,
    classify,
    classify_notice,
)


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
    if _redirected(error):
        return CallFailed(
            f"{endpoint.host} redirects, and a key is never sent on. Set `{endpoint.setting}.url` "
            "to the server's final address."
        )
    status, message = getattr(error, "status_code", None), _message(error)
    status = status if status != 200 else None  # the error came inside a stream
    said = " ".join(endpoint.mask(message).split())[:400].rstrip(".")
    cause = f"{endpoint.host} answered {status}: {said}." if status else f"{endpoint.host}: {said}."
    if status == 401:  # its message may quote a part of the key
        cause = f"{endpoint.host} refused the API key."
    remedies: dict[Kind, str] = {
        "login": endpoint.key_remedy,
        "not_found": f"Check `{endpoint.setting}.url`, and that it serves '{model}'. To choose "
        "the model for a tier, set `models: {api: {haiku: NAME, sonnet: NAME, opus: NAME}}`.",
    }
    if isinstance(error, errors.ModelEmptyResponseError | errors.ModelInvalidResponseError):
        remedies["broken"] = f"If it goes on, check `{endpoint.setting}.url`, and the `provider`."
    described = ProviderError(
        cause=cause,
        status=status,
        code=_code(error),
        type=getattr(error, "provider_error_type", None),
        message=message,
        retry_after=getattr(error, "retry_after", None),
        known=_known(error, status),
    )
    return classify(described, remedies)


def check_ending(response: ModelResponse, endpoint: Endpoint) -> None:
    """Raise if a reply that arrived whole is not the model's answer."""
    details, usage = response.provider_details or {}, response.usage
    if response.finish_reason == "content_filter" or details.get("refusal"):
        said = endpoint.mask(str(details.get("refusal") or "no reason given"))[:300]
        raise CallFailed(f"The model or its content filter refused ({said}). Change the prompt.")
    if response.finish_reason == "error":
        raise Transient(f"{endpoint.host} failed while it was answering.")
    if response.text and not (usage.output_tokens or usage.unmeasured_requests):
        text = endpoint.mask(response.text)
        if error := classify_notice(endpoint.host, text, counts_tokens=endpoint.first_party):
            raise error


def unfinished(response: ModelResponse) -> bool:
    return (response.provider_details or {}).get("finish_reason") in UNFINISHED


def _known(error: Exception, status: int | None) -> Kind | None:
    """What pydantic-ai can tell, for each of its providers."""
    if isinstance(error, errors.ModelConnectionError) and error.phase == "connect":
        return "unreachable"
    if isinstance(error, errors.ModelAuthenticationError) and status == 400:  # Google's way
        return "login"
    if isinstance(error, errors.ModelQuotaExceededError):
        return "credit"
    if isinstance(error, errors.ModelContextWindowExceededError):
        return "context"
    if not status and isinstance(error, errors.ModelRequestRejectedError | errors.UserError):
        return "rejected"
    return None


def _redirected(error: Exception) -> bool:
    return getattr(error.__cause__, "status_code", None) in range(300, 400)


def _code(error: Exception) -> str | None:
    match getattr(error, "body", None):
        case {"error": {"details": {"error_code": str(code)}}}:  # Anthropic's place for it
            return code
    return getattr(error, "provider_error_code", None)


def _message(error: Exception) -> str:
    """The server's own words, where it sent them in the usual place."""
    body = getattr(error, "body", None)
    inner = body.get("error", body) if isinstance(body, dict) else body
    return str((inner.get("message") if isinstance(inner, dict) else inner) or error) or repr(error)
