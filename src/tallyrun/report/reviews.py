"""A step's rounds: the scores, what the reviewers said, and how the draft changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from tallyrun.definition.templates.text import outline
from tallyrun.engine.json_values import find_json
from tallyrun.report.changes import Piece, abridged, changes
from tallyrun.report.result import StepResult
from tallyrun.store import queries, records
from tallyrun.store.database import Store
from tallyrun.store.records import StepOutcome, review_of


@dataclass(frozen=True)
class Round:
    number: int
    kept: bool
    fault: str | None
    scores: Mapping[str, int | None]
    mean: float | None
    feedback: Mapping[str, str]  # by reviewer, chair or check
    changes: list[Piece] | None  # since the round before


@dataclass(frozen=True)
class Review:
    path: str
    reviewers: list[str]
    rounds: list[Round]


def reviewed(steps: Iterable[StepResult]) -> list[StepResult]:
    """The steps that were judged, sent back, or failed a check."""
    return [
        step
        for step in steps
        if any(
            it["fault"] or "scores" in it or "comment" in it
            for it in step.details.get("rounds", ())
        )
    ]


def with_rounds_so_far(steps: Sequence[StepResult], unfinished: StepOutcome) -> list[StepResult]:
    """A step stores its rounds when it ends. Until then, its reviewers and checks tell them."""
    known = {it.path: it for it in steps}
    found: dict[str, dict[int, records.Round]] = defaultdict(dict)
    for member in steps:
        score, failed = member.details.get("score"), member.details.get("passed") is False
        if (review := review_of(member.path)) and (score is not None or failed):
            path, number = review
            round = found[path].setdefault(number, {"round": number, "fault": None})
            if score is None:
                round["fault"] = f"It fails {member.path}."
            else:
                scores = {**round.get("scores", {}), member.path.rpartition("/")[2]: int(score)}
                round["scores"] = scores
                round["mean"] = fmean(it for it in scores.values() if it is not None)
    for path, rounds in found.items():
        step = known.get(path) or StepResult(path, unfinished, 0, None, None, {})
        if "rounds" not in step.details:
            in_order = [rounds[number] for number in sorted(rounds)]
            known[path] = replace(step, details={**step.details, "rounds": in_order, "round": 0})
    return list(known.values())


def draft_of(answer: Mapping[str, Any]) -> Any:
    text, data = answer["text"], answer["data"]
    return data or (find_json(text) if text.startswith("{") else None) or text


def reviews(
    store: Store, run: str, shown: Iterable[StepResult], steps: Sequence[StepResult]
) -> Iterator[Review]:
    members = defaultdict(list)
    for step in steps:
        if review := review_of(step.path):
            members[review].append(step.path)
    for step in shown:
        rounds = list(_rounds(store, run, step, members))
        names = dict.fromkeys(name for round in rounds for name in round.scores)
        yield Review(step.path, list(names), rounds)


def advice(store: Store, run: str, steps: Iterable[StepResult]) -> dict[str, dict[str, str]]:
    """By step and reviewer, what was said of the draft that was kept. Nobody has acted on it."""
    found = {}
    for step in steps:
        for round in step.details.get("rounds", ()):
            if round["round"] == step.details["round"] and "scores" in round:
                paths = {f"{step.path}/round{round['round']}/{it}": it for it in round["scores"]}
                said = queries.values(store, run, list(paths))
                found[step.path] = {
                    name: _words(said[path]) for path, name in paths.items() if said.get(path)
                }
    return found


def _rounds(
    store: Store, run: str, step: StepResult, members: Mapping[tuple[str, int], list[str]]
) -> Iterator[Round]:
    answers = queries.answers(store, run, step.path)
    drafts = {number: outline(draft_of(answer)) for number, answer in answers.items()}
    for round in step.details["rounds"]:
        number = round["round"]
        paths = members.get((step.path, number))
        said = queries.values(store, run, paths) if paths else {}
        old, new = drafts.get(number - 1), drafts.get(number)
        feedback = {
            path.rpartition("/")[2]: words
            for path, it in said.items()
            if it and (words := _words(it))
        }
        if (comment := round.get("comment")) and comment not in feedback.values():
            feedback["comment"] = comment
        yield Round(
            number=number,
            kept=number == step.details["round"] and step.outcome != "failed",
            fault=round["fault"],
            scores=round.get("scores", {}),
            mean=round.get("mean"),
            feedback=feedback,
            changes=None if old is None or new is None else _changes(old, new),
        )


def _changes(old: str, new: str) -> list[Piece]:
    return [] if old == new else list(abridged(changes(old, new)))


def _words(said: Any) -> str:
    return outline(said.get("feedback", said) if isinstance(said, dict) else said)
