"""One metered request to a model, with no retries."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import httpx2
from pydantic_ai import ModelMessage, ModelResponse, TextPart, WebSearchTool, models
from pydantic_ai.direct import model_request_stream
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from tallyrun.errors import TallyrunError
from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.api.errors import check_ending, cost_nothing, translate
from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import Meter, Model, Prefix, Transient
from tallyrun.runtimes.reply_model import reply_model

STALL_SECONDS = 300
COUNT_SECONDS = 10
WORTH_COUNTING = 4000  # tokens, by the bound: for a shorter prompt a count would free little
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

    def at_most(self, limit: int) -> Usage:
        """The most that the request can use, with this output limit."""
        output = min(limit, self.max_output or limit)
        usage = Usage(input=self.prompt_tokens, output=output, searches=self.searches)
        return self.model.price.worst_case(usage)

    def worst_cost(self, limit: int) -> float:
        return self.model.price.of(self.at_most(limit))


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
        countable = question.prompt_tokens > WORTH_COUNTING and not question.searches
        if countable and question.worst_cost(0) > meter.share / 2:  # a loose bound is in the way
            question = await self._counted(question)
        limit = await meter.output_limit(question.worst_cost, searches=bool(question.searches))
        limit = question.at_most(limit).output
        try:
            response = await self._send(question, limit, meter)
        except TallyrunError:
            raise
        except Exception as error:  # a malformed stream can make the client raise anything
            if cost_nothing(error):
                meter.release()
            raise translate(error, self.endpoint, question.model.id) from None
        if not _ended(response):
            raise Transient(f"The answer from {self.endpoint.host} broke off.")
        reported = _reported(response)
        usage = reported or question.at_most(limit)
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

    async def _counted(self, question: Question) -> Question:
        """With the provider's own count of the prompt, which is free, where it offers one."""
        try:
            async with asyncio.timeout(COUNT_SECONDS):
                counted = await self.adapter(question.model.id).count_tokens(
                    list(question.messages), self.settings(question), question.parameters
                )
        except Exception:  # the bound by bytes is safe, and the request will meet any real fault
            return question
        # Providers call the count an estimate that may be off by a small amount.
        tokens = round(counted.input_tokens * 1.01) + 100 if counted.input_tokens else math.inf
        return replace(question, prompt_tokens=int(min(tokens, question.prompt_tokens)))

    async def _send(self, question: Question, limit: int, meter: Meter) -> ModelResponse:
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
            events = aiter(stream)
            await anext(events, None)
            _lower_hold(question, limit, _reported(stream.get()), meter)
            async for _ in events:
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


def _lower_hold(question: Question, limit: int, so_far: Usage | None, meter: Meter) -> None:
    """Some providers report the prompt as the reply begins. If the stream then breaks, or this
    process dies, less has to be assumed. A search still adds to its prompt."""
    if so_far and not question.searches:
        at_risk = question.model.price.of(replace(so_far, output=limit))
        if at_risk < 0.8 * question.worst_cost(limit):  # else it is not worth a commit
            meter.try_hold(at_risk)
