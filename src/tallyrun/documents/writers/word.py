"""Markdown as a Word file, made of Word's own styles and lists so that it is easy to edit."""

from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.table import _Cell

from tallyrun.documents import blocks
from tallyrun.documents.blocks import Code, Item, Paragraph, Rule, Spans, Table
from tallyrun.documents.writers import style

SIZE = 11  # points
WIDTH, MARGIN = Mm(166), Mm(22)  # on A4
MAX_COLUMNS = 63  # Word does not open a file with more
INDENT = 400  # twentieths of a point, for each level of a list
# Each style's size, and the space before and after it.
_HEADINGS = {
    "Title": (24, 0, 14),
    "Heading 1": (16, 20, 6),
    "Heading 2": (13, 14, 4),
    **{f"Heading {level}": (SIZE, 10, 3) for level in range(3, 7)},
}


def write(markdown: str) -> bytes:
    parsed = blocks.parse(markdown)
    tops = [it for it in parsed if isinstance(it, Paragraph) and it.heading == 1]
    titled = len(tops) == 1 and parsed[0] is tops[0]
    writer = _Writer(style.east_asian(markdown), titled)
    for block in parsed:
        writer.add(block)
    document = writer.finish()
    return style.packed(document, document.part.package.rels, tops[0].text if titled else "")


def _element(tag: str, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(it) for name, it in attributes.items()})
    made.extend(children)
    return made


def _border(side: str, size: int = 4, space: int = 0, color: str = style.LINE) -> Any:
    return _element(side, val="single", sz=size, space=space, color=color)


def _shade(color: str) -> Any:
    return _element("shd", val="clear", color="auto", fill=color)


class _Writer:
    def __init__(self, script: style.Script, titled: bool) -> None:
        self.document: Any = docx.Document()
        self._titled = titled  # the one top heading is the title, and the others move up
        self._lists: dict[int, int] = {}  # Word's number for each
        self._after_table = False
        _set_styles(self.document.styles, script)
        _set_page(self.document)
        self._ids = {it.name: it.style_id for it in self.document.styles}
        # Adding before a known paragraph takes the same time however long the document is.
        self._end = self.document.add_paragraph()

    def add(self, block: blocks.Block) -> None:
        match block:
            case Paragraph():
                self._paragraph(block)
            case Code():
                code = self._new("Code")
                code.add_run(block.text)
                code.paragraph_format.keep_together = block.text.count("\n") < 20
                if block.depth:
                    code.paragraph_format.left_indent = Pt(block.depth * INDENT / 20 + 6)
            case Table():
                self._table(block)
            case Rule():
                self._new("Rule")

    def finish(self) -> Any:
        if not self._after_table:  # Word wants a paragraph after a table
            self.document.element.body.remove(self._end._p)
        return self.document

    def _new(self, name: str) -> Any:
        made = self._end.insert_paragraph_before()
        made._p.style = self._ids[name]
        if self._after_table and not name.startswith("Heading"):  # a table has no space of its own
            made.paragraph_format.space_before = Pt(10)
        self._after_table = False
        return made

    def _paragraph(self, block: Paragraph) -> None:
        name = "Quote" if block.quoted else "List Paragraph" if block.depth else "Normal"
        if block.heading:
            level = block.heading - self._titled
            name = f"Heading {level}" if level else "Title"
        made = self._new(name)
        if block.item:
            numbering = made._p.get_or_add_pPr().get_or_add_numPr()
            numbering.get_or_add_ilvl().val = min(block.depth, 9) - 1
            numbering.get_or_add_numId().val = self._list(block.item)
        elif block.depth:
            made.paragraph_format.left_indent = Pt(block.depth * INDENT / 20)
        if block.text.endswith(":"):  # it introduces what follows
            made.paragraph_format.keep_with_next = True
        self._fill(made, block.spans)

    def _list(self, item: Item) -> int:
        """Each numbered list counts by itself. Bullets can share one definition."""
        key = 0 if item.first is None else item.list
        if key not in self._lists:
            known = self.document.part.numbering_part.element
            self._lists[key] = number = 100 + len(self._lists)  # past the template's own
            levels = (_level(level, item.first) for level in range(9))
            known.insert(0, _element("abstractNum", *levels, abstractNumId=number))
            known.append(_element("num", _element("abstractNumId", val=number), numId=number))
        return self._lists[key]

    def _fill(self, paragraph: Any, spans: Spans, bold: bool = False) -> None:
        for span in spans:
            run = paragraph.add_run(span.text)
            if span.code or span.link:
                run._r.style = self._ids["Hyperlink" if span.link else "Inline Code"]
            looks = {"bold": span.bold or bold, "italic": span.italic, "strike": span.struck}
            for look in filter(looks.get, looks):
                setattr(run.font, look, True)
            if span.link:
                known = self.document.part.rels  # `relate_to` would search them all each time
                target = f"link{len(known)}"
                known.add_relationship(RELATIONSHIP_TYPE.HYPERLINK, span.link, target, True)
                paragraph._p.append(link := _element("hyperlink", run._r))
                link.set(qn("r:id"), target)

    def _table(self, block: Table) -> None:
        if len(block.aligns) > MAX_COLUMNS:
            raise ValueError(f"a table has over {MAX_COLUMNS} columns, Word's limit")
        if self._after_table:  # Word would join the two
            self._new("Table Text")
        table = self.document.add_table(len(block.rows), len(block.aligns), "Table Grid")
        table.autofit = False
        widths = [Emu(int(WIDTH * it)) for it in style.column_shares(block, WIDTH.pt / (SIZE - 1))]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for number, (row, cells) in enumerate(zip(table._tbl.tr_lst, block.rows, strict=True)):
            row.get_or_add_trPr().extend(
                map(_element, ["cantSplit", *["tblHeader"] * (not number)])
            )
            for tc, spans, width, align in zip(
                row.tc_lst, cells, widths, block.aligns, strict=True
            ):
                cell = _Cell(tc, table)
                cell.width, text = width, cell.paragraphs[0]
                text._p.style = self._ids["Table Text"]
                if align != "left":
                    text.alignment = getattr(WD_ALIGN_PARAGRAPH, align.upper())
                if not number:
                    tc.get_or_add_tcPr().append(_shade(style.TINT))
                    text.paragraph_format.keep_with_next = True
                self._fill(text, spans, bold=not number)
        self._end._p.addprevious(table._tbl)
        self._after_table = True


