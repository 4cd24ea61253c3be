"""The arguments and options that several commands share."""

import io
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tallyrun.cli import completion
from tallyrun.errors import UsageError
from tallyrun.util import money

if TYPE_CHECKING:
    from tallyrun.definition.model import Pipeline

MAX_INPUT_FILE = 32 * 2**20

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RunName = Annotated[
    str,
    typer.Argument(
        help="A run's id, the start or end of it, or `last`.", autocompletion=completion.runs
    ),
]
PipelineName = Annotated[
    str,
    typer.Argument(
        help="A built-in, a name in pipelines/, or a path.", autocompletion=completion.pipelines
    ),
]
FirstInput = Annotated[str | None, typer.Argument(help="The pipeline's first input.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", "-i", help="name=value, name=@file, or name=@- for stdin. Repeatable."),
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
Runtime = Annotated[
    str | None,
    typer.Option(help="claude, api, codex, gemini, opencode, local, script or your own."),
]
Script = Annotated[Path | None, typer.Option(help="Take agents' answers from this file.")]
Batch = Annotated[
    bool, typer.Option("--batch", help="Pay half, and wait for the provider's batch API.")
]
By = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Use batches, but finish by then: 07:00, or 6h."),
]
Cluster = Annotated[bool, typer.Option("--cluster", help="Spread its agent calls over workers.")]


def given_inputs(pipeline: "Pipeline", text: str | None, pairs: list[str] | None) -> dict[str, str]:
    """The values of `FirstInput` and `Inputs`, by name."""
    if sum(it.partition("=")[2] == "@-" for it in pairs or ()) > 1:
        raise UsageError("Only one input can be read from stdin. Put the others in files.")
    given = {}
    if text is not None:
        if not pipeline.inputs:
            raise UsageError(
                "This pipeline has no inputs, so it takes no text. Leave the text out."
            )
        given[next(iter(pipeline.inputs))] = text
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"`-i {pair}` has no value. Write `-i name=value` or `-i name=@file`.")
        if value.startswith("@@"):
            value = value[1:]
        elif value.startswith("@"):
            value = _read(value[1:])
        if name in given:
            raise UsageError(f"The input '{name}' is given twice. Give it once.")
        given[name] = value
    return given


def _read(name: str) -> str:
    """The text of a file, of standard input for `-`, or of a pipe such as `<(command)`."""
    from tallyrun.definition.yaml_file import read_text

    if name in ("-", "/dev/stdin"):
        data = sys.stdin.buffer.read(MAX_INPUT_FILE + 1) if sys.stdin else b""
    elif name.startswith(("/dev/fd/", "/proc/self/fd/")) and os.access(name, os.R_OK):
        with Path(name).open("rb") as pipe:
            data = pipe.read(MAX_INPUT_FILE + 1)
    else:
        return read_text(Path(name).expanduser(), MAX_INPUT_FILE)
    if len(data) > MAX_INPUT_FILE:
        raise UsageError(f"The input from @{name} is over {MAX_INPUT_FILE:,} bytes. Give less.")
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()):
            return text
    raise UsageError(f"The input from @{name} is not UTF-8 text. Convert it, as with iconv.")
