"""One agent call: ask the model, run the tools that it calls, and ask again until it answers."""

import json
from base64 import b64decode
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from jsonschema import Draft202012Validator
from pydantic import BaseModel
from pydantic_ai import (
    BinaryContent,
    CachePoint,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_core import from_json

from tallyrun.documents.media import Media
from tallyrun.runtimes.api.batched_turns import batched_reply
from tallyrun.runtimes.api.client import Client, Question, native_output, text_in
from tallyrun.runtimes.api.errors import unfinished
from tallyrun.runtimes.api.messages import Messages, has_masked_arguments, is_cut_off, size_of
from tallyrun.runtimes.protocol import (
    Answer,
    CallFailed,
    ContextFull,
    Guard,
    Meter,
    Pause,
    Request,
    ToolUse,
)
from tallyrun.runtimes.tools.execute import (
    HostedTool,
    Result,
    guarded,
    schema_of,
    sendable,
    use_tool,
)
from tallyrun.runtimes.tools.files import FILE_TOOLS, use_file_tool
from tallyrun.runtimes.tools.web import WebFetch, WebSearch, fetch

REQUEST_TOKENS = 1000  # the most that a server adds: a chat template, and how to call tools

_TOOLS: dict[str, type[BaseModel]] = {**FILE_TOOLS, "WebFetch": WebFetch, "WebSearch": WebSearch}


@dataclass
class Call:
    request: Request
    guard: Guard
    meter: Meter
    client: Client
    search: Callable[[WebSearch], Awaitable[Result]]
    max_result: int
    served: Mapping[str, HostedTool]
    sees_images: bool = True
    _offered: int = 0  # at most this many tokens: the tools and the schema
    _attached: int = 0  # and the attachments
    _counted_with: ModelRequestParameters | None = None  # those that the last reply was given
    _trimmed_for_cap: bool = False  # only once: more would lose much, and gain only a few turns

    def __post_init__(self) -> None:
        self._messages = Messages(self.request.conversation)

    async def run(self, attached: Sequence[Media] = ()) -> Answer:
        request, schema = self.request, self.request.schema
        enforced = schema is not None and self.client.enforces(request.model.id, schema)
        # A grammar leaves no way to call a tool, and a small model that is told a schema calls
        # none either. So with a grammar the schema waits until the tools are done with.
        waiting = schema if enforced and self.client.by_grammar and request.tools else None
        told = None if waiting or (enforced and not self.client.by_grammar) else schema
        new = _prompt(request, told, self.client.marks_cache)
        new += (it for it in map(_attachment, attached) if not self._messages.holds(it))
        self._attached = sum(it.tokens for it in attached)
        parameters = self._offer(request.tools, schema if enforced and not waiting else None)
        answered = False
        reply = self._stored_reply()
        if request.shared:
            await request.shared.wait()
        if self._messages.batched:  # that turn is counted already
            reply = await self._ask_until_it_fits(parameters)
        while True:
            if reply and reply.tool_calls and not is_cut_off(reply):
                self._messages.add(ModelRequest([await self._use(it) for it in reply.tool_calls]))
                await self._messages.save()
            elif reply and not new:
                answer = _answer_in(reply, schema)
                if not waiting or (not answer.cut_off and _follows(answer.data, waiting)):
                    return answer
                answered = True
            if notice := self.guard.turn():
                new.append(UserPromptPart(notice))
            if waiting and (answered or notice):  # after a notice there may be no further turn
                new.append(UserPromptPart(_ask_for(waiting)))
                parameters, waiting = self._offer((), waiting), None
            if new:
                self._messages.add(ModelRequest(new))
            reply, new = await self._ask_until_it_fits(parameters), []

    def _stored_reply(self) -> ModelResponse | None:
        """The reply that the stored conversation ends with, unless it must be asked for again."""
        reply = self._messages.last_reply
        if reply and (
            (is_cut_off(reply) and not self.request.prompt)  # there may be more room now
            or (self.request.conversation.altered and has_masked_arguments(reply))
        ):
            self._messages.withdraw_reply()
            return None
        return reply

    def _offer(
        self, tools: tuple[str, ...], schema: Mapping[str, Any] | None
    ) -> ModelRequestParameters:
        output = ModelRequestParameters() if schema is None else native_output(schema)
        offered = [_definition(_TOOLS[name]) for name in dict.fromkeys(tools) if name in _TOOLS]
        offered += [_served(tool) for tool in self.served.values() if tools]
        described = [(tool.name, tool.description, tool.parameters_json_schema) for tool in offered]
        self._offered = len(json.dumps([described, dict(schema or {})]))
        return replace(output, function_tools=offered)

    async def _ask_until_it_fits(self, parameters: ModelRequestParameters) -> ModelResponse:
        while True:
            try:
                reply = await self._ask_within_cap(parameters)
            except ContextFull:
                if not self._messages.trim():
                    raise
            except CallFailed:  # it may be that this model takes no images, or not this one
                if not self._messages.drop_images():
                    raise
            else:
                if not (_filled_context(reply) and self._messages.trim()):
                    self._messages.add(reply)
                    await self._messages.save()
                    return reply

    async def _ask_within_cap(self, parameters: ModelRequestParameters) -> ModelResponse:
        """A hold cannot count on the cache, so a shorter conversation may fit where this does not.

        A trim is stored only with its reply. If it does not help, a resume has the whole of it.
        """
        try:
            return await self._ask(parameters)
        except Pause as pause:
            may_trim = pause.reason == "budget" and not self._trimmed_for_cap
            if not (may_trim and self._messages.trim(latest_too=False)):
                raise
            self._trimmed_for_cap = True
            try:
                return await self._ask(parameters)
            except Pause as again:
                raise (pause if again.reason == "budget" else again) from None

    async def _ask(self, parameters: ModelRequestParameters) -> ModelResponse:
        request, messages = self.request, list(self._messages.all)
        if request.system:
            opening = [SystemPromptPart(sendable(request.system)), *messages[0].parts]
            messages[0] = ModelRequest(cast(list[ModelRequestPart], opening))
        at_most = self._prompt_tokens(messages, parameters) + REQUEST_TOKENS
        question = Question(
            request.model, messages, parameters, at_most, request.effort, shared=request.shared
        )
        reply = await batched_reply(request, question, self._messages, self.client, self.meter)
        if not reply:
            reply, _ = await self.client.ask(question, self.meter)
        self._counted_with = parameters
        return reply

    def _prompt_tokens(
        self, messages: Sequence[ModelMessage], parameters: ModelRequestParameters
    ) -> int:
        """At most: what the server counted for the last reply, and the size of what came since."""
        last = messages[-2] if len(messages) > 1 else None
        setup = self._offered + self._attached
        same_setup = self._counted_with or not self.request.conversation.altered
        if isinstance(last, ModelResponse) and last.usage.input_tokens and same_setup:
            # The reply is tokenised anew when it is sent back; hidden reasoning has only its count.
            counted = last.usage.input_tokens + last.usage.output_tokens + size_of(messages[-2:])
            return counted + (0 if parameters is self._counted_with else setup)
        hidden = sum(it.usage.output_tokens for it in messages if isinstance(it, ModelResponse))
        return setup + size_of(messages) + hidden

    async def _use(self, call: ToolCallPart) -> ToolReturnPart:
        name, guard, limit = call.tool_name, self.guard, self.max_result
        arguments = _parse(call.args_as_json_str())
        if not isinstance(arguments, dict):
            arguments = {}  # the tool then says which arguments it needs
        if name in self.served:
            use = await guarded(name, arguments, guard, self.served[name].call, limit)
        elif name not in self.request.tools or name not in _TOOLS:
            use = ToolUse(name, arguments, f"You have no tool {name}. Do without it.", "denied")
            guard.record(use)
        elif name == "WebFetch":
            use = await use_tool(WebFetch, arguments, guard, fetch, limit)
        elif name == "WebSearch":
            use = await use_tool(WebSearch, arguments, guard, self.search, limit)
        else:
            use = await use_file_tool(name, arguments, self.request.workspace, guard, limit)
        if use.images and self.sees_images:
            images = (
                BinaryContent(b64decode(it.data), media_type=it.media_type) for it in use.images
            )
            return ToolReturnPart(name, [use.result, *images], call.tool_call_id)
        return ToolReturnPart(name, use.result, call.tool_call_id)


def _prompt(request: Request, told: Mapping[str, Any] | None, mark: bool) -> list[ModelRequestPart]:
    if request.conversation.entries and not request.prompt:
        return []
    prompt = request.prompt if told is None else f"{request.prompt}\n\n{_ask_for(told)}"
    if mark and request.shared and (at := len(request.shared.text)):
        return [UserPromptPart((sendable(prompt[:at]), CachePoint(), sendable(prompt[at:])))]
    return [UserPromptPart(sendable(prompt))]


def _filled_context(reply: ModelResponse) -> bool:
    return (reply.provider_details or {}).get("finish_reason") == "model_context_window_exceeded"


def _attachment(media: Media) -> UserPromptPart:
    file = BinaryContent(b64decode(media.data), media_type=media.type)
    return UserPromptPart([sendable(media.label), file])


def _ask_for(schema: Mapping[str, Any]) -> str:
    text = json.dumps(dict(schema), ensure_ascii=False, separators=(",", ":"))
    return f"Give your final answer as JSON alone, in this schema:\n{text}"


def _answer_in(response: ModelResponse, schema: Mapping[str, Any] | None) -> Answer:
    text = text_in(response)
    data = None if schema is None else _parse(text)
    return Answer(text, data, is_cut_off(response), unfinished=unfinished(response))


def _definition(tool: type[BaseModel]) -> ToolDefinition:
    return ToolDefinition(
        name=tool.__name__,
        description=tool.__doc__,
        parameters_json_schema=schema_of(tool),
        strict=False,
    )


def _served(tool: HostedTool) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        parameters_json_schema=tool.schema,
        strict=False,
    )


def _parse(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return None


def _follows(data: Any, schema: Mapping[str, Any]) -> bool:
    return Draft202012Validator(dict(schema)).is_valid(data)
