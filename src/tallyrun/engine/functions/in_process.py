"""Calling tallyrun's own functions, in this process. For a user's, see pool.py."""

import asyncio
import contextvars
import copy
import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any, TypeVar

from tallyrun.definition.model import Function
from tallyrun.engine import context
from tallyrun.engine.functions import loading
from tallyrun.errors import StepFailed, UsageError
from tallyrun.runtimes.protocol import Pause
from tallyrun.store.database import StoreError

T = TypeVar("T")


def is_ours(function: Function) -> bool:
    """Whether it ships with tallyrun. Its path may be that of another installation."""
    if function.path:
        return function.path.match("tallyrun/library/pipelines/*/*.py")
    return function.standard or str(function.module).startswith("tallyrun.")


async def call(
    function: Function, here: context.Context, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    code = vars(function)
    args, kwargs = copy.deepcopy((args, kwargs))  # other steps share these values
    token = context.current.set(here)
    try:
        result = await in_thread(lambda: loading.load(code)(*args, **kwargs))
        value = await result if inspect.isawaitable(result) else result
    except (StepFailed, UsageError, StoreError, Pause):
        raise
    except Exception as error:
        raise StepFailed(loading.describe(code, error)) from None
    finally:
        context.current.reset(token)
    return loading.as_data(code, value)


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
    """Wrap an exception that would stop the event loop, or look like a cancellation."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration | CancelledError):
        return error
    return RuntimeError(repr(error)).with_traceback(error.__traceback__)
