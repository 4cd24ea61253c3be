"""One metered request to a model, with no retries."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import httpx2
from pydantic_ai import ModelMessage, ModelResponse, TextPart, WebSearchTool, models
from pydantic_ai.direct import model_request_stream
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.api.errors import check_ending, cost_nothing, translate
from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import Meter, Model, Prefix, Transient
from tallyrun.runtimes.reply_model import reply_model

STALL_SECONDS = 300
NO_KEY = "none"  # without a key, the providers' clients would look for one themselves

# The providers' clients add headers from the environment, which no other party should see.
_SHARED_HEADERS = {
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    *("anthropic-version", "anthropic-beta"),
}
_COMBINING = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "patternProperties", "prefixItems"}


@dataclass(frozen=True)
class Question:
    model: Model
    messages: Sequence[ModelMessage]
    parameters: models.ModelRequestParameters
    prompt_tokens: int  # at most
    effort: str | None = None
    max_output: int | None = None
    shared: Prefix | None = None

    @property
    def searches(self) -> int:
        """An upper bound: the provider's search is allowed once per request."""
        return len(self.parameters.native_tools)


class Client(ABC):
    """What all providers share. A module named for each has the rest, as `Connection`."""

    one_search: WebSearchTool  # the provider's own search, for one use
    by_grammar = False  # whether a schema is enforced by constraining every token
    marks_cache = False  # whether it must be told where a shared prefix ends

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.http = httpx2.AsyncClient(
            # A server of the user's own may be silent for long, as it works through a queue.
            timeout=httpx2.Timeout(None if endpoint.free else STALL_SECONDS, connect=10),
            limits=httpx2.Limits(max_connections=None),
            follow_redirects=False,  # a redirect would take the key with it
            trust_env=not endpoint.on_this_machine,
            event_hooks={"request": [] if endpoint.first_party else [self._drop_headers]},
        )

    @abstractmethod
    def adapter(self, model: str) -> models.Model:
        """The pydantic-ai model."""

    @abstractmethod
    def settings(self, question: Question) -> ModelSettings:
        """What this provider is asked for, beside the output limit."""

    @abstractmethod
    def enforces(self, model: str, schema: Mapping[str, Any]) -> bool:
        """Whether the server can force an answer to match this schema."""

    async def ask(self, question: Question, meter: Meter) -> tuple[ModelResponse, Usage]:
        """Hold the worst case, send, and charge. If no usage is reported, the hold stays."""
        price = question.model.price

        def capped(limit: int) -> int:
            return min(limit, question.max_output or limit)

        limit = capped(
            await meter.output_limit(lambda it: price.of(_at_most(question, capped(it))))
        )
        try:
            response = await self._send(question, limit)
        except Exception as error:  # a malformed stream can make the client raise anything
            if cost_nothing(error):
                meter.release()
            raise translate(error, self.endpoint, question.model.id) from None
        if not _ended(response):
            raise Transient(f"The answer from {self.endpoint.host} broke off.")
        reported = _reported(response)
        usage = reported or _at_most(question, limit)
        model, wrong_model = reply_model(question.model, response.model_name)
        if not question.searches:
            meter.answered_by(model)
        meter.charge(usage, assumed=not reported, model=model if question.searches else None)
        meter.release()
        if wrong_model:
            raise wrong_model
        check_ending(response, self.endpoint)
        return response, usage

    async def close(self) -> None:
        await self.http.aclose()

    async def _send(self, question: Question, limit: int) -> ModelResponse:
        # Streamed, so that we notice a stall, and closing the connection stops the model.
        async with model_request_stream(
            self.adapter(question.model.id),
            question.messages,
            model_settings={**self.settings(question), "max_tokens": limit},
            model_request_parameters=question.parameters,
            instrument=False,
        ) as stream:
            if question.shared:
                question.shared.cached()
            async for _ in stream:
                pass
        return stream.get()

    async def _drop_headers(self, request: httpx2.Request) -> None:
        for name in set(request.headers) - _SHARED_HEADERS:
            del request.headers[name]
        if self.endpoint.key:
            request.headers["authorization"] = f"Bearer {self.endpoint.key}"


def native_output(schema: Mapping[str, Any]) -> models.ModelRequestParameters:
    output = OutputObjectDefinition(deepcopy(dict(schema)), name="answer")
    return models.ModelRequestParameters(output_mode="native", output_object=output)


def is_plain(schema: Mapping[str, Any]) -> bool:
    """Whether it is an object in which every value has one type and every field a name.

    Providers refuse other schemas, or close an open object so that only `{}` can be answered.
    """
    return schema.get("type") == "object" and _is_plain(schema)


def _is_plain(schema: Any) -> bool:
    if not isinstance(schema, Mapping) or _COMBINING & schema.keys():
        return False
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {})
            closed = bool(fields) and not schema.get("additionalProperties")
            return closed and all(map(_is_plain, fields.values()))
        case "array":
            return _is_plain(schema.get("items"))
        case kind:
            return kind in ("string", "integer", "number", "boolean")


def text_in(response: ModelResponse) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, TextPart))


def _ended(response: ModelResponse) -> bool:
    return bool(response.finish_reason or (response.provider_details or {}).get("finish_reason"))


def _reported(response: ModelResponse) -> Usage | None:
    used = response.usage
    cached = used.cache_read_tokens + used.cache_write_tokens
    if used.unmeasured_requests or not used.input_tokens:
        return None
    return Usage(
        input=max(used.input_tokens - cached, 0),
        output=used.output_tokens,
        cache_read=used.cache_read_tokens,
        cache_write=used.cache_write_tokens - used.cache_write_1h_tokens,
        cache_write_1h=used.cache_write_1h_tokens,
        searches=used.details.get("web_search_requests", 0),
    )


def _at_most(question: Question, limit: int) -> Usage:
    """The most that the request can use."""
    usage = Usage(input=question.prompt_tokens, output=limit, searches=question.searches)
    return question.model.price.worst_case(usage)
