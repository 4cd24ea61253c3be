"""Where requests go, and with which key. Only the user's settings and environment decide."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Self
from urllib.parse import urlsplit

from tallyrun.definition.tiers import TIERS
from tallyrun.errors import UsageError
from tallyrun.runtimes.api.providers import PROVIDERS, Provider
from tallyrun.runtimes.prices import FREE, price_of
from tallyrun.runtimes.protocol import Model, Pause
from tallyrun.settings import Api, PriceOverride, ProviderName
from tallyrun.util.network import is_loopback
from tallyrun.util.secrets import Mask


@dataclass(frozen=True)
class Endpoint:
    name: str  # under `providers`, or "" for `api`
    kind: ProviderName
    url: str
    key: str = field(repr=False)
    first_party: bool  # the provider itself, or the gateway to it that the environment names
    free: bool
    prices: Mapping[str, PriceOverride] = field(compare=False)

    @classmethod
    def of(cls, api: Api, prices: Mapping[str, PriceOverride], name: str = "") -> Self:
        kind, setting = api.provider, _setting(name)
        if kind == "openai" and api.url:  # others copy its protocol, each with their own quirks
            kind = _owner(api.url, setting) or kind
            kind = kind if kind != "anthropic" else "openai"
        provider = PROVIDERS[kind]
        gateway = os.environ.get(provider.url_variable)
        if not (url := api.url or gateway or provider.url):
            raise UsageError(f"Set `{setting}.url` or {provider.url_variable} to your own address.")
        official = _owner(url, setting) == kind
        if api.free and official and kind == api.provider:
            raise UsageError(
                f"`{setting}.free` is for a server of your own, but requests would go to {url}, "
                f"which charges. Set `{setting}.url` too, or remove `{setting}.free`."
            )
        first_party = official or not (api.url or api.free or provider.self_hosted)
        if api.key:
            key = api.key.get_secret_value()
        else:
            found = (os.environ.get(it, "") for it in provider.key_variables if first_party)
            key = next(filter(None, found), "")
        free = api.free or (provider.self_hosted and not official)
        return cls(name, kind, url, key.strip(), first_party, free, prices)

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.kind]

    @property
    def client(self) -> str:
        copies_openai = self.kind == "openai" and not self.first_party
        return "openai:Compatible" if copies_openai else self.provider.client

    @property
    def setting(self) -> str:
        return _setting(self.name)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def on_this_machine(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    @property
    def searches(self) -> bool:
        return self.first_party and self.provider.searches

    @property
    def payer(self) -> str:
        return "nobody" if self.free else f"API key ({self.host})"

    def model(self, name: str) -> Model:
        """For a tier or a model's own name. Its id says which endpoint serves it."""
        if name in TIERS and not (name := self.provider.tiers.get(name, "")):
            raise UsageError(
                f"{self.kind} has no usual models. Name one in the step's `model`, or one for each "
                "tier in your settings: `models: {api: {haiku: NAME, sonnet: NAME, opus: NAME}}`."
            )
        id = self.model_id(name)
        if id in self.prices:
            return Model(id, price_of(id, self.kind, self.prices))
        if self.free and name not in self.prices:
            return Model(id, FREE)
        return Model(id, price_of(name, self.kind, self.prices))

    def model_id(self, name: str) -> str:
        return f"{self.name}:{name}" if self.name else name

    def model_name(self, id: str) -> str:
        """What the server calls the model."""
        return id.removeprefix(self.model_id(""))

    @property
    def key_remedy(self) -> str:
        usual = f"{self.provider.key_variables[0]}, or " if self.first_party else ""
        variable = f"TALLYRUN_{self.setting.replace('.', '__')}__KEY".upper()
        return f"Set {usual}`{self.setting}.key` in your settings ({variable})."

    @property
    def lacks_key(self) -> bool:
        """Only the provider itself is known to need one."""
        return self.first_party and not self.key

    def require_key(self) -> None:
        if self.lacks_key:
            raise Pause("login", f"There is no API key for {self.host}. {self.key_remedy}")
        if not (self.key.isascii() and self.key.isprintable()):
            raise Pause("login", f"The API key contains an invalid character. {self.key_remedy}")

    @cached_property
    def mask(self) -> Mask:
        """For errors, in which a server may quote the key that it was sent."""
        return Mask([(f"{self.setting}.key", self.key)])


def _setting(name: str) -> str:
    return f"providers.{name}" if name else "api"


def _owner(url: str, setting: str) -> ProviderName | None:
    """The provider whose own server this is."""
    scheme, host, port = _origin(url, setting)
    secure = (scheme, port) == ("https", 443)
    owners = (
        name for name, it in PROVIDERS.items() for glob in it.hosts if fnmatchcase(host, glob)
    )
    return next(owners, None) if secure else None


def _origin(url: str, setting: str) -> tuple[str, str, int]:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            usual_port = 443 if parts.scheme == "https" else 80
            return parts.scheme, parts.hostname, parts.port or usual_port
    raise UsageError(
        f"The model server's URL is not valid. Set `{setting}.url` to one such as "
        "http://localhost:11434/v1."
    )
