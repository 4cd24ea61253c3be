"""Getting back to where a call stopped: its files, and the tool calls that have no result."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.calls.history import History, describe_call
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import Pause, ToolUse
from tallyrun.store import conversations
from tallyrun.store.records import NO_RESULT, CallEvent, CallRecord

_APPLIED = (
    "You were interrupted during this call. The file has changed since, so the call was not made "
    "again. Read the file if you need to be sure of its content."
)
_PARTLY_RUN = "You were interrupted during this command. It may have run in part: check its effect."


def fingerprint(file: Path) -> str | None:
    try:
        if file.is_file():  # opening a FIFO would wait for ever
            with file.open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:
        pass
    return None


async def recover(state: RunState, call: AgentCall) -> tuple[History, History]:
    """Gives its conversation, and the step's attempts that are no part of that."""
    before = call.follows.conversation if call.follows else None
    store, run, last = state.journal.lease.store, state.run.id, call.attempt or before
    while True:
        chain = conversations.chain(store, run, last) if last else []
        own = list(takewhile(lambda it: it.attempt != before, chain[::-1]))[::-1]
        own = [it for it in own if (it.path, it.round, it.key) == call.identity]
        again = state.resumed or state.revision
        rest = conversations.others(store, run, call.request.path, chain) if again else []
        history = History(chain, own, call.commits)
        commit, snapshot = history.files
        if snapshot:
            await call.workspace.restore_snapshot(snapshot)
        else:
            await call.workspace.restore(commit)
        if not _settle(state, call, history, [*rest, *own]):
            return history, History(rest, rest, call.commits)


def _settle(
    state: RunState, call: AgentCall, history: History, attempts: Sequence[CallRecord]
) -> bool:
    """Store a result for each unfinished tool call, or let it run again. True if any.

    Raises Pause if one may have had an effect outside the files, until the user has been asked.
    """
    found, unasked = False, []
    for attempt in attempts:
        asked = {it.data["begun"] for it in attempt.events if it.kind == "asked"}
        new = []
        for id, begun in attempt.unfinished.items():
            if begun["effect"] != "external":
                gone = history.rolled_back(attempt, id)
                new.append(_ending(id, begun, None if gone else _result_in_files(begun)))
            elif state.redo and attempt.started < state.began:  # never what this process cut off
                new.append(_ending(id, begun, None))
            elif id in asked:
                new.append(_ending(id, begun, NO_RESULT, failed=True))
            else:
                new.append(CallEvent("asked", {"begun": id}))
                unasked.append(describe_call(begun["name"], begun["arguments"]))
        if new:
            state.journal.add_events(attempt, new)
            found = True
    if unasked:
        resume = f"tallyrun resume {state.run.id}"
        cause = (
            f"{call.request.path} was cut off during {' and '.join(unasked)}, which may have had "
            "its effect."
        )
        how = f"To repeat it: `{resume} --redo`. To go on without repeating it: `{resume}`."
        raise Pause("uncertain", f"{cause} {how}", cause=cause)
    return found


def _result_in_files(begun: Mapping[str, Any]) -> str | None:
    """A file is replaced whole or not at all, so its content shows whether a write happened."""
    if "file" not in begun:
        return _PARTLY_RUN
    return None if fingerprint(Path(begun["file"])) == begun["before"] else _APPLIED


def _ending(
    id: int, begun: Mapping[str, Any], result: str | None, *, failed: bool = False
) -> CallEvent:
    if result is None:
        return CallEvent("dropped", {"begun": id})
    use = ToolUse(begun["name"], begun["arguments"], result, "error" if failed else "ok")
    data = {"begun": id, "use": vars(use), "effect": begun["effect"], "recovered": True}
    return CallEvent("used", data)
