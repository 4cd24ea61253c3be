"""Run pipelines of AI agents unattended, with limits that hold and honest outcomes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tallyrun.errors import FileError, StepFailed, TallyrunError, UsageError
from tallyrun.util.installed import require_posix

if TYPE_CHECKING:
    from tallyrun.engine.context import context
    from tallyrun.report.result import Result
    from tallyrun.service.history import cancel, show
    from tallyrun.service.runs import approve, aresume, arevise, arun, reject, resume, revise, run

__all__ = [
    "FileError",
    "Result",
    "StepFailed",
    "TallyrunError",
    "UsageError",
    "approve",
    "aresume",
    "arevise",
    "arun",
    "cancel",
    "context",
    "reject",
    "resume",
    "revise",
    "run",
    "show",
]

_HOMES = {
    **dict.fromkeys(("run", "arun", "resume", "aresume", "approve", "reject"), "service.runs"),
    **dict.fromkeys(("revise", "arevise"), "service.runs"),
    **dict.fromkeys(("show", "cancel"), "service.history"),
    "context": "engine.context",
    "Result": "report.result",
}


def __getattr__(name: str) -> Any:
    """Importing the package, as every command does, loads none of the engine."""
    if name not in _HOMES:
        raise AttributeError(f"module 'tallyrun' has no attribute '{name}'")
    require_posix()
    return getattr(import_module(f"tallyrun.{_HOMES[name]}"), name)
