"""Putting environment variables into a server's settings, and masking them in its output."""

import os
from dataclasses import replace

from tallyrun.definition.model import Server
from tallyrun.errors import UsageError
from tallyrun.util.secrets import HOW_TO_SET, Mask, is_credential, is_path

# All that a server inherits.
COMMON = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER")
SHORTEST_SECRET = 6  # hiding a port or a `true` would garble results


def secrets(server: Server) -> dict[str, str]:
    """The variables that it names, any of which may be a secret."""
    names = {name for _, text in server.texts() for name, _ in Server.VARIABLE.findall(text)}
    return {name: os.environ[name] for name in names - set(COMMON) if name in os.environ}


def require(server: Server) -> None:
    """Raise UsageError unless each variable that has no default is set."""
    for _, text in server.texts():
        for found in Server.VARIABLE.finditer(text):
            if found[2] is None and not os.environ.get(found[1]):
                raise UsageError(
                    f"The MCP server '{server.name}' needs the environment variable {found[1]}. "
                    f"{HOW_TO_SET.format(found[1])}"
                )


def filled(server: Server) -> Server:
    require(server)

    def fill(text: str) -> str:
        return Server.VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[2], text)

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
        if not is_path(value) and (is_credential(name) or len(value.strip()) >= SHORTEST_SECRET)
    )
