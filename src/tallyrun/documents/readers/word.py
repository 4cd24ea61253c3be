"""A Word file as Markdown, with tracked changes accepted."""

import io
import re
import zipfile
from copy import copy

import mammoth
from bs4 import BeautifulSoup, Tag
from docx.oxml import parse_xml
from lxml import etree
from markdownify import MarkdownConverter

from tallyrun.documents.model import ONLY_PICTURES, Document, Refused
from tallyrun.documents.readers import word_numbers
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
    "equation": rb"<m:oMath\b",
    "chart": rb"<c:chart ",
    "SmartArt diagram": rb"<dgm:relIds ",
    "embedded file": rb"<w:altChunk |<o:OLEObject ",
}


def read(data: bytes) -> Document:
    archive = zipfile.ZipFile(io.BytesIO(data))
    no_pictures = mammoth.images.img_element(lambda _: {})
    html = mammoth.convert_to_html(_numbered(archive), style_map=_STYLES, convert_image=no_pictures)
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
    text = re.sub(f"(- )?{word_numbers.MARK}", "", converter.convert_soup(page))
    parts = bounded([re.sub(r"\n{3,}", "\n\n", text).strip(), *_margins(archive)])
    return Document("\n\n".join(parts), _gaps(archive))


def _numbered(archive: zipfile.ZipFile) -> io.BytesIO:
    """A copy without the pictures' data, and with each paragraph's number in its text."""
    parts = {it: b"" if "/media/" in it else archive.read(it) for it in archive.namelist()}
    needed = [f"word/{it}.xml" for it in ("document", "numbering", "styles")]
    if all(it in parts for it in needed):
        body, numbering, styles = (parse_xml(parts[it]) for it in needed)
        word_numbers.write_out(body, numbering, styles)
        parts[needed[0]] = etree.tostring(body)
    with zipfile.ZipFile(out := io.BytesIO(), "w") as copied:
        for name, content in parts.items():
            copied.writestr(name, content)
    return out


def _margins(archive: zipfile.ZipFile) -> list[str]:
    """Each different header and footer, unless it is only the page's number."""
    found = []
    for name in sorted(archive.namelist()):
        if kind := re.fullmatch(r"word/(header|footer)\d*\.xml", name):
            lines = parse_xml(archive.read(name)).iter("{*}p")
            text = " ".join("".join(it.text or "" for it in line.iter("{*}t")) for line in lines)
            if any(map(str.isalpha, text)):
                found.append(f"[Page {kind[1]}: {' '.join(text.split())}]")
    return list(dict.fromkeys(found))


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
        for piped in table.find_all(string=re.compile(r"(?<!\\)\|")):
            piped.replace_with(piped.replace("|", r"\|"))
    for counted_list in page.find_all("ol"):  # its numbers are in its text, unless it is of notes
        if word_numbers.MARK in counted_list.get_text():
            counted_list.name = "ul"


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


def _gaps(archive: zipfile.ZipFile) -> list[str]:
    body = b"".join(archive.read(it) for it in archive.namelist() if it.startswith("word/document"))
    counts = {kind: len(re.findall(mark, body)) for kind, mark in _LEFT_OUT.items()}
    lost = ", ".join(counted(count, kind) for kind, count in counts.items() if count)
    return [f"The text lacks {lost}. Saved as PDF, it may have them."] if lost else []
