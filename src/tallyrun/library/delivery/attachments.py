"""The files that go with a message."""

import mimetypes
import os
from dataclasses import dataclass
from pathlib import Path

from wcmatch import glob

from tallyrun.definition.run_files import RESERVED
from tallyrun.documents import reading
from tallyrun.documents.model import Unreadable
from tallyrun.engine.context import Context
from tallyrun.engine.limits.file_access import CONFINED, confine, is_private, links_out
from tallyrun.errors import UsageError
from tallyrun.library.paths import may_hold_secrets
from tallyrun.util.text import one_line

MAX_BYTES = 18_000_000  # in all, which as base64 is under the 25 MB that mail servers often allow
MAX_FILES = 50

_GLOB = glob.GLOBSTAR | glob.BRACE | glob.NODIR
_OFFICE = "application/vnd.openxmlformats-officedocument"
# Python knows these only from a table that not every system has.
_TYPES = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".md": "text/markdown",
}


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes

    @property
    def media_type(self) -> str:
        guess, packed = mimetypes.guess_type(self.name)
        if packed or not guess or guess.startswith("message/"):  # which may not be in base64
            guess = "application/octet-stream"
        return _TYPES.get(Path(self.name).suffix.lower(), guess)


def gather(here: Context, paths: list[str]) -> tuple[list[Attachment], list[str]]:
    """The files, and a line for each that must be left out. A forbidden one raises UsageError."""
    found = {path: _find(here, path) for path in paths}
    problems = [f"There is no file {one_line(path)}." for path, it in found.items() if not it]
    files = list(dict.fromkeys(file for each in found.values() for file in each))
    if len(files) > MAX_FILES:
        raise UsageError(f"`attach` names over {MAX_FILES} files. Attach fewer.")
    attached, room = [], MAX_BYTES
    for file in files:
        try:
            with reading.naming(name := one_line(file.name)):
                content = reading.content(file, MAX_BYTES)
            if len(content) > room:
                raise Unreadable(f"{name} would bring the files to over {MAX_BYTES // 10**6} MB.")
        except Unreadable as error:
            problems.append(str(error))
        else:
            attached.append(Attachment(name, content))
            room -= len(content)
    return attached, [f"Not attached: {it}" for it in problems]


def _find(here: Context, path: str) -> list[Path]:
    """What a step saved in the run's folder comes before a file in the workspace."""
    trusted, folder = "attach" in here.trusted, here.folder.resolve()
    inside = os.path.normpath(folder / path).removeprefix(f"{folder}/")
    if not (Path(inside).is_absolute() or path.startswith("~")):
        saved = [it for it in _matches(inside, folder) if _is_result(it, folder, trusted)]
        if saved:
            return saved
    if not trusted:
        confine(path, here.access, glob=not os.path.lexists(here.locate("attach", path)))
    files = _matches(os.path.expanduser(path), here.workspace)  # noqa: PTH111 (Path's may raise)
    for file in files:
        if not trusted and (why := here.access.refusal(file)):
            raise UsageError(f"A file in {one_line(path)} {why}. {CONFINED}")
        if may_hold_secrets(here, file) or links_out(file, here.workspace):
            raise UsageError(
                f"{file} may hold secrets, or leads out of the workspace by a link. To send it, "
                "attach a copy under another name."
            )
    return files


def _is_result(file: Path, folder: Path, trusted: bool) -> bool:
    """A path from a step cannot send the run's logs and transcripts."""
    real = Path(os.path.realpath(file))
    if real == folder or not real.is_relative_to(folder) or is_private(real, folder):
        return False
    return trusted or real.relative_to(folder).parts[0].lower() not in RESERVED


def _matches(path: str, folder: Path) -> list[Path]:
    if os.path.lexists(folder / path):
        return [folder / path]
    return [folder / it for it in sorted(glob.glob(path, flags=_GLOB, root_dir=folder))]
