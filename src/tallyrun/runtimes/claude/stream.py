"""Following one CLI's messages: the requests it sends, their cost, and the replies."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from tallyrun.runtimes.claude.errors import cost_nothing, failure
from tallyrun.runtimes.claude.launch import Launch
from tallyrun.runtimes.claude.quota import Quota, uses_extra
from tallyrun.runtimes.claude.reservations import Reservations
from tallyrun.runtimes.claude.transcript import Block, Entry, Transcript, calls_in, text_in
from tallyrun.runtimes.protocol import CallFailed, Guard, Pause, Transient
from tallyrun.runtimes.provider_errors import ProviderError, classify, classify_notice
from tallyrun.runtimes.reply_model import reply_model

if TYPE_CHECKING:
    import claude_agent_sdk as sdk

CUT = ("max_tokens", "model_context_window_exceeded")
REFUSED = "The model or its content filter refused. Change the prompt."
_NOT_IN_SDK = ("redacted_thinking", "web_search_tool_result")  # blocks that its messages leave out


class MessageStream:
    def __init__(
        self,
        launch: Launch,
        transcript: Transcript,
        reservations: Reservations,
        guard: Guard,
        quota: Quota,
    ) -> None:
        self.launch, self.transcript, self.reservations = launch, transcript, reservations
        self.results: dict[str, Block] = {}  # of the last reply's tool calls, as the CLI sends them
        self.error: Exception | None = None  # must reach the engine, whatever the agent says
        self.ending: Exception | None = None  # why the process ended, if not after a reply
        self.replied = False  # the newest request has had its whole reply
        self._guard, self._quota, self._meter = guard, quota, reservations.meter
        self._heard = asyncio.Event()
        self._expected = False  # the next request has passed the guard and the meter
        self._blocks: list[Block] = []  # of the reply under way
        self._writing: str | None = None  # the type of its newest block
        self._arguments: dict[str, list[str]] = {}  # the pieces of its calls' JSON, by id
        self._api_error: str | None = None
        self._refused = False
        self._requests = 0

    @property
    def is_over(self) -> bool:
        return bool(self.error or self.ending)

    def fail(self, error: Exception) -> None:
        self.error = self.error or error
        self._heard.set()

    def end(self, why: Exception) -> None:
        self.ending = self.ending or why
        self._heard.set()

    def allow_request(self) -> None:
        self._expected, self.replied, self.results = True, False, {}
        self.reservations.request_allowed()

    def check(self) -> None:
        """Raise unless the process ended after a reply. One that was paid for is always kept."""
        if self.error:
            raise self.error
        if not self.replied:
            raise self.ending or Transient("Claude Code ended without a reply.")

    async def until(self, condition: Callable[[], bool]) -> bool:
        """Hooks run in tasks of their own, and can be ahead of the messages. False if it ended."""
        while not (self.is_over or condition()):
            self._heard.clear()
            await self._heard.wait()
        return not self.is_over

    async def handle(self, message: sdk.Message) -> Exception | None:
        """Process a message. Returns a reason if the CLI must be stopped at once."""
        import claude_agent_sdk as sdk

        try:
            match message:
                case sdk.SystemMessage():
                    return self._on_system(message.data)
                case sdk.RateLimitEvent():
                    self._on_quota(message.rate_limit_info.raw)
                case sdk.StreamEvent():
                    await self._on_stream(message.event)
                case sdk.AssistantMessage():
                    self._on_assistant(message)
                case sdk.UserMessage(content=list(blocks)):
                    self._on_user(blocks)
                case sdk.ResultMessage():
                    self._on_end(message)
        except Exception as error:
            self.fail(error)
            return error
        finally:
            self._heard.set()
        return None

    def _on_system(self, data: Mapping[str, Any]) -> Exception | None:
        match data:
            case {"subtype": "status", "status": "requesting"}:
                return self._on_request()
            case {"subtype": "api_retry"} if self.reservations.awaits_headers:
                return self._on_retry(data)
            case {"subtype": "model_refusal_no_fallback"}:
                self._refused = True
                self.fail(CallFailed(REFUSED))
        return None

    def _on_request(self) -> Exception | None:
        expected, self._expected = self._expected, False
        self.replied, self._blocks, self._writing = False, [], None
        self._arguments = {}
        self._requests += 1
        if expected:
            return None
        if not self.reservations.request_sent_early():
            return Transient("A reply broke off, and there was no money to continue it.")
        if self.is_over:
            return self.error or self.ending
        try:
            self._guard.turn()
        except Pause as pause:  # the request is under way, and costs less if it ends
            self.end(pause)
        return None

    def _on_retry(self, retry: Mapping[str, Any]) -> Exception:
        wait = retry["retry_delay_ms"] / 1000
        if time.time() - datetime.fromisoformat(retry["written_at"]).timestamp() < wait - 0.1:
            self.reservations.refused()  # else we are late, and the retry may have gone out
        status = retry["error_status"]
        cause = f"The API refused the request for now (HTTP {status})."
        # The CLI adds a fraction to `retry-after`, and waits under a second where there is none.
        return classify(ProviderError(cause=cause, status=status, retry_after=int(wait) or None))

    def _on_quota(self, info: Mapping[str, Any]) -> None:
        pause = self._quota.handle(info)
        if billed := uses_extra(info):
            self._meter.on_extra_usage(pause)
        if pause and self.replied:
            self.end(pause)
        elif pause:
            if not billed:
                self.reservations.refused()
            raise pause  # whatever text follows is the limit's notice

    async def _on_stream(self, event: Mapping[str, Any]) -> None:
        match event:
            case {"type": "message_start", "message": {"usage": counts} as message}:
                self.reservations.began(counts)
                self._check_model(message.get("model"))
                if shared := self.launch.request.shared:
                    shared.cached()
            case {"type": "content_block_start", "content_block": block}:
                self._writing = block["type"]
                if self._writing in _NOT_IN_SDK:
                    self._blocks.append(block)
                if "input" in block:
                    self._arguments[block["id"]] = []
            case {"type": "content_block_delta", "delta": {"partial_json": piece}}:
                next(reversed(self._arguments.values()), []).append(piece)
            # After an error the CLI makes up an ending, with no stop reason and false counts.
            case {"type": "message_delta", "delta": {"stop_reason": str(stop)}, "usage": counts}:
                self.reservations.ended(counts)
                self._check_ending(stop, counts.get("output_tokens"))
                if not self.error:
                    await self._keep_reply(stop)

    def _check_model(self, name: str | None) -> None:
        if not self.reservations.searches:
            model, wrong_model = reply_model(self.launch.request.model, name)
            self._meter.answered_by(model)
            if wrong_model:  # its tools are refused, and the reply may end and say what it used
                self.fail(wrong_model)

    def _check_ending(self, stop: str, tokens: int | None) -> None:
        """These replies arrive whole, but are not the model's answer."""
        if stop == "refusal":
            raise CallFailed(REFUSED)
        if stop == "schema_enforcement_failed":
            raise Transient("The API could not hold the reply to its schema.")
        if tokens == 0 and (error := classify_notice("The API", text_in(self._blocks))):
            raise error

    async def _keep_reply(self, stop: str) -> None:
        reply: Entry = {"kind": "reply", "content": self._blocks, "stop": stop}
        reply["tokens"], self._blocks = self.reservations.context, []
        # Only plain text can be continued. Anything else that was cut is asked for again.
        continuable = self._writing == "text" and not self.launch.request.schema
        if stop in CUT and not continuable and not calls_in(reply):
            reply["dropped"] = True
        for call in calls_in(reply):
            if altered := _altered(call["input"], "".join(self._arguments.get(call["id"], ()))):
                reply["written"] = {**reply.get("written", {}), call["id"]: altered}
        self.transcript.add(reply)
        await self.transcript.save()
        self.replied = True

    def _on_assistant(self, message: sdk.AssistantMessage) -> None:
        import claude_agent_sdk as sdk

        self._api_error = message.error
        if message.error and any(block["type"] == "tool_use" for block in self._blocks):
            raise Transient("The connection was lost during a reply.")  # the CLI would run them
        for block in [] if message.error else message.content:
            match block:
                case sdk.TextBlock(text=text):
                    self._blocks.append({"type": "text", "text": text})
                case sdk.ThinkingBlock():
                    self._blocks.append({"type": "thinking", **vars(block)})
                case sdk.ToolUseBlock(id=id, name=name, input=given):
                    self._blocks.append(
                        {"type": "tool_use", "id": id, "name": name, "input": given}
                    )

    def _on_user(self, blocks: list[Any]) -> None:
        import claude_agent_sdk as sdk

        for block in blocks:
            match block:
                case sdk.ToolResultBlock(tool_use_id=id, content=content, is_error=failed):
                    result = {"type": "tool_result", "tool_use_id": id, "content": content or ""}
                    self.results[id] = result | ({"is_error": True} if failed else {})
                case sdk.TextBlock(text=text) if not self.is_over:  # it is about to continue
                    if not self.replied:
                        self.transcript.add(
                            {"kind": "reply", "content": self._blocks, "stop": None}
                        )
                    self.transcript.say("nudge", f"<system-reminder>\n{text}\n</system-reminder>")

    def _on_end(self, result: sdk.ResultMessage) -> None:
        if self._refused and self._requests == 1:  # its budget ends the CLI before the last event
            for total in (result.model_usage or {}).values():
                self.reservations.ended({"output_tokens": total["outputTokens"]})
        if self._expected or cost_nothing(result, self._api_error):
            self.reservations.refused()
        cli = self.launch.connection.cli
        self.end(failure(result, self._api_error, cli) or Transient("A reply broke off."))


def _altered(reported: Block, streamed: str) -> dict[str, str]:
    """The model's own text for each argument that the CLI reports otherwise.

    The CLI takes our Edit for its own and strips trailing spaces from the new text, so replacing
    "return " with "yield " would join two words. The conversation keeps the CLI's version, since
    that is what it sends back to the model.
    """
    try:
        written = json.loads(streamed)
    except ValueError:  # the call has no arguments, or was cut off
        return {}
    return {
        name: text
        for name, text in written.items()
        if isinstance(text, str) and isinstance(reported.get(name), str) and text != reported[name]
    }
