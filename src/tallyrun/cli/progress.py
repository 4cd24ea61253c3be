"""A run's progress as plain lines on stderr, for a pipe or a log."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from tallyrun.cli.terminal import say
from tallyrun.engine.events import (
    CallStarted,
    Charged,
    Decision,
    Event,
    Notice,
    Question,
    RunStarted,
    StepEnded,
)
from tallyrun.report import wording
from tallyrun.report.result import step_result
from tallyrun.util.text import counted

ESTIMATED = " (spend is an estimate, and may pass it)"


@dataclass
class Lines:
    run: str | None = None
    spent: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    async def decide(self, question: Question) -> Decision | None:
        """Nobody is there to ask, so the log shows the text and the run pauses."""
        say(f"{question.path} asks for approval of this:\n\n{question.text}\n")
        return None

    def watch(self, event: Event) -> None:
        match event:
            case RunStarted(run):
                self.run = run.id
                cap = wording.dollars(run.cap_usd) + ESTIMATED * run.options.get("estimated", False)
                say(f"{run.id}: started, with a cap of {cap}{size(event)}")
            case Notice(text):
                say(text)
            case Charged(path, spend):
                self.spent[path] += spend.usd
            case CallStarted(call):
                round = f", round {call.round}" if call.round > 1 else ""
                say(f"{call.path}: {call.agent} started on {call.model}{round} ({call.why})")
            case StepEnded(record, reused=True):
                say(f"{record.path}: {record.outcome}, kept from before")
            case StepEnded(record):
                step = step_result(record, self.spent.pop(record.path, 0))
                cost = wording.dollars(step.cost_usd) if step.cost_usd else ""
                facts = (step.outcome, wording.duration(step.seconds), cost, wording.remark(step))
                say(f"{step.path}: {', '.join(filter(None, facts))}")


def size(started: RunStarted) -> str:
    """What follows the cap in a run's first line."""
    if not (most := started.most_agents):
        return ""
    agents = f"up to {counted(most, 'agent')}" if math.isfinite(most) else "any number of agents"
    if not started.likely_usd:
        return f"; {agents}, likely cost not known yet"
    costs = dict.fromkeys(map(wording.dollars, started.likely_usd))
    return f"; {agents}, likely cost {' to '.join(costs)}"
