"""Reading the settings from files, variables and flags. An error names its source."""

import json
import os
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import (
    ValidationError,
)

from tallyrun.definition.discovery import absolute
from tallyrun.definition.yaml_errors import explain
from tallyrun.definition.yaml_file import Document, read_text, refusal
from tallyrun.errors import FileError, UsageError, suggest
from tallyrun.settings.model import ProjectCommands, ProjectFile, Settings, providers_by_name

# How many levels of keys each of these has. A variable that names fewer holds the rest as JSON.
_LEVELS = {
    **dict.fromkeys(["models", "prices", "providers", "acp"], 2),
    **dict.fromkeys(["claude", "api", "search", "local", "mail"], 1),
}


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


def _project_settings(own: Document) -> ProjectFile:
    for key in own.data.keys() & Settings.model_fields.keys() - ProjectFile.model_fields.keys():
        del own.data[key]
        cause = f"A project cannot set '{key}': a cloned one could redirect your data or money."
        own.report((key,), cause, f"Move it to {user_file()}.")
    return own.validate(ProjectFile) or ProjectFile()


def _lowered(
    settings: Settings, requested: ProjectFile, own: Document, flags: dict[str, Any]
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
        user.data["providers"] = providers_by_name(user.data["providers"])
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
