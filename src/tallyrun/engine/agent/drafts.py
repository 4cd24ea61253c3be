"""One round's answer, and what the checks and the panel made of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tallyrun.definition.templates.text import as_text
from tallyrun.engine.agent.panel import Verdict
from tallyrun.runtimes.protocol import Answer
from tallyrun.store.records import StepRecord

SHORTENED = "the model did not stop by itself, so its answer was shortened"


@dataclass
class Draft:
    round: int
    answer: Answer
    value: Any
    commit: str | None  # in a worktree, its files
    well_formed: bool = False  # it passed the free checks
    faults: list[str] = field(default_factory=list)  # from requirements that it fails
    doubts: list[str] = field(default_factory=list)  # from optional checks
    verdict: Verdict | None = None

    @property
    def fault(self) -> str:
        return "\n\n".join(self.faults)

    @property
    def feedback(self) -> str:
        judged = self.verdict.feedback if self.verdict else ""
        return "\n\n".join(filter(None, (*self.faults, *self.doubts, judged)))

    def quoted(self) -> str:
        return (
            f"<draft>\n{self.answer.text if self.value is None else as_text(self.value)}\n</draft>"
        )

    def rank(self) -> tuple[float, ...]:
        """Among drafts that meet the requirements, the greatest is the best."""
        verdict = self.verdict or Verdict({}, "", None, None, True)
        judged = not verdict.shortfall, verdict.clears_floor, verdict.mean or 0
        return -len(self.doubts), *judged, self.round

    def notes(self) -> Iterator[str]:
        if self.answer.shortened:
            yield SHORTENED
        for doubt in self.doubts:
            yield f"it still fails an optional check: {doubt[:1000]}"
        if self.verdict and self.verdict.shortfall:
            yield f"the best draft did not pass review: {self.verdict.shortfall}"

    def summary(self) -> dict[str, Any]:
        scored = {"scores": self.verdict.scores, "mean": self.verdict.mean} if self.verdict else {}
        fault = "\n\n".join(self.faults + self.doubts)[:500]
        return {"round": self.round, "fault": fault or None, **scored}

    def failure(self, rounds: list[dict[str, Any]], base: str | None) -> StepRecord:
        """The step's record when no draft met the requirements. A resume goes on from this one."""
        kept = {
            "round": self.round,
            "answer": vars(self.answer),
            "commit": self.commit,
            "base": base,
        }
        return StepRecord(
            "failed",
            self.value or self.answer.text,
            f"Its answer still fails a check in round {self.round}: {self.fault}",
            details={"rounds": rounds, "round": self.round, "kept": kept},
        )
