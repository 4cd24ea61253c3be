"""One metered request to a model, with no retries."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, cast

import httpx2
from pydantic_ai import ModelMessage, ModelResponse, TextPart, WebSearchTool, models
from pydantic_ai.direct import model_request_stream
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from tallyrun.errors import TallyrunError
from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.api.errors import check_ending, cost_nothing, translate
from tallyrun.runtimes.api.shortened import check_whole
from tallyrun.runtimes.prices import Price, Usage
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
    batched: bool = False
    long_cache: bool = False  # batches are more than five minutes apart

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


@dataclass(frozen=True)
class Outgoing:
    """A request that is built, and not yet sent."""

    question: Question
    adapter: models.Model
    settings: ModelSettings

    @property
    def limit(self) -> int:
        return self.settings["max_tokens"]


class Client(ABC):
    """What all providers share. `providers.py` names the subclass for each."""

    one_search: WebSearchTool  # the provider's own search, for one use
    by_grammar = False  # whether a schema is enforced by constraining every token
    marks_cache = False  # whether it must be told where a shared prefix ends
    may_shorten = False  # whether it may cut a long prompt, where others refuse it
    owns_sdk = False  # whether the headers that its SDK reads from the environment are for it

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        trusted = self.owns_sdk and endpoint.first_party
        self.http = httpx2.AsyncClient(
            # A server of the user's own may be silent for long, as it works through a queue.
            timeout=httpx2.Timeout(None if endpoint.free else STALL_SECONDS, connect=10),
            # llama.cpp offers to keep a connection, then closes it just after a streamed answer.
            limits=httpx2.Limits(max_keepalive_connections=0 if endpoint.free else None),
            follow_redirects=False,  # a redirect would take the key with it
            trust_env=not endpoint.on_this_machine,
            event_hooks={"request": [] if trusted else [self._drop_headers]},
        )

    @abstractmethod
    def connect(self, name: str) -> models.Model:
        """The pydantic-ai model, for the name by which the server knows it."""

    def adapter(self, model: str) -> models.Model:
        return self.connect(self.endpoint.model_name(model))

    def adapter_for(self, question: Question) -> models.Model:
        return self.adapter(question.model.id)

    def settings(self, question: Question) -> ModelSettings:
        """What this provider is asked for, beside the output limit."""
        thinks = question.effort and self.adapter_for(question).profile.get("supports_thinking")
        return {"thinking": cast(Any, question.effort)} if thinks else {}

    def enforces(self, model: str, schema: Mapping[str, Any]) -> bool:
        """Whether the server can force an answer to match this schema."""
        supported = self.adapter(model).profile.get("supports_json_schema_output", False)
        return supported and is_plain(schema)

    def authorization(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.endpoint.key}"}

    def billed(self, response: ModelResponse) -> float | None:
        """The dollars that the provider itself says it charged."""
        return None

    def batches_since(self, moment: float) -> AsyncIterator[tuple[str, int]]:
        """The id of each of the account's batches, and its number of requests."""
        raise NotImplementedError

    async def ask(self, question: Question, meter: Meter) -> tuple[ModelResponse, Usage]:
        """Hold the worst case, send, and charge. If no usage is reported, the hold stays."""
        outgoing = await self.reserve(question, meter)
        response = await self.send(outgoing, meter)
        return response, self.settle(outgoing, response, meter)

    async def reserve(self, question: Question, meter: Meter) -> Outgoing:
        """Choose an output limit, and hold the request's worst case."""
        if self.endpoint.provider.priced_by_hour:
            now = self.endpoint.model(self.endpoint.model_name(question.model.id))
            question = replace(question, model=now)
        countable = question.prompt_tokens > WORTH_COUNTING and not question.searches
        if countable and question.worst_cost(0) > meter.share / 2:  # a loose bound is in the way
            question = await self._counted(question)
        limit = await meter.output_limit(question.worst_cost, searches=bool(question.searches))
        return self.build(question, limit)

    def build(self, question: Question, limit: int) -> Outgoing:
        settings = self.settings(question) | {"max_tokens": question.at_most(limit).output}
        return Outgoing(question, self.adapter_for(question), settings)

    async def send(self, outgoing: Outgoing, meter: Meter) -> ModelResponse:
        try:
            response = await _stream(outgoing, meter)
        except TallyrunError:
            raise
        except Exception as error:  # a malformed stream can make the client raise anything
            if cost_nothing(error):
                meter.release()
            raise translate(error, self.endpoint, outgoing.adapter.model_name) from None
        if not _ended(response):
            raise Transient(f"The answer from {self.endpoint.host} broke off.")
        return response

    def settle(self, outgoing: Outgoing, response: ModelResponse, meter: Meter) -> Usage:
        """Charge for a reply, and raise if it cannot be used."""
        question, endpoint, reported = outgoing.question, self.endpoint, reported_usage(response)
        stopped_at_prompt = response.finish_reason == "content_filter" and not response.parts
        usage = reported or question.at_most(0 if stopped_at_prompt else outgoing.limit)
        asked = replace(question.model, id=outgoing.adapter.model_name)
        model, wrong_model = reply_model(asked, response.model_name)
        model = replace(model, id=endpoint.model_id(model.id))
        if not question.searches:
            meter.answered_by(model)
        if billed := self.billed(response):
            model = replace(model, price=Price(fixed=billed))
        other = model if question.searches or billed else None
        meter.charge(usage, assumed=not reported, model=other)
        meter.release()
        if wrong_model:
            raise wrong_model
        check_ending(response, endpoint)
        if reported and self.may_shorten:
            tools = question.parameters.function_tools
            check_whole(question.messages, tools, reported.prompt, endpoint)
        return usage

    async def close(self) -> None:
        await self.http.aclose()

    async def _counted(self, question: Question) -> Question:
        """With the provider's own count of the prompt, which is free, where it offers one."""
        try:
            async with asyncio.timeout(COUNT_SECONDS):
                counted = await self.adapter_for(question).count_tokens(
                    list(question.messages), self.settings(question), question.parameters
                )
        except Exception:  # the bound by bytes is safe, and the request will meet any real fault
            return question
        # Providers call the count an estimate that may be off by a small amount.
        tokens = round(counted.input_tokens * 1.01) + 100 if counted.input_tokens else math.inf
        return replace(question, prompt_tokens=int(min(tokens, question.prompt_tokens)))

    async def _drop_headers(self, request: httpx2.Request) -> None:
        for name in set(request.headers) - _SHARED_HEADERS:
            del request.headers[name]
        if self.endpoint.key:
            request.headers.update(self.authorization())


