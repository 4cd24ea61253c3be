"""One agent call: ask the model, run the tools that it calls, and ask again until it answers."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from jsonschema import Draft202012Validator
from pydantic import BaseModel
from pydantic_ai import (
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

from tallyrun.runtimes.api.client import Client, Question
from tallyrun.runtimes.api.schemas import native_output
from tallyrun.runtimes.api.web import WebFetch, WebSearch, fetch
from tallyrun.runtimes.files import FILE_TOOLS, use_file_tool
from tallyrun.runtimes.protocol import Answer, Guard, Meter, Request, ToolUse
from tallyrun.runtimes.tools import Result, use_tool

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
    _messages: list[ModelMessage] = field(default_factory=list)
    _tokens: int = 0  # at most, in the conversation so far

    async def run(self) -> Answer:
        schema = self.request.schema
        enforced = schema is not None and self.client.enforces(self.request.model.id, schema)
        # A grammar leaves no way to call a tool, and the model never sees it. So the model is told
        # the schema, and held to it only once it has done with its tools.
        by_grammar = enforced and self.client.by_grammar
        later = by_grammar and bool(self.request.tools)
        opening = self._opening(tell_schema=by_grammar or not enforced)
        answer = await self._work(opening, self.request.tools, enforced and not later)
        if later and not answer.cut_off and not _follows(answer.data, schema or {}):
            closing = UserPromptPart("Now give your answer as that JSON, and nothing else.")
            return await self._work([closing], (), enforce=True)
        return answer

    def _opening(self, *, tell_schema: bool) -> list[ModelRequestPart]:
        system, prompt, schema = self.request.system, self.request.prompt, self.request.schema
        if schema is not None and tell_schema:
            prompt += f"\n\nGive your final answer as JSON alone, in this schema:\n{_json(schema)}"
        parts: list[ModelRequestPart] = [SystemPromptPart(_valid(system))] if system else []
        return [*parts, UserPromptPart(_valid(prompt))]

    async def _work(
        self, new: list[ModelRequestPart], tools: tuple[str, ...], enforce: bool
    ) -> Answer:
        parameters = _parameters(tools, self.request.schema if enforce else None)
        self._tokens += _size(parameters)
        while True:
            response = await self._ask(new, parameters)
            cut_off = response.finish_reason == "length"
            if cut_off or not response.tool_calls:
                text = "".join(p.content for p in response.parts if isinstance(p, TextPart))
                data = None if self.request.schema is None else _parse(text)
                return Answer(text, data, cut_off)
            new = [await self._answer(call, tools) for call in response.tool_calls]

    async def _ask(
        self, new: list[ModelRequestPart], parameters: ModelRequestParameters
    ) -> ModelResponse:
        if notice := self.guard.turn():
            new = [*new, UserPromptPart(notice)]
        self._messages.append(ModelRequest(new))
        at_most = self._tokens + _bytes(new) + REQUEST_TOKENS
        model, effort = self.request.model, self.request.effort
        question = Question(model, self._messages, parameters, at_most, effort)
        response, usage = await self.client.ask(question, self.meter)
        self._messages.append(response)
        # The reply is tokenised anew when it is sent back; hidden reasoning has only its count.
        self._tokens = usage.prompt + usage.output + _bytes(response.parts)
        return response

    async def _answer(self, call: ToolCallPart, tools: tuple[str, ...]) -> ToolReturnPart:
        name, guard, limit = call.tool_name, self.guard, self.max_result
        arguments = _parse(call.args_as_json_str())
        if not isinstance(arguments, dict):
            arguments = {}  # the tool then says which arguments it needs
        if name not in tools:
            use = ToolUse(name, arguments, f"You have no tool {name}. Do without it.", "denied")
            guard.record(use)
        elif name == "WebFetch":
            use = await use_tool(WebFetch, arguments, guard, fetch, limit)
        elif name == "WebSearch":
            use = await use_tool(WebSearch, arguments, guard, self.search, limit)
        else:
            use = await use_file_tool(name, arguments, self.request.workspace, guard, limit)
        return ToolReturnPart(name, use.result, call.tool_call_id)


def _parameters(tools: tuple[str, ...], schema: Mapping[str, Any] | None) -> ModelRequestParameters:
    offered = [_definition(_TOOLS[name]) for name in dict.fromkeys(tools)]
    parameters = ModelRequestParameters() if schema is None else native_output(schema)
    return replace(parameters, function_tools=offered)


def _definition(tool: type[BaseModel]) -> ToolDefinition:
    """A tool as the model is told of it, in as few tokens as will do."""
    schema = tool.model_json_schema()
    fields = {
        name: {key: about[key] for key in ("type", "enum", "description") if key in about}
        for name, about in schema["properties"].items()
    }
    arguments = {"type": "object", "properties": fields, "required": schema["required"]}
    return ToolDefinition(
        name=tool.__name__, description=tool.__doc__, parameters_json_schema=arguments, strict=False
    )


def _size(parameters: ModelRequestParameters) -> int:
    tools = [(t.name, t.description, t.parameters_json_schema) for t in parameters.function_tools]
    schema = parameters.output_object and parameters.output_object.json_schema
    return len(json.dumps([tools, schema]))


def _bytes(parts: Sequence[Any]) -> int:
    texts = (
        part.tool_name + part.args_as_json_str()
        if isinstance(part, ToolCallPart)
        else str(getattr(part, "content", ""))
        for part in parts
    )
    return sum(len(text.encode(errors="replace")) + PART_TOKENS for text in texts)


def _valid(text: str) -> str:
    """Without lone surrogates, which no request can carry."""
    return text.encode(errors="replace").decode()


def _json(schema: Mapping[str, Any]) -> str:
    return json.dumps(dict(schema), ensure_ascii=False, separators=(",", ":"))


def _parse(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return None


def _follows(data: Any, schema: Mapping[str, Any]) -> bool:
    return Draft202012Validator(dict(schema)).is_valid(data)
