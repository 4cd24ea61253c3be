"""Loading and calling a user's Python function."""

import asyncio
import contextvars
import inspect
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any, TypeVar

from tallyrun.definition.model import Function
from tallyrun.engine.jobs import digest

T = TypeVar("T")

_loading = threading.RLock()


async def call(function: Function, *args: Any, **kwargs: Any) -> Any:
    result = await in_thread(lambda: _load(function)(*args, **kwargs))
    try:
        return await result if inspect.isawaitable(result) else result
    except (asyncio.CancelledError, KeyboardInterrupt, SystemExit) as error:
        if (task := asyncio.current_task()) and task.cancelling():  # by us, not by the function
            raise
        raise _ordinary(error) from None


async def in_thread(work: Callable[[], T]) -> T:
    """Like asyncio.to_thread, except that work which never returns cannot hold up our exit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(_ordinary(error))

    threading.Thread(target=partial(contextvars.copy_context().run, run), daemon=True).start()
    return await asyncio.wrap_future(future)


def _ordinary(error: BaseException) -> Exception:
    """An exception that cannot derail the event loop, or pass for the run being interrupted."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration | CancelledError):
        return error
    return RuntimeError(repr(error)).with_traceback(error.__traceback__)


def describe(function: Function, error: Exception) -> str:
    """An exception in one line, with the place in the user's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == str(function.path)] or frames
    where = f" ({own[-1].filename}:{own[-1].lineno})" if own else ""
    return f"{function.ref} raised {type(error).__name__}: {error}{where}"


def _load(function: Function) -> Any:
    with _loading:
        if function.module:
            return getattr(import_module(function.module), function.name)
        return getattr(_execute(str(function.path), function.source or ""), function.name)


@cache
def _execute(path: str, source: str) -> ModuleType:
    """Run the text that was stored with the run, not what the file may say by now."""
    name = f"tallyrun_code_{digest(path, source)}"
    module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, path)))
    module.__file__ = path
    sys.modules[name] = module
    if (folder := path.rpartition("/")[0]) not in sys.path:
        sys.path.append(folder)  # as for a script: it can import its neighbours
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
