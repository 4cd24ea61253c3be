"""What a run has asked people, and what they decided. Deciding needs no lease on the run."""

import time
from collections.abc import Iterable

from sqlalchemy import select

from tallyrun.errors import UsageError
from tallyrun.store import queries
from tallyrun.store.database import Store, retried, upsert
from tallyrun.store.records import DecisionRecord, Question, StepRecord
from tallyrun.store.tables import decisions
from tallyrun.util.text import one_line

_RECORDS = select(*(column for column in decisions.c if column.name != "run"))


class AlreadyDecided(UsageError):
    """Somebody else was first."""

    def __init__(self, first: DecisionRecord) -> None:
        verb = "approved" if first.approved else "rejected"
        comment = first.comment and f', with the comment "{one_line(first.comment)}"'
        super().__init__(
            f"{first.path} was already {verb} on {time.ctime(first.time)}{comment}. "
            "The first decision stands, so yours was not stored."
        )


def question_of(step: StepRecord) -> Question:
    """A text that is asked again after a rejection is a new question."""
    rejections = step.details.get("rejections")
    key = f"{step.key}-{rejections}" if rejections else step.key
    return Question(step.path, step.details["question"], key)


def asked(steps: Iterable[StepRecord]) -> list[Question]:
    """The questions that these steps stopped at. Some may have been decided since."""
    return [
        question_of(it)
        for it in steps
        if it.outcome == "paused"
        and "question" in it.details
        and it.details.get("instead", {}).get("outcome", "paused") == "paused"
    ]


def undecided(steps: Iterable[StepRecord], made: Iterable[DecisionRecord]) -> list[Question]:
    decided = {(it.path, it.key) for it in made}
    return [it for it in asked(steps) if (it.path, it.key) not in decided]


def waiting(store: Store, run: str) -> list[Question]:
    return undecided(queries.steps_of(store, run), of_run(store, run))


def add(store: Store, run: str, question: Question, approved: bool, comment: str) -> None:
    """Raises AlreadyDecided unless this is the first decision on the question."""
    mine = DecisionRecord(
        question.path, question.key, approved, time.time(), comment, question.text
    )
    _insert(store, run, mine)
    if (first := find(store, run, question.path, question.key)) and first != mine:
        raise AlreadyDecided(first)


@retried
def _insert(store: Store, run: str, decision: DecisionRecord) -> None:
    with store.transaction() as db:
        db.execute(upsert(db, decisions).on_conflict_do_nothing(), {"run": run, **vars(decision)})


@retried
def find(store: Store, run: str, path: str, key: str) -> DecisionRecord | None:
    this = (decisions.c.run == run, decisions.c.path == path, decisions.c.key == key)
    with store.transaction() as db:
        row = db.execute(_RECORDS.where(*this)).first()
    return DecisionRecord(**row._asdict()) if row else None


@retried
def of_run(store: Store, run: str) -> list[DecisionRecord]:
    """The oldest first."""
    query = _RECORDS.where(decisions.c.run == run).order_by(decisions.c.time)
    with store.transaction() as db:
        return [DecisionRecord(**row._asdict()) for row in db.execute(query)]
