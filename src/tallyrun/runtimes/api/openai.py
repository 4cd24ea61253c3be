"""OpenAI, and the providers and servers that speak its protocol."""

from collections.abc import AsyncIterator, Mapping
from typing import Any, cast
from urllib.parse import urlsplit

from openai import AsyncOpenAI
from pydantic_ai import ModelResponse, WebSearchTool
from pydantic_ai.models import Model as Adapter
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from pydantic_ai.settings import ModelSettings

from tallyrun.runtimes.api.client import NO_KEY, Client, Question
from tallyrun.runtimes.api.endpoint import Endpoint

# Azure serves these other makers' models through Chat Completions only.
_NOT_OPENAI = (
    *("cohere", "deepseek", "glm", "gpt-oss", "grok", "kimi", "llama", "meta-", "ministral"),
    *("mistral", "phi", "qwen"),
)


class _OnOpenAISdk(Client):
    path = ""  # what follows the server's address, if the settings give only that

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        url = endpoint.url.rstrip("/")
        self._sdk = AsyncOpenAI(
            api_key=endpoint.key or NO_KEY,
            base_url=url if urlsplit(url).path else url + self.path,
            http_client=self.http,
            timeout=self.http.timeout,
            max_retries=0,
        )


class OpenAI(_OnOpenAISdk):
    one_search = WebSearchTool()  # limited to one by max_tool_calls
    owns_sdk = True

    def connect(self, name: str) -> Adapter:
        return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=self._sdk))

    def settings(self, question: Question) -> ModelSettings:
        settings = OpenAIResponsesModelSettings(openai_store=False)
        if not question.batched:  # an account's default tier may cost more than the list price
            settings["service_tier"] = "default"
        if question.searches:
            settings["extra_body"] = {"max_tool_calls": question.searches}
            settings["openai_include_web_search_sources"] = True
        return super().settings(question) | settings

    async def batches_since(self, moment: float) -> AsyncIterator[tuple[str, int]]:
        async for batch in self._sdk.batches.list(limit=100):
            if batch.created_at < moment:  # the newest come first
                return
            yield batch.id, batch.request_counts.total if batch.request_counts else 0


class Azure(_OnOpenAISdk):
    """Its v1 API, where a model's name is that of its deployment."""

    path = "/openai/v1"

    def connect(self, name: str) -> Adapter:
        provider = AzureProvider(openai_client=cast(Any, self._sdk))
        if name.lower().startswith(_NOT_OPENAI):
            return OpenAIChatModel(name, provider=provider)
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(name, provider=provider, settings=settings)


class DeepSeek(_OnOpenAISdk):
    def connect(self, name: str) -> Adapter:
        return OpenAIChatModel(name, provider=DeepSeekProvider(openai_client=self._sdk))


class OpenRouter(_OnOpenAISdk):
    path = "/api/v1"
    may_shorten = True

    def connect(self, name: str) -> Adapter:
        return OpenRouterModel(name, provider=OpenRouterProvider(openai_client=self._sdk))

    def settings(self, question: Question) -> ModelSettings:
        settings = OpenRouterModelSettings(
            openrouter_usage={"include": True},
            openrouter_transforms=[],  # by default it drops the middle of a prompt that is too long
        )
        if not self.endpoint.free:
            # A model has several routes, and the hold covers none that is dearer than its price.
            rates = question.model.price.rates(question.prompt_tokens)
            dearest = {"prompt": rates.input, "completion": rates.output}
            settings["openrouter_provider"] = {"max_price": cast(Any, dearest)}
        is_claude = self.endpoint.model_name(question.model.id).startswith("anthropic/")
        if is_claude and question.parameters.function_tools:  # the other models cache unasked
            settings["cache"] = True
        return super().settings(question) | settings

    def billed(self, response: ModelResponse) -> float | None:
        reported = "cost" in (response.provider_details or {})
        return float(response.usage.cost) if reported and response.usage.cost else None


class Compatible(_OnOpenAISdk):
    """Any other server. Only its models' names hint at what it accepts."""

    by_grammar = True
    may_shorten = True

    def connect(self, name: str) -> Adapter:
        known = openai_model_profile(name)
        profile = OpenAIModelProfile(
            # Ollama ignores max_completion_tokens, and OpenAI's reasoning models refuse max_tokens.
            openai_chat_supports_max_completion_tokens=bool(known.get("openai_supports_reasoning")),
            openai_chat_streaming_requires_finish_reason=True,
            openai_chat_streaming_repeats_usage_totals=True,
            openai_chat_completion_tokens_omit_reasoning=True,  # acts only if the total shows a gap
            openai_supports_strict_tool_definition=False,
            supports_json_schema_output=self.endpoint.free or not name.startswith("deepseek"),
            json_schema_transformer=None,
        )
        provider = OpenAICompatibleProvider("compatible", openai_client=self._sdk)
        return OpenAIChatModel(name, provider=provider, profile=profile)

    def adapter_for(self, question: Question) -> Adapter:
        """Behind a proxy, OpenAI's newer models still take tools only through Responses."""
        name = self.endpoint.model_name(question.model.id)
        provider = OpenAIProvider(openai_client=self._sdk)
        settings = OpenAIResponsesModelSettings(openai_store=False)
        responses = OpenAIResponsesModel(name, provider=provider, settings=settings)
        known = responses.profile
        reasons = known.get("thinking_enabled_by_default") or known.get("thinking_always_enabled")
        refuses = reasons and known.get("openai_chat_function_tools_require_reasoning_off")
        if refuses and question.parameters.function_tools:
            return responses
        return super().adapter_for(question)

    def settings(self, question: Question) -> ModelSettings:
        return {}

    def enforces(self, model: str, schema: Mapping[str, Any]) -> bool:
        supported = self.adapter(model).profile.get("supports_json_schema_output", False)
        return supported and schema.get("type") == "object"


class Ollama(Compatible):
    path = "/v1"

    def connect(self, name: str) -> Adapter:
        return OllamaModel(name, provider=OllamaProvider(openai_client=self._sdk))
