"""The sandbox on Linux: new namespaces, into which only what is allowed is mounted."""

import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tallyrun.errors import StepFailed
from tallyrun.sandbox.files import Access, View

OWN_ERROR = "bwrap: "

_TMP = Path("/tmp")
_MOST_WORDS = 8700  # bubblewrap takes 9,000 arguments, with those of the command
# A new session keeps a command from typing into the user's terminal.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent")
_DEVICES = ("--dev", "/dev", "--proc", "/proc")


def problem() -> str | None:
    if not (program := shutil.which("bwrap")):
        return "Install bubblewrap (`sudo apt install bubblewrap`)."
    if said := _trial(program):
        return (
            f"bubblewrap cannot start ({said}). Allow it unprivileged user namespaces: on Ubuntu "
            "with an AppArmor profile, and in a container with `--privileged`."
        )
    return None


def temporary(view: View) -> str:
    return str(_TMP)


def command(view: View, network: bool) -> list[str]:
    """The arguments to put before a command."""
    sharing = ["--share-net"] if network else []
    program = shutil.which("bwrap") or "bwrap"
    mounts = [str(word) for mount in _mounts(view) for word in mount]
    if len(mounts) > _MOST_WORDS:
        hidden = (path.parent for path, it in view.rules.items() if it is Access.NONE)
        folder = max(Counter(hidden).items(), key=lambda it: it[1], default=[view.workspace])[0]
        raise StepFailed(
            f"The sandbox can hide about {_MOST_WORDS // 3:,} secret files, and there are more, "
            f"most of all in {folder}. Move them out of the workspace, or allow their folder "
            "with `sandbox: {read: [...]}`."
        )
    return [program, *_ISOLATION, *sharing, *mounts, "--chdir", str(view.workspace), "--"]


def _mounts(view: View) -> Iterator[tuple[str | Path, ...]]:
    yield _DEVICES
    yield "--bind", view.temporary, _TMP
    # The mount points below /tmp must not lie where an earlier command could have left links.
    in_tmp = (it for it in (*view.rules, *view.links) if _TMP in it.parent.parents)
    empty = list(dict.fromkeys(Path(*it.parts[:3]) for it in in_tmp))
    empty = [it for it in empty if view.access(it) is Access.NONE]
    yield from (("--tmpfs", it) for it in empty)
    if view.access(home := Path.home().resolve()) is Access.NONE:
        yield "--dir", home
    for path, access in view.rules.items():
        if access is not Access.NONE:
            yield "--bind" if access is Access.WRITE else "--ro-bind", path, path
        elif os.path.isdir(path):  # noqa: PTH112
            empty.append(path)
            yield "--tmpfs", path
        else:
            yield "--ro-bind", os.devnull, path
    for path, copy in view.replaced.items():
        yield "--ro-bind", copy, path
    for link, target in view.links.items():
        if view.access(link) is Access.NONE:
            yield "--symlink", target, link
    # Otherwise a write there would seem to work, and be lost.
    yield from (("--remount-ro", it) for it in (*empty, Path("/")))


@cache
def _trial(program: str) -> str:
    words = [program, *_ISOLATION, "--ro-bind", "/", "/", *_DEVICES, "/bin/sh", "-c", ":"]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""
