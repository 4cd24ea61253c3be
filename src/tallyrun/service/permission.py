"""What an MCP client or a webhook may start and read, which is less than the user may."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from tallyrun import library
from tallyrun.definition.discovery import pipeline_names
from tallyrun.definition.inputs import bind_inputs
from tallyrun.definition.loader import restore
from tallyrun.definition.model import Nested, Pipeline
from tallyrun.engine.limits.effective import RUN_USD
from tallyrun.errors import UsageError, suggest
from tallyrun.forecast.ceilings import Ceiling, Ceilings, ceilings, or_infinity
from tallyrun.service import project
from tallyrun.service.forecasting import known_inputs
from tallyrun.service.history import open_store
from tallyrun.service.revise import find_steps
from tallyrun.store import decisions, queries
from tallyrun.store.records import owner, without_items

_ASK = "Leave out the input that does this, or ask the user to start the run."
_USER = "Ask the user to run `tallyrun revise`."


def offered(only: Collection[str]) -> list[str]:
    return [name for name in pipeline_names(project.search_path()) if not only or name in only]


def find(name: str, only: Collection[str]) -> Pipeline:
    if name not in (names := offered(only)):
        raise UsageError(f"There is no pipeline '{name}' on offer. {suggest(name, names)}")
    return project.load(name).pipeline


def own_run(name: str) -> str:
    """The id of a run that was started in this folder or below it."""
    with open_store() as store:
        return queries.find_run(store, name, within=Path.cwd()).id


def default_cap(pipeline: Pipeline) -> float:
    return _run_cap(ceilings(pipeline, known_inputs(pipeline, {})))


def allowed_cap(pipeline: Pipeline, inputs: Mapping[str, Any], usd: float | None) -> float:
    """The run's cap. Raises UsageError if `usd` or an input exceeds the pipeline's defaults."""
    for name, declared in pipeline.inputs.items():
        if not declared.for_clients and name in inputs:
            raise UsageError(f"Only the user can give the input '{name}'. {_ASK}")
    usual = ceilings(pipeline, known_inputs(pipeline, {}))
    asked = ceilings(pipeline, bind_inputs(pipeline, inputs))
    most = _run_cap(usual)
    if max(_run_cap(asked), usd or 0) > most:
        raise UsageError(
            f"The cap of '{pipeline.name}' is ${most:g}, and only the user can raise it."
        )
    for before, after in zip(usual.every(), asked.every(), strict=True):
        if _step_cap(after) > _step_cap(before):
            raise UsageError(f"These inputs would raise the cap of {after.path}. {_ASK}")
        if before.approval and not after.approval:
            raise UsageError(f"These inputs would skip the approval in {after.path}. {_ASK}")
    return min(_run_cap(asked), math.inf if usd is None else usd)


def allowed_revision(
    run: str, step: str | None, usd: float | None, only: Collection[str]
) -> tuple[str, float]:
    """The run's id and the revision's cap, which is at most what the client could start with."""
    with open_store() as store:
        record = queries.find_run(store, run, within=Path.cwd())
        pipeline = restore(dict(record.definition), library.FUNCTIONS)
        _, paths = find_steps(store, record, pipeline, step)
        approved = [it.path for it in decisions.of_run(store, record.id) if it.approved]
    if str(find(record.pipeline, only).path) != record.definition["root"]:
        raise UsageError(f"The pipeline of {record.id} is not on offer. {_USER}")
    for name in record.options["given"]:
        if not pipeline.inputs[name].for_clients:
            raise UsageError(f"Only the user can give its input '{name}'. {_USER}")
    # An approval that comes later is asked for again, but one that came before would be stretched.
    for path in approved:
        if not all(_is_after(pipeline, owner(path), it) for it in paths):
            raise UsageError(f"The user approved {path}, and would not be asked again. {_USER}")
    most = min(record.cap_usd, default_cap(pipeline))
    if usd is not None and usd > most:
        raise UsageError(f"The cap of this revision is ${most:g}, and only the user can raise it.")
    return record.id, most if usd is None else usd


def _is_after(pipeline: Pipeline, path: str, other: str) -> bool:
    """Whether the step at one path is the other, or waits for it."""
    (first, _, rest), (its_first, _, its_rest) = path.partition("/"), other.partition("/")
    step = pipeline.steps[without_items(first)]
    if first == its_first:
        inner = step.action.pipeline if isinstance(step.action, Nested) else None
        return inner is None or _is_after(inner, rest, its_rest)
    waited, new = set[str](), set(step.needs)
    while new:
        waited |= new
        new = {need for name in new for need in pipeline.steps[name].needs} - waited
    return without_items(its_first) in waited


def _run_cap(found: Ceilings) -> float:
    """A cap that is not known, as when a required input sets it, is the default one."""
    cap = or_infinity(found.cap)
    return cap if math.isfinite(cap) else RUN_USD


def _step_cap(it: Ceiling) -> float:
    return min(it.cap, or_infinity(it.inner.cap if it.inner else None))
