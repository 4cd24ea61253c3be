"""Anthropic's Message Batches and OpenAI's Batch API, through pydantic-ai."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import TypeAdapter
from pydantic_ai import ModelResponse
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.batch import Batch, BatchRequest, BatchResult, EncodedBatchRequest

from tallyrun.runtimes.api.batch_savings import DISCOUNT, saving, with_long_cache
from tallyrun.runtimes.api.client import Client, Question, reported_usage
from tallyrun.runtimes.api.errors import check_ending, cost_nothing, translate
from tallyrun.runtimes.batching import Due, Encoded, Handle, NotSubmitted, Outcome, SharedPrefix
from tallyrun.runtimes.prices import Price
from tallyrun.runtimes.protocol import Meter, Model, Transient
from tallyrun.runtimes.reply_model import reply_model

CLOCK_SKEW = 3600  # seconds by which this machine's clock may be ahead of the provider's

_BATCH = TypeAdapter(Batch)


class Batches:
    """The protocol BatchApi says how the engine uses it."""

    def __init__(self, client: Client, model: Model) -> None:
        self._client = client
        self._model = model
        self._adapter = client.adapter(model.id)

    async def prepare(
        self, id: str, question: Question, prefix: SharedPrefix | None, meter: Meter
    ) -> Due:
        """Raises as a direct request would, if a cap has no room for this one even alone."""
        price, has_tools = question.model.price, bool(question.parameters.function_tools)
        if self._client.marks_cache and (has_tools or prefix):
            price = _at_long_cache_price(price)
        model = replace(question.model, price=price.times(DISCOUNT))
        question = replace(question, model=model, batched=True)
        question = (await self._client.reserve(question, meter)).question
        meter.release()

        async def encode(limit: int, long_cache: bool) -> Encoded:
            asked = with_long_cache(question) if long_cache or has_tools else question
            settings = self._client.build(asked, limit).settings
            request = BatchRequest(
                custom_id=id,
                messages=list(asked.messages),
                model_settings=settings,
                model_request_parameters=question.parameters,
            )
            with self._errors():
                encoded = await self._adapter.batch_encode(request)
            # In ASCII, since pydantic-ai reads OpenAI's files back with `splitlines`.
            return Encoded(id, encoded.group, json.dumps(json.loads(encoded.body)))

        return Due(id, question.worst_cost, encode, prefix)

    def reply(self, outcome: Outcome, question: Question) -> ModelResponse:
        """Raises if it cannot be used."""
        request = BatchRequest(
            custom_id=outcome.id,
            messages=list(question.messages),
            model_request_parameters=question.parameters,
        )
        result = BatchResult(custom_id=outcome.id, status="succeeded", body=outcome.reply)
        with self._errors():
            response = self._adapter.batch_decode(result, request)
        if wrong_model := self._answered_by(response)[1]:
            raise wrong_model
        check_ending(response, self._client.endpoint)
        return response

    def split(self, requests: Sequence[Encoded]) -> list[list[Encoded]]:
        adapter, size = self._adapter, 0
        most, most_bytes = adapter.batch_max_requests or 1, adapter.batch_max_bytes or 0
        parts: list[list[Encoded]] = []
        for request in sorted(requests, key=lambda it: it.group):
            own = adapter.batch_request_size(_native(request))
            fits = parts and len(parts[-1]) < most and size + own <= most_bytes
            if not fits or parts[-1][0].group != request.group:
                parts.append([])
                size = 0
            parts[-1].append(request)
            size += own
        return parts

    async def submit(self, requests: Sequence[Encoded]) -> Handle:
        try:
            return _handle(await self._adapter.batch_create(list(map(_native, requests))))
        except Exception as error:
            maybe_made = isinstance(error, ModelHTTPError) and error.status_code >= 500
            if cost_nothing(error) and not maybe_made:
                raise NotSubmitted(self._translate(error)) from None
            raise self._translate(error) from None

    async def find(self, group: str, ids: Sequence[str], submitted: float) -> Handle | None:
        """Anthropic's batches carry no label, so only its results show whose a batch is."""
        try:
            listed = [it async for it in self._client.batches_since(submitted - CLOCK_SKEW)]
        except Exception as error:
            raise Transient(f"{self._client.endpoint.host} lists no batches: {error}") from None
        undecided = False
        for id in (id for id, count in listed if count in (0, len(ids))):  # 0: not counted yet
            guess = Batch(
                id=id,
                model_name=self._adapter.model_name,
                provider_name=self._adapter.system,
                group=group,
                status="in_progress",
                created_at=datetime.fromtimestamp(submitted, UTC),
                request_count=len(ids),
            )
            with self._errors(), _unless_deleted():
                batch = await self._adapter.batch_status(guess)
                if batch.status != "ended":
                    undecided = True
                elif any(it.custom_id == ids[0] for it in await self._adapter.batch_results(batch)):
                    return _handle(batch)
        if undecided:
            raise Transient("The provider has a batch like this run's, which has not ended yet.")
        return None

    async def outcomes(self, handle: Handle, *, cancel: bool) -> list[Outcome] | None:
        with self._errors():
            batch = await self._adapter.batch_status(_BATCH.validate_python(handle))
            if cancel and batch.status == "in_progress":
                with suppress(ModelHTTPError):  # it may be ending; if not, the next look asks again
                    batch = await self._adapter.batch_cancel(batch)
            if batch.status != "ended":
                return None
            return [self._outcome(it) for it in await self._adapter.batch_results(batch)]

    def _outcome(self, result: BatchResult) -> Outcome:
        id = result.custom_id
        if result.status != "succeeded":
            return Outcome(id, "cancelled" if result.status == "canceled" else "failed")
        outcome = Outcome(id, "answered", result.body or "")
        try:
            response = self._adapter.batch_decode(result, BatchRequest(custom_id=id, messages=[]))
        except Exception:  # one malformed reply must not keep the others from being collected
            return outcome
        if not (usage := reported_usage(response)):
            return outcome
        price = self._answered_by(response)[0].price

        def saved(tokens: int) -> float:
            return saving(price, usage, min(tokens, usage.prompt - usage.input))

        return replace(outcome, usage=usage, usd=price.times(DISCOUNT).of(usage), saved=saved)

    def _answered_by(self, response: ModelResponse) -> tuple[Model, Exception | None]:
        return reply_model(replace(self._model, id=self._adapter.model_name), response.model_name)

    def _translate(self, error: Exception) -> Exception:
        return translate(error, self._client.endpoint, self._adapter.model_name)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._translate(error) from None


@contextmanager
def _unless_deleted() -> Iterator[None]:
    try:
        yield
    except ModelHTTPError as error:
        if error.status_code != 404:
            raise


def _at_long_cache_price(price: Price) -> Price:
    tiers = tuple(replace(it, cache_write=it.cache_write_1h) for it in price.tiers)
    return replace(price, tiers=tiers)


def _native(request: Encoded) -> EncodedBatchRequest:
    return EncodedBatchRequest(custom_id=request.id, group=request.group, body=request.body)


def _handle(batch: Batch) -> Handle:
    handle: Handle = _BATCH.dump_python(batch, mode="json")
    return handle
