"""Settings: the user's `tallyrun.yaml`, TALLYRUN_* variables over it, then the project's file."""

import json
import os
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
    ValidationError,
    ValidationInfo,
)
from pydantic_core import PydanticKnownError

from tallyrun.definition.discovery import absolute
from tallyrun.definition.tiers import Tier
from tallyrun.definition.yaml_errors import explain
from tallyrun.definition.yaml_file import Document, read_text, refusal
from tallyrun.errors import FileError, UsageError, suggest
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


def _providers(value: Any) -> Any:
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
    BeforeValidator(_providers),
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

    @property
    def is_set(self) -> bool:
        return bool(self.provider or self.searxng)


class Local(_Section):
    """The embedded server."""

    context: int = Field(8192, ge=512, description="The embedded model's context, in tokens.")
    threads: int | None = Field(None, ge=1, description="How many threads it may use.")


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


# How many levels of keys each of these has. A variable that names fewer holds the rest as JSON.
_LEVELS = {
    **dict.fromkeys(["models", "prices", "providers", "acp"], 2),
    **dict.fromkeys(["claude", "api", "search", "local", "mail"], 1),
}


# YAML reads the shell's `true`, which stands for no command, as a boolean.
_Commands = Annotated[list[str], BeforeValidator(lambda it: _listed("true" if it is True else it))]


class ProjectCommands(_Section):
    """A project may state these, because they run in the sandbox."""

    setup: _Commands = []
    test: _Commands = []
    fixers: _Commands = []
    checks: _Commands = []


class _ProjectFile(_Section):
    commands: ProjectCommands = ProjectCommands()
    models: dict[RuntimeName, dict[Tier, str]] = {}
    concurrency: int | None = Field(None, ge=1)
    day_usd: Dollars | None = None


def user_file() -> Path:
    return platformdirs.user_config_path("tallyrun") / "tallyrun.yaml"


def project_settings_file(project: Path) -> Path | None:
    """The project's own settings, if it has any."""
    path = project / "tallyrun.yaml"
    return path if path.exists() and path.resolve() != user_file().resolve() else None


def project_commands(project: Path) -> ProjectCommands:
    if not (path := project_settings_file(project)):
        return ProjectCommands()
    wishes = _project_settings(own := _read(path))
    own.raise_problems()
    return wishes.commands


def load(project: Path, *, project_file: bool = True, **chosen: Any) -> Settings:
    """The settings in force. `chosen` holds command-line flags, where None means not given."""
    flags = {name: value for name, value in chosen.items() if value is not None}
    user, path = _read(user_file()), project_file and project_settings_file(project)
    own = _read(path) if path else Document(project / "tallyrun.yaml", "{}")
    requested = _project_settings(own)
    above = _merged(_variables(), flags)
    settings = _validate(user, _merged({"models": requested.models}, above), flags)
    changes: dict[str, Any] = _lowered(settings, requested, own, flags)
    if problems := user.problems + own.problems:
        raise FileError(problems)
    for name, value in settings:
        if isinstance(value, Path):
            base = project if name in above else user.path.parent
            changes[name] = absolute(base / os.path.expanduser(value))  # noqa: PTH111
    return settings.model_copy(update=changes)


def _read(path: Path) -> Document:
    document = Document(path, read_text(path) if path.exists() else "")
    if not isinstance(document.data, dict | None):
        raise refusal(path, 1, "Settings must be a mapping.", "Write lines of `key: value`.")
    document.data = {key: each for key, each in (document.data or {}).items() if each is not None}
    return document


def _project_settings(own: Document) -> _ProjectFile:
    for key in own.data.keys() & Settings.model_fields.keys() - _ProjectFile.model_fields.keys():
        del own.data[key]
        cause = f"A project cannot set '{key}': a cloned one could redirect your data or money."
        own.report((key,), cause, f"Move it to {user_file()}.")
    return own.validate(_ProjectFile) or _ProjectFile()


def _lowered(
    settings: Settings, requested: _ProjectFile, own: Document, flags: dict[str, Any]
) -> dict[str, Any]:
    """The lower of the project's limit and the user's. A stricter user causes no error."""
    lowered = {}
    for name in ("concurrency", "day_usd"):
        wanted, mine = getattr(requested, name), getattr(settings, name)
        if wanted is None or name in flags:
            continue
        if wanted > max(mine, Settings.model_fields[name].default):
            cause = f"A project can only lower '{name}', which is {mine:g}."
            own.report((name,), cause, f"To raise it, set it in {user_file()}.")
        lowered[name] = min(wanted, mine)
    return lowered


def _variables() -> dict[str, Any]:
    """TALLYRUN_API__URL is `api.url`. In sorted order, it comes after TALLYRUN_API and so wins."""
    found: dict[str, Any] = {}
    for name, text in sorted((name.lower(), text) for name, text in os.environ.items() if text):
        first, *keys = name.removeprefix("tallyrun_").split("__")
        if not name.startswith("tallyrun_") or first not in Settings.model_fields:
            continue
        if keys and first not in _LEVELS:
            raise UsageError(
                f"{name.upper()} is not a setting. Set TALLYRUN_{first.upper()} itself."
            )
        try:
            value = json.loads(text) if len(keys) < _LEVELS.get(first, 0) else text
        except (ValueError, RecursionError):
            name = name.upper()
            raise UsageError(f"{name} must be JSON. Or set one key, as in {name}__KEY.") from None
        for key in reversed(keys):
            value = {key: value}
        found = _merged(found, {first: value})
    return found


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in over if all(isinstance(d.get(key), dict) for d in (under, over)))
    return under | over | {key: _merged(under[key], over[key]) for key in both}


def _validate(user: Document, above: dict[str, Any], flags: dict[str, Any]) -> Settings:
    """Each error names the flag, the variable or the line that caused it."""
    for key in user.data.keys() - Settings.model_fields.keys():
        del user.data[key]
        user.report((key,), f"Unknown key '{key}'.", suggest(key, Settings.model_fields))
    if not above["models"]:
        del above["models"]
    if "providers" in user.data:  # so that a variable can add a key to a name in a list
        user.data["providers"] = _providers(user.data["providers"])
    try:
        return Settings(**_merged(user.data, above))
    except ValidationError as failure:
        errors = failure.errors()
    elsewhere = []
    for error in errors:
        keys = [str(key) for key in error["loc"] if key != "[key]"]
        cause, remedy = explain(error, Settings)
        if keys[0] in flags:
            elsewhere.append(f"--{keys[0].replace('_', '-')}: {cause} {remedy}")
        elif _has_keys(above, keys[:-1] if error["type"] == "missing" else keys):
            elsewhere.append(f"TALLYRUN_{'__'.join(keys).upper()}: {cause} {remedy}")
        else:
            user.report(error["loc"], cause, remedy)
    if elsewhere:
        raise UsageError("\n".join([*elsewhere, *map(str, user.problems)]))
    raise FileError(user.problems)


def _has_keys(data: Any, keys: list[str]) -> bool:
    return not keys or (
        isinstance(data, dict) and keys[0] in data and _has_keys(data[keys[0]], keys[1:])
    )
