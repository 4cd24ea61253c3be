"""Where requests go, and with which key. Only the user's settings and environment decide."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self
from urllib.parse import urlsplit

from tallyrun.errors import UsageError
from tallyrun.runtimes.protocol import Pause
from tallyrun.settings import Api
from tallyrun.util.network import is_loopback
from tallyrun.util.secrets import Mask

_OFFICIAL = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    url: str
    key: str = field(repr=False)
    first_party: bool  # the provider itself, or the gateway to it that the environment names
    free: bool

    @classmethod
    def of(cls, api: Api) -> Self:
        prefix, official = api.provider.upper(), _OFFICIAL[api.provider]
        usual = os.environ.get(f"{prefix}_BASE_URL") or official
        url = api.url or usual
        is_official = _origin(url) == _origin(official)
        if api.free and is_official:
            raise UsageError(
                f"`api.free` is for a server of your own, but requests would go to {official}, "
                "which charges. Set `api.url` too, or remove `api.free`."
            )
        first_party = is_official or not (api.url or api.free)
        if api.key:
            key = api.key.get_secret_value()
        else:
            key = os.environ.get(f"{prefix}_API_KEY", "") if first_party else ""
        return cls(api.provider, url, key.strip(), first_party, api.free)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def on_this_machine(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    @property
    def key_remedy(self) -> str:
        usual = f"{self.provider.upper()}_API_KEY, or " if self.first_party else ""
        return f"Set {usual}`api.key` in your settings (TALLYRUN_API__KEY)."

    def require_key(self) -> None:
        """Only for the provider itself: other servers may need no key."""
        if self.first_party and not self.key:
            raise Pause("login", f"There is no API key for {self.host}. {self.key_remedy}")
        if not (self.key.isascii() and self.key.isprintable()):
            raise Pause("login", f"The API key contains an invalid character. {self.key_remedy}")

    @cached_property
    def mask(self) -> Mask:
        """For errors, in which a server may quote the key that it was sent."""
        return Mask([("api.key", self.key)])


def _origin(url: str) -> tuple[str, str, int]:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            usual_port = 443 if parts.scheme == "https" else 80
            return parts.scheme, parts.hostname, parts.port or usual_port
    raise UsageError(
        "The model server's URL is not valid. Set `api.url` to one such as "
        "http://localhost:11434/v1."
    )
