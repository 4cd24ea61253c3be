"""The `local` runtime: `api`, on a llama.cpp server that lives as long as the run."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from importlib import import_module
from typing import Any

from pydantic import SecretStr

from tallyrun.definition.tiers import LONG_CONTEXT, TIERS
from tallyrun.runtimes.api import ApiRuntime
from tallyrun.runtimes.local.names import locate
from tallyrun.runtimes.local.server import Server, serving
from tallyrun.runtimes.prices import FREE
from tallyrun.runtimes.protocol import (
    Answer,
    CallFailed,
    ContextFull,
    Guard,
    Meter,
    Model,
    Request,
    Runtime,
    Transient,
)
from tallyrun.runtimes.tools.search_apis import check_search
from tallyrun.settings import Api, Settings
from tallyrun.util.installed import require_extra

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # the smallest of its family to call tools


class LocalRuntime(Runtime):
    capabilities = replace(ApiRuntime.capabilities, attachments=False, needs_login=False)

    def __init__(self, settings: Settings) -> None:
        require_extra("local", "The local runtime")
        super().__init__(settings)
        self._lock = asyncio.Lock()  # one call at a time, so that each has the whole context
        self._running: dict[str, tuple[Server, ApiRuntime]] = {}
        self._started = AsyncExitStack()

    def model(self, name: str) -> Model:
        if (name := name.removesuffix(LONG_CONTEXT)) in TIERS:
            # Someone who chose one model does not want the other tiers on the tiny default.
            chosen: dict[Any, str] = self.settings.models.get("local", {})
            tiers = (name, "sonnet", "opus", "haiku")
            name = next((chosen[tier] for tier in tiers if tier in chosen), DEFAULT_MODEL)
        locate(name)
        return Model(name, FREE)

    def check_tools(self, tools: tuple[str, ...]) -> None:
        super().check_tools(tools)
        check_search(self.settings.search, tools)

    def can_search(self) -> bool:
        return self.settings.search.is_set

    async def payer(self) -> str:
        return "nobody"

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        async with AsyncExitStack() as stack:
            await meter.untimed(stack.enter_async_context(self._lock))
            server, api = await self._serve(request.model.id)
            if request.tools and not server.tools:
                raise CallFailed(
                    f"{request.model.id} cannot be given tools: its chat template has no place "
                    "for them. Choose another model in `models.local`, or take the tools away."
                )
            try:
                return await api.call(request, guard, meter)
            except Transient as error:
                error.lasting = None  # the server is ours, so there is no outage to wait out
                raise
            except ContextFull as error:
                raise ContextFull(
                    f"The prompt and tool results do not fit the model's context of "
                    f"{server.context:,} tokens. Shorten the prompt, lower `reads`, or raise "
                    "`local.context` with a model that was trained for more."
                ) from error

    async def close(self) -> list[str]:
        await self._started.aclose()
        self._running.clear()
        return []

    async def _serve(self, model: str) -> tuple[Server, ApiRuntime]:
        running = self._running.get(model)
        if not running or running[0].process.returncode is not None:
            server = await self._started.enter_async_context(serving(model, self.settings.local))
            kind = ApiRuntime
            if server.tiny:  # in a thread: its imports take seconds
                kind = (await asyncio.to_thread(import_module, f"{__name__}.tiny")).TinyRuntime
            # A character is about a quarter of a token, so a tool result fills a quarter at most.
            api = kind(self._settings_for(server.url, server.key), max_result=server.context)
            api.sees_images = False
            self._started.push_async_callback(api.close)
            self._running[model] = server, api
        return self._running[model]

    def _settings_for(self, url: str, key: str) -> Settings:
        api = Api(provider="openai", url=url, key=SecretStr(key), free=True)
        return self.settings.model_copy(update={"api": api, "providers": {}})
