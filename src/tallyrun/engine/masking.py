"""Keeping a run's secrets out of all that it stores and shows."""

from collections.abc import Iterable
from dataclasses import replace

from tallyrun.notes import Remark
from tallyrun.settings import Settings
from tallyrun.store.records import StepRecord
from tallyrun.util.secrets import LONG, Mask, values_of


def mask_for(settings: Settings, variables: Iterable[str] = ()) -> Mask:
    """Hides these variables, and the credentials in the settings and in the environment."""
    stated = [
        ("api.key", settings.api.key),
        *((f"providers.{name}.key", it.key) for name, it in settings.providers.items()),
        ("search.key", settings.search.key),
        ("mail.password", settings.mail.password if settings.mail else None),
        ("hook_token", settings.hook_token),
        ("database", settings.database),
        *(("notify", url) for url in settings.notify),
    ]
    likely = [(name, secret.get_secret_value()) for name, secret in stated if secret]
    return Mask(values_of(variables).items(), likely)


def masked(record: StepRecord, mask: Mask, path: str) -> StepRecord:
    """The record as it may be stored and handed on, so that a resumed run sees the same value."""
    value = mask(record.value)
    details = mask(record.details, shortest=LONG)  # a short one could match in a commit's id
    notes = [
        replace(note, **{name: mask(it) for name, it in vars(note).items() if name != "path"})
        for note in record.notes
    ]
    if value != record.value:
        notes.append(Remark(path, f"A secret in {path}'s value was hidden."))
    return replace(record, value=value, error=mask(record.error), notes=notes, details=details)
