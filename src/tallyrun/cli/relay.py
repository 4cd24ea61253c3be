"""`tallyrun relay`, which the installed slash commands run. A model reads what it prints.

It exits 0 whenever it has a run to report, as Claude Code shortens a failing command's output.
"""

from typing import Annotated

import typer

from tallyrun.cli.arguments import RunName, Usd
from tallyrun.cli.terminal import show

WAIT_SECONDS = 540  # under the ten minutes that Claude Code gives a command
MOST_SHOWN = 20_000  # characters: Claude Code passes on 30,000
MOST_NOTES = 6000

app = typer.Typer(help="Start and follow runs for Claude Code's slash commands.")

Seconds = Annotated[float, typer.Option(help="How long to wait for the run to stop.")]
Comment = Annotated[str | None, typer.Argument(help="A .tallyrun-*.txt that holds a comment.")]


@app.command()
def start(
    pipeline: str,
    file: Annotated[str, typer.Argument(help="A .tallyrun-*.txt that holds the first input.")],
    on: Annotated[list[str] | None, typer.Option(help="An input to set to true.")] = None,
    seconds: Seconds = WAIT_SECONDS,
) -> None:
    """Start a run that outlives this command, and wait for it."""
    from tallyrun.claude_code import relay

    run = relay.start(pipeline, file, on or [])
    print(f"Started {run}.", flush=True)
    wait(run, seconds)


@app.command()
def wait(run: RunName, seconds: Seconds = WAIT_SECONDS) -> None:
    """Wait for a run, and say how it stands."""
    from tallyrun.claude_code import relay
    from tallyrun.cli.foreground import summary
    from tallyrun.definition.templates.text import as_text
    from tallyrun.service.approvals import questions

    result = relay.wait(run, seconds)
    run = result.run
    show(f"Outcome: {result.outcome}\n{_quoted(summary(result), run, MOST_NOTES)}")
    if result.outcome == "running":
        show(f"Next: it has not finished. Run `tallyrun relay wait {run}`, with the same timeout.")
    elif result.outcome == "paused" and (asked := questions(run)):
        show(
            "Next: show the user the text below, and end your turn. When they have decided, run "
            f"`tallyrun relay approve {run} {asked[0].key}`, or the same with `reject`. To pass on "
            "a comment, Write it to .tallyrun-comment.txt and add that name to the command.\n"
            f"To approve:\n{_quoted(asked[0].text, run, MOST_SHOWN)}"
        )
    else:
        resume = f" Only if they ask, go on with `tallyrun relay resume {run}`."
        cap = " `--usd N` raises the run's cap." if result.reason == "budget" else ""
        change = (
            " If they then ask for a change to the result, Write their words to "
            f".tallyrun-comment.txt and run `tallyrun relay revise {run} .tallyrun-comment.txt`."
        )
        how = (resume + cap) * bool(result.exit_code) + change * (result.result is not None)
        show(f"Next: report this to the user.{how}")
        show(f"Result:\n{_quoted(as_text(result.result) or '(none)', run, MOST_SHOWN)}")


@app.command()
def resume(run: RunName, usd: Usd = None, seconds: Seconds = WAIT_SECONDS) -> None:
    """Go on with a run, and wait for it."""
    from tallyrun.service import detached

    wait(detached.resume(run, usd), seconds)


@app.command()
def revise(
    run: RunName,
    file: Annotated[str, typer.Argument(help="A .tallyrun-*.txt that holds the comment.")],
    step: Annotated[str | None, typer.Option(help="The agent step that gets it.")] = None,
    seconds: Seconds = WAIT_SECONDS,
) -> None:
    """Start a revision of a run, and wait for it."""
    from tallyrun.claude_code import relay

    run = relay.revise(run, file, step)
    print(f"Started {run}.", flush=True)
    wait(run, seconds)


@app.command()
def approve(run: RunName, key: str, file: Comment = None, seconds: Seconds = WAIT_SECONDS) -> None:
    """Approve the text that was shown with this key, and wait for the run."""
    from tallyrun.claude_code import relay

    wait(relay.decide(run, key, True, file), seconds)


@app.command()
def reject(run: RunName, key: str, file: Comment = None, seconds: Seconds = WAIT_SECONDS) -> None:
    """Reject it."""
    from tallyrun.claude_code import relay

    wait(relay.decide(run, key, False, file), seconds)


def _quoted(text: str, run: str, most: int) -> str:
    """Indented, so that no agent's line can pass for one of ours."""
    lines = "\n".join(f"  {line}" for line in text.splitlines())
    if len(lines) <= most:
        return lines
    return f"{lines[:most]}\nCut off here. Tell the user to read it all: tallyrun show {run}"
