"""Slides as a PowerPoint file, whose look is in its master so that it is easy to change."""

import re
from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

import pptx
from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn
from pptx.oxml.xmlchemy import OxmlElement
from pptx.util import Pt

from tallyrun.documents.blocks import Code, Paragraph, Span, Spans, Table, plain
from tallyrun.documents.writers import deck, style
from tallyrun.documents.writers.deck import GAP, HEIGHT, INDENT, PADDING, WIDTH, Slide

MAX_SLIDES = 1000
LEFT, TOP = 50, 112  # of the body, on a slide of 960 by 540 points
_COVER, _CONTENT = 0, 1  # the template's layouts
_THEME = {"dk2": style.ACCENT, "accent1": style.ACCENT, "hlink": style.LINK}


def write(slides: Sequence[Slide]) -> bytes:
    pages = [page for slide in slides for page in deck.fitted(slide)]
    if len(pages) > MAX_SLIDES:
        raise ValueError(f"it would take over {MAX_SLIDES:,} slides")
    writer = _Writer(style.east_asian(repr(slides)))
    for page in pages:
        writer.add(page)
    title = plain(slides[0].title) if slides else ""
    return style.packed(writer.file, writer.file.part.package._rels, title)


def _element(tag: str, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(f"a:{tag}")
    made.attrib.update({name: str(it) for name, it in attributes.items()})
    made.extend(children)
    return made


def _rgb(color: str) -> RGBColor:
    return RGBColor(*bytes.fromhex(color))  # type: ignore[no-untyped-call]


def _fill(color: str) -> Any:
    return _element("solidFill", _element("schemeClr", val=color))


def _place(shape: Any, *box: float) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


class _Writer:
    def __init__(self, script: style.Script) -> None:
        self.file: Any = pptx.Presentation()
        self._script = script
        _set_master(self.file, script)

    def add(self, page: Slide) -> None:
        layout = self.file.slide_layouts[_COVER if page.cover else _CONTENT]
        slide = self.file.slides.add_slide(layout)
        title, body = slide.placeholders
        sizes, room = ((44, 36, 28, 20), 170) if page.cover else ((32, 28, 24, 18), 72)
        fits = (it for it in sizes if deck.text_height(plain(page.title), it, WIDTH * 0.95) <= room)
        self._runs(title.text_frame.paragraphs[0], page.title, next(fits, 14))
        if page.cover:
            self._text(body, [it for it in page.body if isinstance(it, Paragraph)], page.size)
        else:
            self._body(slide, body, page)
            slide.shapes._spTree.append(number := deepcopy(layout.placeholders[-1].element))
            number.xpath("*/p:cNvPr")[0].set("id", str(slide.shapes._next_shape_id))
        for unused in (it for it in (title, body) if not it.text_frame.text):
            unused.element.getparent().remove(unused.element)
        if page.notes:
            slide.notes_slide.notes_text_frame.text = page.notes

    def _body(self, slide: Any, holder: Any, page: Slide) -> None:
        top, size = float(TOP), page.size
        # Paragraphs that follow one another share a frame. Anything else has its own.
        for _, found in groupby(page.body, lambda it: isinstance(it, Paragraph) or id(it)):
            group = list(found)
            tall = sum(deck.height(it, size) for it in group)
            if isinstance(first := group[0], Table):
                self._table(slide, first, top + GAP, size)
            elif isinstance(first, Code):
                self._code(_text_box(slide, top + GAP, tall - 2 * GAP), first, size)
            else:
                frame = _text_box(slide, top, tall) if holder.text_frame.text else holder
                if len(group) < len(page.body):
                    _place(frame, LEFT, top, WIDTH, tall)
                    slide.shapes._spTree.append(frame.element)  # in the order of reading
                self._text(frame, [it for it in group if isinstance(it, Paragraph)], size)
            top += tall

    def _text(self, shape: Any, paragraphs: Sequence[Paragraph], size: int) -> None:
        frame = shape.text_frame
        starts: dict[tuple[int, int], int] = {}  # by depth and list
        for number, block in enumerate(paragraphs):
            made = frame.add_paragraph() if number else frame.paragraphs[0]
            made.level, made.space_before = min(max(block.depth - 1, 0), 8), Pt(GAP - 2)
            look, item = made._p.get_or_add_pPr(), block.item
            look.set("marL", str(Pt(INDENT * min(block.depth + block.quoted, 9))))
            look.set("indent", str(-Pt(INDENT) if item else 0))
            if item is None:
                look.append(_element("buNone"))
                starts = {key: it for key, it in starts.items() if key[0] <= block.depth - 1}
            elif item.first is None:
                look.append(_element("buChar", char="•–"[made.level % 2]))
            else:  # PowerPoint counts on only while each item names the same start
                start = starts.setdefault((block.depth, item.list), item.first + item.position)
                start = min(max(start, 1), 32767)
                look.append(_element("buAutoNum", type="arabicPeriod", startAt=start))
            own = size - 2 * (block.depth > 1)
            color = style.ACCENT if block.heading else style.MUTED if block.quoted else None
            self._runs(made, block.spans, own, bold=bool(block.heading), color=color)

    def _code(self, box: Any, code: Code, size: int) -> None:
        box.fill.solid()
        box.fill.fore_color.rgb = _rgb(style.SHADE)
        frame = box.text_frame
        frame.margin_left = frame.margin_right = Pt(2 * PADDING)
        frame.vertical_anchor = MSO_ANCHOR.MIDDLE
        self._runs(frame.paragraphs[0], [Span(code.text, code=True)], deck.smaller(size))

    def _table(self, slide: Any, block: Table, top: float, size: int) -> None:
        heights, widths = deck.row_heights(block, size), deck.column_widths(block, size)
        box = map(Pt, (LEFT, top, WIDTH, sum(heights)))
        table = slide.shapes.add_table(len(heights), len(widths), *box).table
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for number, (row, cells) in enumerate(zip(table.rows, block.rows, strict=True)):
            row.height = Pt(heights[number])
            for cell, spans, align in zip(row.cells, cells, block.aligns, strict=True):
                cell.vertical_anchor = MSO_ANCHOR.MIDDLE
                cell.margin_left = cell.margin_right = Pt(PADDING)
                cell.fill.solid()  # other programs than PowerPoint may not know its table styles
                color = (style.SHADE, style.TINT)[number % 2] if number else style.ACCENT
                cell.fill.fore_color.rgb = _rgb(color)
                text = cell.text_frame.paragraphs[0]
                text.alignment = getattr(PP_ALIGN, align.upper())
                ink = None if number else "FFFFFF"
                self._runs(text, spans or [Span(" ")], deck.smaller(size), not number, ink)

    def _runs(
        self, paragraph: Any, spans: Spans, size: int, bold: bool = False, color: str | None = None
    ) -> None:
        for span in spans:
            for number, line in enumerate(span.text.split("\n")):
                if number:
                    paragraph._p.add_br().get_or_add_rPr().set("sz", str(size * 100))
                if line:
                    self._run(paragraph.add_run(), line, span, size, bold, color)

    def _run(self, run: Any, text: str, span: Span, size: int, bold: bool, ink: str | None) -> None:
        run.text, font = text, run.font
        font.size, font.bold, font.italic = Pt(size), span.bold or bold or None, span.italic or None
        if ink:
            font.color.rgb = _rgb(ink)
        if span.code:
            font.name = style.MONO
        if span.struck:
            font._rPr.set("strike", "sngStrike")
        if re.search("[\u3040-\ud7a3]", text):
            font._rPr.set("lang", self._script.language)
        if span.link:
            run.hyperlink.address = span.link


def _text_box(slide: Any, top: float, tall: float) -> Any:
    box = slide.shapes.add_textbox(*map(Pt, (LEFT, top, WIDTH, tall)))
    frame = box.text_frame
    frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    return box


def _set_master(file: Any, script: style.Script) -> None:
    """The library's template is a bare one of 4:3."""
    file.slide_width, file.slide_height = Pt(960), Pt(540)
    file.element.find(qn("p:sldSz")).attrib.pop("type", None)
    for unused in list(file.slide_layouts)[_CONTENT + 1 :]:
        file.slide_layouts.remove(unused)
    master = file.slide_master
    _set_theme(master.part.part_related_by(RELATIONSHIP_TYPE.THEME), script)
    title, body, date, footer, number = master.placeholders
    _place(title, LEFT, 26, WIDTH, 76)
    _place(body, LEFT, TOP, WIDTH, HEIGHT)
    for shape, left, width in ((date, LEFT, 160), (footer, 240, 480), (number, 810, 100)):
        _place(shape, left, 504, width, 24)
    for frame in (title.text_frame, body.text_frame):
        frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    [heading] = master.element.xpath("//p:titleStyle/a:lvl1pPr")
    heading.set("algn", "l")
    font = heading.find(qn("a:defRPr"))
    font.attrib.update({"sz": "3200", "b": "1"})
    font.replace(font.find(qn("a:solidFill")), _fill("tx2"))
    _set_cover(file.slide_layouts[_COVER])


def _set_cover(layout: Any) -> None:
    layout.background.fill.solid()
    layout.background.fill.fore_color.rgb = _rgb(style.ACCENT)
    title, subtitle, *_ = layout.placeholders
    _place(title, LEFT + 20, 110, WIDTH - 40, 180)
    _place(subtitle, LEFT + 20, 305, WIDTH - 40, 150)
    title.text_frame.vertical_anchor = MSO_ANCHOR.BOTTOM
    for shape in (title, subtitle):
        white = _element("lvl1pPr", _element("buNone"), _element("defRPr", _fill("bg1")), algn="l")
        shape.element.xpath("p:txBody/a:lstStyle")[0][:] = [white]


def _set_theme(part: Any, script: style.Script) -> None:
    """The library keeps a theme only as bytes."""
    xml = part.blob.decode().replace('<a:ea typeface=""/>', f'<a:ea typeface="{script.font}"/>')
    for name, color in _THEME.items():
        xml = re.sub(rf'(<a:{name}>\s*<a:srgbClr val=")\w+', rf"\g<1>{color}", xml)
    part.blob = xml.encode()
