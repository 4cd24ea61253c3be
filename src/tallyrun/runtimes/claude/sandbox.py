"""The CLI's sandbox for Bash: whether it works here, and what it hides."""

import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tallyrun.runtimes.claude.connection import config_folder
from tallyrun.runtimes.protocol import Request

_CREDENTIALS = (  # in the home folder
    ".aws .azure .claude.json .config/gcloud .config/gh .docker .git-credentials .gnupg .kube "
    ".netrc .npmrc .pgpass .pypirc .ssh"
)
_TRIAL = "--ro-bind / / --dev /dev --unshare-user --unshare-net --unshare-pid --proc /proc true"


def sandbox_problem() -> str | None:
    """Why Bash cannot be sandboxed here, with the remedy. None if it can."""
    if sys.platform == "darwin":
        return None if shutil.which("sandbox-exec") else "Add /usr/bin to PATH, for sandbox-exec."
    if not (shutil.which("bwrap") and shutil.which("socat")):
        return "Install bubblewrap and socat (`sudo apt install bubblewrap socat`)."
    trial = subprocess.run(["bwrap", *_TRIAL.split()], capture_output=True)
    if trial.returncode:
        return (
            f"bubblewrap cannot start ({trial.stderr.decode(errors='replace').strip()}). "
            "Allow it unprivileged user namespaces."
        )
    return None


def sandbox_settings(request: Request, secrets: Iterable[str], *, any_command: bool) -> Any:
    """No network, writes only in the workspace, and no way to ask for more."""
    workspace = request.workspace.resolve()
    hidden = _existing(
        *request.private,
        *(Path.home() / name for name in _CREDENTIALS.split()),
        *(config_folder() / name for name in (".credentials.json", "settings.json", "projects")),
    )
    # A worktree may lie in a hidden folder: tallyrun's own.
    inside_hidden = any(path in workspace.parents for path in hidden)
    private_inside = [path for path in hidden if workspace in path.parents]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": any_command,
        "filesystem": {
            "denyRead": list(map(str, hidden)),
            "allowRead": [str(workspace)] if inside_hidden else [],
            "denyWrite": list(map(str, [*_git_folders(workspace), *private_inside])),
        },
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in secrets]},
    }


@contextmanager
def tidied(workspace: Path) -> Iterator[None]:
    """Remove the empty folders that the sandbox makes in the workspace, unless they were there."""
    litter = workspace / ".claude" / ".cc-writes"
    absent = [folder for folder in (litter, litter.parent) if not folder.exists()]
    try:
        yield
    finally:
        for folder in absent:
            with suppress(OSError):
                folder.rmdir()


def _git_folders(workspace: Path) -> list[Path]:
    """`.git`, and for a worktree the repository's own, which the CLI would leave writable."""
    link = workspace / ".git"
    if not link.is_file():
        return _existing(link)
    own = workspace / link.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    return _existing(link, own, *([own.parent.parent] if own.parent.name == "worktrees" else []))


def _existing(*paths: Path) -> list[Path]:
    return sorted({path.resolve() for path in paths if path.exists()})
