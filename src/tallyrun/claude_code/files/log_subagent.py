"""A SubagentStart and SubagentStop hook: adds a row to the project's subagent_log.csv."""

import csv
import fcntl
import json
import sys
from datetime import datetime
from pathlib import Path

LOG = Path(__file__).resolve().parents[2] / "subagent_log.csv"


def cell(text: str) -> str:
    """A spreadsheet would take some beginnings for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def main() -> None:
    given = json.loads(sys.stdin.buffer.read())
    if not given.get("agent_type"):  # one of Claude Code's own helpers
        return
    row = {
        "time": datetime.now().astimezone().isoformat(timespec="milliseconds"),
        "event": "start" if given["hook_event_name"] == "SubagentStart" else "stop",
        "agent": cell(given["agent_type"]),
        "agent_id": cell(given["agent_id"]),
        "session": cell(given["session_id"]),
    }
    with LOG.open("a", encoding="utf-8", newline="") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # agents start side by side
        writer = csv.DictWriter(file, list(row))
        if not LOG.stat().st_size:
            writer.writeheader()
        writer.writerow(row)


if __name__ == "__main__":
    main()
