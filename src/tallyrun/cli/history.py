"""The commands that read the store: `runs`, `show` and `cost`."""

import time
from dataclasses import asdict
from datetime import timedelta
from textwrap import indent
from typing import Annotated

import typer

from tallyrun.cli import completion, terminal
from tallyrun.cli.arguments import Json, RunName
from tallyrun.util.text import printable

MOST_ROWS = 15


def runs(
    most: Annotated[int, typer.Option("-n", min=1, help="How many to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List the latest runs."""
    from tallyrun.report import wording
    from tallyrun.service.history import open_store
    from tallyrun.store.queries import recent_runs

    with open_store() as store:
        found = recent_runs(store, most)
    if as_json:
        terminal.show_json([vars(it) for it in found])
    elif not found:
        terminal.say("No runs yet. Start one with `tallyrun run`.")
    else:
        rows = (
            (
                it.run,
                wording.outcome(it),
                time.strftime("%Y-%m-%d %H:%M", time.localtime(it.started)),
                wording.duration((it.ended or time.time()) - it.started),
                wording.dollars(it.cost_usd),
            )
            for it in found
        )
        terminal.show_table(("RUN", "OUTCOME", "STARTED", "TIME", "COST"), rows)


def show(
    run: RunName = "last",
    step: Annotated[str | None, typer.Argument(help="Print only this step's value.")] = None,
    as_json: Json = False,
) -> None:
    """Show a run's steps and outcome, or one step's value."""
    from tallyrun.cli import foreground, tree
    from tallyrun.report import wording
    from tallyrun.service.history import open_store, step_value, with_folder
    from tallyrun.store import decisions, queries

    with open_store() as store:
        result = with_folder(store, queries.find_run(store, run))
        waiting = decisions.waiting(store, result.run)
    if step:
        (terminal.show_json if as_json else foreground.show_value)(step_value(result, step))
    elif as_json:
        terminal.show_json(result.as_json())
    else:
        tree.show(result)
        for made in result.decisions:
            terminal.show(printable(f"\n{wording.decision(made)}\n{indent(made.text, '  > ')}\n"))
        for asked in waiting:
            terminal.show(f"\n{asked.path} asks for approval of this:\n\n{asked.text}\n\n")
        terminal.show(printable(foreground.summary(result)))


def cost(
    run: Annotated[
        str | None,
        typer.Argument(help="One run. By default, the last days.", autocompletion=completion.runs),
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=36500, help="How many days to cover.")] = 7,
    as_json: Json = False,
) -> None:
    """Break spend down by run, step, model and day."""
    from tallyrun.report import costs
    from tallyrun.report.wording import dollars
    from tallyrun.service.history import open_store
    from tallyrun.store.queries import find_run

    with open_store() as store:
        first = store.now().date() - timedelta(days=days - 1)
        found = costs.of_run(store, find_run(store, run)) if run else costs.since(store, first)
    if as_json:
        terminal.show_json(asdict(found))
        return
    parts = {"RUN": found.runs, "STEP": found.steps, "MODEL": found.models, "DAY": found.days}
    for head, spend in parts.items() if found.steps else ():
        rows = [
            (
                name,
                dollars(it.usd - it.assumed_usd),
                dollars(it.assumed_usd),
                f"{it.input_tokens:,}",
                f"{it.output_tokens:,}",
            )
            for name, it in spend.items()
        ]
        shown = rows if head == "DAY" else rows[:MOST_ROWS]
        terminal.show_table((head, "METERED", "ASSUMED", "TOKENS IN", "TOKENS OUT"), shown)
        print(f"and {len(rows) - len(shown)} more, with --json\n" if shown != rows else "")
    terminal.show(
        f"{dollars(found.total.usd)} in all, at list prices. {found.advice or ''}".strip()
    )
