"""Loading a pipeline's Python function, and describing what it returned or raised.

Each function process imports this as it starts, so it must stay quick to import.
"""

import hashlib
import sys
import threading
import traceback
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from pydantic_core import to_jsonable_python

from tallyrun.errors import StepFailed, TallyrunError

Code = Mapping[str, Any]  # the fields of a `Function`, whose own module is slow to import

_loading = threading.RLock()


def load(code: Code) -> Any:
    with _loading:
        if code["module"] == "__main__":
            raise StepFailed(f"{code['ref']} cannot be imported. Move it to a file of its own.")
        if code["module"]:
            return getattr(import_module(code["module"]), code["name"])
        return getattr(_execute(str(code["path"]), code["source"] or ""), code["name"])


@cache
def _execute(path: str, source: str) -> ModuleType:
    """Run the text that was stored with the run, not what the file may say by now."""
    name = f"tallyrun_code_{hashlib.sha256(ascii((path, source)).encode()).hexdigest()[:32]}"
    module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, path)))
    module.__file__ = path
    sys.modules[name] = module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def describe(code: Code, error: BaseException) -> str:
    """An exception in one line, with the place in the user's own code."""
    if isinstance(error, TallyrunError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == str(code["path"])] or frames
    where = f" ({own[-1].filename}:{own[-1].lineno})" if own else ""
    what = f"{type(error).__name__}: {error}" if isinstance(error, Exception) else repr(error)
    return f"{code['ref']} raised {what}{where}"


def as_data(code: Code, value: Any) -> Any:
    try:
        return to_jsonable_python(value, inf_nan_mode="null")
    except ValueError as error:
        raise not_data(code, error) from None


def not_data(code: Code, cause: object) -> StepFailed:
    return StepFailed(f"{code['ref']} must return JSON data: {cause}.")
