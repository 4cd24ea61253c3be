"""Four ways to run an agent, behind one protocol."""

from importlib import import_module

from tallyrun.runtimes.protocol import Runtime
from tallyrun.settings import Settings


def make_runtime(settings: Settings) -> Runtime:
    """The runtime that the settings choose. Each is a module here with a function `make`."""
    runtime: Runtime = import_module(f"{__name__}.{settings.runtime}").make(settings)
    return runtime
