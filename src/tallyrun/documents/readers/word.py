"""A Word file as Markdown, with tracked changes accepted."""

import io
import re
import zipfile
from copy import copy

import mammoth
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from tallyrun.documents.model import ONLY_PICTURES, Document, Refused
from tallyrun.documents.readers.common import bounded
from tallyrun.util.text import counted

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Code'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='Quote'] => blockquote > p:fresh
comment-reference => sup
"""
# The converter passes over these without a trace.
_LEFT_OUT = {
    "equation": rb"<m:oMath[ >]",
    "chart": rb"<c:chart ",
    "SmartArt diagram": rb"<dgm:relIds ",
    "embedded file": rb"<w:altChunk |<o:OLEObject ",
}


def read(data: bytes) -> Document:
    no_pictures = mammoth.images.img_element(lambda _: {})
    html = mammoth.convert_to_html(io.BytesIO(data), style_map=_STYLES, convert_image=no_pictures)
    page = BeautifulSoup(html.value, "lxml")
    if not page.get_text().strip():
        remedy = f" Save it as PDF. {ONLY_PICTURES}" if page.img else ""
        raise Refused(f"has no text{', only pictures' * bool(page.img)}.{remedy}")
    _simplify(page)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
    )
    [text] = bounded([re.sub(r"\n{3,}", "\n\n", converter.convert_soup(page)).strip()])
    return Document(text, _gaps(data))


def _simplify(page: BeautifulSoup) -> None:
    for picture in page.find_all("img"):
        picture.replace_with(f"[Picture: {picture['alt']}]" if picture.get("alt") else "[Picture]")
    for link in page.select("a[href^='#']"):  # to a footnote, or from the table of contents
        link.unwrap()
    for box in page.find_all("input"):
        box.replace_with("[x] " if box.has_attr("checked") else "[ ] ")
    for raised in page.find_all("sup"):  # else 10² would read 102
        if not raised.get_text().startswith("["):
            raised.insert(0, "^")
    for table in page.find_all("table"):
        _repeat_merged_cells(table)


def _repeat_merged_cells(table: Tag) -> None:
    """Markdown cannot merge rows, so the cells beside a merged one would move to its column."""
    above: dict[int, tuple[Tag, int]] = {}  # by column: the cell, and how many more rows it fills
    for row in (it for it in table.find_all("tr") if it.find_parent("table") is table):
        own, column = row.find_all(["td", "th"], recursive=False)[::-1], 0
        row.clear()
        while own or column in above:
            if column in above:
                cell, rows = above.pop(column)
                cell = copy(cell)
            else:
                cell = own.pop()
                rows = int(str(cell.attrs.pop("rowspan", 1)))
            if rows > 1:
                above[column] = cell, rows - 1
            row.append(cell)
            column += int(str(cell.get("colspan", "1")))


def _gaps(data: bytes) -> list[str]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    body = b"".join(archive.read(it) for it in archive.namelist() if it.startswith("word/document"))
    counts = {kind: len(re.findall(mark, body)) for kind, mark in _LEFT_OUT.items()}
    lost = ", ".join(counted(count, kind) for kind, count in counts.items() if count)
    return [f"The text lacks {lost}. Saved as PDF, it may have them."] if lost else []