def _level(level: int, first: int | None) -> Any:
    mark = "•–"[level % 2] if first is None else f"%{level + 1}."
    return _element(
        "lvl",
        _element("start", val=1 if first is None else first),
        _element("numFmt", val="bullet" if first is None else "decimal"),
        _element("lvlText", val=mark),
        _element("pPr", _element("ind", left=INDENT * (level + 1), hanging=INDENT - 60)),
        ilvl=level,
    )


def _set_styles(styles: Any, script: style.Script) -> None:
    def define(name: str, *look: Any, size: float = SIZE, space: tuple[int, int] = (0, 6)) -> Any:
        made = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        made.element._remove_rPr()
        outline = made.element.xpath("w:pPr/w:outlineLvl")
        made.element.get_or_add_pPr()[:] = [*look, *outline]
        made.base_style = None if name == "Normal" else styles["Normal"]
        made.font.size, spacing = Pt(size), made.paragraph_format
        spacing.space_before, spacing.space_after = map(Pt, space)
        return made

    fonts = dict.fromkeys(("ascii", "hAnsi", "cs"), style.FONT)
    [defaults] = styles.element.xpath("w:docDefaults/w:rPrDefault/w:rPr")
    defaults[:] = [
        _element("rFonts", **fonts, eastAsia=script.font),
        _element("lang", val="en-US", eastAsia=script.language),
    ]
    # Else Word sets a gap between Korean and the digits or Latin letters that it is joined to.
    tight = _element("autoSpaceDE", val=0), _element("autoSpaceDN", val=0)
    define("Normal", _element("widowControl"), *tight).paragraph_format.line_spacing = 1.1
    for name, (size, before, after) in _HEADINGS.items():
        rule = [_element("pBdr", _border("bottom", 8, 6, style.ACCENT))] * (name == "Title")
        font = define(name, _element("keepNext"), *rule, size=size, space=(before, after)).font
        font.bold, font.color.rgb = True, RGBColor.from_string(style.ACCENT)
    define("List Paragraph", space=(0, 4))
    define("Table Text", size=SIZE - 1, space=(3, 3)).paragraph_format.line_spacing = 1
    define("Rule", _element("pBdr", _border("bottom")), size=4, space=(0, 10))
    quote = define("Quote", _element("pBdr", _border("left", 18, 8)), space=(4, 8))
    quote.paragraph_format.left_indent = Pt(12)
    quote.font.color.rgb = RGBColor.from_string(style.MUTED)
    frame = (_border(side, space=5) for side in ("top", "left", "bottom", "right"))
    code = define("Code", _element("pBdr", *frame), _shade(style.SHADE), size=9.5, space=(6, 10))
    code.font.name, code.font.no_proof, code.paragraph_format.line_spacing = style.MONO, True, 1
    code.paragraph_format.left_indent = code.paragraph_format.right_indent = Pt(6)
    inline = styles.add_style("Inline Code", WD_STYLE_TYPE.CHARACTER)
    inline.font.name, inline.font.size = style.MONO, Pt(SIZE - 1)
    inline.element.rPr.append(_shade(style.SHADE))
    link = styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER, builtin=True).font
    link.underline, link.color.rgb = True, RGBColor.from_string(style.LINK)
    for line in styles["Table Grid"].element.xpath("w:tblPr/w:tblBorders/*"):
        line.set(qn("w:color"), style.LINE)


def _set_page(document: Any) -> None:
    [section] = document.sections
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = MARGIN
    section.top_margin = section.bottom_margin = MARGIN
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(_element("fldSimple", footer.add_run("1")._r, instr="PAGE"))
    # The template is Word 2010's, which Word would open in "Compatibility Mode".
    for mode in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")
