"""Finding the CLI."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tallyrun.errors import UsageError
from tallyrun.util import processes

# The limits depend on options that an older CLI may silently ignore.
OLDEST = (2, 1, 358)


@dataclass(frozen=True)
class Cli:
    path: Path
    version: str


def find_cli() -> Cli:
    """CLAUDE_BIN, else the SDK's own, else `claude` on PATH. UsageError if missing or too old."""
    path, bundled = _locate(), _bundled()
    version = _version(path)
    if tuple(map(int, version.split("."))) < OLDEST:
        other = ", or unset CLAUDE_BIN to use the bundled copy" if bundled else ""
        remedy = "Upgrade claude-agent-sdk" if path == bundled else f"Run `claude update`{other}"
        raise UsageError(
            f"{path} is Claude Code {version}, and tallyrun needs {'.'.join(map(str, OLDEST))} or "
            f"later. {remedy}."
        )
    return Cli(path, version)


def _locate() -> Path:
    named = os.environ.get("CLAUDE_BIN")
    if not named and (bundled := _bundled()):  # some builds of the SDK come without it
        return bundled
    if found := shutil.which(Path(named or "claude").expanduser()):
        return Path(found).absolute()
    if named:
        raise UsageError(f"CLAUDE_BIN is {named}, which is not a program. Correct it or unset it.")
    raise UsageError(
        "Claude Code is not installed. Install it (https://code.claude.com/docs/en/setup), set "
        "CLAUDE_BIN to its path, or use `--runtime local`."
    )


def _bundled() -> Path | None:
    sdk = find_spec("claude_agent_sdk")  # without importing it
    path = Path(sdk.origin).parent / "_bundled" / "claude" if sdk and sdk.origin else None
    return path if path and path.is_file() else None


def _version(path: Path) -> str:
    remedy = "Install Claude Code again, or set CLAUDE_BIN to a copy that works."
    try:
        printed = subprocess.run(
            [path, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=processes.environment(),
            timeout=20,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"Cannot run {path}: {error}. {remedy}") from None
    if version := re.search(r"\d+\.\d+\.\d+", printed):
        return version[0]
    raise UsageError(f"`{path} --version` printed no version. {remedy}")
