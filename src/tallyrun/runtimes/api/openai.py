"""OpenAI's Responses API, and Chat Completions for the servers that copy it."""

from collections.abc import Mapping
from typing import Any, cast

from openai import AsyncOpenAI
from pydantic_ai import WebSearchTool
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from tallyrun.runtimes.api.client import NO_KEY, Client, Question, is_plain
from tallyrun.runtimes.api.endpoint import Endpoint


class Connection(Client):
    one_search = WebSearchTool()  # limited to one by max_tool_calls

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.by_grammar = not endpoint.first_party
        self._client = AsyncOpenAI(
            api_key=endpoint.key or NO_KEY,
            base_url=endpoint.url,
            http_client=self.http,
            timeout=self.http.timeout,
            max_retries=0,
        )

    def adapter(self, model: str) -> OpenAIResponsesModel | OpenAIChatModel:
        if self.endpoint.first_party:
            return OpenAIResponsesModel(model, provider=OpenAIProvider(openai_client=self._client))
        # Ollama ignores max_completion_tokens, and OpenAI's reasoning models refuse max_tokens.
        reasons = bool(openai_model_profile(model).get("openai_supports_reasoning"))
        profile = OpenAIModelProfile(
            openai_chat_supports_max_completion_tokens=reasons,
            openai_chat_streaming_requires_finish_reason=True,
            openai_supports_strict_tool_definition=False,
            supports_json_schema_output=True,
            json_schema_transformer=None,
        )
        provider = OpenAICompatibleProvider("compatible", openai_client=self._client)
        return OpenAIChatModel(model, provider=provider, profile=profile)

    def settings(self, question: Question) -> OpenAIResponsesModelSettings:
        if not self.endpoint.first_party:
            return {}
        # An account's default tier may cost more than the list price.
        settings = OpenAIResponsesModelSettings(openai_store=False, service_tier="default")
        if question.effort and self.adapter(question.model.id).profile.get("supports_thinking"):
            settings["thinking"] = cast(Any, question.effort)
        if question.searches:
            settings["extra_body"] = {"max_tool_calls": question.searches}
            settings["openai_include_web_search_sources"] = True
        return settings

    def enforces(self, model: str, schema: Mapping[str, Any]) -> bool:
        if self.by_grammar:
            return schema.get("type") == "object"
        supported = self.adapter(model).profile.get("supports_json_schema_output", False)
        return supported and is_plain(schema)
