"""Loads a pipeline with all that it uses, and reports every mistake at once."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tallyrun.definition import cron_times, follow_ups, inputs, names, schemas, values
from tallyrun.definition.discovery import SearchPath, absolute, pipeline_name
from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.load_context import FileContext, LoadContext
from tallyrun.definition.model import Ask, Input, Nested, Pipeline, Schedule, Step
from tallyrun.definition.snapshot import SNAPSHOT_VERSION, Disk, Sources
from tallyrun.definition.spec import InputSpec, PipelineSpec, ScheduleSpec
from tallyrun.definition.steps import concurrency, read_step
from tallyrun.definition.yaml_file import Document
from tallyrun.errors import FileError, Problem, UsageError, suggest

MAX_NESTING = 20
_GLOB = re.compile(r"[*?\[{]")


@dataclass(frozen=True)
class Loaded:
    pipeline: Pipeline
    warnings: list[Problem]
    snapshot: dict[str, Any]  # JSON, from which `restore` builds the same pipeline


def load_pipeline(path: Path, search_path: SearchPath) -> Loaded:
    """Raises FileError."""
    return _load(Disk(absolute(path), search_path))


def restore(snapshot: dict[str, Any], standard: Mapping[str, str]) -> Pipeline:
    """The pipeline as it was when the snapshot was made, even if its files have changed since."""
    if snapshot.get("version") != SNAPSHOT_VERSION:
        raise UsageError("This run was started by a newer tallyrun. Upgrade to resume it.")
    return _load(Sources(snapshot, standard)).pipeline


def _load(sources: Sources) -> Loaded:
    load = LoadContext(sources)
    pipeline = _read(load, (Path(sources.snapshot["root"]),))
    if pipeline is None or load.problems:
        raise FileError(load.problems)
    return Loaded(pipeline, list(dict.fromkeys(load.warnings)), sources.snapshot)


def _read(load: LoadContext, chain: tuple[Path, ...]) -> Pipeline | None:
    """Reads the last of a chain of pipelines, each nested in the one before."""
    path = chain[-1]
    if path in chain[:-1]:
        circle = " -> ".join(map(pipeline_name, chain[chain.index(path) :]))
        raise DefinitionError(f"These pipelines run each other: {circle}.", "Remove one such step.")
    if len(chain) > MAX_NESTING:
        raise DefinitionError(f"Pipelines are nested over {MAX_NESTING} deep.", "Flatten them.")
    if path not in load.pipelines:
        document = Document(path, load.sources.text(path))
        ctx = FileContext(load, document, lambda inner: _read(load, (*chain, inner)))
        spec = document.validate(PipelineSpec)
        load.pipelines[path] = pipeline = _pipeline(ctx, spec) if spec else None
        if pipeline and len(chain) == 1:
            _check_context(ctx, pipeline)
        elif pipeline and pipeline.timeout:
            remedy = "State it in the outermost pipeline, or use `limits.timeout` for each call."
            ctx.warn(("timeout",), "A nested pipeline's `timeout` is ignored.", remedy)
        load.problems += document.problems
    return load.pipelines[path]


def _pipeline(ctx: FileContext, spec: PipelineSpec) -> Pipeline | None:
    document = ctx.document
    declared: dict[str, Input | None] = _declared(document, "inputs")
    steps: dict[str, Step | None] = _declared(document, "steps")
    names.check_names(document, declared, steps)
    declared |= {name: _input(ctx, name, each) for name, each in spec.inputs.items()}
    needs = {}
    for name in spec.steps:
        whole = follow_ups.with_inherited(spec.steps, name)
        steps[name], needs[name] = read_step(ctx, name, whole, steps)
    limits = ctx.limits(("limits",), spec.limits)
    at_once = concurrency(ctx, ("concurrency",), spec.concurrency)
    branch = ctx.template(("branch",), spec.branch, str, text=True)
    worktree = bool(spec.workspace) or any(
        it and it.workspace == "worktree" for it in steps.values()
    )
    if spec.branch and not worktree:
        ctx.report(("branch",), "'branch' needs a worktree.", "Add `workspace: worktree`.")
    timeout = (
        None if spec.timeout is None else ctx.template(("timeout",), spec.timeout, values.seconds)
    )
    schedule = _schedule(ctx, spec.schedule, declared) if spec.schedule else None

    names.check_order(document, needs)
    _check_mentions(ctx, spec, names.Namespace(declared, steps))
    _check_saves(ctx, steps)
    follow_ups.check_continues(ctx, spec.steps, steps)
    if spec.revise:
        follow_ups.check_revise(ctx, spec.revise, steps)
    if not steps and not document.problems:
        ctx.report(("steps",), "The pipeline has no steps.", "Add `steps`, with at least one.")
    if spec.result and spec.result not in steps:
        cause = f"There is no step '{spec.result}'."
        ctx.report(("result",), cause, suggest(spec.result, steps))
    sound = {name: step for name, step in steps.items() if step}
    result = spec.result or next(reversed(steps), "")
    if result not in sound or not all(declared.values()):
        return None
    content = json.dumps([ctx.load.sources.text(document.path), ctx.parts], sort_keys=True)
    return Pipeline(
        name=pipeline_name(document.path),
        path=document.path,
        description=spec.description.strip(),
        inputs={name: each for name, each in declared.items() if each},
        steps=sound,
        result=result,
        limits=limits,
        concurrency=at_once,
        worktree=worktree,
        branch=branch,
        best_effort=tuple(spec.best_effort),
        project_settings=spec.project_settings,
        schedule=schedule,
        fingerprint=hashlib.sha256(content.encode()).hexdigest(),
        revise=spec.revise,
        timeout=timeout,
        uses_artifacts=_uses_artifacts(ctx, sound),
    )


def _uses_artifacts(ctx: FileContext, steps: Mapping[str, Step]) -> bool:
    nested = (it.action.pipeline for it in steps.values() if isinstance(it.action, Nested))
    own = any((it.name, *it.fields[:1]) == ("run", "artifacts") for _, it in ctx.uses)
    return own or any(it.uses_artifacts for it in nested)


def _declared(document: Document, section: str) -> dict[str, Any]:
    """Every name in a section, even a broken one, so that using it causes no second error."""
    written = (document.data or {}).get(section)
    return dict.fromkeys(written) if isinstance(written, dict) else {}


def _input(ctx: FileContext, name: str, spec: InputSpec) -> Input | None:
    at = ("inputs", name)
    with ctx.collecting((*at, "type")):
        kind = spec.type or inputs.type_of(spec.default)
        kind = kind if kind == inputs.ANY else schemas.type_name(kind)
        required = "default" not in spec.model_fields_set
        if spec.upload and kind != "string":
            raise DefinitionError("An upload's value is a path.", "Use `type: string`.")
        declared = Input(name, spec.description, kind, required, None, spec.user_only, spec.upload)
        if spec.default is None:
            return declared
        with ctx.collecting((*at, "default")):
            default = _constant(ctx, (*at, "default"), declared, spec.default)
            return replace(declared, default=default)
    return None


def _constant(ctx: FileContext, at: Location, declared: Input, value: Any) -> Any:
    """An input's value, as the file gives it. Raises DefinitionError."""
    if declared.type == "string":
        value = ctx.document.as_written(at, value)
    if isinstance(value, str) and "{{" in value:
        what = "A default" if at[0] == "inputs" else "A schedule's input"
        remedy = "Use `default: null`, and `name | default(...)` where it is needed."
        raise DefinitionError(f"{what} cannot be a template.", remedy)
    return inputs.convert(declared, value)


