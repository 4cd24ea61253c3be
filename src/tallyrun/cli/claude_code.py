"""The commands that write files for Claude Code: `install` and `export`."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli.arguments import PipelineName
from tallyrun.cli.terminal import say, show

COMMANDS = ("feature", "review", "lecture")


def install(
    folder: Annotated[Path, typer.Argument(help="The project.")] = Path(),
    prefix: Annotated[str, typer.Option(help="Put before each command's name.")] = "",
) -> None:
    """Add /feature, /review and /lecture to a Claude Code project."""
    from tallyrun.claude_code import install

    _list(install.install(folder, COMMANDS, prefix))
    say(f"In Claude Code, type {' or '.join(f'/{prefix}{name}' for name in COMMANDS)}.")
    if not prefix:
        say("In this project, /review now takes the place of Claude Code's own.")
    if not shutil.which("tallyrun"):
        say("The commands run `tallyrun`, which is not on PATH. Add it there first.")


def export(
    pipeline: PipelineName, folder: Annotated[Path, typer.Argument(help="Where to write it.")]
) -> None:
    """Write a pipeline as a Claude Code project that needs no tallyrun."""
    from tallyrun.claude_code import export
    from tallyrun.service import project

    new, losses = export.export(project.load(pipeline).pipeline, folder)
    _list(new)
    say("In this form:" + "".join(f"\n- {loss}" for loss in losses))
    say(f"Start Claude Code in {folder}, and say what you want.")


def _list(new: Sequence[Path]) -> None:
    for path in new:
        show(str(path))
    if not new:
        say("All the files were there already.")
