"""A run's outcome, value, notes and cost, as users see them."""

import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from tallyrun.notes import Note, Remark
from tallyrun.store import decisions, queries, spending
from tallyrun.store.database import Store, folder_of
from tallyrun.store.records import (
    DecisionRecord,
    RunOutcome,
    RunRecord,
    Spend,
    StepDetails,
    StepOutcome,
    StepRecord,
)
from tallyrun.util.text import one_line

EXIT_CODES = {"complete": 0, "failed": 1, "degraded": 3, "paused": 4, "running": 4}
BAD_USAGE = 2
STILL_A_TRIAL = (
    "This run builds on scripted answers, so it is still a trial: it sends no message, and real "
    "runs do not see what it remembers. For real work, start a new run."
)
_INTERNAL = ("kept", "revised", "diff", "ignored")  # details that only the engine needs


@dataclass(frozen=True)
class StepResult:
    path: str
    outcome: StepOutcome
    cost_usd: float  # of its own agent calls, so that a run's steps add up to its cost
    seconds: float | None
    error: str | None
    details: StepDetails = field(repr=False)


@dataclass(frozen=True)
class Result:
    run: str
    pipeline: str
    outcome: RunOutcome
    reason: str | None  # why it is paused
    resume_at: float | None  # when the pause may end, in seconds since the epoch
    result: Any
    notes: list[str]  # what failed or is missing, and how to go on
    cost_usd: float
    assumed_usd: float  # the part of the cost that was not reported, counted at its worst case
    cap_usd: float
    payer: str | None
    estimated: bool  # a runtime could not see its requests, so `cost_usd` is an estimate
    seconds: float | None
    folder: Path
    steps: list[StepResult] = field(repr=False)
    decisions: list[DecisionRecord] = field(default_factory=list, repr=False)  # the oldest first
    trial: bool = False  # it sent no message, and real runs do not see what it remembered
    typed_notes: list[Note] = field(default_factory=list, repr=False)  # `notes`, for programs

    @property
    def exit_code(self) -> int:
        refused = any(it.outcome == "failed" and "usage" in it.details for it in self.steps)
        asked = self.cost_usd or any("rounds" in it.details for it in self.steps)
        if self.outcome == "failed" and refused and not asked:
            return BAD_USAGE
        return EXIT_CODES[self.outcome]

    def as_json(self) -> dict[str, Any]:
        typed = [note.as_json() for note in self.typed_notes]
        return {**asdict(self), "folder": str(self.folder), "typed_notes": typed}


def result_of(store: Store, run: RunRecord) -> Result:
    spend = queries.spend_by(store, "path", run=run.id)
    records = {record.path: record for record in queries.steps_of(store, run.id)}
    # A step has no row until it ends, but what it has spent so far belongs in the list.
    unfinished: StepOutcome = "running" if run.outcome == "running" else "paused"
    records |= {path: StepRecord(unfinished, path=path) for path in spend if path not in records}
    total = sum(spend.values(), Spend())
    remarks = [note for it in records.values() for note in it.notes if not note.degrades]
    if run.trial and not run.on_scripted_runtime:
        remarks.insert(0, Remark("", STILL_A_TRIAL))
    if "revision" in run.options:
        earlier, comment = run.options["ancestor"]["run"], run.options["comments"][-1]
        said = f"This revises {comment['step']} of {earlier}: {one_line(comment['text'])}"
        remarks.insert(0, Remark("", said))
    with store.transaction() as db:
        if cents := math.ceil(100 * spending.extra_usage(db, run.id)):
            billed = f"Up to ${cents / 100:.2f} was extra usage, which is billed for real."
            remarks.append(Remark("", billed))
    return Result(
        run=run.id,
        pipeline=run.pipeline,
        outcome=run.outcome,
        reason=run.reason,
        resume_at=run.resume_at,
        result=run.result,
        notes=[str(note) for note in (*run.notes, *remarks)],
        typed_notes=[*run.notes, *remarks],
        cost_usd=total.usd,
        assumed_usd=total.assumed_usd,
        cap_usd=run.cap_usd,
        payer=run.payer,
        estimated=run.options.get("estimated", False),
        seconds=run.ended and run.ended - run.started,
        folder=folder_of(store, run),
        decisions=decisions.of_run(store, run.id),
        trial=run.trial,
        steps=[
            step_result(it, spend.get(path, Spend()).usd, unfinished)
            for path, it in records.items()
        ],
    )


def step_result(record: StepRecord, usd: float, unfinished: StepOutcome = "running") -> StepResult:
    if instead := record.details.get("instead"):  # the latest outcome wins
        record = replace(record, **instead)
    shown = {name: it for name, it in record.details.items() if name not in _INTERNAL}
    return StepResult(
        path=record.path,
        outcome=unfinished if record.outcome == "running" else record.outcome,
        cost_usd=usd,
        seconds=record.ended and record.ended - record.started,
        error=record.error,
        details=cast(StepDetails, shown),
    )
