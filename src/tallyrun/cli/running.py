"""The commands that start work: `run`, `resume`, `revise`, `approve` and `reject`; and `cancel`."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tallyrun.cli.arguments import (
    Batch,
    By,
    Cluster,
    FirstInput,
    ForReal,
    Inputs,
    Json,
    PipelineName,
    RunName,
    Runtime,
    Script,
    Usd,
    given_inputs,
)
from tallyrun.cli.terminal import say

if TYPE_CHECKING:
    from tallyrun.service.options import ResumeOptions, ReviseOptions, RunOptions

Wait = Annotated[bool, typer.Option("--wait", help="Wait out a quota, an outage or a batch.")]
Detach = Annotated[bool, typer.Option("--detach", help="On a cluster: print its id and exit.")]
Waiting = Annotated[str | None, typer.Argument(help="The step, if several are waiting.")]
Comment = Annotated[str, typer.Option("--comment", "-m", help="Passed on to the pipeline.")]


def run(
    pipeline: PipelineName,
    text: FirstInput = None,
    inputs: Inputs = None,
    usd: Usd = None,
    runtime: Runtime = None,
    script: Script = None,
    for_real: ForReal = False,
    date: Annotated[str | None, typer.Option(help="The run's date, as YYYY-MM-DD.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder.")] = None,
    limit: Annotated[int | None, typer.Option(help="Try each fan-out on its first items.")] = None,
    wait: Wait = False,
    batch: Batch = False,
    by: By = None,
    cluster: Cluster = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Run a pipeline."""
    from tallyrun.cli.foreground import run_in_foreground
    from tallyrun.service import project
    from tallyrun.service.start import start_run

    loaded = project.load(pipeline)
    given = given_inputs(loaded.pipeline, text, inputs)
    options: RunOptions = {"usd": usd, "runtime": runtime, "script": script, "wait": wait}
    options |= {"date": date, "out": out, "limit": limit, "cluster": cluster, "detach": detach}
    options |= {"for_real": for_real, "batch": batch or None, "by": by}
    run_in_foreground(partial(start_run, loaded, given), options, as_json)


def resume(
    run: RunName = "last",
    usd: Usd = None,
    from_step: Annotated[
        str | None,
        typer.Option("--from", help="Make a new run from the edited files, doing this step anew."),
    ] = None,
    redo: Annotated[
        bool,
        typer.Option("--redo", help="Repeat a command, function or tool call that was cut off."),
    ] = False,
    runtime: Runtime = None,
    script: Script = None,
    for_real: ForReal = False,
    wait: Wait = False,
    batch: Annotated[
        bool | None,
        typer.Option("--batch/--no-batch", help="Use batches, or cancel them and go direct."),
    ] = None,
    by: By = None,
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
            "batch": batch,
            "by": by,
            "from_step": from_step,
            "runtime": runtime,
            "script": script,
            "for_real": for_real,
            "wait": wait,
            "detach": detach,
        },
        as_json,
    )


def revise(
    run: RunName,
    comment: Annotated[str, typer.Argument(help="What to change.")],
    step: Annotated[
        str | None,
        typer.Option(help="The agent step that gets it, if not the usual one."),
    ] = None,
    usd: Usd = None,
    runtime: Runtime = None,
    script: Script = None,
    for_real: ForReal = False,
    out: Annotated[Path | None, typer.Option(help="The new run's folder.")] = None,
    wait: Wait = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Have an agent act on a comment, in a new run that redoes only what follows."""
    from tallyrun.cli.foreground import run_in_foreground
    from tallyrun.service.revise import revise_run

    options: ReviseOptions = {"step": step, "usd": usd, "runtime": runtime, "for_real": for_real}
    options |= {"script": script and script.absolute(), "out": out and out.absolute()}
    options |= {"wait": wait, "detach": detach}
    run_in_foreground(partial(revise_run, _enter_workspace(run), comment), options, as_json)


def approve(
    run: RunName = "last", step: Waiting = None, comment: Comment = "", as_json: Json = False
) -> None:
    """Approve what a run is showing, and go on with it."""
    _decide(run, step, True, comment, as_json)


def reject(
    run: RunName = "last", step: Waiting = None, comment: Comment = "", as_json: Json = False
) -> None:
    """Reject what a run is showing. With a comment, a draft goes back to its agent."""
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
    from tallyrun.service import runs
    from tallyrun.service.resume import resume_run

    run = _enter_workspace(run)
    if decided:
        run_in_foreground(lambda it: runs.resume_after_decision(run, **it), options, as_json)
    else:
        run_in_foreground(partial(resume_run, run), options, as_json)


def _enter_workspace(run: str) -> str:
    """So that functions find their relative paths as they did before. Returns the run's id."""
    from tallyrun.service import history
    from tallyrun.store import queries

    with history.open_store() as store:
        record = queries.find_run(store, run)
        os.environ["TALLYRUN_HOME"] = str(store.home)  # it may have been given as a relative path
    with suppress(OSError):
        os.chdir(record.workspace)
    return record.id
