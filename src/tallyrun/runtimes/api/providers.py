"""The providers that `api` knows by name. How each one speaks is pydantic-ai's work."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tallyrun.runtimes.prices import CLAUDE_MODELS
from tallyrun.settings import ProviderName


@dataclass(frozen=True, kw_only=True)
class Provider:
    client: str  # a module of this package and a class in it, imported when it is first used
    url: str = ""  # unless each customer has their own
    hosts: tuple[str, ...]  # globs for the provider's own servers
    url_variable: str
    key_variables: tuple[str, ...]
    tiers: Mapping[str, str] = field(default_factory=dict)
    searches: bool = False  # it has a search that can be limited to one query
    batches: bool = False  # it has a batch API, at half price
    self_hosted: bool = False  # anywhere but on `hosts`, it is free and needs no key
    priced_by_hour: bool = False


_GPT = {"haiku": "gpt-6-luna", "sonnet": "gpt-6.2-sol", "opus": "gpt-6.3-astra"}

PROVIDERS: dict[ProviderName, Provider] = {
    "anthropic": Provider(
        client="anthropic:Anthropic",
        url="https://api.anthropic.com",
        hosts=("api.anthropic.com",),
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        tiers=CLAUDE_MODELS,
        batches=True,
        searches=True,
    ),
    "openai": Provider(
        client="openai:OpenAI",
        url="https://api.openai.com/v1",
        hosts=("api.openai.com",),
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        tiers=_GPT,
        batches=True,
        searches=True,
    ),
    "azure": Provider(
        client="openai:Azure",
        hosts=("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
        url_variable="AZURE_OPENAI_ENDPOINT",
        key_variables=("AZURE_OPENAI_API_KEY",),
        tiers=_GPT,
    ),
    "google": Provider(
        client="google:Google",
        url="https://generativelanguage.googleapis.com",
        hosts=("generativelanguage.googleapis.com",),
        url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        tiers={
            "haiku": "gemini-3.5-flash-lite",
            "sonnet": "gemini-3.8-flash",
            "opus": "gemini-4-argon",
        },
    ),
    "openrouter": Provider(
        client="openai:OpenRouter",
        url="https://openrouter.ai/api/v1",
        hosts=("openrouter.ai",),
        url_variable="OPENROUTER_BASE_URL",
        key_variables=("OPENROUTER_API_KEY",),
        tiers={
            "haiku": "anthropic/claude-haiku-5.5",
            "sonnet": "anthropic/claude-sonnet-5.6",
            "opus": "anthropic/claude-opus-5.6",
        },
    ),
    "deepseek": Provider(
        client="openai:DeepSeek",
        url="https://api.deepseek.com",
        hosts=("api.deepseek.com",),
        url_variable="DEEPSEEK_BASE_URL",
        key_variables=("DEEPSEEK_API_KEY",),
        tiers={"haiku": "deepseek-flash", "sonnet": "deepseek-v4-pro", "opus": "deepseek-v4-pro"},
        priced_by_hour=True,
    ),
    "ollama": Provider(
        client="openai:Ollama",
        url="http://localhost:11434/v1",
        hosts=("ollama.com",),
        url_variable="OLLAMA_BASE_URL",
        key_variables=("OLLAMA_API_KEY",),
        self_hosted=True,
    ),
}
