"""How outcomes add up: what stops a step, what a fan-out or a pipeline comes to, what to retry."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from tallyrun.definition.model import Nested, Pipeline, Quorum, Step
from tallyrun.definition.templates.text import Sections
from tallyrun.notes import Failed, Note, degrading
from tallyrun.store.records import RunOutcome, StepDetails, StepRecord, parents


def success(value: Any, notes: Iterable[Note] = (), **details: Unpack[StepDetails]) -> StepRecord:
    """The record of a step that has a value. Its notes decide whether it is degraded."""
    notes = list(notes)
    return StepRecord("degraded" if degrading(notes) else "complete", value, None, notes, details)


def blocked_by(
    pipeline: Pipeline, step: Step, needed: Mapping[str, StepRecord]
) -> StepRecord | None:
    """The outcome of a step that cannot start."""
    for name, record in () if step.always else needed.items():
        if record.outcome == "blocked":
            return StepRecord("blocked", error=record.error)
        if record.outcome == "failed" and not pipeline.steps[name].optional:
            return StepRecord("blocked", error=f"Not run, because {record.path} failed.")
    paused = any(record.outcome == "paused" for record in needed.values())
    return StepRecord("paused") if paused else None


def of_items(items: Sequence[Any], records: Sequence[StepRecord], quorum: Quorum) -> StepRecord:
    pairs = list(zip(items, records, strict=True))
    done = [(item, record.value) for item, record in pairs if record.succeeded]
    missing = [{"item": item, "error": it.error} for item, it in pairs if it.outcome == "failed"]
    details: StepDetails = {"done": [item for item, _ in done], "missing": missing}
    value = Sections([value for _, value in done], details["done"])
    notes = [note for record in records for note in shortfalls(record)]
    if any(record.outcome == "paused" for record in records):
        details["total"] = sum(record.outcome != "skipped" for record in records)
        return StepRecord("paused", value, notes=notes, details=details)
    tried = len(done) + len(missing)
    if len(done) < quorum.of(tried):
        error = f"Only {len(done)} of {tried} items succeeded, and {quorum.of(tried)} must."
        return StepRecord("failed", value, error, notes, details)
    return success(value, notes, **details)


def of_pipeline(pipeline: Pipeline, records: Mapping[str, StepRecord]) -> StepRecord:
    notes = [note for record in records.values() for note in shortfalls(record)]
    result = records[pipeline.result]
    value = result.value if result.succeeded else None
    if any(record.outcome == "paused" for record in records.values()):
        return StepRecord("paused", notes=notes)
    failed = [
        name
        for name, it in records.items()
        if it.outcome == "failed" and not pipeline.steps[name].optional
    ]
    if failed:
        return StepRecord("failed", value, f"Its step {', '.join(failed)} failed.", notes)
    return success(value, notes)


def to_retry(pipeline: Pipeline, ended: RunOutcome, records: Sequence[StepRecord]) -> Iterator[str]:
    """The stored steps that a resume tries again.

    A paused run goes on as if it had never stopped. A failed one retries what made it fail, but
    not a failure that later steps have built on. A degraded one retries all that fell short.
    """
    outcome = {record.path: record.outcome for record in records}
    for record in records:
        if ended == "degraded":
            built_on = record.succeeded and "commit" in record.details
            if record.outcome in ("failed", "degraded") and not built_on:
                yield record.path
        elif ended == "failed" and record.outcome == "failed":
            tolerated = any(
                outcome.get(path, "failed") != "failed" for path in parents(record.path)
            )
            if not tolerated and not _optional(pipeline, record.path):
                yield record.path


def _optional(pipeline: Pipeline, path: str) -> bool:
    first, _, rest = path.partition("/")
    step = pipeline.steps[first.partition("[")[0]]
    inner = step.action.pipeline if isinstance(step.action, Nested) and rest else None
    return step.optional or (inner is not None and _optional(inner, rest))


def shortfalls(record: StepRecord) -> Iterator[Note]:
    """The notes that a step passes up to the fan-out or pipeline around it."""
    yield from degrading(record.notes)
    if record.outcome == "failed":
        yield Failed(record.path, str(record.error))
