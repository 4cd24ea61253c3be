"""Seeing a run through at a terminal or under cron: progress, signals, the result, the exit."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import typer

from tallyrun.cli import progress, terminal
from tallyrun.definition.templates.text import as_text
from tallyrun.engine.events import Decider, Watcher
from tallyrun.report import wording
from tallyrun.report.result import Result
from tallyrun.service import history

MOST_NOTES = 20

Work = Callable[[Watcher, Decider], Awaitable[Result]]


def attend(work: Work, as_json: bool, detached: bool = False) -> None:
    with _stdout_to_stderr(), _display() as display:
        try:
            result = asyncio.run(_until_signal(work, display))
        except asyncio.CancelledError:
            if display.run is None:
                raise typer.Exit(130) from None
            result = history.show(display.run)
    if detached:
        terminal.show_json(result.as_json()) if as_json else terminal.show(result.run)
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
    if result.outcome in ("paused", "failed") and "`tallyrun " not in "".join(lines):
        aim = "go on" if result.outcome == "paused" else "retry what failed"
        lines.append(f"To {aim}: tallyrun resume {result.run}")
    return "\n".join([*lines, f"Files: {result.folder}"])


def _display() -> AbstractContextManager[progress.Lines]:
    if not sys.stderr.isatty():
        return nullcontext(progress.Lines())
    from tallyrun.cli.tree import live_tree

    return live_tree()


async def _until_signal(work: Work, display: progress.Lines) -> Result:
    task = asyncio.ensure_future(work(display.watch, display.decide))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await task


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
