"""One agent call: ask the model, run the tools that it calls, and ask again until it answers."""

import base64
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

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
    TextPart,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_core import from_json

from tallyrun.documents.media import Media
from tallyrun.runtimes.api.client import Client, Question, native_output, text_in
from tallyrun.runtimes.api.errors import unfinished
from tallyrun.runtimes.api.web import WebFetch, WebSearch, fetch
from tallyrun.runtimes.protocol import Answer, Guard, Meter, Request, ToolUse
from tallyrun.runtimes.tools.execute import HostedTool, Result, guarded, sendable, use_tool
from tallyrun.runtimes.tools.files import FILE_TOOLS, use_file_tool

# No token is shorter than a byte, so bytes bound text. These bound what servers add to it.
REQUEST_TOKENS = 1000  # a chat template, and the instructions on calling tools
PART_TOKENS = 50  # roles, and the ids of tool calls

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
    _messages: list[ModelMessage] = field(default_factory=list)
    _tokens: int = 0  # an upper bound for the conversation so far

    async def run(self, attached: Sequence[Media] = ()) -> Answer:
        request, schema = self.request, self.request.schema
        enforced = schema is not None and self.client.enforces(request.model.id, schema)
        # A grammar leaves no way to call a tool, and a small model that is told a schema calls
        # none either. So with a grammar the schema waits until the tools are done with.
        waiting = schema if enforced and self.client.by_grammar and request.tools else None
        told = None if waiting or (enforced and not self.client.by_grammar) else schema
        new = _opening(request, told, self.client.marks_cache)
        new += map(_attachment, attached)
        self._tokens += sum(it.tokens for it in attached)
        parameters = self._offer(request.tools, schema if enforced and not waiting else None)
        answered = False
        if request.shared:
            await request.shared.wait()
        while True:
            if notice := self.guard.turn():
                new.append(UserPromptPart(notice))
            if waiting and (answered or notice):  # after a notice there may be no further turn
                new.append(UserPromptPart(_ask_for(waiting)))
                parameters, waiting = self._offer((), waiting), None
            response = await self._ask(new, parameters)
            answer = _answer_in(response, schema)
            if response.tool_calls and not answer.cut_off:
                new = [await self._use(call) for call in response.tool_calls]
            elif waiting and (answer.cut_off or not _follows(answer.data, waiting)):
                # Only its text is kept: a server refuses a tool call that got no result.
                self._messages[-1] = ModelResponse([TextPart(answer.text or "...")])
                new, answered = [], True
            else:
                return answer

    def _offer(
        self, tools: tuple[str, ...], schema: Mapping[str, Any] | None
    ) -> ModelRequestParameters:
        output = ModelRequestParameters() if schema is None else native_output(schema)
        offered = [_definition(_TOOLS[name]) for name in dict.fromkeys(tools) if name in _TOOLS]
        offered += [_served(tool) for tool in self.served.values() if tools]
        described = [(tool.name, tool.description, tool.parameters_json_schema) for tool in offered]
        self._tokens += len(json.dumps([described, dict(schema or {})]))
        return replace(output, function_tools=offered)

    async def _ask(
        self, new: list[ModelRequestPart], parameters: ModelRequestParameters
    ) -> ModelResponse:
        self._messages.append(ModelRequest(new))
        at_most = self._tokens + _bytes(new) + REQUEST_TOKENS
        model, effort, shared = self.request.model, self.request.effort, self.request.shared
        question = Question(model, self._messages, parameters, at_most, effort, shared=shared)
        response, usage = await self.client.ask(question, self.meter)
        self._messages.append(response)
        # The reply is tokenised anew when it is sent back; hidden reasoning has only its count.
        self._tokens = usage.prompt + usage.output + _bytes(response.parts)
        return response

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
        return ToolReturnPart(name, use.result, call.tool_call_id)


def _opening(
    request: Request, told: Mapping[str, Any] | None, mark: bool
) -> list[ModelRequestPart]:
    prompt = request.prompt if told is None else f"{request.prompt}\n\n{_ask_for(told)}"
    system = [SystemPromptPart(sendable(request.system))] if request.system else []
    if mark and request.shared and (at := len(request.shared.text)):
        blocks = sendable(prompt[:at]), CachePoint(), sendable(prompt[at:])
        return [*system, UserPromptPart(blocks)]
    return [*system, UserPromptPart(sendable(prompt))]


def _attachment(media: Media) -> UserPromptPart:
    file = BinaryContent(base64.b64decode(media.data), media_type=media.type)
    return UserPromptPart([sendable(media.label), file])


def _ask_for(schema: Mapping[str, Any]) -> str:
    text = json.dumps(dict(schema), ensure_ascii=False, separators=(",", ":"))
    return f"Give your final answer as JSON alone, in this schema:\n{text}"


def _answer_in(response: ModelResponse, schema: Mapping[str, Any] | None) -> Answer:
    text = text_in(response)
    data = None if schema is None else _parse(text)
    return Answer(text, data, response.finish_reason == "length", unfinished=unfinished(response))


def _definition(tool: type[BaseModel]) -> ToolDefinition:
    """A tool's definition for the model, in as few tokens as possible."""
    schema = tool.model_json_schema()
    fields = {
        name: {key: about[key] for key in ("type", "enum", "description") if key in about}
        for name, about in schema["properties"].items()
    }
    arguments = {"type": "object", "properties": fields, "required": schema["required"]}
    return ToolDefinition(
        name=tool.__name__, description=tool.__doc__, parameters_json_schema=arguments, strict=False
    )


def _served(tool: HostedTool) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        parameters_json_schema=tool.schema,
        strict=False,
    )


def _bytes(parts: Sequence[Any]) -> int:
    texts = (
        part.tool_name + part.args_as_json_str()
        if isinstance(part, ToolCallPart)
        else _words(getattr(part, "content", ""))
        for part in parts
    )
    return sum(len(text.encode(errors="replace")) + PART_TOKENS for text in texts)


def _words(content: Any) -> str:
    """An attachment is counted by its pages, not by its bytes."""
    pieces = content if isinstance(content, list | tuple) else [content]
    return "".join(str(it) for it in pieces if not isinstance(it, BinaryContent))


def _parse(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return None


def _follows(data: Any, schema: Mapping[str, Any]) -> bool:
    return Draft202012Validator(dict(schema)).is_valid(data)
