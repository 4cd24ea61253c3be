"""The `doctor` command."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.arguments import Inputs, Json, Runtime, Script, given_inputs
from tallyrun.util.text import printable

if TYPE_CHECKING:
    from tallyrun.runtimes.protocol import Finding


def doctor(
    pipeline: Annotated[str | None, typer.Argument(help="Check what this one needs.")] = None,
    inputs: Inputs = None,
    runtime: Runtime = None,
    script: Script = None,
    payer: Annotated[str | None, typer.Option(help="Fail unless this is who pays.")] = None,
    as_json: Json = False,
) -> None:
    """Find what would stop a run. It makes one small paid call, to prove the login."""
    import asyncio

    from tallyrun.service import forecasting, project
    from tallyrun.service.doctor import examine

    given = {}
    if pipeline and inputs:
        loaded = project.load(pipeline).pipeline
        given = forecasting.known_inputs(loaded, given_inputs(loaded, None, inputs))
    checkup = asyncio.run(examine({"runtime": runtime, "script": script}, pipeline, payer, given))
    if as_json:
        terminal.show_json({"ok": checkup.ok, **asdict(checkup)})
    else:
        print(printable("\n".join(map(describe, checkup.checks))))
    raise typer.Exit(0 if checkup.ok else 1)


def describe(finding: "Finding") -> str:
    lead = f"{finding.status:9}{finding.name:10}"
    return lead + finding.detail.replace("\n", "\n" + " " * len(lead))
