"""Keeping the keys and passwords that tallyrun was given out of all that it stores and shows."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO
from urllib.parse import quote, unquote

from tallyrun.engine import context
from tallyrun.plain import printable
from tallyrun.processes import is_secret
from tallyrun.settings import Settings

_CREDENTIAL = re.compile(r".*(KEY|TOKEN|TOKEN_BEDROCK|PASS|PASSWORD|SECRET)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/]*)@|[?&]password=([^&]*)")


class Mask:
    def __init__(self, settings: Settings) -> None:
        forms = {
            form: f"[hidden: {name}]"
            for name, secret in _secrets(settings)
            if _distinctive(secret.strip())
            for form in (secret.strip(), quote(secret, safe=""))
        }
        self._forms = sorted(forms.items(), key=lambda it: -len(it[0]))  # a URL before its password

    def __call__(self, value: Any) -> Any:
        """Text or data, with each secret's name in its place."""
        if not self._forms:
            return value
        if isinstance(value, str):
            for secret, name in self._forms:
                value = value.replace(secret, name)
        elif isinstance(value, dict):
            return {self(key): self(each) for key, each in value.items()}
        elif type(value) in (list, tuple):
            return type(value)(map(self, value))
        return value


@contextmanager
def screened() -> Iterator[None]:
    """What a pipeline's function prints into a log holds no secret and no escape code."""
    if sys.stderr.isatty():  # the live tree takes over both streams
        yield
        return
    with redirect_stdout(_Screen(sys.stdout)), redirect_stderr(_Screen(sys.stderr)):
        yield


class _Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        here = context.current.get(None)
        self._stream.write(printable(Mask(here.settings)(text)) if here else text)
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _secrets(settings: Settings) -> Iterator[tuple[str, str]]:
    for name, value in os.environ.items():
        if is_secret(name) and _CREDENTIAL.fullmatch(name):
            yield name, value
    keys = {"api.key": settings.api.key, "mail.password": settings.mail and settings.mail.password}
    yield from ((name, key.get_secret_value()) for name, key in keys.items() if key)
    for name, urls in (("database", [settings.database]), ("notify", settings.notify)):
        for url in (it.get_secret_value() for it in urls if it):
            yield name, url
            for password in map("".join, _URL_PASSWORD.findall(url)):
                yield from ((name, password), (name, unquote(password)))


def _distinctive(secret: str) -> bool:
    """Hiding a password such as `postgres` would garble every text that has that word."""
    return len(secret) >= (16 if secret.replace("-", "").isalpha() else 8)
