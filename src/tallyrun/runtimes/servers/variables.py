"""Putting environment variables into a server's settings, and keeping them out of its words."""

import os
import re
from dataclasses import replace

from tallyrun.definition.model import Server
from tallyrun.runtimes.protocol import CallFailed
from tallyrun.secrets import Mask, is_credential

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


def mask_for(server: Server) -> Mask:
    return Mask(
        (name, value)
        for name, value in secrets(server).items()
        if is_credential(name) or len(value.strip()) >= SHORTEST_SECRET
    )
