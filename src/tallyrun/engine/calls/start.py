"""How an attempt starts: in the stored conversation with one more message, or afresh."""

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tallyrun.definition.templates.text import as_text
from tallyrun.definition.tool_names import WEB
from tallyrun.engine.calls import edits
from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.calls.history import Done, History, describe_call, opening
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import Entry, Request, ToolUse
from tallyrun.store.records import CallRecord
from tallyrun.util import chunks
from tallyrun.util.secrets import LONG
from tallyrun.util.text import listed

CACHE_SECONDS = 300
LONG_CONVERSATION = 200_000  # characters; once its cache expires, a rework is cheaper afresh
OUTPUT_PRICE = 4  # about how many times more it costs to write a token than to cache one


@dataclass
class Start:
    request: Request
    parent: str | None  # the attempt before this one
    opening: dict[str, Any]  # what is stored of this start
    entries: Sequence[Entry] = ()
    altered: bool = False
    unseen: list[ToolUse] = field(default_factory=list)  # results that the agent lacks

    # Outside a worktree, people may edit files while the agent is stopped.
    stops: list[Sequence[float]] = field(default_factory=list)  # each one's start and end
    seen: dict[Path, float] = field(default_factory=dict)  # when it last read or wrote a file
    unread: set[Path] = field(default_factory=set)  # changed during a stop, and since only edited

    def changed_meanwhile(self, file: Path) -> bool:
        if file in self.unread:
            return True
        with suppress(OSError):
            changed = file.stat().st_ctime
            stopped = any(start < changed <= end for start, end in self.stops)
            return stopped and changed > self.seen.get(file, 0)
        return False

    def saw(self, file: Path) -> None:
        self.seen[file] = time.time()
        self.unread.discard(file)


def plan(
    state: RunState, call: AgentCall, history: History, others: History, *, can_continue: bool
) -> Start:
    """`others` has the step's attempts that are no part of this conversation."""
    done, own = history.done(history.attempts), history.done(history.own)
    continuing = can_continue and _continues(call, history, done)
    request = _next_message(call, history) if continuing else _whole_task(call)
    about = {"fresh": not continuing, "runtime": call.runtime, "setup": _setup(request)}
    start = Start(request, history.attempts[-1].attempt if history.attempts else None, about)
    if not call.commits:
        _find_stops(state, call, history, start)
    if continuing:
        _load_entries(call, history, start)
        own = [it for it in own if not it.in_conversation]
        notices = [_not_again(own), _changed_files(call, start)]
    else:
        own = [it for it in own if it.use.name != "Bash"]  # the files have moved on since
        earlier = others.done(others.attempts)
        earlier = [it for it in earlier if it.effect == "external" or not call.commits]
        notices = [_not_again([*earlier, *done]), _lookups(own)]
    start.unseen = [it.use for it in own if it.effect or _is_lookup(it.use)]
    prompt = "\n\n".join(filter(None, (request.prompt, *notices)))
    # A context file may hold a secret. A short one is left, as it could be any word here.
    system, prompt = state.mask((request.system, prompt), shortest=LONG)
    start.request = replace(request, system=system, prompt=prompt)
    return start


def _continues(call: AgentCall, history: History, done: Sequence[Done]) -> bool:
    if not history.conversation or opening(history.conversation[-1])["runtime"] != call.runtime:
        return False
    if history.under_way:
        return True
    if not call.follows:
        return False
    if any(it.effect == "external" for it in done):
        return True  # being told of an effect is weaker than remembering it
    if call.follows.required:  # but for a revision, a branch holds all the work
        return not (call.follows.revises and call.commits and _is_dear_to_reload(history))
    # Without tools, the task and the draft are all that it knew.
    if not done or opening(history.conversation[-1])["setup"][0] != call.request.model.id:
        return False
    size = len(json.dumps(history.entries))
    if call.request.schema and OUTPUT_PRICE * len(call.request.draft or "") > size:
        return False  # edits to an object need another schema, which would void the cache
    return not _is_dear_to_reload(history)


def _is_dear_to_reload(history: History) -> bool:
    expired = time.time() >= (history.last_active or 0) + CACHE_SECONDS
    return expired and len(json.dumps(history.entries)) >= LONG_CONVERSATION


def _whole_task(call: AgentCall) -> Request:
    error = call.edit_error
    return edits.insist(call.request, error) if error else edits.invite(call.request)


def _next_message(call: AgentCall, history: History) -> Request:
    request = replace(call.request, prompt=call.follows.message if call.follows else "")
    if history.under_way:
        invited = edits.invite(request)
        same = opening(history.conversation[-1])["setup"] == _setup(invited)
        return replace(invited if same else replace(request, draft=None), prompt="")
    if call.edit_error:
        return edits.insist(replace(request, prompt=""), call.edit_error)
    return replace(request, draft=None) if request.schema else edits.invite(request)


def _setup(request: Request) -> list[str]:
    """What a provider binds thinking blocks to, besides the messages before them."""
    return [
        request.model.id,
        chunks.digest(as_text([request.system, request.tools, request.schema])),
    ]


def _load_entries(call: AgentCall, history: History, start: Start) -> None:
    entries: list[Entry] = []
    for attempt in history.conversation:
        start.altered |= opening(attempt)["setup"] != start.opening["setup"]
        saves = (it.data for it in attempt.events if it.kind == "entries")
        for number, save in enumerate(saves):
            original = call.unmasked.get((attempt.attempt, number))
            start.altered |= "masked" in save and not original
            entries += original or save["entries"]
    start.entries = entries


def _find_stops(state: RunState, call: AgentCall, history: History, start: Start) -> None:
    if (last := history.last_active) and last < state.began:
        start.opening["stop"] = [last, time.time()]
    stops = (it.get("stop") for it in (*map(opening, history.attempts), start.opening))
    start.stops = list(filter(None, stops))
    for attempt in history.attempts if start.stops else ():
        _find_seen(call, attempt, start)


def _find_seen(call: AgentCall, attempt: CallRecord, start: Start) -> None:
    for event in attempt.events:
        if event.kind == "begun" and event.data.get("unread"):
            start.unread.add(Path(event.data["file"]))
        use = event.data.get("use")
        if use and use["name"] in ("Read", "Edit", "Write") and use["outcome"] == "ok":
            file = call.guard.access.resolve(use["arguments"].get("file_path", ""))
            if not event.data.get("recovered"):  # else the last change may be somebody else's
                start.seen[file] = event.time
            if use["name"] == "Read":
                start.unread.discard(file)


def _changed_files(call: AgentCall, start: Start) -> str:
    files = filter(start.changed_meanwhile, start.seen) if "stop" in start.opening else ()
    names = [str(it).removeprefix(f"{call.workspace.path}/") for it in files]
    if not names:
        return ""
    return f"These files changed while you were stopped. Keep those changes: {listed(names)}."


def _not_again(done: Iterable[Done]) -> str:
    intro = "You have already made these calls for this task. Do not repeat their effects:"
    return _list(intro, (it.use for it in done if it.effect))


def _lookups(done: Iterable[Done]) -> str:
    intro = "You made these calls before an interruption. Making one again is free of your limits:"
    return _list(intro, (it.use for it in done if _is_lookup(it.use)))


def _is_lookup(use: ToolUse) -> bool:
    return use.name in WEB and use.outcome == "ok"


def _list(intro: str, uses: Iterable[ToolUse]) -> str:
    lines = [
        f"- {describe_call(it.name, it.arguments)}"
        + ("" if it.outcome == "ok" else " (it failed or was cut off)")
        for it in uses
    ]
    return "\n".join([intro, *lines]) if lines else ""
