"""Following one CLI's messages: the requests it sends, their cost, and its result."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import claude_agent_sdk as sdk

from tallyrun.runtimes.claude.errors import OutOfMoney, ReplyText, cost_nothing, failure
from tallyrun.runtimes.claude.launch import Launch
from tallyrun.runtimes.claude.quota import Quota, uses_extra
from tallyrun.runtimes.claude.reservations import Reservations
from tallyrun.runtimes.claude.tool_calls import ToolCalls
from tallyrun.runtimes.protocol import Answer, Guard, Meter, Transient
from tallyrun.runtimes.provider_errors import UNFINISHED, ProviderError, classify, classify_notice
from tallyrun.runtimes.reply_model import reply_model


class MessageStream:
    def __init__(
        self,
        launch: Launch,
        guard: Guard,
        meter: Meter,
        reservations: Reservations,
        tools: ToolCalls,
        quota: Quota,
    ) -> None:
        self.request, self.tools = launch.request, tools
        self._error: Exception | None = None  # must reach the engine, whatever the agent says
        self._ending: Exception | None = None  # does so only if there is no answer
        self._cli, self._prompt = launch.connection.cli, launch.prompt
        self._guard, self._meter, self._reservations, self._quota = (
            guard,
            meter,
            reservations,
            quota,
        )
        self._speech = ReplyText()
        self._heard = asyncio.Event()
        self._expected = False  # the next request has passed the guard and the meter
        self._notices: list[str] = []
        self._api_error: str | None = None
        self._completed = False

    @property
    def is_over(self) -> bool:
        return bool(self._error or self._ending)

    def fail(self, error: Exception) -> None:
        self._error = self._error or error

    def end(self, why: Exception) -> None:
        self._ending = self._ending or why

    def begin(self) -> str | None:
        """The prompt to send, unless the call is already over."""
        if self.is_over:
            return None
        try:
            notice = self._guard.turn()
        except Exception as error:
            self.fail(error)
            return None
        self._allow_request()
        return f"{self._prompt}\n\n{notice}" if notice else self._prompt

    async def before_next_request(self, calls: list[str]) -> str | None:
        """After these tool calls: None if no request may follow, else any notice for the model."""
        # Hooks run in tasks of their own, and can be ahead of the messages.
        await self._until(lambda: self.is_over or self.tools.have_ended(calls))
        with suppress(TimeoutError):  # a broken stream never ends
            await asyncio.wait_for(self._until(lambda: not self._reservations.in_flight), 0.2)
        if self.is_over or self.tools.answered:
            return None
        notice = "\n".join(filter(None, [*self._notices, self._guard.turn()]))
        self._speech, self._notices = ReplyText(), []
        self._reservations.add(notice)
        if not await self._reservations.hold_next():
            self.end(OutOfMoney("The cost of the agent's searches had to be settled."))
        if self.is_over:
            return None
        self._allow_request()
        return notice

    def handle(self, message: sdk.Message) -> Exception | None:
        """Process a message. Returns a reason if the CLI must be stopped at once."""
        self._heard.set()
        try:
            match message:
                case sdk.SystemMessage():
                    return self._on_system(message.data)
                case sdk.RateLimitEvent():
                    return self._on_quota(message.rate_limit_info.raw)
                case sdk.StreamEvent():
                    self._on_stream(message.event)
                case sdk.AssistantMessage():
                    self._on_assistant(message)
                case sdk.UserMessage(content=list(blocks)):
                    self._on_results(blocks, message.tool_use_result)
                case sdk.ResultMessage():
                    self._on_end(message)
        except Exception as error:
            self.fail(error)
            return error
        return None

    def answer(self) -> Answer:
        """An answer that was paid for is kept, however the process ended."""
        speech, tools = self._speech, self.tools
        if self._error:
            raise self._error
        if tools.answered:
            return Answer(speech.text, tools.data)
        if speech.finished and speech.text:
            return Answer(speech.text)
        stopped_short = isinstance(self._ending, OutOfMoney)
        if self._api_error == "max_output_tokens" or (stopped_short and speech.was_cut):
            return Answer(speech.text, cut_off=True)
        if self._completed or (stopped_short and tools.data is not None):
            unfinished = speech.stop in UNFINISHED and tools.data is None
            return Answer(speech.text, tools.data, speech.was_cut, unfinished=unfinished)
        raise self._ending or Transient("Claude Code ended without an answer.")

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._heard.clear()
            await self._heard.wait()

    def _allow_request(self) -> None:
        self._expected = True
        self._reservations.request_allowed()

    def _on_system(self, data: Mapping[str, Any]) -> Exception | None:
        match data:
            case {"subtype": "status", "status": "requesting"}:
                return self._on_request()
            case {"subtype": "api_retry"} if (
                self._reservations.awaits_headers
            ):  # not a side request
                return self._on_retry(data)
            case {"subtype": "permission_denied", "tool_use_id": call}:
                self.tools.denied(call)
        return None

    def _on_request(self) -> Exception | None:
        self._speech.next_reply()
        expected, self._expected = self._expected, False
        if expected:
            return None
        if not self._reservations.request_sent_early():
            return OutOfMoney("There was no money to continue a reply that was cut off.")
        if self._error:
            return self._error
        if notice := self._guard.turn():
            self._notices.append(notice)
        return None

    def _on_retry(self, retry: Mapping[str, Any]) -> Exception:
        wait = retry["retry_delay_ms"] / 1000
        if time.time() - datetime.fromisoformat(retry["written_at"]).timestamp() < wait - 0.1:
            self._reservations.refused()  # else we are late, and the retry may have gone out
        status = retry["error_status"]
        cause = f"The API refused the request for now (HTTP {status})."
        # The CLI adds a fraction to `retry-after`, and waits under a second where there is none.
        return classify(ProviderError(cause=cause, status=status, retry_after=int(wait) or None))

    def _on_quota(self, info: Mapping[str, Any]) -> Exception | None:
        pause = self._quota.handle(info)
        if billed := uses_extra(info):
            self._meter.on_extra_usage(pause)
        if pause is None or self._speech.finished or self.tools.answered:
            return None
        if not billed:
            self._reservations.refused()
        raise pause  # whatever text follows is the limit's notice

    def _on_stream(self, event: Mapping[str, Any]) -> None:
        match event:
            case {"type": "message_start", "message": {"usage": counts} as message}:
                self._reservations.began(counts)
                model, wrong_model = reply_model(self.request.model, message.get("model"))
                self._meter.answered_by(model)
                if wrong_model:  # its tools are refused, and the reply may end and say what it used
                    self.fail(wrong_model)
                if self.request.shared:
                    self.request.shared.cached()
            # After an error the CLI makes up an ending, with no stop reason and false counts.
            case {"type": "message_delta", "delta": {"stop_reason": str(stop)}, "usage": counts}:
                self._speech.stop = stop
                self._reservations.ended(counts)
                self._check_ending(stop, counts.get("output_tokens"))

    def _check_ending(self, stop: str, tokens: int | None) -> None:
        """The CLI takes these replies for answers."""
        if stop == "schema_enforcement_failed":
            raise Transient("The API could not hold the reply to its schema.")
        if tokens == 0 and (error := classify_notice("The API", self._speech.text)):
            raise error

    def _on_assistant(self, message: sdk.AssistantMessage) -> None:
        self._api_error = message.error
        for block in [] if message.error else message.content:
            if isinstance(block, sdk.TextBlock):
                self._speech.add(block.text)
            elif isinstance(block, sdk.ToolUseBlock):
                self.tools.called(block.id, block.name, block.input)

    def _on_results(self, blocks: list[Any], details: Any) -> None:
        for block in blocks:
            if isinstance(block, sdk.ToolResultBlock):
                self._reservations.add(block.content)
                failed = bool(block.is_error)
                if not (failed and self.is_over):  # otherwise we stopped it ourselves
                    text = _text(block.content)
                    self.tools.ended(block.tool_use_id, text, details, failed=failed)

    def _on_end(self, result: sdk.ResultMessage) -> None:
        self._reservations.totals = result.model_usage
        if self._expected or cost_nothing(result, self._api_error):
            self._reservations.refused()
        if error := failure(result, self._api_error, self._cli):
            self.end(error)
        self._completed = self._ending is None


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text") or f"[{block.get('type')}]" for block in content)
    return content or ""
