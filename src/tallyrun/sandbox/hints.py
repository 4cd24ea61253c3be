"""Inferring from a command's output what the sandbox blocked.

The system does not report that. A hidden file is simply missing, so this reads the errors that
programs print, and checks them against what exists outside.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from tallyrun.sandbox.files import Access, View
from tallyrun.util import processes

_MOST = 5  # paths or names of each kind
_EXAMINED = 200_000  # characters, from the end of each stream

_CANNOT_WRITE = re.compile(
    r"read-only file system|EROFS|not permitted|can(not|'t) (create|touch)", re.IGNORECASE
)
_CANNOT_READ = re.compile(
    r"no such file|not found|denied|not permitted|ENOENT|EACCES|can(not|'t) (open|find|cd)"
    r"|nonexistent|does not exist",
    re.IGNORECASE,
)
_NO_NETWORK = re.compile(
    r"failure in name resolution|name or service not known|could(n't| not) resolve|nodename nor"
    r"|network is unreachable|ENETUNREACH|EAI_AGAIN|\bENOTFOUND\b|dns error|dial tcp"
    r"|connection refused|ECONNREFUSED|could(n't| not) connect to server",
    re.IGNORECASE,
)
_PATH = re.compile(r"""['"‘`]([^'"’`\n]{1,1000})['"’`]|([^\s:,;'"‘’`()\[\]]{1,1000})""")
_NAME = re.compile(r"\b[A-Z][A-Z0-9_]{3,}\b")
_SET_BY_SHELLS = {"OLDPWD", "SHLVL"}


def hint(
    argv: Sequence[str],
    done: processes.Finished,
    view: View,
    variables: Mapping[str, str],
    network: bool,
) -> str:
    """A sentence for the command's reader. Empty if nothing points to the sandbox."""
    output = f"{done.stdout[-_EXAMINED:]}\n{done.stderr[-_EXAMINED:]}"
    wanted: dict[str, object] = {}
    if not network and _NO_NETWORK.search(output):
        wanted["network"] = True
    write = _paths(output, _CANNOT_WRITE, view, Access.WRITE)
    read = [it for it in _paths(output, _CANNOT_READ, view, Access.READ) if it not in write]
    mentioned = _NAME.findall(f"{' '.join(argv)} {output}") if done.status else []
    withheld = os.environ.keys() - variables.keys() - _SET_BY_SHELLS
    names = list(dict.fromkeys(it for it in mentioned if it in withheld))[:_MOST]
    wanted |= {key: it for key, it in (("read", read), ("write", write), ("env", names)) if it}
    if not wanted:
        return ""
    return (
        "The sandbox seems to have stopped this command. The user can allow what it needs "
        f"with `sandbox: {json.dumps(wanted, ensure_ascii=False)}`."
    )


def _paths(output: str, error: re.Pattern[str], view: View, needed: Access) -> list[str]:
    lines = islice((it[:2000] for it in output.splitlines() if error.search(it)), 50)
    words = dict.fromkeys(quoted or bare for it in lines for quoted, bare in _PATH.findall(it))
    return list(dict.fromkeys(map(str, _withheld(list(words)[:500], view, needed))))[:_MOST]


def _withheld(words: list[str], view: View, needed: Access) -> Iterator[Path]:
    for word in words:
        if "\0" in word or not ("/" in word or os.path.lexists(view.workspace / word)):
            continue
        path = Path(os.path.realpath(view.workspace / word))
        if needed is Access.WRITE and not os.path.exists(path):  # noqa: PTH110
            path = path.parent
        is_program = os.path.isfile(path) and os.access(path, os.X_OK)  # noqa: PTH113
        lacking = view.access(path) not in (needed, Access.WRITE)
        if needed is Access.WRITE and is_program:  # the one that prints the error
            continue
        if lacking and os.path.exists(path) and path.parts[1:2] not in ((), ("dev",), ("proc",)):  # noqa: PTH110
            yield path
