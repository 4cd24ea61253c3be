"""As root, runs a command as the user `nobody`, with no capabilities.

    .venv/bin/python scripts/unprivileged.py scripts/isolated pytest tests/safety

The clone or its Python may lie in a folder that only its owner can enter, such as /root. No
permission is changed for that. In a private mount namespace, an empty folder covers the closed one,
and only the clone and Python are mounted there again.
"""

import os
import pwd
import stat
import sys
from pathlib import Path

CLONE = Path(__file__).resolve().parents[1]


def outermost_closed_folder(path: Path) -> Path | None:
    return next((it for it in reversed(path.parents) if not it.stat().st_mode & stat.S_IXOTH), None)


def mounts() -> list[str]:
    # The clone's entries go one by one, as its own folder may be the closed one.
    needed = [*CLONE.iterdir(), Path(sys.base_prefix)]
    hidden = {
        it: folder for it in needed if it.exists() and (folder := outermost_closed_folder(it))
    }
    words = [word for folder in set(hidden.values()) for word in ("--tmpfs", str(folder))]
    for path in hidden:
        words += ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]
    return words


user = pwd.getpwnam("nobody")
namespace = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", *mounts(), "--cap-add", "ALL"]
identity = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
setpriv = ["setpriv", *identity, "--inh-caps=-all", "--ambient-caps=-all"]
os.environ.pop("TMPDIR", None)  # root's own may be closed too
os.execvp("bwrap", [*namespace, *setpriv, *sys.argv[1:]])
