"""A PowerPoint file as Markdown: each slide's text, tables, charts and speaker's notes."""

import io
from collections.abc import Iterator
from typing import Any

from lxml import etree
from pptx.oxml import parse_xml
from pptx.package import Package

from tallyrun.documents.model import ONLY_PICTURES, Document, Refused
from tallyrun.documents.readers.common import bounded, numbered, table

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}relIds"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}oMath"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_ON_EVERY_SLIDE = ("sldNum", "dt", "ftr")


def read(data: bytes) -> Document:
    # `Presentation` would refuse a slide show (.ppsx), which differs only in name.
    deck: Any = Package.open(io.BytesIO(data)).main_document_part
    texts, pictures, equations = [], [], []
    for number, slide in enumerate(deck.presentation.slides, 1):
        etree.strip_elements(slide.element, _FALLBACK)  # a second copy, for older programs
        title, *blocks = _slide(slide)
        hidden = " (hidden)" * (slide.element.get("show") in ("0", "false"))
        heading = f"## Slide {number}{hidden}{title and ': '}{title}"
        texts.append("\n\n".join([heading, *blocks]))
        if not (title or blocks):
            pictures += [number] * _has(slide, f"{_A}blip")
        equations += [number] * _has(slide, _MATH)
    if not any(":" in text or "\n" in text for text in texts):
        raise Refused(f"has no text.{f' Save it as PDF. {ONLY_PICTURES}' * bool(pictures)}")
    gaps = [f"There are only pictures on {numbered('slide', pictures)}."] if pictures else []
    if equations:
        gaps.append(f"The text lacks the equations on {numbered('slide', equations)}.")
    return Document("\n\n".join(bounded(texts)), gaps)


def _has(slide: Any, tag: str) -> bool:
    return next(slide.element.iter(tag), None) is not None


def _slide(slide: Any) -> list[str]:
    """Its title, which may be empty, and then its blocks of text."""
    title = ""
    blocks: list[str] = []
    for shape in slide.element.iter(f"{_P}sp", f"{_P}graphicFrame", f"{_P}pic"):
        holder = shape.find(f"*/{_P}nvPr/{_P}ph")
        role = None if holder is None else holder.get("type", "body")
        if role in ("title", "ctrTitle") and not title:
            title = " ".join(" ".join(_lines(shape)).split())
        elif role not in _ON_EVERY_SLIDE:
            blocks += _shape(shape, slide.part, bulleted=role == "body")
    notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if notes is not None and (said := "\n".join(_lines(notes.element))):
        blocks.append(f"Notes: {said}")
    return [title, *filter(None, blocks)]


def _shape(shape: Any, part: Any, bulleted: bool) -> Iterator[str]:
    if shape.tag == f"{_P}sp":
        yield "\n".join(_lines(shape, bulleted))
    elif shape.tag == f"{_P}pic" and (about := shape.find(f"*/{_P}cNvPr").get("descr")):
        yield f"[Picture: {about}]"
    for found in shape.iter(f"{_A}tbl"):
        rows = (row.iter(f"{_A}tc") for row in found.iter(f"{_A}tr"))
        yield table(["\n".join(_lines(cell)) for cell in row] for row in rows)
    for found in shape.iter(f"{_C}chart"):
        yield _chart(parse_xml(part.related_part(found.get(f"{_R}id")).blob))
    for found in shape.iter(_DIAGRAM):
        yield "\n".join(_lines(parse_xml(part.related_part(found.get(f"{_R}dm")).blob), True))


def _lines(shape: Any, bulleted: bool = False) -> Iterator[str]:
    for paragraph in shape.iter(f"{_A}p"):
        pieces = paragraph.iter(f"{_A}t", f"{_A}br")
        text = "".join("\n" if it.tag == f"{_A}br" else it.text or "" for it in pieces).rstrip()
        look = paragraph.find(f"{_A}pPr")
        marks = {it.tag.removeprefix(_A) for it in look} if look is not None else set()
        level = int(look.get("lvl", 0)) if look is not None else 0
        bullet = "buNone" not in marks and (bulleted or bool(marks & {"buChar", "buAutoNum"}))
        if text:
            yield f"{'  ' * level}- {text}" if bullet else text


def _chart(chart: Any) -> str:
    """The numbers that it was last drawn from."""

    def points(series: Any, *tags: str) -> dict[str, str]:
        found = [it for tag in tags for it in series.iterfind(f"{_C}{tag}//{_C}pt")]
        return {it.get("idx"): it.findtext(f"{_C}v", "") for it in reversed(found)}

    rows = [["Series", "Category", "Value"]]
    for series in chart.iter(f"{_C}ser"):
        name, labels = series.findtext(f"{_C}tx//{_C}v", ""), points(series, "cat", "xVal")
        values = reversed(points(series, "val", "yVal").items())
        rows += ([name, labels.get(at, ""), value] for at, value in values)
    return f"Chart: {' '.join(_lines(chart))}".strip() + f"\n\n{table(rows)}"
