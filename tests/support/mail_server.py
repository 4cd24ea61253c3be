"""An MCP server whose one tool has an effect that can be counted: a line in the given file."""

import sys
from pathlib import Path

if __name__ == "__main__":
    from mcp.server import MCPServer

    server = MCPServer("mail")

    @server.tool()
    def send(subject: str) -> str:
        """Send a mail."""
        with Path(sys.argv[1]).open("a", encoding="utf-8") as outbox:
            outbox.write(f"{subject}\n")
        return f"Sent: {subject}"

    server.run()
