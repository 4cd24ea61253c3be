"""One round's answer, and what the checks and the panel made of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tallyrun.engine.agent.feedback import quoted
from tallyrun.engine.agent.panel import Verdict
from tallyrun.notes import FailedCheck, FailedReview, Note, Shortened
from tallyrun.runtimes.protocol import Answer
from tallyrun.store.records import Round, StepRecord


@dataclass
class Draft:
    round: int
    answer: Answer
    value: Any
    commit: str | None  # in a worktree, its files
    conversation: str | None = None  # the attempt that gave it
    well_formed: bool = False  # it passed the free checks
    faults: list[str] = field(default_factory=list)  # from requirements that it fails
    optional_faults: list[str] = field(default_factory=list)  # from optional checks
    verdict: Verdict | None = None
    comment: str = ""  # with which a person sent the work back in this round

    @property
    def fault(self) -> str:
        return "\n\n".join(self.faults)

    @property
    def feedback(self) -> str:
        judged = self.verdict.feedback if self.verdict else ""
        return "\n\n".join(filter(None, (*self.faults, *self.optional_faults, judged)))

    def quoted(self) -> str:
        return quoted(self.answer.text if self.value is None else self.value)

    def rank(self) -> tuple[float, ...]:
        """Among drafts that meet the requirements, the greatest is the best."""
        verdict = self.verdict or Verdict({}, "", None, None, True)
        judged = not verdict.shortfall, verdict.clears_floor, verdict.mean or 0
        return -len(self.optional_faults), *judged, self.round

    def notes(self, path: str) -> Iterator[Note]:
        if self.answer.shortened:
            yield Shortened(path)
        for fault in self.optional_faults:
            yield FailedCheck(path, fault[:1000])
        if self.verdict and self.verdict.shortfall:
            yield FailedReview(path, self.verdict.shortfall)

    def summary(self) -> Round:
        fault = "\n\n".join(self.faults + self.optional_faults)[:500]
        summary = Round(round=self.round, fault=fault or None)
        if self.comment:
            summary["comment"] = self.comment
        if self.verdict:
            summary |= {"scores": self.verdict.scores, "mean": self.verdict.mean}
        return summary

    def failure(self, rounds: list[Round], base: str | None) -> StepRecord:
        """The step's record when no draft met the requirements. A resume goes on from this one."""
        kept = {
            "round": self.round,
            "answer": vars(self.answer),
            "commit": self.commit,
            "base": base,
            "conversation": self.conversation,
        }
        return StepRecord(
            "failed",
            self.value or self.answer.text,
            f"Its answer still fails a check in round {self.round}: {self.fault}",
            details={"rounds": rounds, "round": self.round, "kept": kept},
        )
