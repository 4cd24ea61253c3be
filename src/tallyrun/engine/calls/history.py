"""What a call's stored attempts add up to: the conversation, the files, and what took effect."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tallyrun.runtimes.protocol import Answer, Entry, Request, ToolUse
from tallyrun.store.records import CallEvent, CallRecord
from tallyrun.util.text import one_line

SUBSTANTIAL = 200  # characters; less text beside a tool call is a remark on that call


@dataclass(frozen=True)
class Done:
    """A tool call whose result is stored."""

    use: ToolUse
    effect: str | None  # "files" or "external"
    time: float
    in_conversation: bool  # the stored conversation holds its result too


@dataclass
class History:
    attempts: Sequence[CallRecord]  # the whole chain, oldest first
    own: Sequence[CallRecord]  # its end: the attempts at answering the latest message
    in_worktree: bool  # so changes that no snapshot holds were rolled back

    @cached_property
    def conversation(self) -> list[CallRecord]:
        """The attempts since the agent last started afresh."""
        found: list[CallRecord] = []
        for attempt in self.attempts:
            opened = opening(attempt)
            if opened.get("fresh"):
                found = []
            if attempt.outcome == "answered" and not has_entries(attempt):
                found = []  # its runtime stored no conversation
            elif opened.get("fresh") or (opened and found):
                found.append(attempt)
        return found if any(map(has_entries, found)) else []

    @cached_property
    def saves(self) -> list[CallEvent]:
        return [event for it in self.conversation for event in it.events if event.kind == "entries"]

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for save in self.saves for entry in save.data["entries"]]

    @property
    def under_way(self) -> bool:
        """Whether the conversation already holds the latest message."""
        own = {it.attempt for it in self.own}
        return any(has_entries(it) for it in self.conversation if it.attempt in own)

    @property
    def turns(self) -> int:
        """The turns used on the latest message. After a failure, a resume gets them all again."""
        turns = 0
        for attempt in self.own:
            saved = [it.data["turns"] for it in attempt.events if it.kind == "entries"]
            turns = 0 if attempt.outcome == "failed" else (saved or [turns])[-1]
        return turns

    @property
    def last_active(self) -> float | None:
        events = (event for it in self.attempts for event in it.events)
        own = (it for it in events if it.kind not in ("asked", "dropped"))
        return max((it.time for it in own if "recovered" not in it.data), default=None)

    @property
    def files(self) -> tuple[str | None, str | None]:
        """The latest of the agent's files in a worktree: a commit, or else a snapshot."""
        for attempt in reversed(self.own):
            snapshots = [it.data["snapshot"] for it in attempt.events if it.kind == "files"]
            if attempt.commit_id or snapshots:
                return (attempt.commit_id, None) if attempt.commit_id else (None, snapshots[-1])
        return None, None

    def done(self, attempts: Sequence[CallRecord]) -> list[Done]:
        """The tool calls of these attempts that still stand."""
        wanted = {it.attempt for it in attempts}
        found, saved = [], False
        for attempt in reversed([it for it in self.attempts if it.attempt in wanted]):
            for number, event in reversed(list(enumerate(attempt.events))):
                saved = saved or (event.kind == "entries" and event.data["complete"])
                if event.kind == "used" and not self.rolled_back(attempt, number):
                    use = ToolUse(**event.data["use"])
                    found.append(Done(use, event.data["effect"], event.time, saved))
        return found[::-1]

    def rolled_back(self, attempt: CallRecord, number: int) -> bool:
        """Whether all that this event's tool call did is gone from the worktree."""
        if not self.in_worktree or attempt.commit_id:
            return False
        data = attempt.events[number].data
        kept = data.get("recovered") or any(it.kind == "files" for it in attempt.events[number:])
        return data["effect"] == "files" and not kept


def with_text_before_last_call(
    answer: Answer, events: Sequence[CallEvent], request: Request
) -> Answer:
    """A model may give its answer beside a last tool call, and then add little or nothing."""
    final = answer.text.strip()
    said = [
        n for n, it in enumerate(events) if it.kind == "said" and it.data["text"].strip() != final
    ]
    if not said or answer.cut_off or answer.data is not None:
        return answer
    text, since = events[said[-1]].data["text"], events[said[-1] :]
    uses = [n for n, it in enumerate(since) if it.kind == "used"]
    if not uses or any(it.kind == "entries" and it.data["complete"] for it in since[: uses[-1]]):
        return answer  # that text was not beside the last calls
    if not final and (request.schema or len(text) >= SUBSTANTIAL):
        return replace(answer, text=text)
    # After a call that only looks something up, a short reply may well be the whole answer.
    only_acted = all(since[n].data["effect"] for n in uses)
    if only_acted and not request.schema and len(text) >= max(3 * SUBSTANTIAL, 10 * len(final)):
        return replace(answer, text=f"{text}\n\n{final}")
    return answer


def describe_call(tool: str, arguments: Mapping[str, Any]) -> str:
    shown = arguments.get("file_path") if tool in ("Edit", "Write") else dict(arguments)
    return f"{tool} {one_line(json.dumps(shown, ensure_ascii=False), 500)}"


def opening(attempt: CallRecord) -> dict[str, Any]:
    return next((it.data for it in attempt.events[:1] if it.kind == "opened"), {})


def has_entries(attempt: CallRecord) -> bool:
    return any(event.kind == "entries" for event in attempt.events)
