"""Settings: the user's `tallyrun.yaml`, TALLYRUN_* variables over it, then the project's file."""

from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

RuntimeName = Literal["claude", "api", "local", "script"]
Tier = Literal["haiku", "sonnet", "opus"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class PriceOverride(_Section):
    """Dollars for a million tokens, and for one search. Cache prices default to `input`."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    search: Dollars = 0.01


class Api(_Section):
    """Where the `api` runtime sends requests. Only the user chooses this, never a project."""

    provider: Literal["anthropic", "openai"] = "anthropic"
    url: str | None = None
    key: SecretStr | None = None  # by default ANTHROPIC_API_KEY or OPENAI_API_KEY
    free: bool = False  # the server is the user's own, so its models cost nothing


class Search(_Section):
    """A search back end for models whose provider has none."""

    searxng: str | None = None


class Local(_Section):
    """The embedded server."""

    context: int = Field(8192, ge=512)
    threads: int | None = Field(None, ge=1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TALLYRUN_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("tallyrun"))
    runtime: RuntimeName = "claude"
    script: Path | None = None
    models: dict[RuntimeName, dict[Tier, str]] = {}
    prices: dict[str, PriceOverride] = {}
    concurrency: int = Field(5, ge=1)
    day_usd: Dollars = 25
    billing: Literal["auto", "subscription", "api"] = "auto"
    quota_reserve: float = Field(0, ge=0, lt=1)  # the part of a subscription's quota left alone
    database: SecretStr | None = None
    api: Api = Api()
    search: Search = Search()
    local: Local = Local()


def load(project: Path, **chosen: Any) -> Settings:
    return Settings(**chosen)
