"""Storing an attempt as it happens: each turn, each tool call, and the files at that point."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.calls.recovery import fingerprint
from tallyrun.engine.calls.start import Start
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import Conversation, Entry, ToolUse
from tallyrun.store.records import CallEvent, CallRecord

_WRITERS = ("Edit", "Write")


class Recorder(Conversation):
    """The runtime saves its conversation here, and the guard reports each tool call."""

    def __init__(self, state: RunState, call: AgentCall, start: Start, record: CallRecord) -> None:
        self.entries, self.altered = start.entries, start.altered
        self.events: list[CallEvent] = []
        self.read_only: set[str] = set()  # the MCP tools that their servers declare to be so
        self._state, self._call, self._start, self._record = state, call, start, record
        self._running: dict[int, tuple[str, Mapping[str, Any]]] = {}  # by their `begun` events
        self._files_changed = False  # since the last snapshot
        self._saving = asyncio.Lock()

    async def save(self, *entries: Entry, said: str = "", complete: bool = False) -> None:
        async with self._saving:
            new = await self._snapshot() if complete else []
            masked = self._state.mask([dict(it) for it in entries])
            data = {"entries": masked, "complete": complete, "turns": self._call.guard.turns}
            if masked != list(entries):
                data["masked"] = True
                number = sum(it.kind == "entries" for it in self.events)
                self._call.unmasked[self._record.attempt, number] = entries
            new.append(CallEvent("entries", data))
            if said.strip():
                new.append(CallEvent("said", {"text": self._state.mask(said)}))
            self._store(*new)

    def earlier_result(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        """The result of this same call, if it was made already and the agent has not seen it."""
        unseen = self._start.unseen
        wanted = (tool, self._state.mask(dict(arguments))) if unseen else None
        for index, use in enumerate(unseen):
            if (use.name, use.arguments) == wanted:
                return unseen.pop(index).result
        return None

    def would_overwrite(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        """Whether it replaces a file that somebody changed while the agent was stopped."""
        return tool == "Write" and self._start.changed_meanwhile(self._file(arguments))

    def begin(self, tool: str, arguments: Mapping[str, Any]) -> None:
        if not (effect := self._effect(tool)):
            return
        # After a change, the same command may give another result.
        self._start.unseen[:] = [it for it in self._start.unseen if it.name != "Bash"]
        number = len(self.events) or 1  # the first event is `opened`
        data: dict[str, Any] = {"number": number, "name": tool, "effect": effect}
        data["arguments"] = self._state.mask(dict(arguments))
        if tool in _WRITERS:
            file = self._file(arguments)
            unread = self._start.changed_meanwhile(file)  # an edit does not show it the changes
            data |= {"file": str(file), "before": fingerprint(file), "unread": unread}
            self._start.unread.update([file] if unread else [])
        self._store(CallEvent("begun", data))
        self._running[number] = tool, arguments

    async def keep_files(self) -> None:
        """A call with an outside effect will not run again, so its files must not be lost."""
        if any(self._effect(tool) == "external" for tool, _ in self._running.values()):
            self._files_changed = True
            keeping = asyncio.ensure_future(self._keep_files())
            try:
                await asyncio.shield(keeping)
            finally:
                await keeping

    def end(self, use: ToolUse) -> None:
        alike = [number for number, (tool, _) in self._running.items() if tool == use.name]
        same = [number for number in alike if self._running[number][1] == use.arguments]
        begun = next(iter(same if use.outcome != "ok" else same or alike), None)
        if begun is not None:
            del self._running[begun]
        effect = self._effect(use.name) if begun is not None and use.outcome != "denied" else None
        unasked = begun is None and use.name in (*_WRITERS, "Bash") and use.outcome != "denied"
        self._files_changed |= effect == "files" or unasked
        if use.name == "Read" and use.outcome == "ok":
            self._start.saw(self._file(use.arguments))
        stored = self._state.mask({**vars(use), "arguments": dict(use.arguments)})
        stored |= {"name": use.name, "outcome": use.outcome}
        event = CallEvent("used", {"begun": begun, "use": stored, "effect": effect})
        self._store(event, synced=begun is not None)

    def _effect(self, tool: str) -> str | None:
        if tool == "Bash":
            sandbox = self._call.request.sandbox
            confined = sandbox and not (sandbox.grants.network or sandbox.grants.write)
            return "files" if confined else "external"
        if tool.startswith("mcp__"):
            return None if tool in self.read_only else "external"
        return "files" if tool in _WRITERS else None

    def _file(self, arguments: Mapping[str, Any]) -> Path:
        return self._call.guard.access.resolve(arguments.get("file_path", ""))

    async def _keep_files(self) -> None:
        async with self._saving:
            self._store(*await self._snapshot())

    async def _snapshot(self) -> list[CallEvent]:
        if not (self._call.commits and self._files_changed):
            return []
        while self._files_changed:  # another tool call may end meanwhile
            self._files_changed = False
            snapshot = await self._call.workspace.snapshot(self._record.path)
        return [CallEvent("files", {"snapshot": snapshot})]

    def _store(self, *new: CallEvent, synced: bool = True) -> None:
        if new and not self.events:
            new = CallEvent("opened", self._start.opening, self._record.started), *new
        if new:
            self._state.journal.add_events(replace(self._record, events=self.events), new, synced)
            self.events += new
