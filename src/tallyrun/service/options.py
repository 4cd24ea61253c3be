"""What a caller can choose about a run, and the settings that follow from it."""

import datetime
from pathlib import Path
from typing import TypedDict

from tallyrun import settings
from tallyrun.engine.events import Decider, Event, Watcher
from tallyrun.errors import UsageError
from tallyrun.runtimes import requested_runtime, script_file
from tallyrun.settings import Settings
from tallyrun.util import money

# The pauses that the option `wait` waits out, if they have an end.
WAITED = {"quota": "the quota to reset", "outage": "the outage to end", "batch": "a batch"}


class Options(TypedDict, total=False):
    usd: float | str | None  # the run's cap, earlier spend included
    runtime: str | None
    script: str | Path | None  # a file of answers; implies the script runtime
    for_real: bool  # send and remember even though answers are scripted
    wait: bool  # wait during a pause for quota, an outage or a batch, then resume
    batch: bool | None  # use the provider's half-price batch API: see docs/batch.md
    by: datetime.datetime | str | None  # implies `batch`; what is left goes direct in time for it
    detach: bool  # on a cluster, return as soon as the run is left to workers
    on_event: Watcher | None
    decide: Decider | None  # answers `approve` steps; without it they pause the run


class RunOptions(Options, total=False):
    date: datetime.date | str | None  # `run.date`; by default today
    out: str | Path | None  # the run's folder
    limit: int | None  # try each fan-out on only its first items
    workspace: str | Path | None  # by default the current folder
    id: str | None  # by default a new one
    rotation: int | None  # the position of `rotate`; by default it follows the date
    untrusted: list[str]  # the inputs that a model or a stranger gave: see docs/limits.md
    uploads: dict[str, str]  # for inputs with `upload`, the file or folder to copy into the run
    cluster: bool  # have workers make its agent calls, and finish it if this process dies


class ResumeOptions(Options, total=False):
    redo: bool  # repeat a command or function that a crash cut off
    from_step: str | None  # make a new run from the files as they are now, doing this step again


class ReviseOptions(Options, total=False):
    step: str | None  # the agent step that gets the comment; by default the pipeline's `revise`
    out: str | Path | None  # the new run's folder


def settings_for(workspace: Path, options: Options, project_file: bool = True) -> Settings:
    script = options.get("script")
    runtime = requested_runtime(options.get("runtime"), script)
    script = script and Path(script).expanduser().absolute()
    return settings.load(workspace, project_file=project_file, runtime=runtime, script=script)


def script_of(chosen: Settings) -> str | None:
    return str(file) if (file := script_file(chosen)) else None


def cap(options: Options, default: float) -> float:
    given = options.get("usd")
    return default if given is None else money.cap(given)


def date(options: RunOptions) -> str:
    given = options.get("date") or datetime.date.today()
    try:
        return datetime.datetime.fromisoformat(str(given)).date().isoformat()
    except ValueError:
        raise UsageError(f"'{given}' is not a date. Write it as YYYY-MM-DD.") from None


def tell(options: Options, event: Event) -> None:
    if watcher := options.get("on_event"):
        watcher(event)
