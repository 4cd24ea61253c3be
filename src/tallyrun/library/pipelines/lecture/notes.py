"""Picks passages from a teacher's notes, so that a folder of any size costs about the same."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from wcmatch import glob

from tallyrun import context
from tallyrun.documents import reading
from tallyrun.documents.kinds import is_document, is_litter
from tallyrun.documents.model import Document, Unreadable
from tallyrun.engine.limits.file_access import links_out
from tallyrun.errors import UsageError
from tallyrun.util.secret_files import is_secret

FOR_PLANNER = 4000  # characters
FOR_RESEARCHER = 8000
FOR_RULES = 24_000
PASSAGE = 800
SHORTEST_OPENING = 100
LEAST_FOUND = 2 / 3  # of a rule's words, in one place in the notes
MOST_CAUSES = 10
MAX_FILES = 10_000
MAX_BYTES = 20_000_000  # of text
TEXT = {".md", ".markdown", ".txt", ".text", ".rst", ".org", ".adoc", ".tex", ".csv", ".tsv"}
# Words that mark a rule. They matter only in notes that are too long to read whole.
RULE_WORDS = (
    "rule policy must never always only cannot avoid forbidden prohibited banned allowed required "
    "break lunch period 규칙 규정 지침 금지 반드시 필수 절대 불가 "
    "없습 않는 않습 마세 말것 주의 휴식 점심 교시"
)


class Passage(NamedTuple):
    position: int
    file: str
    text: str


def outline(materials: str, encoding: str = "") -> str:
    """The notes if they are short, else how each file begins."""
    texts, _, _ = _read(materials, encoding)
    whole = "\n\n".join(f"{name}:\n{text}" for name, text in texts.items())
    if len(whole) <= FOR_PLANNER:
        return whole
    room = max(FOR_PLANNER // len(texts), SHORTEST_OPENING)
    return "\n".join(f"{name}: {text}"[: room - 1] for name, text in texts.items())[:FOR_PLANNER]


def for_rules(materials: str, encoding: str = "") -> str:
    """The notes if they are short, else the passages most likely to state a rule."""
    passages = _passages(_read(materials, encoding)[0])
    best = _best(passages, [*_terms(RULE_WORDS), "do not", "don't", "no "], FOR_RULES)
    if len(best) < len(passages):
        context().remark(
            f"The notes are long, so only {len(best)} of their {len(passages)} passages were read "
            "for rules. The plan lists the rules that were found: put any other in the request."
        )
    return _joined(best)


def not_found(rules: Sequence[str], passages: str) -> list[str]:
    """The rules whose words are in no two neighbouring lines: translated ones, or invented."""
    lines = [set(_terms(line)) for line in ("", *passages.splitlines())]
    places = [one | other for one, other in pairwise(lines)]

    def is_found(terms: set[str]) -> bool:
        return bool(terms) and any(len(terms & it) >= LEAST_FOUND * len(terms) for it in places)

    return [rule for rule in rules if not is_found(set(_terms(rule)))]


def share(materials: str, subtopics: Sequence[str], encoding: str = "") -> dict[str, Any]:
    """For each subtopic the passages that suit it best, and a list of what was left out."""
    texts, unread, gaps = _read(materials, encoding)
    if unread:
        causes = " ".join(islice(unread.values(), MOST_CAUSES))
        context().degrade(f"{len(unread)} of the notes could not be read: {causes}")
    if gaps:
        context().degrade(" ".join(gaps[:MOST_CAUSES]))
    passages = _passages(texts)
    chosen = {it: _best(passages, _terms(it), FOR_RESEARCHER) for it in subtopics}
    used = {passage for best in chosen.values() for passage in best}
    return {
        "excerpts": {subtopic: _joined(best) for subtopic, best in chosen.items()},
        "files": {subtopic: sorted({p.file for p in best}) for subtopic, best in chosen.items()},
        "unread": list(unread),
        "partly_read": sorted({passage.file for passage in passages if passage not in used}),
    }


def _read(materials: str, encoding: str) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """The text of each note, why each other file was not read, and what the texts lack."""
    texts: dict[str, str] = {}
    gaps: list[str] = []
    unread, size = {}, 0
    reading.require_encoding(encoding)
    files = _files(materials) if materials else {}
    notes = reading.read_ahead(lambda name: _note(name, files[name], encoding), files)
    for name, note in zip(files, notes, strict=True):
        try:
            document = note.result()
        except Unreadable as error:
            unread[name] = str(error)
            continue
        if (size := size + len(document.text)) > MAX_BYTES:
            raise _too_much(materials)
        gaps += (f"{name}: {gap}" for gap in document.gaps)
        if text := document.text.strip():
            texts[name] = text
    if materials and not texts:
        causes = " ".join(islice(unread.values(), MOST_CAUSES))
        raise UsageError(f"'{materials}' holds no notes that can be read. {causes}".strip())
    return texts, unread, gaps


def _note(name: str, path: Path | None, encoding: str) -> Document:
    if not path:
        raise Unreadable(f"{name} may hold secrets, or leads out of the workspace by a link.")
    if not (_is_text(path) or is_document(path)):
        raise Unreadable(f"{name} is not text, PDF or an Office file. Save it as one of those.")
    return reading.read_text(path, name, encoding)


def _too_much(materials: str) -> UsageError:
    return UsageError(
        f"'{materials}' holds over {MAX_FILES:,} files or {MAX_BYTES:,} bytes of text. "
        "Give a folder with only the notes for this class."
    )


def _files(materials: str) -> dict[str, Path | None]:
    """Each file by its name, or None for one that must not reach the model."""
    here = context()
    root = here.locate("materials", materials)
    if links_out(root, here.workspace):
        raise UsageError(f"{root} leads out of the workspace by a link. Give the path it leads to.")
    if not root.exists():
        raise UsageError(f"There is no folder {root}. Check `materials`.")
    if root.is_dir():
        found = glob.iglob("**/*", flags=glob.GLOBSTAR | glob.NODIR, root_dir=root)  # not hidden
        names = sorted(islice((it for it in found if not is_litter(Path(it))), MAX_FILES + 1))
        files = {name: None if _is_off_limits(root / name, root) else root / name for name in names}
    else:
        files = {
            root.name: None if root.is_symlink() and _is_off_limits(root, root.parent) else root
        }
    size = sum(path.stat().st_size for path in files.values() if path and _is_text(path))
    if len(files) > MAX_FILES or size > MAX_BYTES:
        raise _too_much(materials)
    return files


def _is_off_limits(path: Path, root: Path) -> bool:
    here, real = context(), Path(os.path.realpath(path))
    if "materials" not in here.trusted:
        return bool(here.access.refusal(path))
    return links_out(path, here.workspace) or is_secret(Path(os.path.relpath(real, root.resolve())))


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in TEXT and path.is_file()


def _passages(texts: Mapping[str, str]) -> list[Passage]:
    pieces = [(name, piece) for name, text in texts.items() for piece in _pieces(text)]
    return [Passage(position, *piece) for position, piece in enumerate(pieces)]


def _pieces(text: str) -> list[str]:
    """Whole lines where they fit, packed into passages."""
    pieces = [""]
    for line in filter(str.strip, text.splitlines()):
        for start in range(0, len(line), PASSAGE):
            part = line[start : start + PASSAGE]
            if pieces[-1] and len(pieces[-1]) + len(part) > PASSAGE:
                pieces.append("")
            pieces[-1] += part + "\n"
    return pieces


def _best(passages: Sequence[Passage], terms: Sequence[str], room: int) -> list[Passage]:
    """As many passages as fit, in their own order. Rare terms count for most."""
    folded = (f"{passage.file} {passage.text}".casefold() for passage in passages)
    found = [[term for term in terms if term in text] for text in folded]
    counts = Counter(term for each in found for term in each)
    scores = [sum(math.log(1 + len(passages) / counts[term]) for term in each) for each in found]
    best = []
    for passage in sorted(passages, key=lambda passage: -scores[passage.position]):
        room -= len(passage.file) + len(passage.text)
        if room < 0:
            break
        best.append(passage)
    return sorted(best)


def _terms(text: str) -> list[str]:
    """Word stems; and pairs of characters for Korean, Japanese and Chinese, which join words."""
    terms = set()
    for word in re.findall(r"[\u3040-\ud7a3]+|[^\W\u3040-\ud7a3]{2,}", text.casefold()):
        joined = "\u3040" <= word <= "\ud7a4"
        terms |= {word[at : at + 2] for at in range(len(word) - 1)} if joined else {word[:5]}
    return sorted(terms)


def _joined(passages: Sequence[Passage]) -> str:
    by_file = groupby(passages, lambda passage: passage.file)
    return "\n".join(
        f"{file}:\n{''.join(p.text for p in group)}" for file, group in by_file
    ).strip()
