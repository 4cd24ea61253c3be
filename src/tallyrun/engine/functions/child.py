"""The child process that calls a user's functions, one at a time: `python -m ... SOCKET`.

It reads pickled requests from the socket, and writes a line of JSON for each. See pool.py.
"""

import io
import json
import os
import pickle
import socket
import sys
from collections.abc import Awaitable, Mapping
from functools import cache
from importlib import machinery
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from tallyrun.engine import context
from tallyrun.engine.functions import loading
from tallyrun.engine.functions.loading import Code

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from tallyrun.store.database import Store


class _Context(context.Context):
    """Unpacks a field when it is first read, since `settings` and `store` need slow imports."""

    def __init__(self, packed: Mapping[str, bytes]) -> None:
        vars(self)["_packed"] = packed

    def __getattribute__(self, name: str) -> Any:
        own = super().__getattribute__("__dict__")
        packed = own.get("_packed", {})
        if name == "store":
            return _store(packed["settings"])
        if name in packed and name not in own:
            own[name] = pickle.loads(packed[name])
        return super().__getattribute__(name)


@cache
def _store(settings: bytes) -> "Store":
    from tallyrun.store.database import Store

    return Store(pickle.loads(settings))


@cache
def _loop() -> "AbstractEventLoop":
    """One loop for all calls, so that a module can keep an async client between them."""
    import asyncio

    return asyncio.new_event_loop()


def _answer(code: Code, arguments: bytes, packed: Mapping[str, bytes]) -> str:
    context.current.set(here := _Context(packed))
    try:
        args, kwargs = pickle.loads(arguments)
        value = loading.load(code)(*args, **kwargs)
        if isinstance(value, Awaitable):
            value = _loop().run_until_complete(value)
        value = loading.as_data(code, value)
        notes = [note.as_json() for note in here.notes]
        try:
            return json.dumps({"value": value, "notes": notes}, default=str)
        except ValueError:  # Python refuses to write an integer of thousands of digits
            raise loading.not_data(code, "it holds too large a number") from None
    except BaseException as error:
        return json.dumps({"error": loading.describe(code, error)})


class _UncachedLoader(machinery.SourceFileLoader):
    """Cached bytecode would hide an edit that keeps a file's size within the same second."""

    def path_stats(self, path: str) -> NoReturn:
        raise OSError  # which importlib takes to mean that it must compile the source


def _set_up_imports(inherited: list[str], folder: str | None, only: set[Path] | None) -> None:
    """A file's neighbours come before any other module, except the standard library's."""
    if folder is None:
        sys.path[:] = inherited
        return

    class Finder(machinery.FileFinder):
        def find_spec(self, fullname: str, target: Any = None) -> machinery.ModuleSpec | None:
            spec = super().find_spec(fullname, target)
            if spec is None or only is None:
                return spec
            place = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
            return spec if any(map(place.is_relative_to, only)) else None

    def find_neighbours(entry: str) -> machinery.FileFinder:
        path = Path(entry)
        if not (path.is_relative_to(folder) and path.is_dir()) or "site-packages" in path.parts:
            raise ImportError  # leave it to the usual finders
        return Finder(
            entry,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (_UncachedLoader, machinery.SOURCE_SUFFIXES),
        )

    library = Path(os.__file__).parent
    standard = [it for it in sys.path if Path(it) == library or it.endswith("lib-dynload")]
    sys.path[:] = [*standard, folder, *inherited]
    sys.path_hooks.insert(0, find_neighbours)
    sys.path_importer_cache.pop(folder, None)


def serve(channel: socket.socket) -> None:
    channel.set_inheritable(False)
    for stream in (sys.stdout, sys.stderr):  # unbuffered, so that a kill loses no output
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with channel, channel.makefile("rb") as requests:
        _set_up_imports(*pickle.load(requests))
        start = os.open(".", os.O_RDONLY)
        channel.sendall(b"{}\n")
        while requests.peek(1):
            os.fchdir(start)  # the last function may have moved
            channel.sendall(_answer(*pickle.load(requests)).encode() + b"\n")


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv.pop())))
