"""`save`: a step's value as a file in the run's folder."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path

from tallyrun.definition.run_files import REPLACED, RESERVED
from tallyrun.documents import formats
from tallyrun.engine.state import RunState
from tallyrun.errors import StepFailed
from tallyrun.notes import Remark
from tallyrun.store.records import StepRecord


async def saving(
    state: RunState, name: str, work: Callable[[], Awaitable[StepRecord]]
) -> StepRecord:
    """Do a step's work and save its value. A name that cannot be used fails before the work."""
    formats.require_writer(name)
    file, written = _reserve(state, name), False
    try:
        record = await work()
        if record.succeeded:
            await _write(state, name, record)
            written = True
        return record
    finally:
        if not written:  # a later step may stand in for this one
            state.saved.discard(file)


def make_way(folder: Path, name: str, content: bytes) -> Remark | None:
    """Move a file aside unless it has this content: the user may have written or edited it.

    Returns a note that says where it went.
    """
    file = folder / name
    if not os.path.lexists(file) or (file.is_file() and file.read_bytes() == content):
        return None
    places = (folder / REPLACED / str(number) / name for number in count(1))
    target = next(it for it in places if not os.path.lexists(it))
    target.parent.mkdir(parents=True, exist_ok=True)
    file.rename(target)
    return Remark("", f"{name} held something else, which is kept as {target}")


def _reserve(state: RunState, name: str) -> Path:
    folder = state.folder
    try:
        file = (folder / name).resolve()
        if file == folder or not file.is_relative_to(folder):
            raise StepFailed(f"Cannot save to '{name}': `save` stays inside the run's folder.")
        if file.relative_to(folder).parts[0].lower() in RESERVED:  # by way of a link
            raise StepFailed(f"Cannot save to '{name}': the run's own files use that name.")
        if file in state.saved:
            raise StepFailed(f"Cannot save to '{name}' twice. Put `index` or the item in the name.")
        if file.is_dir() or not state.saved.isdisjoint(file.parents):
            raise StepFailed(f"Cannot save to '{name}': a file and a folder would share a name.")
        file.parent.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise StepFailed(f"Cannot save to '{name}': {error}.") from None
    state.saved.add(file)
    return file


async def _write(state: RunState, name: str, record: StepRecord) -> None:
    try:
        content = await asyncio.to_thread(formats.encode, name, record.value)
    except ValueError as error:
        raise StepFailed(
            f"Cannot save to '{name}': {error}. Make the value fit, as with an `output` on the "
            "step, or save it as .txt."
        ) from None
    try:
        if moved := make_way(state.folder, name, content):
            state.notes.append(moved)
        (state.folder / name).write_bytes(content)
    except OSError as error:
        raise StepFailed(f"Cannot save to '{name}': {error}.") from None
