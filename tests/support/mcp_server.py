"""A small MCP server: on standard input and output, or over HTTP on an inherited socket."""

import json
import os
import signal
import sys
import time
from pathlib import Path

from mcp.server import MCPServer

server = MCPServer("tracker")


@server.tool()
def find(title: str) -> str:
    """Find a ticket."""
    return f"Ticket 7: {title}"


@server.tool()
def variables() -> str:
    return json.dumps(dict(os.environ))


@server.tool()
def flood() -> str:
    return "한 " * 500_000


@server.tool()
def erase() -> str:
    Path("erased").touch()
    return "Erased."


@server.tool()
def crash() -> str:
    print("out of tickets", file=sys.stderr, flush=True)
    os._exit(1)


@server.tool()
def hang() -> str:
    Path("hanging").touch()
    time.sleep(600)


def over_http(descriptor):
    import uvicorn

    app = server.streamable_http_app()

    async def checked(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", b"Bearer tr-secret-1") in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body"})

    uvicorn.run(checked, fd=descriptor, log_level="critical")


if __name__ == "__main__":
    if sys.argv[1:]:
        over_http(int(sys.argv[1]))
    else:  # as stubborn as a server can be
        Path("server.pid").write_text(str(os.getpid()))
        Path("server.token").write_text(os.environ.get("TOKEN", "")[::-1])
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        server.run()
        time.sleep(600)
