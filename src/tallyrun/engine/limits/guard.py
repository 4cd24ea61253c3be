"""Enforces a step's limits. Every runtime asks it before each model request and each tool call."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from tallyrun.definition.tool_names import gives
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.limits.search_cache import SearchCache, Searcher
from tallyrun.runtimes.protocol import Allow, Cached, CallFailed, Deny, ToolDecision, ToolUse

_COUNTED = {"Read": "reads", "Grep": "reads", "WebSearch": "searches", "WebFetch": "fetches"}
_FINISH = "Do not try another way round. Finish with what you have."

_CHANGED = "Not written: the file changed while you were stopped. Read it, and keep those changes."


class ToolLog(Protocol):
    """The durable record of one attempt's tool calls. See calls/recorder.py."""

    read_only: set[str]

    def earlier_result(self, tool: str, arguments: Mapping[str, Any]) -> str | None: ...
    def would_overwrite(self, tool: str, arguments: Mapping[str, Any]) -> bool: ...
    def begin(self, tool: str, arguments: Mapping[str, Any]) -> None: ...
    async def keep_files(self) -> None: ...
    def end(self, use: ToolUse) -> None: ...


class Guard:
    """Watches one step. Reads, searches and fetches count across its rounds; turns, in each."""

    def __init__(
        self,
        tools: Iterable[str],
        limits: EffectiveLimits,
        access: FileAccess,
        searches: SearchCache | None = None,
        offline: bool = False,  # the tools' results are scripted, so no name is looked up
        check_stop: Callable[[], None] = lambda: None,
    ) -> None:
        self._offline = offline
        self._check_stop = check_stop
        self._searcher = Searcher(searches, limits.timeout) if searches else None
        self._tools = {tool.partition("(")[0] for tool in tools}
        self.limits = limits
        self._used: dict[str, set[object]] = defaultdict(set)
        self._may_repeat: set[str] = set()  # calls that gave an earlier result, or part of a page
        self.access = access
        self.turns = 0
        self.uses: list[ToolUse] = []
        self.log: ToolLog | None = None  # while an attempt is under way

    def briefing(self) -> str:
        """The limits in words, so that the agent can plan for them."""
        limits, tools = self.limits, self._tools
        reading, writing = tools & {"Read", "Grep", "Glob"}, tools & {"Edit", "Write"}
        lines = [
            *(f"Read only these files: {', '.join(it)}" for it in limits.files if reading),
            *(f"Change only these files: {', '.join(it)}" for it in limits.writes if writing),
            tools & {"Read", "Grep"} and f"At most {limits.reads} reads (a file, or a Grep)",
            "WebSearch" in tools and f"At most {limits.searches} web searches",
            "WebFetch" in tools and f"At most {limits.fetches} page fetches",
            tools and f"At most {limits.turns} turns and {limits.timeout / 60:.3g} minutes",
            limits.words and f"At most {limits.words} words in your answer",
        ]
        listed = "".join(f"\n- {line}" for line in lines if line)
        return f"These limits are enforced:{listed}" if listed else ""

    @property
    def on_last_turn(self) -> bool:
        return bool(self._tools) and self.turns == self.limits.turns

    def turn(self) -> str | None:
        self._check_stop()
        self.turns += 1
        if self.turns > self.limits.turns:
            raise CallFailed(
                f"It used all {self.limits.turns} turns without answering. Raise `limits.turns`, "
                "or narrow the task."
            )
        if self.on_last_turn:
            return "This is your last turn. Use no more tools, and answer with what you have."
        return None

    async def check_tool_call(self, tool: str, arguments: Mapping[str, Any]) -> ToolDecision:
        if tool not in ("Read", "Grep", "Glob", "Edit", "Write"):  # quick, and they complete a turn
            self._check_stop()
        if self.log and (result := self.log.earlier_result(tool, arguments)) is not None:
            return Cached(result)
        limit, repeats = None, self._is_free_repeat(tool, arguments)
        try:
            objection = await self._objection(tool, arguments)
            if not (objection or repeats) and (objection := self._count(tool, arguments)):
                limit = _COUNTED[tool]
        except Exception as error:  # what cannot be checked is denied
            objection = f"this call could not be checked ({type(error).__name__})"
        if objection:
            denied = Deny(f"Refused: {objection.rstrip('.')}. {_FINISH}")
            self._add(ToolUse(tool, arguments, denied.result, "denied", limit=limit))
            return denied
        if (
            tool == "WebSearch"
            and self._searcher
            and not repeats
            and (use := await self._searcher.earlier(arguments))
        ):
            self._add(use)
            return Cached(use.result)
        if self.log and self.log.would_overwrite(tool, arguments):
            self._add(ToolUse(tool, arguments, _CHANGED, "error"))
            return Deny(_CHANGED)
        if self.log:
            self.log.begin(tool, arguments)
        return Allow()

    def readable(self, path: Path) -> bool:
        return not self.access.refusal(path)

    def readable_in(self, folder: Path, names: Iterable[str]) -> Iterable[str]:
        return self.access.readable_in(folder, names)

    def record(self, use: ToolUse) -> None:
        self._add(use)
        if use.name == "WebSearch" and self._searcher:
            self._searcher.ended(use)

    def declare_read_only(self, tool: str) -> None:
        if self.log:
            self.log.read_only.add(tool)

    async def keep_files(self) -> None:
        if self.log:
            await self.log.keep_files()

    def call_ended(self) -> None:
        self.log = None
        if self._searcher:
            self._searcher.call_ended()

    def recall(self, uses: Iterable[ToolUse]) -> None:
        """Count what this step did before the run was resumed."""
        for use in uses:
            if use.outcome != "denied" and not self._is_free_repeat(use.name, use.arguments):
                self._count(use.name, use.arguments)
            self._remember(use)

    def _is_free_repeat(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        """Saving money must not cost an agent its chance of newer results, or of the whole page."""
        subject = _subject(tool, arguments)
        if arguments.get("find") or subject not in self._may_repeat:
            return False
        self._may_repeat.remove(subject)
        return True

    def _remember(self, use: ToolUse) -> None:
        self.uses.append(replace(use, images=()))
        in_part = use.name == "WebFetch" and use.outcome == "ok" and use.arguments.get("find")
        if use.reused or in_part:
            self._may_repeat.add(_subject(use.name, use.arguments))

    def _add(self, use: ToolUse) -> None:
        self._remember(use)
        if self.log:
            self.log.end(self.uses[-1])

    async def _objection(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        if not gives(self._tools, tool):
            return f"this step does not have the tool {tool}"
        if tool == "WebFetch":
            from tallyrun.util.network import private_host

            return await private_host(arguments["url"], look_up=not self._offline)
        if tool in ("Grep", "Glob"):
            path = arguments.get("path") or "."
            why = self.access.cannot_search(path)
        elif tool in ("Read", "Edit", "Write"):
            path = arguments["file_path"]
            why = self.access.cannot_read(path) if tool != "Write" else None
            why = why or (self.access.cannot_write(path) if tool != "Read" else None)
        else:
            return None
        return f"{path} {why}" if why else None

    def _count(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        if not (kind := _COUNTED.get(tool)):
            return None
        used, most = self._used[kind], getattr(self.limits, kind)
        # A file counts once, so that a long one can be read in parts and a rework can reopen it.
        this = self.access.resolve(arguments["file_path"]) if tool == "Read" else object()
        if this not in used and len(used) >= most:
            return f"all {most} {kind} are used"
        used.add(this)
        return None


def _subject(tool: str, arguments: Mapping[str, Any]) -> str:
    return f"{tool} {arguments.get('url' if tool == 'WebFetch' else 'query')}"
