"""The `local` runtime: `api`, on a llama.cpp server that lives as long as the run."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, cast

from pydantic import SecretStr

from tallyrun.errors import UsageError
from tallyrun.runtimes.api import ApiRuntime
from tallyrun.runtimes.local.bounds import OBJECT_TOKENS, TEXT_TOKENS, Bounds, whole_sentences
from tallyrun.runtimes.local.names import locate
from tallyrun.runtimes.local.server import Server, serving
from tallyrun.runtimes.prices import FREE
from tallyrun.runtimes.protocol import Answer, CallFailed, Guard, Meter, Model, Request, Runtime
from tallyrun.settings import Api, Settings

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # the smallest of its family to call tools


def make(settings: Settings) -> Runtime:
    if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub", "pydantic_ai"))):
        raise UsageError(
            "The local runtime is not installed. In a clone of tallyrun, run: "
            "pip install '.[local]'"
        )
    return LocalRuntime(settings)


class LocalRuntime:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rules = self._api("http://127.0.0.1", "", settings.local.context)  # never called
        self._turn = asyncio.Lock()  # one call at a time, so that each has the whole context
        self._running: dict[str, tuple[Server, ApiRuntime]] = {}
        self._started = AsyncExitStack()
        self._shortened: list[str] = []

    def model(self, name: str) -> Model:
        if name in ("haiku", "sonnet", "opus"):
            # Someone who chose one model does not want the other tiers on the tiny default.
            chosen: dict[Any, str] = self._settings.models.get("local", {})
            tiers = (name, "sonnet", "opus", "haiku")
            name = next((chosen[tier] for tier in tiers if tier in chosen), DEFAULT_MODEL)
        locate(name)
        return Model(name, FREE)

    def check_tools(self, tools: tuple[str, ...], *, sandbox: bool) -> None:
        self._rules.check_tools(tools, sandbox=sandbox)

    def can_search(self) -> bool:
        return self._rules.can_search()

    async def payer(self) -> str:
        return "nobody"

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        async with self._turn:
            server, api = await self._serve(request.model.id)
            if request.tools and not server.tools:
                raise CallFailed(
                    f"{request.model.id} cannot be given tools: its chat template has no place "
                    "for them. Choose another model in `models.local`, or take the tools away."
                )
            try:
                if server.tiny:
                    return await self._bounded(api, request, guard, meter)
                return await api.call(request, guard, meter)
            except CallFailed as error:
                if "context size" not in str(error):
                    raise
                raise CallFailed(
                    f"The prompt and tool results do not fit the model's context of "
                    f"{server.context:,} tokens. Shorten the prompt, lower `reads`, or raise "
                    "`local.context` with a model that was trained for more."
                ) from error

    async def close(self) -> list[str]:
        await self._started.aclose()
        self._running.clear()
        if not self._shortened:
            return []
        paths = ", ".join(dict.fromkeys(self._shortened))
        return [f"The model is too small to stop by itself, so answers were shortened: {paths}"]

    async def _serve(self, model: str) -> tuple[Server, ApiRuntime]:
        running = self._running.get(model)
        if not running or running[0].process.returncode is not None:
            server = await self._started.enter_async_context(serving(model, self._settings.local))
            api = self._api(server.url, server.key, server.context)
            self._started.push_async_callback(api.close)
            self._running[model] = server, api
        return self._running[model]

    def _api(self, url: str, key: str, context: int) -> ApiRuntime:
        api = Api(provider="openai", url=url, key=SecretStr(key), free=True)
        # A character is about a quarter of a token, so one tool result takes a quarter at most.
        return ApiRuntime(self._settings.model_copy(update={"api": api}), max_result=context)

    async def _bounded(
        self, api: ApiRuntime, request: Request, guard: Guard, meter: Meter
    ) -> Answer:
        if request.schema is None:
            given = await api.call(request, guard, _capped(meter, TEXT_TOKENS))
            ended = whole_sentences(given.text) if given.cut_off else ""
            answer = Answer(ended) if ended else given
        else:
            bounds = Bounds(request.schema)
            bounded = replace(request, schema=bounds.schema)
            given = await api.call(bounded, guard, _capped(meter, OBJECT_TOKENS))
            answer = replace(given, data=bounds.tidy(given.data))
        if answer != given:
            self._shortened.append(request.path)
        return answer


def _capped(meter: Meter, tokens: int) -> Meter:
    """The same meter, choosing no output limit above `tokens`."""

    class Capped:
        def __getattr__(self, name: str) -> Any:
            return getattr(meter, name)

        async def output_limit(self, worst: Callable[[int], float]) -> int:
            return min(tokens, await meter.output_limit(worst))

    return cast(Meter, Capped())
