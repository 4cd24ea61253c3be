"""Named locks, shared by the steps of a process."""

import asyncio
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


def named_lock(*name: str) -> asyncio.Lock:
    """The lock of that name, which exists only while a step holds it or waits for it."""
    return _locks.setdefault((asyncio.get_running_loop(), name), asyncio.Lock())
