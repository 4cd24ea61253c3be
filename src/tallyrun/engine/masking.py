"""Keeping a run's secrets out of all that it stores and shows."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TextIO

from tallyrun.plain import printable
from tallyrun.secrets import LONG, Mask, values_of
from tallyrun.settings import Settings
from tallyrun.store.records import StepRecord

printing: ContextVar[Mask] = ContextVar("printing")  # set while a pipeline's function runs


def mask_for(settings: Settings, variables: Iterable[str] = ()) -> Mask:
    """Hides these variables, and the credentials in the settings and in the environment."""
    stated = [
        ("api.key", settings.api.key),
        ("mail.password", settings.mail.password if settings.mail else None),
        ("database", settings.database),
        *(("notify", url) for url in settings.notify),
    ]
    likely = [(name, secret.get_secret_value()) for name, secret in stated if secret]
    return Mask(values_of(variables).items(), likely)


def masked(record: StepRecord, mask: Mask, path: str) -> StepRecord:
    """The record as it may be stored and handed on, so that a resumed run sees the same value."""
    value = mask(record.value)
    details = mask(dict(record.details), shortest=LONG)  # a short one could match in a commit's id
    remarks = mask(list(details.get("remarks", ())))
    if value != record.value:
        remarks.append(f"A secret in {path}'s value was hidden.")
    if remarks:
        details["remarks"] = remarks
    error, notes = mask((record.error, record.notes))
    return replace(record, value=value, error=error, notes=notes, details=details)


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
        mask = printing.get(None)
        self._stream.write(printable(mask(text)) if mask else text)
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
