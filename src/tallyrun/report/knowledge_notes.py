"""The findings as Markdown notes, one for each topic."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from tallyrun.errors import UsageError
from tallyrun.store import knowledge
from tallyrun.store.database import Store
from tallyrun.util.files import write_atomically
from tallyrun.util.text import file_stem

_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~$]|^[-+]|(?<=\d)[.)](?= )")


@dataclass(frozen=True)
class Export:
    written: list[Path] = field(default_factory=list)
    left: list[Path] = field(default_factory=list)  # not overwritten: not ours, or edited


def export(store: Store, folder: Path) -> Export:
    done = Export()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for topic, found in groupby(knowledge.everything(store), lambda it: it.topic):
            file = folder / _name(topic)
            if os.path.lexists(file) and not _is_unedited(file):
                done.left.append(file)
            else:
                text = _with_checksum(_note(topic, found))
                write_atomically(file, text.encode())  # half a note would look edited
                done.written.append(file)
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from None
    return done


def _name(topic: str) -> str:
    """Topics such as C and C++ must not share a file."""
    stem = file_stem(topic) or "findings"
    plain = not topic or stem == topic != "findings"
    return f"{stem}.md" if plain else f"{stem}-{sha256(topic.encode()).hexdigest()[:6]}.md"


def _note(topic: str, found: Iterable[knowledge.Finding]) -> str:
    lines = [f"# {_text(topic) or 'Findings'}"]
    for date, those in groupby(found, lambda it: it.last):
        lines += ["", f"## {date}", ""]
        for it in those:
            lines.append(f"- {_text(it.text)}")
            lines += [f"  - First found on {it.first}"] * (it.first != it.last)
            lines += [f"  - In other words: {_text(text)}" for text in it.wordings]
            lines += [f"  - {_source(source)}" for source in it.sources]
    return "\n".join(lines) + "\n\n"


def _source(source: str) -> str:
    web = re.match(r"https?://\S+$", source)
    return f"<{re.sub('[<>]', lambda it: quote(it[0]), source)}>" if web else _text(source)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _with_checksum(note: str) -> str:
    """Append a checksum line, so that a later edit can be detected."""
    return f"{note}<!-- tallyrun knowledge export {sha256(note.encode()).hexdigest()[:16]} -->\n"


def _is_unedited(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    return text == _with_checksum(text.rpartition("<!-- tallyrun ")[0])
