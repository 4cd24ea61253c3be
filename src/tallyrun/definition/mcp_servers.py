"""A step's MCP servers. Their settings are never templated, and name secrets as `${VARIABLE}`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tallyrun.definition import values
from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.load_context import FileContext
from tallyrun.definition.model import Server
from tallyrun.definition.snapshot import servers_in
from tallyrun.definition.spec import ServerSpec
from tallyrun.definition.templates.text import as_text
from tallyrun.definition.tool_names import server_of
from tallyrun.definition.yaml_errors import explain
from tallyrun.definition.yaml_file import refusal
from tallyrun.errors import FileError, Problem, suggest
from tallyrun.util.secrets import is_credential

_NAME = re.compile(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*")  # a double underscore would end it
_HEADER = re.compile(r"[\w-]+", re.ASCII)
_OURS = re.compile(r"(ANTHROPIC|OPENAI|CLAUDE_CODE|TALLYRUN)_.*|AWS_BEARER_TOKEN_BEDROCK")


def server_names(stated: Mapping[str, ServerSpec] | str, tools: Iterable[str]) -> Collection[str]:
    """The servers that a step's tools may name. Those of a file are checked as it is read."""
    return set(filter(None, map(server_of, tools))) if isinstance(stated, str) else stated


def read_servers(
    ctx: FileContext, at: Location, specs: Mapping[str, ServerSpec] | str, tools: tuple[str, ...]
) -> tuple[Server, ...]:
    if isinstance(specs, str):
        with ctx.collecting(at):
            return _from_file(ctx, specs, sorted(server_names(specs, tools)))
        return ()
    used = set(map(server_of, tools))
    for name in specs:
        if not _NAME.fullmatch(name):
            remedy = "Use letters, digits, hyphens and single underscores."
            ctx.report((*at, name), f"'{name}' cannot name an MCP server.", remedy)
        elif name not in used:
            remedy = f"Add mcp__{name}__TOOL or mcp__{name}__* to the step's `tools`."
            ctx.report((*at, name), f"The agent has no tool of the server '{name}'.", remedy)
    return tuple(_server(ctx, (*at, name), name, spec) for name, spec in specs.items())


def _from_file(ctx: FileContext, target: str, names: list[str]) -> tuple[Server, ...]:
    """Only the servers whose tools the step has are read, and started."""
    path, text = ctx.load.sources.servers(target, ctx.document.path, names)
    written = servers_in(path, text)
    if not names:
        remedy = f"Add mcp__NAME__* to the step's `tools`. It has: {', '.join(written)}."
        raise DefinitionError(f"The agent has no tool of a server in {target}.", remedy)
    for name in (it for it in names if it not in written):
        raise DefinitionError(f"{target} has no server '{name}'.", suggest(name, written))
    ctx.parts |= {f"server {target} {it}": json.dumps(written[it]) for it in names}
    return tuple(_listed_server(ctx, path, text, name, written[name]) for name in names)


def _listed_server(ctx: FileContext, path: Path, text: str, name: str, written: Any) -> Server:
    line = text.partition(f'"{name}"')[0].count("\n") + 1
    given = written if isinstance(written, dict) else {}
    for key in sorted(given.keys() - ServerSpec.model_fields.keys()):
        remedy = f"A server takes {', '.join(ServerSpec.model_fields)}."
        ctx.load.warnings.append(Problem(path, line, f"'{key}' of {name} is ignored.", remedy))
    try:
        spec = ServerSpec(
            **{key: it for key, it in given.items() if key in ServerSpec.model_fields}
        )
    except ValidationError as error:
        raise refusal(path, line, *explain(error.errors()[0], ServerSpec)) from None
    command = (spec.command, *map(as_text, spec.args)) if spec.command else ()
    env, headers = ({key: as_text(it) for key, it in x.items()} for x in (spec.env, spec.headers))
    server = Server(name, command, values.environment(env), spec.url, headers)
    if mistakes := [*_wrong_shape(spec), *_wrong_texts(server)]:
        raise FileError([Problem(path, line, cause, remedy) for _, cause, remedy in mistakes])
    return server


def _server(ctx: FileContext, at: Location, name: str, spec: ServerSpec) -> Server:
    def written(key: str) -> dict[str, str]:
        given = ctx.document.as_written((*at, key), getattr(spec, key))
        return {name: str(value) for name, value in given.items()}

    args = [str(word) for word in ctx.document.as_written((*at, "args"), spec.args)]
    command = (spec.command, *args) if spec.command else ()
    server = Server(name, command, written("env"), spec.url, written("headers"))
    with ctx.collecting((*at, "env")):
        values.environment(dict(server.env))
    for place, cause, remedy in (*_wrong_shape(spec), *_wrong_texts(server)):
        ctx.report((*at, *place), cause, remedy)
    return server


def _wrong_shape(spec: ServerSpec) -> Iterator[tuple[Location, str, str]]:
    own = {"command", "args", "env"} if spec.command else {"url", "headers"}
    if not (spec.command or spec.url) or spec.model_fields_set - own - {"type"}:
        remedy = "Write `command` with optional `args` and `env`, or `url` with optional `headers`."
        yield (), "An MCP server is one command or one address.", remedy
    elif spec.url and not re.match(r"https?://|\$\{", spec.url, re.IGNORECASE):
        yield ("url",), f"'{spec.url}' is not a web address.", "Begin it with https://."
    for header in spec.headers:
        if not _HEADER.fullmatch(header):
            yield ("headers", header), f"'{header}' cannot name a header.", "Correct it."


def _holds_secret(key: str) -> bool:
    return key.lower().endswith("authorization") or is_credential(key.replace("-", "_"))


def _wrong_texts(server: Server) -> Iterator[tuple[Location, str, str]]:
    for place, text in server.texts():
        key, variables = str(place[-1]), [name for name, _ in Server.VARIABLE.findall(text)]
        if re.search(r"\{\{-?\s*\w", text):
            remedy = "Put the value in the prompt, or write ${NAME} for an environment variable."
            yield place, "An MCP server's settings are never templated.", remedy
        elif text and not variables and _holds_secret(key):
            cause = f"'{key}' looks like a secret, and every run keeps a copy of this file."
            yield place, cause, "Put it in an environment variable, and write ${NAME} here."
        for variable in filter(_OURS.fullmatch, variables):
            cause = f"{variable} is for tallyrun and its models, and is never given to a server."
            yield place, cause, "Give the server a variable of its own."
