"""Putting environment variables into a server's settings, and keeping them out of its words."""

import json
import os
import re
from dataclasses import replace
from urllib.parse import quote

from tallyrun.definition.model import Server
from tallyrun.runtimes.protocol import CallFailed

# All that a server inherits.
COMMON = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER")
SHORTEST_SECRET = 6  # hiding a port or a `true` would garble results


def secrets(server: Server) -> dict[str, str]:
    """The variables that it names, any of which may be a secret."""
    names = {name for _, text in server.texts() for name, _ in Server.VARIABLE.findall(text)}
    return {name: os.environ[name] for name in names - set(COMMON) if name in os.environ}


def filled(server: Server) -> Server:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if (given := os.environ.get(name) or default) is None:
            raise CallFailed(
                f"The MCP server '{server.name}' needs the environment variable {name}. "
                "Set it, then resume."
            )
        return given

    def fill(text: str) -> str:
        return Server.VARIABLE.sub(value, text)

    return replace(
        server,
        command=tuple(map(fill, server.command)),
        env={name: fill(text) for name, text in server.env.items()},
        url=fill(server.url),
        headers={name: fill(text).strip() for name, text in server.headers.items()},
    )


def hide(server: Server, text: str) -> str:
    """The text, with each variable's name in the place of its value."""
    for name, value in sorted(secrets(server).items(), key=lambda pair: -len(pair[1])):
        if len(value := value.strip()) >= SHORTEST_SECRET:
            for form in (value, json.dumps(value)[1:-1], quote(value, safe="")):
                text = text.replace(form, f"${{{name}}}")
    return text