async def _stream(outgoing: Outgoing, meter: Meter) -> ModelResponse:
    """Streamed, so that we notice a stall, and closing the connection stops the model."""
    question = outgoing.question
    async with model_request_stream(
        outgoing.adapter,
        question.messages,
        model_settings=outgoing.settings,
        model_request_parameters=question.parameters,
        instrument=False,
    ) as stream:
        if question.shared:
            question.shared.cached()
        events = aiter(stream)
        await anext(events, None)
        _lower_hold(question, outgoing.limit, reported_usage(stream.get()), meter)
        async for _ in events:
            pass
    return stream.get()


def native_output(schema: Mapping[str, Any]) -> models.ModelRequestParameters:
    output = OutputObjectDefinition(_with_types(deepcopy(dict(schema))), name="answer")
    return models.ModelRequestParameters(output_mode="native", output_object=output)


def is_plain(schema: Mapping[str, Any]) -> bool:
    """Whether it is an object in which every value has one type and every field a name.

    Providers refuse other schemas, or close an open object so that only `{}` can be answered.
    """
    return schema.get("type") == "object" and _is_plain(_with_types(schema))


def _with_types(schema: Any) -> Any:
    """A choice among texts needs no `type` in JSON Schema, but providers want one."""
    if not isinstance(schema, Mapping):
        return schema
    typed = dict(schema)
    if (choices := schema.get("enum")) and all(isinstance(it, str) for it in choices):
        typed.setdefault("type", "string")
    if "items" in schema:
        typed["items"] = _with_types(schema["items"])
    if "properties" in schema:
        typed["properties"] = {name: _with_types(it) for name, it in schema["properties"].items()}
    return typed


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


def reported_usage(response: ModelResponse) -> Usage | None:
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
