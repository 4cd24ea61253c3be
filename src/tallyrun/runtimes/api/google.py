"""Google's Gemini API."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from tallyrun.runtimes.api.client import NO_KEY, Client
from tallyrun.runtimes.api.endpoint import Endpoint


class Google(Client):
    owns_sdk = True

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        # The settings may give its OpenAI-compatible address, or one with the API's version.
        url = endpoint.url.partition("/v1beta")[0]
        key = endpoint.key or NO_KEY
        self._provider = GoogleProvider(api_key=key, base_url=url, http_client=self.http)

    def connect(self, name: str) -> GoogleModel:
        return GoogleModel(name, provider=self._provider)

    def enforces(self, model: str, schema: Mapping[str, Any]) -> bool:
        # Older models refuse a schema together with tools.
        with_tools = self.adapter(model).profile.get("google_supports_tool_combination", False)
        return bool(with_tools) and super().enforces(model, schema)

    def authorization(self) -> dict[str, str]:
        return {"x-goog-api-key": self.endpoint.key}
