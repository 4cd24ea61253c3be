"""The settings that a user or a project may state, with their defaults."""

from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationInfo,
)
from pydantic_core import PydanticKnownError

from tallyrun.definition.tiers import Tier
from tallyrun.util import money
from tallyrun.util.embeddings import EMBEDDING_MODEL
from tallyrun.util.plugins import RUNTIMES


def _installed_runtime(name: str, info: ValidationInfo) -> str:
    if name not in (names := [*RUNTIMES, *(info.data or {}).get("acp", ())]):
        raise PydanticKnownError("literal_error", {"expected": str(names)})
    return name


RuntimeName = Annotated[str, AfterValidator(_installed_runtime)]
Dollars = Annotated[
    float,
    Field(ge=0, allow_inf_nan=False),
    BeforeValidator(lambda it: money.parse(it) if isinstance(it, str) else it),
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class PriceOverride(_Section):
    """Dollars for a million tokens, and for one search. Cache prices default to `input`."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    search: Dollars = 0.01


class Claude(_Section):
    """The `claude` runtime."""

    silence: float = Field(90, gt=0, le=600, description="Seconds until a silent call has stalled.")
    extra_usage: bool = Field(
        False, description="Go on past a subscription's limit, on extra usage that is billed."
    )


ProviderName = Literal["anthropic", "openai", "azure", "google", "openrouter", "deepseek", "ollama"]


class Api(_Section):
    """Where the `api` runtime sends requests. Only the user chooses this, never a project."""

    provider: ProviderName = Field(
        "anthropic", description="anthropic, openai, azure, google, openrouter, deepseek or ollama."
    )
    url: str | None = Field(None, description="Another server that speaks its protocol.")
    key: SecretStr | None = Field(None, description="By default the provider's own variable.")
    free: bool = Field(False, description="The server is your own, so its models cost nothing.")


def providers_by_name(value: Any) -> Any:
    """Names alone will do, and each entry's `provider` is its name unless it says otherwise."""
    if isinstance(names := _listed(value), list):
        value = dict.fromkeys(map(str, names))
    if not isinstance(value, dict):
        return value
    return {
        name: {"provider": name, **(it or {})} if isinstance(it, dict | None) else it
        for name, it in value.items()
    }


Providers = Annotated[
    dict[Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]*$")], Api],
    BeforeValidator(providers_by_name),
]


def _in_home(path: str) -> str:
    if Path(path := path.removeprefix("~/")).is_absolute() or {".."} & {*Path(path).parts}:
        raise ValueError("Write a path below your home folder, as in ~/.config/NAME.")
    return path


_HomePaths = list[Annotated[str, StringConstraints(pattern=r"\w"), AfterValidator(_in_home)]]


class AcpAgent(_Section):
    """An agent CLI that speaks the Agent Client Protocol. Only the user defines one."""

    command: list[str] = Field([], description="How to start it. {model} is the model's id.")
    free: bool = Field(False, description="Its models cost nothing, so no cap applies.")
    env: list[str] = Field([], description="The names of the variables that it gets.")
    config: _HomePaths = Field([], description="Paths in your home folder that it may read.")
    login: _HomePaths = Field([], description="Paths there that it may also write.")
    hide: list[str] = Field([], description="A repository's files that it must not load.")


class Search(_Section):
    """What WebSearch uses. Only the user chooses this, never a project."""

    provider: Literal["brave", "tavily", "searxng"] | None = Field(
        None, description="brave, tavily or searxng, in place of the model provider's search."
    )
    key: SecretStr | None = Field(
        None, description="By default BRAVE_SEARCH_API_KEY or TAVILY_API_KEY."
    )
    url: str | None = Field(None, description="Another server that speaks Brave's or Tavily's API.")
    usd: Dollars | None = Field(None, description="What one search costs, if not the list price.")
    searxng: str | None = Field(None, description="The address of a SearXNG server.")
    reuse_minutes: int = Field(
        15,
        ge=0,
        le=7 * 24 * 60,
        description="For how long a search's results serve a repeat of it.",
    )

    @property
    def is_set(self) -> bool:
        return bool(self.provider or self.searxng)


class Local(_Section):
    """The embedded server."""

    context: int = Field(8192, ge=512, description="The embedded model's context, in tokens.")
    threads: int | None = Field(None, ge=1, description="How many threads it may use.")
    temperature: float | None = Field(
        None, ge=0, le=2, description="How much its answers vary. At 0 it takes the likeliest word."
    )


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _hosts(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Host = Annotated[
    str, StringConstraints(to_lower=True, pattern=r"^([\w.-]+|[\da-fA-F]*(:[\da-fA-F]*){2,})$")
]


def _addresses(value: Any) -> list[str]:
    from tallyrun.util.addresses import mailboxes

    return [str(each) for each in mailboxes(value)]


def _address(value: Any) -> str:
    from tallyrun.util.addresses import mailbox

    return str(mailbox(value))


class Mail(_Section):
    """Where `send` mails to: by SMTP if there is a `host`, and otherwise through himalaya."""

    to: Annotated[list[str], BeforeValidator(_addresses)] = Field(
        min_length=1, description="Who gets the mail."
    )
    sender: Annotated[str, BeforeValidator(_address)] | None = Field(
        None, description="Who it is from."
    )
    host: str | None = Field(None, description="An SMTP server. Without one, himalaya sends it.")
    port: int | None = Field(None, ge=1, le=65535, description="The server's port.")
    security: Literal["starttls", "tls", "none"] | None = Field(
        None, description="starttls, tls or none."
    )
    user: str | None = Field(None, description="The name to sign in with.")
    password: SecretStr | None = Field(None, description="Its password.")
    account: str | None = Field(None, description="himalaya's account, if not its default one.")


class Settings(_Section):
    home: Path = Field(
        default_factory=lambda: platformdirs.user_data_path("tallyrun"),
        description="Where state lives; by default the platform's data folder.",
    )
    # It comes before the settings that name a runtime, since they may name one of these.
    acp: dict[str, AcpAgent] = Field(
        {},
        description="For each agent CLI of your own: `command`, `free`, `env`, `config`, `login` "
        "and `hide`. Its name is then a runtime's.",
    )
    runtime: RuntimeName = Field(
        "claude", description="claude, api, codex, gemini, opencode, local, script or your own."
    )
    script: Path | None = Field(None, description="The script runtime's file of answers.")
    models: dict[RuntimeName, dict[Tier, str]] = Field(
        {}, description="For each runtime, the model of each tier."
    )
    prices: dict[str, PriceOverride] = Field(
        {},
        description="For a model: `input`, `output`, `cache_read` and `cache_write` in dollars "
        "for a million tokens, and `search` for one.",
    )
    concurrency: int = Field(5, ge=1, description="Agents at once, over all runs.")
    day_usd: Dollars = Field(25, description="The cap on a day's spend, over all runs.")
    billing: Literal["auto", "subscription", "api"] = Field(
        "auto", description="auto, subscription or api: who pays on the claude runtime."
    )
    quota_reserve: float = Field(
        0, ge=0, lt=1, description="The part of a subscription's quota to leave alone."
    )
    database: SecretStr | None = Field(None, description="A Postgres URL, in place of SQLite.")
    machine: str | None = Field(
        None, min_length=1, description="This machine's name in a cluster, if not its host name."
    )
    private_hosts: Annotated[list[Host], BeforeValidator(_hosts)] = Field(
        [], description="Private hosts that a swarm's sources may name, each without a port."
    )
    embeddings: str = Field(
        EMBEDDING_MODEL,
        min_length=1,
        description="The model that compares findings by meaning, a folder that holds it, or none.",
    )
    hook_token: SecretStr | None = Field(None, description="What a webhook of `serve` must know.")
    claude: Claude = Claude()
    api: Api = Api()
    providers: Providers = Field(
        {}, description="More providers, each like `api`, for models that are named NAME:MODEL."
    )
    search: Search = Search()
    local: Local = Local()
    mail: Mail | None = None
    notify: Annotated[list[SecretStr], BeforeValidator(_listed)] = Field(
        [], description="Apprise URLs, for chat."
    )


# YAML reads the shell's `true`, which stands for no command, as a boolean.
_Commands = Annotated[list[str], BeforeValidator(lambda it: _listed("true" if it is True else it))]


class ProjectCommands(_Section):
    """A project may state these, because they run in the sandbox."""

    setup: _Commands = []
    test: _Commands = []
    fixers: _Commands = []
    checks: _Commands = []


class ProjectFile(_Section):
    commands: ProjectCommands = ProjectCommands()
    models: dict[RuntimeName, dict[Tier, str]] = {}
    concurrency: int | None = Field(None, ge=1)
    day_usd: Dollars | None = None
