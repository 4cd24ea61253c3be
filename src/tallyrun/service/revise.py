"""Revising a run: a new run in which one agent gets a comment on its result."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from tallyrun import library
from tallyrun.definition.follow_ups import default_step
from tallyrun.definition.loader import Loaded, restore
from tallyrun.definition.model import Ask, Nested, Pipeline, Step, Value
from tallyrun.definition.run_files import ARTIFACTS, RESERVED
from tallyrun.definition.tool_names import read_only
from tallyrun.engine.masking import mask_for
from tallyrun.errors import UsageError, suggest
from tallyrun.report.result import Result
from tallyrun.service import options as choices
from tallyrun.service import project
from tallyrun.service.history import open_store
from tallyrun.service.options import ReviseOptions
from tallyrun.service.resume import options_like, require_stopped, with_runtime_of
from tallyrun.service.start import start_run
from tallyrun.store import queries
from tallyrun.store.database import Store, folder_of
from tallyrun.store.journal import Ancestor
from tallyrun.store.records import Comment, RunRecord, StepRecord, StoredOptions, without_items

LONGEST_COMMENT = 100_000  # characters


async def revise_run(run: str, comment: str, options: ReviseOptions) -> Result:
    """The pipeline is the one that the run stored, even if its files have been edited since."""
    if not comment.strip():
        raise UsageError("The comment is empty.").with_command(
            'Say what to change: `tallyrun revise RUN "..."`.'
        )
    if len(comment) > LONGEST_COMMENT:
        raise UsageError(f"The comment is over {LONGEST_COMMENT:,} characters. Shorten it.")
    with open_store() as store:
        record = queries.find_run(store, run)
        require_stopped(store, record)
        pipeline = restore(dict(record.definition), library.FUNCTIONS)
        step, paths = find_steps(store, record, pipeline, options.get("step"))
        folder = _earlier_folder(store, record, pipeline)
    same = options_like(record, with_runtime_of(record, options))
    same["out"], same["wait"] = options.get("out"), bool(options.get("wait"))
    settings = choices.settings_for(Path(record.workspace), same, pipeline.project_settings)
    text = mask_for(settings, record.options.get("secrets", ()))(comment.strip())
    ask = dict(_steps(pipeline))[without_items(step)].action
    writes = isinstance(ask, Ask) and (read_only(ask.tools) != ask.tools or bool(ask.servers))
    stored: StoredOptions = {
        "scripted": record.scripted,
        "comments": [
            *record.options.get("comments", ()),
            Comment(step=step, paths=paths, text=text),
        ],
        "revision": {
            "first": record.options.get("revision", {"first": record.id})["first"],
            "folder": record.folder,
            "writes": writes,
        },
    }
    loaded = Loaded(pipeline, [], dict(record.definition))
    inputs = {name: record.inputs[name] for name in record.options["given"]}
    fill = partial(_copy_files, folder, pipeline)
    return await start_run(loaded, inputs, same, Ancestor(record.id, step), stored, fill)


def revisable(store: Store, run: RunRecord, pipeline: Pipeline) -> tuple[list[str], str | None]:
    """The agent steps of a run that can take a comment, and the one that gets it by default."""
    ended = _revisable_records(store, run, pipeline)
    names = list(dict.fromkeys(without_items(it.path) for it in ended if _has_ended(it)))
    default = _default(run, pipeline) if names else None  # which may load the file again
    return names, default if default in names else None


def find_steps(
    store: Store, run: RunRecord, pipeline: Pipeline, step: str | None
) -> tuple[str, list[str]]:
    """The agent step that is meant, and the stored paths that it stands for."""
    steps, records = dict(_steps(pipeline)), _revisable_records(store, run, pipeline)
    ran = list(dict.fromkeys(without_items(it.path) for it in records))
    if not (step := step or _default(run, pipeline)):
        remedy = f"Add --step with one of: {', '.join(ran)}." if ran else "No agent has run in it."
        raise UsageError(f"'{pipeline.name}' does not say which step to revise. {remedy}")
    found = steps.get(without_items(step))
    if (
        found
        and isinstance(found.action, Nested)
        and (inner := default_step(found.action.pipeline))
    ):
        step = f"{step}/{inner}"
    elif not (found and (isinstance(found.action, Ask) or without_items(step) in ran)):
        cause = f"'{step}' is not an agent step." if found else f"There is no step '{step}'."
        raise UsageError(f"{cause} {suggest(step, ran)}")
    # A name without a number stands for every item.
    pattern = re.compile("/".join(re.escape(it) + r"(\[\d+\])*" for it in step.split("/")))
    meant = [it for it in records if pattern.fullmatch(it.path)]
    if not meant or not all(map(_has_ended, meant)):
        raise UsageError(f"'{step}' has no result in {run.id} to revise.").with_command(
            f"`tallyrun show {run.id}` says why. If "
            f'it waits for approval: `tallyrun reject {run.id} -m "..."`.'
        )
    return step, _last_iterations([it.path for it in meant], steps)


def _default(run: RunRecord, pipeline: Pipeline) -> str | None:
    """`revise` may have been added to the file since the run."""
    if not pipeline.revise:
        with suppress(UsageError):
            now = project.load(run.definition["root"], Path(run.workspace)).pipeline
            if now.revise and (step := default_step(now)) in dict(_steps(pipeline)):
                return step
    return default_step(pipeline)


def _steps(pipeline: Pipeline, prefix: str = "") -> Iterator[tuple[str, Step]]:
    for name, step in pipeline.steps.items():
        yield prefix + name, step
        if isinstance(step.action, Nested):
            yield from _steps(step.action.pipeline, f"{prefix}{name}/")


def _revisable_records(store: Store, run: RunRecord, pipeline: Pipeline) -> list[StepRecord]:
    """Those of agent steps, and of `value` steps that a pipeline names as its `revise`."""
    steps = dict(_steps(pipeline))
    agents = {path for path, it in steps.items() if isinstance(it.action, Ask)}
    named = {pipeline.revise} | {
        f"{path}/{it.action.pipeline.revise}"
        for path, it in steps.items()
        if isinstance(it.action, Nested)
    }
    values = {path for path, it in steps.items() if path in named and isinstance(it.action, Value)}
    return [
        it
        for it in queries.steps_of(store, run.id)
        if (without_items(it.path) in agents and it.key and "instead" not in it.details)
        or without_items(it.path) in values
    ]


def _has_ended(record: StepRecord) -> bool:
    return record.outcome not in ("running", "paused")


def _last_iterations(paths: Sequence[str], steps: dict[str, Step]) -> list[str]:
    """Of a step that repeats, or lies in one that does, only the last iteration is its result."""
    latest: dict[tuple[str, ...], tuple[list[int], str]] = {}
    for path in paths:
        parts, numbers = path.split("/"), []
        for n, part in enumerate(parts):
            if steps[without_items("/".join(parts[: n + 1]))].repeat:
                parts[n], _, number = part.rpartition("[")
                numbers.append(int(number[:-1]))
        key = tuple(parts)
        latest[key] = max(latest.get(key, ([], "")), (numbers, path))
    return [path for _, path in latest.values()]


def _earlier_folder(store: Store, run: RunRecord, pipeline: Pipeline) -> Path:
    folder = folder_of(store, run)
    if run.cluster:
        from tallyrun.cluster.artifacts import Artifacts

        Artifacts(store, run.id, folder).download()  # another machine may have finished the run
    elif pipeline.uses_artifacts and not (folder / ARTIFACTS).is_dir():
        raise UsageError(
            f"{folder / ARTIFACTS} is gone, and the revision needs the files in it. "
            "Put it back, or start a new run."
        )
    return folder


def _copy_files(source: Path, pipeline: Pipeline, target: Path) -> None:
    """What steps wrote in the earlier run's folder. Saved values are written again, up to date."""
    saves = (it.save.source for _, it in _steps(pipeline) if it.save)
    saved = [re.sub(r"(?s)\{[{%#].*[}%#]\}", "*", it.replace("[", "[[]")) for it in saves]

    def is_left_out(file: Path) -> bool:
        inside = file.relative_to(source)
        if file == target or str(inside) in RESERVED:
            return True
        if file.is_dir() or file.is_symlink():
            return False
        is_saved = inside.parts[0] != ARTIFACTS and any(
            fnmatchcase(str(inside), it) for it in saved
        )
        return is_saved or not file.is_file()  # such as a socket

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [it for it in names if is_left_out(Path(folder, it))]

    try:
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot copy the files in {source} to {target}: {error}.") from None
