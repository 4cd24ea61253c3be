"""The commands that start work: `run`, `resume`, `approve` and `reject`; and `cancel`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tallyrun.cli import completion
from tallyrun.cli.terminal import Json, RunName, say
from tallyrun.errors import UsageError
from tallyrun.util import money

if TYPE_CHECKING:
    from tallyrun.service.options import ResumeOptions, RunOptions

MAX_INPUT_FILE = 32 * 2**20

PipelineName = Annotated[
    str,
    typer.Argument(
        help="A built-in, a name in pipelines/, or a path.", autocompletion=completion.pipelines
    ),
]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", "-i", help="name=value, or name=@file for a file's text. Repeatable."),
]
Usd = Annotated[
    float | None,
    typer.Option(
        parser=money.cap, metavar="DOLLARS", help="The run's cap in dollars, all spend included."
    ),
]
ForReal = Annotated[
    bool, typer.Option("--for-real", help="Send and remember even though answers are scripted.")
]
Runtime = Annotated[str | None, typer.Option(help="claude, api, local, script or a plug-in.")]
Script = Annotated[Path | None, typer.Option(help="Take agents' answers from this file.")]
Wait = Annotated[bool, typer.Option("--wait", help="Stay through a quota pause, then go on.")]
Cluster = Annotated[bool, typer.Option("--cluster", help="Spread its agent calls over workers.")]
Detach = Annotated[bool, typer.Option("--detach", help="On a cluster: print its id and exit.")]
Waiting = Annotated[str | None, typer.Argument(help="The step, if several are waiting.")]
Comment = Annotated[str, typer.Option("--comment", "-m", help="Passed on to the pipeline.")]


def run(
    pipeline: PipelineName,
    text: Annotated[str | None, typer.Argument(help="The pipeline's first input.")] = None,
    inputs: Inputs = None,
    usd: Usd = None,
    runtime: Runtime = None,
    script: Script = None,
    for_real: ForReal = False,
    date: Annotated[str | None, typer.Option(help="The run's date, as YYYY-MM-DD.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder.")] = None,
    limit: Annotated[int | None, typer.Option(help="Try each fan-out on its first items.")] = None,
    wait: Wait = False,
    cluster: Cluster = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Run a pipeline."""
    from tallyrun.cli.foreground import run_in_foreground
    from tallyrun.service import project
    from tallyrun.service.start import start_run

    loaded = project.load(pipeline)
    given = given_inputs(text, inputs or [], next(iter(loaded.pipeline.inputs), None))
    options: RunOptions = {"usd": usd, "runtime": runtime, "script": script, "wait": wait}
    options |= {"date": date, "out": out, "limit": limit, "cluster": cluster, "detach": detach}
    options["for_real"] = for_real
    run_in_foreground(partial(start_run, loaded, given), options, as_json)


def resume(
    run: RunName = "last",
    usd: Usd = None,
    from_step: Annotated[
        str | None,
        typer.Option("--from", help="Make a new run from the edited files, doing this step anew."),
    ] = None,
    redo: Annotated[
        bool, typer.Option("--redo", help="Repeat a command or function that a crash cut off.")
    ] = False,
    runtime: Runtime = None,
    script: Script = None,
    for_real: ForReal = False,
    wait: Wait = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Go on with a paused run, or retry what a failed or degraded one lacks."""
    script = script and script.absolute()
    _resume(
        run,
        {
            "usd": usd,
            "redo": redo,
            "from_step": from_step,
            "runtime": runtime,
            "script": script,
            "for_real": for_real,
            "wait": wait,
            "detach": detach,
        },
        as_json,
    )


def approve(
    run: RunName = "last", step: Waiting = None, comment: Comment = "", as_json: Json = False
) -> None:
    """Approve what a run is showing, and go on with it."""
    _decide(run, step, True, comment, as_json)


def reject(
    run: RunName = "last", step: Waiting = None, comment: Comment = "", as_json: Json = False
) -> None:
    """Reject what a run is showing, which fails that step."""
    _decide(run, step, False, comment, as_json)


def cancel(run: RunName = "last") -> None:
    """Pause a run that is going on elsewhere. Its finished work is kept."""
    from tallyrun.cli.foreground import summary
    from tallyrun.service import history

    result = history.cancel(run)
    say(summary(result))
    raise typer.Exit(result.outcome == "running")


def _decide(run: str, step: str | None, approved: bool, comment: str, as_json: bool) -> None:
    from tallyrun.engine.events import Decision
    from tallyrun.service import approvals

    run, question = approvals.record(run, Decision(approved, comment), step)
    say(f"{'Approved' if approved else 'Rejected'} {question.path}:\n\n{question.text}\n")
    _resume(run, {}, as_json, decided=True)


def _resume(run: str, options: "ResumeOptions", as_json: bool, decided: bool = False) -> None:
    from tallyrun.cli.foreground import run_in_foreground
    from tallyrun.service import history, runs
    from tallyrun.service.resume import resume_run
    from tallyrun.store import queries

    with history.open_store() as store:
        record = queries.find_run(store, run)
        os.environ["TALLYRUN_HOME"] = str(store.home)  # it may have been given as a relative path
    with suppress(OSError):  # so that functions find their relative paths as they did before
        os.chdir(record.workspace)
    if decided:
        run_in_foreground(lambda it: runs.resume_after_decision(record.id, **it), options, as_json)
    else:
        run_in_foreground(partial(resume_run, record.id), options, as_json)


def given_inputs(text: str | None, pairs: list[str], first: str | None) -> dict[str, str]:
    if text is not None and first is None:
        raise UsageError("This pipeline has no inputs, so it takes no text. Leave the text out.")
    given = {} if text is None or first is None else {first: text}
    for name, value in _pairs(pairs):
        if name in given:
            raise UsageError(f"The input '{name}' is given twice. Give it once.")
        given[name] = value
    return given


def _pairs(pairs: list[str]) -> Iterator[tuple[str, str]]:
    from tallyrun.definition.yaml_file import read_text

    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"`-i {pair}` has no value. Write `-i name=value` or `-i name=@file`.")
        if value.startswith("@@"):
            value = value[1:]
        elif value.startswith("@"):
            value = read_text(Path(value[1:]).expanduser(), MAX_INPUT_FILE)
        yield name, value
