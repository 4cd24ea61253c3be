"""The `api` runtime: model providers and compatible servers, through pydantic-ai."""

from __future__ import annotations

import asyncio
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from tallyrun.definition.tiers import LONG_CONTEXT
from tallyrun.documents import media
from tallyrun.errors import UsageError
from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.api.providers import PROVIDERS
from tallyrun.runtimes.batching import BatchApi
from tallyrun.runtimes.protocol import (
    BATCH_REMEDY,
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
from tallyrun.runtimes.tools.search_apis import SearchApi, check_search
from tallyrun.runtimes.tools.web import WebSearch
from tallyrun.settings import Settings, user_file
from tallyrun.util.installed import require_extra

if TYPE_CHECKING:
    from tallyrun.runtimes.api.client import Client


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
        named = {"": settings.api, **settings.providers}
        self._endpoints = {
            name: Endpoint.of(it, settings.prices, name) for name, it in named.items()
        }
        self._clients = {"": client} if client else {}
        self._named: set[Endpoint] = set()  # by the models that were asked for so far

    def model(self, name: str) -> Model:
        name = name.removesuffix(LONG_CONTEXT)  # the API always gives a model's whole window
        chosen: dict[Any, str] = self.settings.models.get("api", {})
        name = chosen.get(name, name)
        endpoint, (prefix, colon, rest) = self._endpoint_of(name), name.partition(":")
        if colon and not endpoint.name and prefix in PROVIDERS and name not in self.settings.prices:
            if prefix == endpoint.kind:
                name = rest
            elif not endpoint.free:
                raise UsageError(
                    f"'{name}' names a provider that is not one of yours. To use it, add "
                    f"`providers: [{prefix}]` to {user_file()}."
                )
        self._named.add(endpoint)
        return endpoint.model(endpoint.model_name(name))

    def check_tools(self, tools: tuple[str, ...]) -> None:
        super().check_tools(tools)
        check_search(self.settings.search, tools)

    def can_search(self) -> bool:
        searches = any(it.searches for it in self._endpoints.values())
        return searches or self.settings.search.is_set

    async def payer(self) -> str:
        """Every provider is named, so that the words do not depend on the pipeline."""
        endpoints = self._endpoints.values()
        for endpoint in self._named or [min(endpoints, key=lambda it: it.lacks_key)]:
            endpoint.require_key()
        usable = (it.payer for it in endpoints if not (it.lacks_key or it.free))
        return " and ".join(dict.fromkeys(usable)) or "nobody"

    def payer_of(self, model: Model) -> str:
        return self._endpoint_of(model.id).payer

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        endpoint = self._endpoint_of(request.model.id)
        client = await self._client_of(endpoint)
        from tallyrun.runtimes.api import agent, web

        search_api = SearchApi(self.settings.search, meter)

        async def search(query: WebSearch) -> Result:
            if searcher := self._searcher(endpoint):
                through, model = await self._client_of(searcher), self._search_model(searcher)
                return await web.search_provider(query, through, model, meter)
            return await search_api(query)

        async with hosted_tools(request, guard) as served:
            call = agent.Call(
                request, guard, meter, client, search, self._max_result, served, self.sees_images
            )
            return await call.run(await media.prepare(request.attachments))

    def check_batches(self, model: Model) -> None:
        endpoint = self._endpoint_of(model.id)
        if not (endpoint.first_party and endpoint.provider.batches):
            raise UsageError(f"{model.id} cannot be batched at {endpoint.host}. {BATCH_REMEDY}")

    async def batch_api(self, model: Model) -> BatchApi:
        self.check_batches(model)
        client = await self._client_of(self._endpoint_of(model.id))
        from tallyrun.runtimes.api.batches import Batches

        return Batches(client, model)

    async def close(self) -> list[str]:
        while self._clients:
            await self._clients.popitem()[1].close()
        return []

    def _endpoint_of(self, model: str) -> Endpoint:
        """A prefix counts only if it is one of the user's: Ollama's names have colons too."""
        prefix, colon, _ = model.partition(":")
        return self._endpoints.get(prefix if colon else "", self._endpoints[""])

    def _searcher(self, own: Endpoint) -> Endpoint | None:
        """The provider that searches for this one's agents, or None for the user's search API."""
        if self.settings.search.provider:
            return None
        if own.searches or self.settings.search.searxng:
            return own if own.searches else None
        others = [it for it in self._endpoints.values() if it.searches]
        return min(others, key=lambda it: it.lacks_key, default=None)

    def _search_model(self, searcher: Endpoint) -> Model:
        """The user's choice for the `haiku` tier, if this provider serves it."""
        chosen = self.settings.models.get("api", {}).get("haiku")
        serves = chosen and self._endpoint_of(chosen) is searcher
        return self.model("haiku") if serves else searcher.model("haiku")

    async def _client_of(self, endpoint: Endpoint) -> Client:
        endpoint.require_key()
        # In a thread: the import takes seconds, and would block other steps and the heartbeat.
        kind = await asyncio.to_thread(resolve_name, f"{__name__}.{endpoint.client}")
        if endpoint.name not in self._clients:
            self._clients[endpoint.name] = kind(endpoint)
        return self._clients[endpoint.name]
