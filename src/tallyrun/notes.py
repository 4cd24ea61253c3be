"""Notes: what happened in a step or a run, as typed values, and their wording in every view.

To add a kind, add a class. Its `kind` and field names are stored, so renaming needs a migration.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, dataclass_transform

_KINDS: dict[str, type["Note"]] = {}


@dataclass_transform(frozen_default=True)
class _Frozen:
    """Makes every subclass a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)


class Note(_Frozen):
    path: str  # of the step, or "" for the run as a whole
    kind: ClassVar[str]
    wording: ClassVar[str]  # a format string over the fields
    degrades: ClassVar[bool]  # if not, it only informs

    def __init_subclass__(cls, kind: str, degrades: bool = True) -> None:
        super().__init_subclass__()
        cls.kind, cls.degrades, _KINDS[kind] = kind, degrades, cls

    @property
    def message(self) -> str:
        """The note in words, without the step's path."""
        return self.wording.format_map(vars(self))

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path and self.degrades else self.message

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}


def from_json(data: Mapping[str, Any]) -> Note:
    return _KINDS[data["kind"]](**{name: it for name, it in data.items() if name != "kind"})


def degrading(notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.degrades]


class Failed(Note, kind="failed"):
    error: str
    wording = "{error}"

    def __str__(self) -> str:
        return f"{self.path} failed: {self.error}"


class Shortfall(Note, kind="shortfall"):
    text: str  # from `context().degrade`, for example
    wording = "{text}"


class Remark(Note, kind="remark", degrades=False):
    text: str  # from `context().remark`, for example
    wording = "{text}"


class Paused(Note, kind="paused", degrades=False):
    text: str  # why the run waits, and how to continue
    cause: str = ""  # if the text names a command: the same without it
    enough_usd: float | None = None  # a cap with which the run is likely to finish
    wording = "{text}"


class Shortened(Note, kind="shortened"):
    wording = "the model did not stop by itself, so its answer was shortened"


class ReviewShortened(Note, kind="review_shortened"):
    reviewer: str
    wording = "{reviewer}: " + Shortened.wording


class FailedCheck(Note, kind="failed_check"):
    feedback: str
    wording = "it still fails an optional check: {feedback}"


class FailedReview(Note, kind="failed_review"):
    reason: str
    wording = "the best draft did not pass review: {reason}"


class FailedRework(Note, kind="failed_rework"):
    error: str
    wording = "its rework failed: {error}"


class ToolDenied(Note, kind="tool_denied"):
    tool: str
    reason: str
    wording = "every use of {tool} was denied ({reason})"


class ToolFailed(Note, kind="tool_failed"):
    tool: str
    reason: str
    wording = "every use of {tool} failed ({reason})"


class WriteFailed(Note, kind="write_failed"):
    files: str
    reason: str
    wording = "its last change to {files} was not made ({reason})"


class DefaultLimitReached(Note, kind="default_limit_reached"):
    limit: str
    value: int
    wording = "the default limit of {value} {limit} cut its work short. Raise `limits.{limit}`"


class LimitReached(Note, kind="limit_reached", degrades=False):
    limit: str  # one that the pipeline or the agent's file states
    value: int
    wording = "{path}: it reached `limits.{limit}` ({value})"


class FilesRefused(Note, kind="files_refused", degrades=False):
    limit: str  # "files" or "writes"
    files: str
    wording = "{path}: `limits.{limit}` kept it from {files}"


class JobStopped(Note, kind="job_stopped", degrades=False):
    wording = "{path}: its last command left a job in the background, which was stopped"


class Ungrounded(Note, kind="ungrounded"):
    wording = "ungrounded: it had web tools, but nothing in its answer came from one"


class NoSearch(Note, kind="no_search"):
    wording = "ungrounded: it ran without WebSearch, as no search back end is set"


class IterationsUsed(Note, kind="iterations_used"):
    most: int
    wording = "`until` did not hold within `max`, {most} iterations"


class ItemsLimited(Note, kind="items_limited"):
    ran: int
    total: int
    wording = "only {ran} of its {total} items ran, by --limit"
