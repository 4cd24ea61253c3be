"""Finding a runtime by its name. No code outside this package compares such names."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

from tallyrun.errors import UsageError, suggest
from tallyrun.runtimes.protocol import Capabilities, Runtime
from tallyrun.settings import Settings
from tallyrun.util.plugins import RUNTIMES


def make_runtime(settings: Settings, name: str | None = None) -> Runtime:
    settings = settings.model_copy(update={"runtime": name}) if name else settings
    name = settings.runtime
    if name not in RUNTIMES and name not in settings.acp:
        hint = suggest(name, [*RUNTIMES, *settings.acp])
        raise UsageError(f"The runtime '{name}' is not installed. {hint}")
    return _runtime_class(name)(settings)


class Runtimes:
    """Those of one run, by name. The run's own has the empty name too, and a script has all."""

    def __init__(self, default: Runtime) -> None:
        self._default = default
        self._made = {self.name(""): default}

    def name(self, stated: str) -> str:
        overridden = not stated or self._default.capabilities.scripted
        return self._default.settings.runtime if overridden else stated

    def __getitem__(self, stated: str) -> Runtime:
        if (name := self.name(stated)) not in self._made:
            if is_scripted(name):
                raise UsageError(f"A step cannot choose '{name}'. Try a whole run with --script.")
            self._made[name] = make_runtime(self._default.settings, name)
        return self._made[name]

    async def close(self) -> list[str]:
        return [warning for it in self._made.values() for warning in await it.close()]


def describe_payers(payers: Mapping[str, str], default: str) -> str:
    """Who pays for a run, given each runtime's payer. The run's own goes without its name."""
    names = sorted(payers, key=lambda name: (name != default, name))
    return "; ".join(payers[it] if it == default else f"{payers[it]} on {it}" for it in names)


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
    target = RUNTIMES.get(name, "tallyrun.runtimes.acp:AcpRuntime")  # as one from the settings is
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
