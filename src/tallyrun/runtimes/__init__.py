"""Finding a runtime by its name. No code outside this package compares such names."""

import inspect
from pathlib import Path
from pkgutil import resolve_name

from tallyrun.errors import UsageError, suggest
from tallyrun.runtimes.protocol import Capabilities, Runtime
from tallyrun.settings import Settings
from tallyrun.util.plugins import RUNTIMES


def make_runtime(settings: Settings) -> Runtime:
    return _runtime_class(settings.runtime)(settings)


def capabilities_of(name: str) -> Capabilities:
    return _runtime_class(name).capabilities


def is_scripted(name: str) -> bool:
    return capabilities_of(name).scripted


def requested_runtime(name: str | None, script: object) -> str | None:
    """The runtime that `--runtime` and `--script` ask for together."""
    if script and name and name != "script":
        raise UsageError(f"A script is for the script runtime, not '{name}'. Give only one.")
    return "script" if script else name or None


def script_file(settings: Settings) -> Path | None:
    """The file of answers, if the chosen runtime reads it."""
    return settings.script if settings.runtime == "script" else None


def provider_name(settings: Settings, model: str) -> str:
    """Who serves a model, as OpenTelemetry names it."""
    api = settings.providers.get(model.partition(":")[0], settings.api).provider
    api_name = {"azure": "azure.ai.openai", "google": "gcp.gemini"}.get(api, api)
    return {"claude": "anthropic", "api": api_name}.get(settings.runtime, settings.runtime)


def _runtime_class(name: str) -> type[Runtime]:
    if (target := RUNTIMES.get(name)) is None:
        raise UsageError(f"The runtime '{name}' is not installed. {suggest(name, RUNTIMES)}")
    try:
        found = resolve_name(target)
    except Exception as error:  # importing another package can raise anything
        raise RUNTIMES.error(name, f"importing {target} raised {error!r}") from error
    if not (inspect.isclass(found) and issubclass(found, Runtime)):
        raise RUNTIMES.error(name, f"{target} is not a subclass of Runtime")
    missing = set(found.__abstractmethods__)
    if not isinstance(getattr(found, "capabilities", None), Capabilities):
        missing.add("capabilities")
    if missing:
        raise RUNTIMES.error(name, f"{target} does not define {', '.join(sorted(missing))}")
    return found
