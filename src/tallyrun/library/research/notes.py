"""The notes of a swarm's steps, reworded for the reader of a brief."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tallyrun.engine.context import context
from tallyrun.engine.template_names import notes_of
from tallyrun.notes import Failed, FailedCheck, Note
from tallyrun.store.queries import steps_of
from tallyrun.util.text import one_line

_FAILED_CHECK = "part of it failed a check, and is marked or left out."


def sibling_notes(*names: str) -> Iterator[Note]:
    """The notes of these steps in the caller's own pipeline. A blocked step has none."""
    here = context()
    records = {it.path: it for it in steps_of(here.store, here.run)}
    for name in names:
        if record := records.get(here.path[: here.path.rfind("/") + 1] + name):
            if instead := record.details.get("instead"):
                record = replace(record, notes=(), **instead)
            yield from notes_of(record) if record.outcome != "blocked" else ()


def caveats_of(labels: Mapping[str, str | Sequence[str]]) -> list[str]:
    """`labels` names the steps to report on, and says what to call each, or each of its items."""
    lines = []
    for note in sibling_notes(*labels):
        step, _, item = note.path.rpartition("/")[2].removesuffix("]").partition("[")
        label = labels.get(step)
        if not isinstance(label, str | None):
            label = label[int(item)] if item else None
        if label:
            # A check's feedback is addressed to the agent. The run's log has it.
            text = _FAILED_CHECK if isinstance(note, FailedCheck) else one_line(note.message, 600)
            lines.append(f"{label}{' is missing' if isinstance(note, Failed) else ''}: {text}")
    return lines
