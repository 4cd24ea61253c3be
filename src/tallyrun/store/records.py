"""The store's rows as typed records, and the paths that steps are stored under."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from tallyrun.notes import Note

RunOutcome = Literal["running", "complete", "degraded", "failed", "paused"]
StepOutcome = RunOutcome | Literal["skipped", "blocked"]
CallOutcome = Literal["running", "answered", "retried", "failed", "paused", "interrupted"]
EventKind = Literal[
    "opened",  # how the attempt started: afresh or not, and on what
    "entries",  # a part of the conversation, in its runtime's own form
    "said",  # the model's text
    "begun",  # a tool call with an effect is about to run
    "used",  # a tool call has ended
    "files",  # a snapshot of the worktree
    "asked",  # the user was told that a begun call may have had its effect
    "dropped",  # a begun call may run again
]

NO_RESULT = "No result came back. The call may or may not have taken effect."


GROUP_ROUND = 0  # of a call that asks for several items, and is stored under their step's path
_ITEM = re.compile(r"\[\d+\]")
_REVIEW = re.compile(r"(.+)/round(\d+)/[^/]+")


class Comment(TypedDict):
    """What `revise` was told."""

    step: str
    paths: list[str]  # the step's, or those of its items
    text: str


class StoredRevision(TypedDict):
    first: str
    folder: str
    writes: bool


class BatchPlan(TypedDict):
    by: float | None  # the deadline
    direct_at: float | None  # from then on, requests go direct


class StoredOptions(TypedDict, total=False):
    script: str | None
    batch: BatchPlan | None
    limit: int | None
    given: list[str]  # the inputs that were not left at their default
    untrusted: list[str]  # the inputs that came from a model
    uploads: list[str]  # the inputs whose files were copied into its folder
    secrets: Sequence[str]  # the variables whose values are masked
    rotation: int | None  # counts the runs of a schedule
    for_real: bool
    scripted: bool  # it took scripted answers before its last resume
    estimated: bool  # it has used a runtime whose spend is an estimate
    scripted_runtime: bool  # its current runtime is a scripted one
    ancestor: dict[str, str]  # the fields of `Ancestor`, after `resume --from` or `revise`
    revision: StoredRevision  # see `Revision`
    comments: list[Comment]  # of each revision that led to this run, the oldest first
    order: dict[str, Any]  # the settings that a cluster's workers use for this run


class Round(TypedDict, total=False):
    round: int
    fault: str | None
    scores: Mapping[str, int | None]
    mean: float | None
    comment: str  # with which a person sent this draft back
    base: str  # in a revised step, the commit that this round started from


class Revised(TypedDict):
    """The result that a comment is about."""

    rounds: list[Round]  # the step's so far
    value: Any
    answered: int  # how many of the step's comments it had acted on
    sound: bool  # it passed its checks
    conversation: str | None
    base: str | None  # with `commit`, the files of a draft that failed its checks
    commit: str | None


class Override(TypedDict):
    outcome: StepOutcome
    error: str | None


class StepDetails(TypedDict, total=False):
    rounds: list[Round]  # of an agent step
    round: int  # the one whose draft was chosen
    conversation: str  # the attempt that gave that draft, from which a follow-up can go on
    score: float | None
    kept: dict[str, Any]  # the last draft of a failed step, which a resume continues from
    revised: Revised
    comment: str  # with which a person approved an agent's draft
    contents: str  # a digest of its `attach` or `input_files`
    passed: bool  # of a check
    begun: bool  # a command or function started, and may have had its effect
    usage: bool  # a function refused what it was given, so the run cannot go on
    repeatable: bool  # it runs again in a new worktree
    exit_code: int  # of a command, unless it is 0
    output_file: str  # in the run's folder: all that a failed command printed
    iterations: list[Any]  # the values of those that succeeded, in a step with `repeat`
    question: str  # of an approval
    rejections: int
    done: list[Any]  # the items of a fan-out that succeeded
    missing: list[dict[str, Any]]  # those that failed, as `item` and `error`
    total: int  # the items of a paused fan-out, with those that have not ended
    worktree: str
    branch: str  # that gets its changes
    base: str  # the commit before the step
    commit: str  # the commit after it
    diff: str
    ignored: dict[str, Any]  # the files that it wrote and git ignores
    untracked: str  # the commit that holds the user's untracked files
    reused: str  # the run that it was copied from
    instead: Override  # the latest outcome, if the step was not reached or its result not used


@dataclass(frozen=True)
class RunRecord:
    id: str
    pipeline: str
    started: float
    cap_usd: float
    runtime: str
    date: str
    workspace: str
    folder: str
    inputs: Mapping[str, Any]
    definition: Mapping[str, Any]
    options: StoredOptions = field(default_factory=StoredOptions)
    lease: str | None = None
    payer: str | None = None
    machine: str | None = None
    cluster: bool = False
    outcome: RunOutcome = "running"
    reason: str | None = None
    resume_at: float | None = None
    stop: bool = False
    ended: float | None = None
    notes: Sequence[Note] = ()
    result: Any = None

    @property
    def on_scripted_runtime(self) -> bool:
        return is_on_script(self.runtime, self.options)

    @property
    def scripted(self) -> bool:
        """Whether it may hold scripted answers, even if it was later resumed on a real runtime."""
        return self.on_scripted_runtime or bool(self.options.get("scripted"))

    @property
    def trial(self) -> bool:
        """A trial sends no message, and what it remembers is kept apart from real runs."""
        return self.scripted and not self.options.get("for_real")


@dataclass(frozen=True)
class StepRecord:
    outcome: StepOutcome
    value: Any = None
    error: str | None = None
    notes: Sequence[Note] = ()  # its own, and the degrading notes of the steps inside it
    details: StepDetails = field(default_factory=StepDetails)
    path: str = ""
    key: str = ""  # a hash of the step's inputs
    final: bool = False  # whether a resume reuses it
    started: float = 0
    ended: float | None = None

    @property
    def succeeded(self) -> bool:
        return self.outcome in ("complete", "degraded")


@dataclass(frozen=True)
class Question:
    path: str
    text: str
    key: str  # differs for any other text, and when the same text is asked again


@dataclass(frozen=True)
class DecisionRecord:
    path: str
    key: str  # the question's
    approved: bool
    time: float
    comment: str
    text: str  # what the person was shown


@dataclass(frozen=True)
class CallEvent:
    kind: EventKind
    data: dict[str, Any]
    time: float = field(default_factory=time.time)


@dataclass(frozen=True)
class CallRecord:
    """One attempt at an agent call. A round that is retried has several."""

    path: str
    round: int
    key: str
    agent: str
    model: str
    why: str  # the reason for choosing this model
    system: str
    prompt: str
    id: int = 0
    attempt: str = field(default_factory=lambda: secrets.token_hex(8))
    parent: str | None = None  # the attempt that it goes on from
    outcome: CallOutcome = "running"
    started: float = 0
    ended: float | None = None
    waited: float = 0  # seconds, for money or a local model that other calls had
    output_limit: int | None = None
    commit_id: str | None = None  # in a worktree, the files as this call left them
    error: str | None = None
    answer: Mapping[str, Any] | None = None
    events: Sequence[CallEvent] = ()

    @property
    def continued(self) -> bool:
        """Whether it went on in a stored conversation, so that its prompt is only a message."""
        return any(it.kind == "opened" and not it.data["fresh"] for it in self.events[:1])

    @property
    def tools(self) -> list[Mapping[str, Any]]:
        """Its tool calls that have ended."""
        return [event.data["use"] for event in self.events if event.kind == "used"]

    @property
    def unfinished(self) -> dict[int, Mapping[str, Any]]:
        """The tool calls that began and never ended, by the number of their event."""
        ended = {it.data.get("begun") for it in self.events if it.kind in ("used", "dropped")}
        begun = (it.data for it in self.events if it.kind == "begun")
        return {it["number"]: it for it in begun if it["number"] not in ended}

    def transcript(self) -> Iterator[str | Mapping[str, Any]]:
        """What the agent said before its answer, and each tool call, in order."""
        unfinished, answer = self.unfinished, self.answer or {}
        for event in self.events:
            data = event.data
            if event.kind == "used":
                yield data["use"]
            elif event.kind == "said" and data["text"] != (
                answer.get("edits") or answer.get("text")
            ):
                yield data["text"]
            elif event.kind == "begun" and data["number"] in unfinished:
                yield {**data, "result": NO_RESULT, "outcome": "error"}


@dataclass(frozen=True)
class Spend:
    usd: float = 0  # metered and assumed together
    assumed_usd: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    searches: int = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def is_on_script(runtime: str, options: StoredOptions) -> bool:
    # Runs stored by 0.2.0 have only the runtime's name to show it.
    return options.get("scripted_runtime", runtime == "script")


def without_items(path: str) -> str:
    """The same for every item of a `for_each`."""
    return _ITEM.sub("", path)


def parents(path: str) -> list[str]:
    """Every path that this one lies inside, outermost first."""
    return [path[: it.start()] for it in re.finditer(r"[/\[]", path)]


def within(path: str, step: str) -> bool:
    """Whether a path is that step's, or lies inside it."""
    return path == step or path.startswith((f"{step}/", f"{step}["))


def review_of(path: str) -> tuple[str, int] | None:
    """For a check, a reviewer or a chair: the step that it judged, and in which round."""
    found = _REVIEW.fullmatch(path)
    return (found[1], int(found[2])) if found else None


def owner(path: str) -> str:
    """The step that this is, or that this reviews."""
    review = review_of(path)
    return review[0] if review else path


def step_name(pipeline: str, path: str) -> str:
    """In costs, a step's items, rounds and reviewers count together, across runs."""
    return f"{pipeline}: {without_items(owner(path))}"
