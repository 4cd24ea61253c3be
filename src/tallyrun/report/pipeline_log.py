"""pipeline_log.md: a run on one page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice

from tallyrun.definition.templates.text import as_text, heading
from tallyrun.report import wording
from tallyrun.report.result import Result, StepResult
from tallyrun.store.records import CallRecord, Round, RunRecord
from tallyrun.util.text import code_block, one_line, printable

Advice = Mapping[str, Mapping[str, str]]  # by step and reviewer

_ACTIVE = re.compile(r"[\\|<]|(?<=\])[(:]")


def render(run: RunRecord, result: Result, calls: Sequence[CallRecord], advice: Advice) -> str:
    return "\n\n".join(filter(None, _sections(run, result, calls, advice))) + "\n"


def _sections(
    run: RunRecord, result: Result, calls: Sequence[CallRecord], advice: Advice
) -> Iterator[str]:
    reworks = sum(max(0, len(step.details.get("rounds", ())) - 1) for step in result.steps)
    started = datetime.fromtimestamp(run.started).astimezone().isoformat(" ", "seconds")
    yield f"# {_text(run.pipeline)}: {wording.outcome(result)}"
    yield _list(
        "",
        [
            f"Run: {run.id}",
            f"Started: {started}",
            f"Time: {wording.duration(result.seconds)}",
            f"Cost: {wording.cost(result)}, paid by {result.payer or 'nobody'} ({run.runtime})",
            f"Agent calls: {len(calls)}",
            f"Reworks: {reworks}",
        ],
    )
    yield _list("What is missing", result.notes)
    yield _list("Inputs", (f"{name}: {as_text(value)}" for name, value in run.inputs.items()))
    yield "## Decisions" if result.decisions else ""
    for made in result.decisions:
        yield f"{_text(wording.decision(made))}\n\n{code_block(made.text)}"
    for step in result.steps:
        yield _items(step)
        yield _rounds(step)
        yield _advice(step.path, advice.get(step.path, {}))
    yield _table("Steps", ("Step", "Outcome", "Time", "Cost", ""), map(_step, result.steps))
    routes = Counter((call.agent, call.model, call.why) for call in calls)
    yield _table("Models", ("Agent", "Model", "Why", "Calls"), ((*k, n) for k, n in routes.items()))
    files = {result.folder / "pipeline_log.md", *islice(result.folder.iterdir(), 200)}
    yield _list("Files", map(str, sorted(files)))


def _step(step: StepResult) -> tuple[str, ...]:
    cost = wording.dollars(step.cost_usd) if step.cost_usd else ""
    return step.path, step.outcome, wording.duration(step.seconds), cost, wording.remark(step)


def _items(step: StepResult) -> str:
    done = map(heading, step.details.get("done", ()))
    missing = (f"{heading(it['item'])} (failed)" for it in step.details.get("missing", ()))
    return _list(f"Items of {step.path}", [*done, *missing])


def _rounds(step: StepResult) -> str:
    rounds = step.details.get("rounds", ())
    names = list(dict.fromkeys(name for round in rounds for name in round.get("scores", ())))
    if len(rounds) < 2 and not names:
        return ""

    def row(round: Round) -> list[object]:
        scores = [round.get("scores", {}).get(name) for name in names]
        mean = [round.get("mean")] if names else []
        kept = round["round"] == step.details["round"]
        fate = round["fault"] or ("kept" if kept else "not kept")
        return [round["round"], *("" if it is None else f"{it:.4g}" for it in scores + mean), fate]

    heads = ("Round", *names, *(["Mean"] if names else []), "Draft")
    return _table(f"Rounds of {step.path}", heads, map(row, rounds))


def _advice(path: str, said: Mapping[str, str]) -> str:
    parts = [
        f"{_text(name)}:\n\n{code_block(printable(it))}" for name, it in said.items() if it.strip()
    ]
    return "\n\n".join([f"## Remaining advice on {_text(path)}", *parts]) if parts else ""


def _list(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(f"- {_text(line)}" for line in lines)
    return f"## {_text(title)}\n\n{body}" if title and body else body


def _table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(_text(str(cell)) for cell in cells)} |"

    body = "\n".join(map(line, rows))
    return body and f"## {_text(title)}\n\n{line(heads)}\n{line(['---'] * len(heads))}\n{body}"


def _text(text: str) -> str:
    """Keeps text from becoming a tag, a link, an image or another cell."""
    return _ACTIVE.sub(lambda found: f"\\{found[0]}", one_line(text, 1000))
