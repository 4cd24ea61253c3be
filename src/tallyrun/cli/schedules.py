"""`tick`, and the `schedule` commands."""

from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tallyrun.cli import terminal
from tallyrun.cli.arguments import (
    Batch,
    By,
    Cluster,
    FirstInput,
    ForReal,
    Inputs,
    Json,
    PipelineName,
    Runtime,
    Script,
    Usd,
    given_inputs,
)
from tallyrun.cli.terminal import say
from tallyrun.util.text import printable

if TYPE_CHECKING:
    from tallyrun.schedule import Entry, Listed

Cron = Annotated[str | None, typer.Option(help="When, as in '0 1 * * *'; else the pipeline's own.")]
Zone = Annotated[str | None, typer.Option(help="A time zone; else the pipeline's, else yours.")]

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Run pipelines at set times, or for new files.",
)


def tick(
    detach: Annotated[
        bool, typer.Option("--detach", help="Do not wait: a later tick reports how runs ended.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Start what is due, and resume what a quota, an outage, a batch or a crash paused."""
    from tallyrun import schedule

    done = schedule.tick(wait=not detach)
    if as_json:
        terminal.show_json(_data(done))
    for entry in () if as_json else done.entries:
        print(printable(f"{entry.schedule or 'by hand'}  {_line(entry)}"))
    for problem in done.problems:
        say(problem)
    raise typer.Exit(done.exit_code)


@app.command()
def install(
    pipeline: PipelineName,
    text: FirstInput = None,
    cron: Cron = None,
    watch: Annotated[
        str | None, typer.Option(help="A glob: run for each new or changed file.")
    ] = None,
    zone: Zone = None,
    inputs: Inputs = None,
    usd: Usd = None,
    runtime: Runtime = None,
    script: Script = None,
    for_real: ForReal = False,
    name: Annotated[str | None, typer.Option(help="By default the pipeline's.")] = None,
    timer: Annotated[str | None, typer.Option(help="systemd, launchd, cron or none.")] = None,
    cluster: Cluster = False,
    batch: Batch = False,
    by: By = None,
) -> None:
    """Check a pipeline in the timer's own environment, then schedule it."""
    from tallyrun import schedule
    from tallyrun.cli.doctor import describe
    from tallyrun.service import project

    done = schedule.install(
        pipeline,
        given_inputs(project.load(pipeline).pipeline, text, inputs),
        name=name,
        cron=cron,
        watch=watch,
        zone=zone,
        usd=usd,
        for_real=for_real,
        runtime=runtime,
        script=script,
        timer=timer,
        cluster=cluster,
        batch=batch,
        by=by,
    )
    for finding in done.findings:
        say(describe(finding))
    print(printable(_heading(done.schedule)))
    say(done.advice)


@app.command()
def remove(name: Annotated[str, typer.Argument(help="As `schedule list` shows it.")]) -> None:
    """Remove a schedule, and with the last one the timer. Its runs are kept."""
    from tallyrun import schedule

    schedule.remove(name)
    say(f"Removed the schedule '{name}'.")


@app.command("list")
def show(
    recent: Annotated[int, typer.Option("-n", min=0, max=10**6, help="Times to show of each.")] = 5,
    as_json: Json = False,
) -> None:
    """List the schedules, and what became of their latest times."""
    from tallyrun import schedule

    found = schedule.schedules(recent)
    if as_json:
        terminal.show_json(list(map(_data, found)))
    elif not found:
        say("Nothing is scheduled. Add a pipeline with `tallyrun schedule install`.")
    else:
        parts = ("\n  ".join([_heading(it), *map(_line, it.recent)]) for it in found)
        print(printable("\n\n".join(parts)))


@app.command("next")
def upcoming(
    pipeline: Annotated[str, typer.Argument(help="An installed schedule, or a pipeline.")],
    start: Annotated[str | None, typer.Option("--from", help="A date or time; else now.")] = None,
    count: Annotated[int, typer.Option("-n", help="How many times.")] = 5,
    cron: Cron = None,
    zone: Zone = None,
    as_json: Json = False,
) -> None:
    """Print the next times at which a pipeline is due."""
    from tallyrun import schedule

    found = schedule.upcoming(pipeline, start, count, cron=cron, zone=zone)
    if as_json:
        terminal.show_json([each.isoformat() for each in found])
    else:
        print("\n".join(each.isoformat() for each in found))


def _heading(it: "Listed") -> str:
    cap = "" if it.usd is None else f", at most ${it.usd:g} a run"
    when = f"watches {it.watch}" if it.watch else it.cron
    coming = "paused until it is installed again" if it.paused else _next(it.next)
    return (
        f"{it.name}: {when} ({it.zone}), {coming}\n"
        f"  in {it.project}, on {it.runtime}, paid by {it.payer or 'nobody'}{cap}, "
        f"timer: {it.timer}"
    )


def _next(time: datetime | None) -> str:
    from tallyrun.schedule.occurrences import ON_TIME

    if time is None:
        return "never again"
    if datetime.now().timestamp() - time.timestamp() > ON_TIME:
        return f"overdue since {_time(time)}: no tick has come. Is the timer running?"
    return f"next {_time(time)}"


def _line(entry: "Entry") -> str:
    from tallyrun.report.wording import dollars

    run = f"  {entry.run}  {dollars(entry.cost_usd)}" if entry.run else ""
    problem = f"\n{entry.problem}".replace("\n", "\n    ") if entry.problem else ""
    file = f"  {entry.file}" if entry.file else ""
    return f"{_time(entry.at)}  {entry.words}{run}{file}{problem}"


def _time(time: datetime) -> str:
    return f"{time:%a %Y-%m-%d %H:%M}"


def _data(record: Any) -> dict[str, Any]:
    return asdict(
        record,
        dict_factory=lambda pairs: {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in pairs
        },
    )
