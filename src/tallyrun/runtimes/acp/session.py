"""One agent call: a session with a CLI, which is watched and, at a limit, killed."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import acp
from acp import schema
from pydantic import ValidationError

from tallyrun import sandbox
from tallyrun.errors import UsageError
from tallyrun.runtimes.acp import errors, launch, transcript
from tallyrun.runtimes.acp.agents import Agent
from tallyrun.runtimes.acp.spend import Estimate
from tallyrun.runtimes.acp.tool_calls import ToolCall
from tallyrun.runtimes.protocol import (
    Answer,
    CallFailed,
    Guard,
    Meter,
    Pause,
    Request,
    Transient,
)
from tallyrun.runtimes.provider_errors import classify, classify_notice
from tallyrun.runtimes.tools.execute import sendable
from tallyrun.util.text import one_line


class _NoRoom(Exception):
    """The next request does not fit under a cap."""


class Session:
    def __init__(self, agent: Agent, request: Request, guard: Guard, meter: Meter) -> None:
        self._agent, self._request, self._guard, self._meter = agent, request, guard, meter
        self._message = sendable(transcript.message(request))
        self._estimate = Estimate(request.model, meter, agent, self._message)
        self._updates: asyncio.Queue[Mapping[str, Any] | None] = asyncio.Queue()
        self._calls: dict[str, ToolCall] = {}
        self._text = ""  # since the last tool call
        self._message_id: str | None = None
        self._error: str | None = None  # Codex ends a failed turn as if it had answered
        self._unsaved = transcript.said_by("user", request.prompt)
        self._usage: Mapping[str, Any] = {}  # the CLI's own total
        self._cost = 0.0  # and in dollars, if it says
        self._sent = False  # the prompt
        # Of the latest request:
        self._charged = self._has_tools = False

    async def run(self) -> Answer:
        entries = self._request.conversation.entries
        if entries and entries[-1].get("final") and not self._request.prompt:
            return transcript.answer(self._request, entries[-1])
        self._guard.turn()
        await self._meter.hold(self._estimate.worst_case)
        try:
            async with launch.started(self._agent, self._request, self._guard) as (process, folder):
                stop = await self._converse(process, folder)
        except UsageError as error:
            raise CallFailed(str(error)) from None
        except _NoRoom:
            await self._meter.hold(self._estimate.worst_case)  # waits for other calls, or raises
            self._meter.release()
            raise Transient("It waited for room under the cap.", wait=0) from None
        finally:
            if not self._sent:
                self._meter.release()
        return await self._answer(stop)

    async def _converse(self, process: sandbox.Process, folder: Path) -> str:
        """Gives the stop reason."""
        client: Any = self  # it offers the agent no files and no terminal
        streams = process.stdin, process.stdout
        async with acp.connect_to_agent(client, *streams, observers=[self._observe]) as connection:
            prompting = asyncio.create_task(self._prompt(connection, folder))
            prompting.add_done_callback(lambda _: self._updates.put_nowait(None))
            try:
                while (update := await self._updates.get()) is not None:
                    await self._handle(update)
                return await prompting
            except acp.RequestError as error:
                raise self._refused(f"{error} {error.data or ''}", error.code) from None
            except (ConnectionError, ValidationError):
                said = f"{self._agent.name} stopped. {one_line(process.errors()[-600:], 600)}"
                raise (Transient if self._sent else CallFailed)(said.strip()) from None
            except (_NoRoom, Pause, CallFailed):
                process.kill()  # at once: it does not wait for us before its next request
                await self._stopped()
                raise
            finally:
                process.kill()
                prompting.cancel()
                await asyncio.gather(prompting, return_exceptions=True)

    async def _prompt(self, connection: Any, folder: Path) -> str:
        await connection.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await connection.new_session(cwd=str(folder), mcp_servers=[])
        self._sent = True
        block = schema.TextContentBlock(type="text", text=self._message)
        ending = await connection.prompt(session.session_id, [block])
        return str(ending.stop_reason)

    async def session_update(self, update: Any, **_: Any) -> None:
        if self._sent:
            self._updates.put_nowait(
                update.model_dump(mode="json", by_alias=True, exclude_none=True)
            )

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """No guard, as an agent need not ask. But it is refused a tool that the step lacks."""
        fields = tool_call.model_dump(mode="json", by_alias=True, exclude_none=True)
        call = self._calls.setdefault(tool_call.tool_call_id, ToolCall())
        call.update(fields)
        wanted = "allow_once" if call.allowed_by(self._request.tools) else "reject_once"
        chosen = next((it.option_id for it in options if it.kind == wanted), None)
        call.denied = wanted == "reject_once" or not chosen
        self._updates.put_nowait({**fields, "sessionUpdate": "tool_call_update"})
        if not chosen:
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen)
        return schema.RequestPermissionResponse(outcome=outcome)

    def _observe(self, event: Any) -> None:
        """The protocol's library drops the `usage` that agents add to their last message."""
        result = event.message.get("result")
        if isinstance(result, dict) and isinstance(result.get("usage"), dict):
            self._usage = result["usage"]

    async def _handle(self, update: Mapping[str, Any]) -> None:
        if update.get("cost", {}).get("currency") == "USD":
            self._cost = update["cost"]["amount"]
        match update["sessionUpdate"]:
            case "agent_message_chunk":
                self._on_text(update["content"].get("text", ""), update.get("messageId"))
            case "agent_thought_chunk":
                self._estimate.saw_output(update["content"].get("text", ""))
                if update.get("_meta", {}).get("retry"):  # Gemini asks again after a broken reply
                    self._text = ""
            case "session_info_update":
                status = update.get("_meta", {}).get("codex", {}).get("threadStatus", {})
                if status.get("type") == "systemError":
                    self._error = self._error or ""
            case "usage_update" if self._agent.reports != "never":
                self._on_size(update["used"] or None)
            case "tool_call" | "tool_call_update":
                await self._on_tool_call(update)

    def _on_size(self, size: int | None) -> None:
        if self._charged:  # a request that no tool call announced
            self._next_request()
        self._estimate.request_ended(size)
        self._charged = True
        self._has_tools &= self._agent.reports == "after"
        if self._has_tools:
            self._next_request()

    def _on_text(self, text: str, message_id: str | None) -> None:
        if self._error is not None:
            self._error += text
        elif message_id or not self._agent.numbers_messages:  # else it is the CLI's own warning
            if message_id != self._message_id:
                self._end_message()
            self._message_id = message_id
            self._text += text
            self._estimate.saw_output(text)

    def _end_message(self) -> None:
        self._unsaved += transcript.said_by("assistant", self._text)
        self._text = ""

    async def _on_tool_call(self, update: Mapping[str, Any]) -> None:
        call = self._calls.setdefault(update["toolCallId"], ToolCall())
        call.update(update)
        if not call.begun:
            call.begun = self._has_tools = True
            self._end_message()
        if ended := call.ended and not call.recorded:
            call.recorded, use = True, call.use()
            self._guard.record(use)
            self._unsaved.append(transcript.tool_entry(use))
            self._estimate.saw_output(str(use.arguments))
            self._estimate.saw_result(use)
        idle = ended and all(it.recorded for it in self._calls.values())
        if idle and self._agent.reports == "never":
            self._estimate.request_ended()
            self._charged = True
        if self._charged and self._has_tools:
            self._next_request()
        if idle:
            await self._save()

    def _next_request(self) -> None:
        self._guard.turn()
        if not self._meter.try_hold(self._estimate.worst_case):
            raise _NoRoom
        self._estimate.request_begins()
        self._charged = self._has_tools = False

    async def _stopped(self) -> None:
        """With no tool still running, the request that it was refused may have gone out."""
        if all(it.recorded for it in self._calls.values()):
            self._estimate.request_begins()
            self._estimate.request_ended(assumed=True)
        self._meter.release()
        await self._save()

    async def _save(self) -> None:
        entries, self._unsaved = self._unsaved, []
        said = "\n".join(it["text"] for it in entries if it["role"] == "assistant")
        if entries:
            await self._request.conversation.save(*entries, said=said, complete=True)

    async def _answer(self, stop: str) -> Answer:
        name, text = self._agent.name, sendable(self._text)
        if self._error is not None and not errors.is_cut_off(self._error):
            raise self._refused(self._error)
        silent = not (self._charged or self._usage.get("outputTokens"))
        if not self._charged:
            self._estimate.request_ended()
        self._estimate.settle(self._usage, self._cost)
        self._meter.release()
        if silent and (notice := classify_notice(name, text, counts_tokens=False)):
            raise notice
        if stop == "refusal":
            raise CallFailed("The model refused. Change the prompt, or use another model.")
        if stop not in ("end_turn", "max_tokens"):
            await self._save()
            raise CallFailed(f"{name} stopped before it had answered ({stop}).")
        # No built-in agent says so by its stop reason.
        cut_off = stop == "max_tokens" or bool(self._error) or self._estimate.reached_limit
        last = {"role": "assistant", "text": text, "final": True, "cut_off": cut_off}
        self._unsaved.append(last)
        await self._save()
        return transcript.answer(self._request, last)

    def _refused(self, text: str, code: int = 0) -> Exception:
        problem = errors.provider_error(self._agent.name, text, code)
        if problem.kind == "broken" and not self._sent:
            return CallFailed(problem.cause)
        if problem.kind != "broken":  # else the request may have cost all that is held
            if self._text and not self._charged:
                self._estimate.request_ended()
            self._meter.release()
        return classify(problem, {"login": self._agent.sign_in})
