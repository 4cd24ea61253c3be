"""The look that Word, PowerPoint and Excel files share."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from unicodedata import east_asian_width

from tallyrun.documents.blocks import Table, plain

FONT, MONO = "Calibri", "Consolas"
INK, ACCENT, MUTED, LINK = "1F2328", "1F4E79", "57606A", "0B5CAD"
LINE, SHADE, TINT = "C9D1D9", "F3F5F7", "E4EDF6"
# No file bears the time at which it was made: a resume must write the same bytes, or it would
# take the earlier file for the user's own edit.
EPOCH = datetime(2000, 1, 1)


class Script(NamedTuple):
    language: str
    font: str  # Office brings each of these, on macOS too


def east_asian(text: str) -> Script:
    """Office picks a second font for such text, and breaks Korean lines rightly only if told."""
    if re.search("[\uac00-\ud7a3]", text) or not re.search("[\u3040-\u30ff\u4e00-\u9fff]", text):
        return Script("ko-KR", "Malgun Gothic")
    if re.search("[\u3040-\u30ff]", text):
        return Script("ja-JP", "Yu Gothic")
    return Script("zh-CN", "Microsoft YaHei")


def ems(text: str, narrow: float = 0.52) -> float:
    """About how wide a line is, in units of the font's size."""
    if text.isascii():
        return narrow * len(text)
    return sum(1 if east_asian_width(it) in "WF" else narrow for it in text)


def column_shares(table: Table, room: float) -> list[float]:
    """Short columns get what they need of `room` ems, and long ones share the rest."""
    columns = zip(*table.rows, strict=True)
    needs = [_widest([plain(cell) for cell in column]) + 2 for column in columns]
    widths, left = needs.copy(), room
    for done, at in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        widths[at] = min(needs[at], left / (len(needs) - done))
        left -= widths[at]
    return [it / sum(widths) for it in widths]


def _widest(cells: Sequence[str]) -> float:
    return max(ems(line, 0.56) for cell in cells for line in cell.split("\n"))


def packed(document: Any, relations: Any, title: str) -> bytes:
    """A Word or PowerPoint file's bytes, without what its template says of its own author."""
    about = document.core_properties
    about.title, about.created, about.modified = title[:255], EPOCH, EPOCH
    about.author = about.last_modified_by = about.comments = ""
    for key in [key for key, it in relations.items() if it.reltype.endswith("/thumbnail")]:
        relations.pop(key)
    document.save(made := io.BytesIO())
    source, out = zipfile.ZipFile(made), io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return out.getvalue()
