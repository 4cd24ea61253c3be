"""An MCP server whose one tool has an effect that can be counted: a line in the given file."""

import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path


def make(outbox):
    from mcp.server import MCPServer

    server = MCPServer("mail", log_level="CRITICAL")

    @server.tool()
    def send(subject: str) -> str:
        """Send a mail."""
        with Path(outbox).open("a", encoding="utf-8") as file:
            file.write(f"{subject}\n")
        return f"Sent: {subject}"

    return server


@contextmanager
def over_http(outbox):
    """Serve from this process, which saves starting one for each agent call. Gives the URL."""
    import uvicorn

    app = make(outbox).streamable_http_app()
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    make(sys.argv[1]).run()
