"""A run in this process, at a terminal or under cron: progress, signals, result and exit code."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

import typer

from tallyrun.cli import progress, terminal
from tallyrun.definition.templates.text import as_text
from tallyrun.report import wording
from tallyrun.report.result import BAD_USAGE, Result
from tallyrun.service import history
from tallyrun.service.options import Options
from tallyrun.util import processes

MOST_NOTES = 20

Given = TypeVar("Given", bound=Options)


def run_in_foreground(
    work: Callable[[Given], Awaitable[Result]], options: Given, as_json: bool
) -> None:
    """Call `work` with the options, to which this adds the terminal's progress and prompts."""
    from tallyrun.service.runs import wait_for_quota

    async def until_signal() -> Result:
        nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        processes.cancel_on(signal.SIGINT, signal.SIGTERM, *([] if nohup else [signal.SIGHUP]))
        return await wait_for_quota(await work(options), options)

    with _stdout_to_stderr(), _display() as display:
        options["on_event"], options["decide"] = display.watch, display.decide
        try:
            result = asyncio.run(until_signal())
        except asyncio.CancelledError:
            if display.run is None:
                raise typer.Exit(130) from None
            result = history.show(display.run)
    if options.get("detach"):
        if as_json:
            terminal.show_json(result.as_json())
        else:
            terminal.show(result.run)
        terminal.say(f"Left to workers. See: tallyrun show {result.run}")
        return
    if sys.stderr.isatty():
        from tallyrun.cli import tree

        tree.show(result, stderr=True)
    if as_json:
        terminal.show_json(result.as_json())
    else:
        show_value(result.result)
    sys.stdout.flush()
    terminal.say(summary(result))
    raise typer.Exit(result.exit_code)


def show_value(value: object) -> None:
    if isinstance(value, dict | list):
        terminal.show_json(value)
    elif value is not None:
        terminal.show(as_text(value))


def summary(result: Result) -> str:
    took = f" in {wording.duration(result.seconds)}" if result.seconds else ""
    lines = [f"{result.run}: {wording.outcome(result)}{took}, {wording.cost(result)}"]
    lines += ["  " + note.replace("\n", "\n    ") for note in result.notes[:MOST_NOTES]]
    if len(result.notes) > MOST_NOTES:
        lines.append(f"  and {len(result.notes) - MOST_NOTES} more, in pipeline_log.md")
    # For these pauses a plain resume is not enough, and the note already says what to run.
    at_run_cap = result.reason == "budget" and not result.resume_at
    told = at_run_cap or result.reason in ("approval", "uncertain", "workspace", "batch")
    if result.outcome in ("paused", "failed") and not told and result.exit_code != BAD_USAGE:
        aim = "go on" if result.outcome == "paused" else "retry what failed"
        lines.append(f"To {aim}: tallyrun resume {result.run}")
    return "\n".join([*lines, f"Files: {result.folder}"])


def _display() -> AbstractContextManager[progress.Lines]:
    if not sys.stderr.isatty():
        return nullcontext(progress.Lines())
    from tallyrun.cli.tree import live_tree

    return live_tree()


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Whatever a user's function or its children print must not get into the result."""
    real = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(real, 1)
        os.close(real)
