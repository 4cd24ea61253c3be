"""The project's rules for reviewers, read from a commit so that a change cannot write its own."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from tallyrun.engine.context import context
from tallyrun.engine.workspace.git import Git
from tallyrun.library.coding.parts import visible
from tallyrun.library.coding.planning import IMPORT, MAX_RULES, RULES, note_if_garbled
from tallyrun.util.secret_files import is_secret
from tallyrun.util.text import listed

_NAMES = ("REVIEW.md", *RULES)
_LINK = "120000"


async def at(git: Git, commit: str, changed: Iterable[str]) -> str:
    """Those in the folders of the changed files, from the top down, with what they import."""
    entries = (it.split("\t", 1) for it in await git.names("ls-tree", "-r", "--long", commit))
    files = {path: about.split() for about, path in entries}
    folders = {folder for path in changed for folder in Path(path).parents}
    ordered = sorted(folders, key=lambda it: (len(it.parts), it))
    queue = [str(folder / name) for folder in ordered for name in _NAMES]
    texts: dict[str, str] = {}  # a text's first name, as one file is often a copy of the other
    seen, left_out = set(), []
    for path in queue:  # it grows as links and imports are found
        mode, kind, blob, size = files.get(path, [""] * 4)
        if kind != "blob" or path in seen or is_secret(Path(path)):
            continue
        seen.add(path)
        if int(size) + sum(map(len, texts)) > MAX_RULES:
            left_out.append(path)
            continue
        text = (await git("cat-file", "blob", blob)).removeprefix("\ufeff").replace("\r\n", "\n")
        named = [text] if mode == _LINK else IMPORT.findall(text)
        queue += [posixpath.normpath(Path(path).parent / name) for name in named]
        if mode != _LINK and text.strip():
            texts.setdefault(text.strip(), path)
            note_if_garbled(visible(path), text)
    if left_out:
        context().remark(f"The rules are over 100 KB, so reviewers lack {listed(left_out)}.")
    quoted = (f'<rules from="{visible(path)}">\n{text}\n</rules>' for text, path in texts.items())
    return "\n".join(quoted)
