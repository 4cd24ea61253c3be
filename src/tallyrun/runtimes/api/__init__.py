"""The `api` runtime: Anthropic, OpenAI or a compatible server, through pydantic-ai."""

from __future__ import annotations

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from tallyrun.definition.tiers import LONG_CONTEXT
from tallyrun.documents import media
from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.prices import CLAUDE_MODELS, FREE, price_of
from tallyrun.runtimes.protocol import (
    RUNTIME_LIMITS,
    Answer,
    Capabilities,
    Guard,
    Meter,
    Model,
    Request,
    Runtime,
)
from tallyrun.runtimes.tools.execute import MAX_RESULT, Result
from tallyrun.runtimes.tools.hosted import hosted_tools
from tallyrun.runtimes.tools.web import WebSearch
from tallyrun.settings import Settings
from tallyrun.util.installed import require_extra

if TYPE_CHECKING:
    from tallyrun.runtimes.api.client import Client

MODELS = {
    "anthropic": CLAUDE_MODELS,
    "openai": {"haiku": "gpt-6-luna", "sonnet": "gpt-6.2-sol", "opus": "gpt-6.3-astra"},
}


class ApiRuntime(Runtime):
    """`max_result` is the most characters that a tool returns: less, for a small context.

    `client` talks to the model, in place of the provider's usual one.
    """

    capabilities = Capabilities(
        limits=RUNTIME_LIMITS,
        runs_commands=True,
        exact_spend=True,
        verbatim_fetch=True,
        attachments=True,
        continues=True,
    )
    sees_images = True

    def __init__(
        self, settings: Settings, *, max_result: int = MAX_RESULT, client: Client | None = None
    ) -> None:
        require_extra("api", "The api runtime")
        super().__init__(settings)
        self._max_result = max_result
        self._endpoint = Endpoint.of(settings.api)
        self._client = client

    def model(self, name: str) -> Model:
        name = name.removesuffix(LONG_CONTEXT)  # the API always gives a model's whole window
        api, prices = self.settings.api, self.settings.prices
        chosen = self.settings.models.get("api", {}).items()
        model = (MODELS[api.provider] | dict(chosen)).get(name, name)
        if api.free and model not in prices:
            return Model(model, FREE)
        return Model(model, price_of(model, api.provider, prices))

    def can_search(self) -> bool:
        return self._endpoint.first_party or self.settings.search.searxng is not None

    async def payer(self) -> str:
        self._endpoint.require_key()
        return "nobody" if self.settings.api.free else f"API key ({self._endpoint.host})"

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        self._endpoint.require_key()
        # In a thread: the import takes seconds, and would block other steps and the heartbeat.
        provider = await asyncio.to_thread(import_module, f"{__name__}.{self._endpoint.provider}")
        from tallyrun.runtimes.api import agent, web

        client = self._client = self._client or provider.Connection(self._endpoint)

        async def search(query: WebSearch) -> Result:
            if self._endpoint.first_party:
                return await web.search_provider(query, client, self.model("haiku"), meter)
            return await web.search_searxng(query, self.settings.search.searxng or "")

        async with hosted_tools(request, guard) as served:
            call = agent.Call(
                request, guard, meter, client, search, self._max_result, served, self.sees_images
            )
            return await call.run(await media.prepare(request.attachments))

    async def close(self) -> list[str]:
        if self._client:
            await self._client.close()
            self._client = None
        return []
