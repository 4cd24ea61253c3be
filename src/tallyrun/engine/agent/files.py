"""The files that a step hands to its agent, by `context` and `attach`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tallyrun.documents import kinds, reading
from tallyrun.documents.media import MAX_PICTURES, Attachment
from tallyrun.engine.limits.file_access import CONFINED, FileAccess, confine
from tallyrun.engine.limits.origins import Untrusted
from tallyrun.errors import StepFailed
from tallyrun.util.text import one_line

MAX_CONTEXT = 2**20

_NOUNS = {"context": "context file", "attach": "attachment"}


def quoted(patterns: Iterable[str], access: FileAccess) -> list[str]:
    return [
        f'<file path="{path}">\n{_text(path, file)}\n</file>'
        for path, file in _files("context", patterns, access)
    ]


def attachments(patterns: Iterable[str], access: FileAccess) -> tuple[Attachment, ...]:
    found = dict(_files("attach", patterns, access))
    if len(found) > MAX_PICTURES:
        raise StepFailed(f"`attach` names over {MAX_PICTURES} files. Use `for_each`.")
    return tuple(Attachment.of(path, file) for path, file in found.items())


def _text(path: str, file: Path) -> str:
    if kinds.is_document(file):
        if len(text := reading.read(file, path).annotated) <= MAX_CONTEXT:
            return text
    elif file.stat().st_size <= MAX_CONTEXT:
        try:
            return file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise StepFailed(f"Cannot read the context file {path} as UTF-8: {error}.") from None
    raise StepFailed(f"The context file {path} is over 1 MB. Let the agent Read parts of it.")


def _files(key: str, patterns: Iterable[str], access: FileAccess) -> list[tuple[str, Path]]:
    """Each file as it was named, and where that leads."""
    try:
        return [(it, _locate(key, it, access)) for it in _expanded(key, patterns, access)]
    except (OSError, RuntimeError, ValueError) as error:  # a symlink loop, or no path at all
        cause = one_line(str(error))
        raise StepFailed(f"A path in `{key}` cannot be used: {cause}. Correct it.") from None


def _locate(key: str, path: str, access: FileAccess) -> Path:
    if objection := access.cannot_read(path):
        raise StepFailed(f"The {_NOUNS[key]} {path} {objection}. Take it out of `{key}`.")
    if not (file := access.resolve(path)).is_file():
        raise StepFailed(f"There is no {_NOUNS[key]} {file}. Add it, or take it out of `{key}`.")
    return file


def _expanded(key: str, patterns: Iterable[str], access: FileAccess) -> Iterator[str]:
    for pattern in patterns:
        from wcmatch import glob

        magic = glob.is_magic(pattern, flags=glob.BRACE) and not access.resolve(pattern).exists()
        if untrusted := isinstance(pattern, Untrusted):
            confine(pattern, access, glob=magic)
        if not magic:
            yield pattern
            continue
        found = access.glob(pattern)
        if not found:  # else a mistyped glob would give an answer made without its files
            remedy = f"Correct it, or take it out of `{key}`."
            raise StepFailed(f"No file matches the {key} glob {one_line(pattern)}. {remedy}")
        if untrusted and (why := next(filter(None, map(access.refusal, found)), None)):
            raise StepFailed(f"A file that {one_line(pattern)} matches {why}. {CONFINED}")
        yield from found
