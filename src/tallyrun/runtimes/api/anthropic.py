"""Anthropic's Messages API."""

from collections.abc import AsyncIterator, Mapping
from typing import Any, cast

from anthropic import AsyncAnthropic
from pydantic_ai import WebSearchTool
from pydantic_ai.exceptions import ModelRequestRejectedError
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.profiles.anthropic import AnthropicModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider

from tallyrun.runtimes.api.client import NO_KEY, Client, Question, is_plain, native_output
from tallyrun.runtimes.api.endpoint import Endpoint


class Anthropic(Client):
    one_search = WebSearchTool(max_uses=1)
    marks_cache = True
    owns_sdk = True

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.may_shorten = not endpoint.first_party  # Ollama speaks this protocol too
        self._sdk = AsyncAnthropic(
            api_key=endpoint.key or NO_KEY,
            base_url=endpoint.url,
            http_client=self.http,
            timeout=self.http.timeout,
            max_retries=0,
        )
        self._provider = AnthropicProvider(anthropic_client=self._sdk)

    def connect(self, name: str) -> AnthropicModel:
        # The filtering search runs code in a loop on the server, which no hold could cover.
        profile = AnthropicModelProfile(anthropic_supports_dynamic_filtering=False)
        return AnthropicModel(name, provider=self._provider, profile=profile)

    def settings(self, question: Question) -> AnthropicModelSettings:
        settings = AnthropicModelSettings()
        if question.parameters.function_tools:  # an agent without tools would never read it back
            settings["cache"] = "1h" if question.long_cache else True
        if question.shared and not question.shared.text:
            settings["anthropic_cache_instructions"] = "1h" if question.long_cache else True
        profile = self.adapter(question.model.id).profile
        if question.effort and profile.get("anthropic_supports_effort"):
            top = question.effort in ("xhigh", "max")
            known = not top or profile.get(f"anthropic_supports_{question.effort}_effort")
            settings["anthropic_effort"] = cast(Any, question.effort if known else "high")
        return settings

    async def batches_since(self, moment: float) -> AsyncIterator[tuple[str, int]]:
        async for batch in self._sdk.messages.batches.list(limit=100):
            if batch.created_at.timestamp() < moment:  # the newest come first
                return
            counts = batch.request_counts
            ended = counts.succeeded + counts.errored + counts.canceled + counts.expired
            yield batch.id, counts.processing + ended

    def enforces(self, model: str, schema: Mapping[str, Any]) -> bool:
        if not is_plain(schema):
            return False
        try:
            self.adapter(model).prepare_request(None, native_output(schema))
        except ModelRequestRejectedError:  # an older model, or too many optional fields
            return False
        return True
