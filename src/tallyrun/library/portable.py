"""The functions that a cluster may run away from the workspace.

They are idempotent, need none of a machine's settings, and reach files only through `context()`,
which sends them back to the workspace if they do. Any other function runs beside the workspace.
"""

from collections.abc import Mapping
from typing import Any

from tallyrun.definition.model import Function

_MODULES = {
    f"tallyrun.library.{name}"
    for name in (
        *("fetch", "memory", "citations"),
        *("research.excerpts", "research.checks", "research.findings"),
        *("research.brief", "research.cascade"),
    )
}


def portable(function: Function, arguments: Mapping[str, Any]) -> bool:
    if function.path and function.path.match("tallyrun/library/pipelines/lecture/*.py"):
        return True  # wherever the machine that began the run keeps its built-ins
    # A private address may mean another host, or none, on another machine.
    return function.module in _MODULES and not arguments.get("private")