def _schedule(
    ctx: FileContext, spec: ScheduleSpec, declared: Mapping[str, Input | None]
) -> Schedule:
    cron, zone, given = spec.cron, None, {}
    if bool(spec.cron) == bool(spec.watch):
        ctx.report(("schedule",), "A schedule has either `cron` or `watch`.", "Give one of them.")
    with ctx.collecting(("schedule", "cron")):
        cron = spec.cron and cron_times.cron(spec.cron)
    if spec.watch:
        with ctx.collecting(("schedule", "watch")):
            inputs.file_input(declared, spec.inputs)
    with ctx.collecting(("schedule", "zone")):
        zone = cron_times.zone(spec.zone) if spec.zone else None
    for name, value in spec.inputs.items():
        with ctx.collecting(at := ("schedule", "inputs", name)):
            if name not in declared:
                raise DefinitionError(f"There is no input '{name}'.", suggest(name, declared))
            if (wanted := declared[name]) and value is not None:
                given[name] = _constant(ctx, at, wanted, value)
    return Schedule(cron, zone, given, spec.watch)


def _check_mentions(ctx: FileContext, spec: PipelineSpec, namespace: names.Namespace) -> None:
    for at, mention in ctx.uses:
        fans_out = at[0] == "steps" and "for_each" in spec.steps[str(at[1])].model_fields_set
        for error in namespace.mistakes(at, mention, fans_out):
            ctx.report_error(at, error)


def _check_saves(ctx: FileContext, steps: Mapping[str, Step | None]) -> None:
    savers: dict[str, str] = {}
    for name, step in steps.items():
        if step and step.save and step.save.source and step.when.source is True:
            first = savers.setdefault(step.save.source, name)
            if first != name and not step.for_each:
                cause = f"The step '{first}' saves to the same file."
                ctx.report(("steps", name, "save"), cause, "Give each its own.")


def _check_context(ctx: FileContext, pipeline: Pipeline) -> None:
    """A missing file is an error only if no earlier step could create it."""
    for name, step in pipeline.steps.items():
        if not isinstance(ask := step.action, Ask) or step.needs or step.when.names:
            continue
        for key, paths in {"context": ask.context, "attach": ask.attach}.items():
            written = () if paths.names else paths.render({}) or ()
            named = (each for each in written if not _GLOB.search(each))
            for file in filter(ctx.load.sources.lacks, named):
                remedy = "It is looked for in the workspace, by default the current folder."
                ctx.report(("steps", name, key), f"There is no file {file}.", remedy)
