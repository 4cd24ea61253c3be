"""The CLI's tool calls: the guard checks each before it runs, and recorded after."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from tallyrun.definition.tool_names import gives
from tallyrun.runtimes.claude import grep
from tallyrun.runtimes.claude.reservations import Reservations
from tallyrun.runtimes.protocol import Allow, CallFailed, Guard, Request, ToolUse
from tallyrun.runtimes.tools.bash import Commands
from tallyrun.runtimes.tools.execute import MAX_RESULT
from tallyrun.runtimes.tools.files import use_file_tool
from tallyrun.util.network import is_public

OUTPUT_TOOL = "StructuredOutput"
Hook = dict[str, Any]


@dataclass
class _Call:
    name: str = ""
    arguments: Mapping[str, Any] | None = None  # as the model wrote them
    to_record: bool = True  # not once the guard knows how it ended
    denied: bool = False
    output: Any = None  # what the tool gave; for Grep and Glob, what we gave in its place
    ended: bool = False


class ToolCalls:
    def __init__(
        self, request: Request, guard: Guard, reservations: Reservations, folder: Path
    ) -> None:
        self.data: Any = None  # the last object that the model gave
        self.answered = False  # whether the CLI has accepted one
        self._request, self._guard, self._reservations, self._folder = (
            request,
            guard,
            reservations,
            folder,
        )
        self._commands = Commands(request.tools)
        self._calls: dict[str, _Call] = {}
        self._searches: dict[str, Mapping[str, Any]] = {}  # Grep's arguments, as the CLI read them

    def have_ended(self, ids: list[str]) -> bool:
        return all(self._call(each).ended for each in ids)

    def called(self, id: str, name: str, arguments: Mapping[str, Any]) -> None:
        call = self._call(id)
        call.name, call.arguments = name, arguments
        if name == OUTPUT_TOOL and not self.answered:
            self.data = arguments

    async def before(self, id: str, name: str, arguments: Mapping[str, Any]) -> Hook:
        call = self._call(id)
        call.to_record = False  # if the guard refuses or raises
        if name == OUTPUT_TOOL:
            return {}
        if name == "Glob":
            return await self._glob(call, arguments)
        if not isinstance(decision := await self._guard.check_tool_call(name, arguments), Allow):
            return deny(decision.result)  # a hook has no other way to give the CLI a result
        if refusal := await self._runtime_denial(name, arguments):
            call.denied = call.to_record = True
            return deny(refusal)
        if name in ("WebSearch", "WebFetch"):
            await self._reservations.hold_side(id, name, arguments)
        call.to_record = True
        if name == "Grep":
            self._searches[id] = arguments
            return _decide("allow", updatedInput=grep.whole_search(arguments))
        return _decide("allow")

    async def after(self, id: str, output: Any) -> Hook:
        call = self._call(id)
        if id in self._searches:
            call.output = await asyncio.to_thread(
                grep.readable_part,
                output,
                self._searches[id],
                self._request.workspace,
                self._guard.readable,
            )
        elif call.output is None:
            call.output = output
            return {}
        replaced = {"hookEventName": "PostToolUse", "updatedToolOutput": call.output}
        return {"hookSpecificOutput": replaced}

    def denied(self, id: str) -> None:
        self._call(id).denied = True

    def ended(self, id: str, text: str, details: Any, *, failed: bool) -> None:
        call = self._call(id)
        call.ended = True
        self._reservations.side_ended(id, details, text)
        if call.name == OUTPUT_TOOL:
            if not failed:
                self.data, self.answered = call.arguments, True
            return
        if call.name == "Grep" and not failed and details != call.output:
            raise CallFailed(
                "This Claude Code did not let tallyrun filter Grep's results, so the agent was "
                "stopped before it saw them. Update tallyrun, or take Grep from the step's tools."
            )
        if call.to_record:
            outcome: Literal["ok", "error", "denied"] = "error" if failed else "ok"
            if call.denied or not gives(self._request.tools, call.name):
                outcome = "denied"
            urls = _urls(call.name, details)
            self._guard.record(ToolUse(call.name, call.arguments or {}, text, outcome, urls))

    def record_unreported(self) -> None:
        """At its budget the CLI stops without reporting the last results, which are paid for."""
        for id, call in self._calls.items():
            if call.output is not None and not call.ended:
                text = json.dumps(call.output, ensure_ascii=False)[:MAX_RESULT]
                self.ended(id, text, call.output, failed=False)

    def _call(self, id: str) -> _Call:
        """Hooks can run ahead of the messages that announce their calls."""
        return self._calls.setdefault(id, _Call())

    async def _glob(self, call: _Call, arguments: Mapping[str, Any]) -> Hook:
        """List the files ourselves: the CLI stops at 100, which could all be hidden ones."""
        use = await use_file_tool("Glob", arguments, self._request.workspace, self._guard)
        if use.outcome != "ok":
            return deny(use.result)
        names = use.result.split("\n")
        call.output = {"filenames": names, "numFiles": len(names)}
        call.output |= {"durationMs": 0, "truncated": False}
        return _decide("allow", updatedInput={"pattern": "nothing", "path": str(self._folder)})

    async def _runtime_denial(self, name: str, arguments: Mapping[str, Any]) -> str | None:
        if name == "Bash":
            return self._commands.refusal(str(arguments.get("command")))
        if name == "WebFetch":
            return await _redirects_to_private(arguments["url"])
        return None


def deny(reason: str) -> Hook:
    return _decide("deny", permissionDecisionReason=reason)


def _decide(decision: str, **more: Any) -> Hook:
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision, **more}
    return {"hookSpecificOutput": output}


async def _redirects_to_private(url: str) -> str | None:
    """The CLI follows a redirect by itself only to the same host, with or without "www."."""
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        ip_address(host)
        return None
    twin = host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"
    with suppress(OSError, UnicodeError):
        found = await asyncio.get_running_loop().getaddrinfo(twin, None)
        if not all(is_public(ip_address(each[4][0])) for each in found):
            return f"Refused: {host} could redirect to {twin}, which is a private address."
    return None


def _urls(tool: str, details: Any) -> tuple[str, ...]:
    match tool, details:
        case "WebSearch", {"results": list(results)}:
            hits = (hit for each in results if isinstance(each, dict) for hit in each["content"])
            return tuple(hit["url"] for hit in hits)
        case "WebFetch", {"url": str(url), "code": int(code)} if 200 <= code < 300:
            return (url,)
    return ()
