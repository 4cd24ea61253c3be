"""How a tool that tallyrun runs itself is called: checked, allowed, run and recorded."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tallyrun.runtimes.protocol import Cached, Deny, Guard, Image, ToolUse

MAX_RESULT = 40_000  # characters


class ToolError(Exception):
    """A tool could not do what was asked. The model reads the message, and carries on."""


@dataclass(frozen=True)
class Result:
    text: str
    urls: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()


class ToolDenied(ToolError):
    """The step's rules do not allow this use of the tool."""


@dataclass(frozen=True)
class HostedTool:
    """A tool that tallyrun offers on every runtime: Bash, or one of an MCP server's.

    `call` raises ToolError for the model to read, and CallFailed if the tool cannot go on.
    """

    name: str
    description: str
    schema: dict[str, Any]
    call: Callable[[Mapping[str, Any]], Awaitable[Result]]


Arguments = TypeVar("Arguments", bound=BaseModel)


def schema_of(tool: type[BaseModel]) -> dict[str, Any]:
    """A tool's arguments for the model, in as few tokens as possible."""
    schema = tool.model_json_schema()
    fields = {
        name: {key: about[key] for key in ("type", "enum", "description") if key in about}
        for name, about in schema["properties"].items()
    }
    return {"type": "object", "properties": fields, "required": schema["required"]}


async def use_tool(
    kind: type[Arguments],
    arguments: Mapping[str, Any],
    guard: Guard,
    run: Callable[[Arguments], Awaitable[Result]],
    limit: int,
) -> ToolUse:
    """Call the tool whose name and arguments are those of the class `kind`."""
    name = kind.__name__
    try:
        checked = kind.model_validate(arguments)
    except ValidationError as error:
        wrong = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        use = ToolUse(name, arguments, f"Wrong arguments. {wrong}", "error")
        guard.record(use)
        return use
    return await guarded(name, arguments, guard, lambda _: run(checked), limit)


async def guarded(
    name: str,
    arguments: Mapping[str, Any],
    guard: Guard,
    run: Callable[[Mapping[str, Any]], Awaitable[Result]],
    limit: int,
) -> ToolUse:
    match await guard.check_tool_call(name, arguments):
        case Deny(reason):
            return ToolUse(name, arguments, reason, "denied")
        case Cached(text):
            return ToolUse(name, arguments, text)
    try:
        result = await run(arguments)
        use = ToolUse(name, arguments, fit(result.text, limit), "ok", result.urls, result.images)
    except ToolError as error:
        denied = isinstance(error, ToolDenied)
        use = ToolUse(name, arguments, fit(str(error), limit), "denied" if denied else "error")
    try:
        await guard.keep_files()
    finally:
        guard.record(use)
    return use


def fit(text: str, limit: int) -> str:
    if len(text) > limit:
        text = f"{text[:limit]}\n[Cut off after {limit:,} characters.]"
    return sendable(text)


def sendable(text: str) -> str:
    """Without lone surrogates, which a file's name may hold and no request can."""
    return text.encode(errors="replace").decode()
