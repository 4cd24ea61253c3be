"""PDF and Office files as text and rows, through `load` and `fetch`."""

import sys
from datetime import date, datetime
from pathlib import Path

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from support.documents import SCAN, pdf, rezipped, saved, slides, word, workbook
from support.pipelines import run
from support.web_server import WebServer

from tallyrun.documents import kinds, reading
from tallyrun.errors import UsageError

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)


def load(name, content=None, **more):
    if content is not None:
        Path(name).write_bytes(content)
    return run({"steps": {"it": {"call": "load", "with": {"path": name, **more}}}})


def test_a_pdf_keeps_its_pages_and_names_those_that_are_pictures():
    result = load("a.PDF", pdf("Rule one.\nRule two.", SCAN, "", "Part II"))
    expected = "[Page 1]\nRule one.\nRule two.\n\n[Page 2]\n\n\n[Page 3]\n\n\n[Page 4]\nPart II"
    assert (result.outcome, result.result) == ("degraded", expected)
    assert "a.PDF: No text could be read on page 2, as in a scan." in result.notes[0]


def test_word_keeps_structure_accepts_changes_and_says_what_it_lacks():
    document = docx.Document()
    document.add_heading("보안 지침", 1)
    rule = document.add_paragraph("Tool X is ", "List Bullet")
    for change in (
        "<w:del {}><w:r><w:delText>allowed</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>banned</w:t></w:r></w:ins>",
        "<m:oMath {}/>",
    ):
        rule._p.append(parse_xml(change.format(nsdecls("w", "m"))))
    document.add_paragraph("10").add_run("2").font.superscript = True
    table = document.add_table(3, 2)
    for cell, text in zip(table._cells, ["Day", "Topic", "Mon", "a|b", "", "c"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    found = reading.parse(saved(document), "a.docx")
    assert found.text == (
        "# 보안 지침\n\n- Tool X is banned\n\n10^2\n\n"
        "| Day | Topic |\n| --- | --- |\n| Mon | a\\|b |\n| Mon | c |"
    )
    assert "lacks 1 equation" in found.gaps[0]


def test_word_gives_the_numbers_that_it_shows_and_its_page_header():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Internal"
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, (start, form, text) in enumerate([(4, "decimal", "제%1조"), (1, "ganada", "%2.")])
    )
    for xml in (
        f'<w:abstractNum {nsdecls("w")} w:abstractNumId="99">{levels}</w:abstractNum>',
        f'<w:num {nsdecls("w")} w:numId="99"><w:abstractNumId w:val="99"/></w:num>',
    ):
        document.part.numbering_part.element.append(parse_xml(xml))
    for text, level in zip("abc-de", (0, 1, 1, None, 0, 1), strict=True):
        made = document.add_paragraph(text)._p
        if level is not None:
            numbering = made.get_or_add_pPr().get_or_add_numPr()
            numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = level, 99
    assert reading.parse(saved(document), "a.docx").text == (
        "제4조 a\n  가. b\n  나. c\n\n-\n\n제5조 d\n  가. e\n\n[Page header: Internal]"
    )


def test_slides_give_their_notes_groups_tables_and_charts():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "매출", "One\nTwo"
    slide.notes_slide.notes_text_frame.text = "Say why."
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "Cell"
    data = CategoryChartData()
    data.categories = ["Q1", "Q2"]
    data.add_series("Won", [5, 7])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    assert reading.parse(saved(deck), "a.pptx").text == (
        "## Slide 1: 매출\n\n- One\n- Two\n\nGrouped\n\n| Cell |\n|---|\n\nChart:\n\n"
        "| Series | Category | Value |\n|---|---|---|\n| Won | Q1 | 5 |\n| Won | Q2 | 7 |\n\n"
        "Notes: Say why."
    )


def test_a_sheet_gives_rows_of_text_as_a_csv_does():
    def edit(book):
        book.worksheets()[0].merge_range("B4:B5", "부산")
        book.worksheets()[0].write_formula("E5", "=1/0", None, "#DIV/0!")
        book.worksheets()[1].hide()

    rows = [
        ["Fares"],
        [],
        ["", "town", "code", "when", "fare"],
        ["", "", "007", date(2030, 1, 2), 0.1 + 0.2],
        ["", "", 12345678901234, datetime(2030, 1, 2, 9, 30)],
    ]
    assert load("a.xlsx", workbook(edit, Fares=rows, Lists=[["x"]], Empty=[])).result == [
        {"town": "부산", "code": "007", "when": "2030-01-02", "fare": "0.3"},
        {
            "town": "부산",
            "code": "12345678901234",
            "when": "2030-01-02 09:30:00",
            "fare": "#DIV/0!",
        },
    ]


def test_one_of_several_sheets_is_never_guessed():
    book = workbook(**{"2030": [["a"], [1]], "Sums": [["n", "x"], ["a", 1], ["b", 4], ["", 5]]})
    assert "several sheets: 2030, Sums" in load("a.xlsx", book).notes[0]
    assert load("a.xlsx", sheet=2030).result == [{"a": "1"}]
    assert "a.xlsx:4: This looks like a row of totals" in load("a.xlsx", sheet="sums").notes[0]
    assert "Did you mean 'Sums'" in load("a.xlsx", sheet="Sum").notes[0]
    assert load("a.xlsx", sheet="*").result.startswith("## 2030\n\n| a |\n|---|\n| 1 |\n\n## Sums")


def test_a_row_of_dashes_under_the_header_is_not_data():
    book = workbook(S=[["id", "fare"], ["", "-"], ["a", 1]])
    assert "looks like a row of units" in load("a.xlsx", book).notes[0]


def test_a_formula_with_no_value_is_not_taken_for_an_empty_cell():
    book = workbook(S=[["a", "b"], [1, "=A2"]])
    book = rezipped(book, "xl/worksheets/sheet1.xml", lambda it: it.replace(b"<v>0</v>", b"<v/>"))
    assert "never calculated" in reading.parse(book, "a.xlsx").gaps[0]


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: pdf(SCAN), "as in a scan"),
        ("a.pdf", lambda: pdf("Secret", locked=True), "password"),
        ("a.pdf", lambda: b"", "is empty"),
        ("a.docx", lambda: word("Text")[:5000], "damaged"),
        ("a.docx", lambda: rezipped(word("x"), "word/document.xml", lambda it: it[:99]), "damaged"),
        ("a.docx", lambda: OLE + "EncryptedPackage\0".encode("utf-16-le"), "password"),
        ("a.docx", lambda: OLE + "WordDocument\0".encode("utf-16-le"), "old format"),
        ("a.hwpx", lambda: b"anything", r"Save it as \.docx or PDF"),
        ("a.xls", lambda: b"<html><table>", "web page"),
        ("a.xlsx", lambda: workbook(lambda it: it.add_worksheet().write("ZZ9999", 1)), "spans"),
    ],
)
def test_what_cannot_be_read_is_named_with_the_cause(name, make, cause):
    with pytest.raises(UsageError, match=f"^{name} .*{cause}"):
        reading.parse(make(), name)


def test_size_is_judged_before_anything_is_unpacked(monkeypatch):
    monkeypatch.setattr(kinds, "MAX_UNPACKED", 10**6)
    swollen = rezipped(word("x"), "word/document.xml", lambda it: it + b" " * 10**6)
    with pytest.raises(UsageError, match="unpacks to over 1 MB"):
        reading.parse(swollen, "a.docx")
    with Path("big.pdf").open("wb") as file:
        file.truncate(10**8 + 1)
    assert "big.pdf is over 100,000,000 bytes" in load("big.pdf").notes[0]


def test_a_folder_is_read_around_a_bad_document_and_in_mixed_encodings():
    Path("n").mkdir()
    files = {"a.pptx": slides("T", "B"), "b.pdf": pdf(SCAN), "~$a.pptx": b"lock"}
    files |= {"c.txt": "똠방".encode("cp949"), "d.txt": "한글".encode()}
    for name, content in files.items():
        Path("n", name).write_bytes(content)
    assert "c.txt is not UTF-8 text. Save it as UTF-8, or give `encoding`" in load("n").notes[0]
    result = load("n", encoding="cp949")
    assert [it["content"] for it in result.result] == ["## Slide 1: T\n\n- B", "똠방", "한글"]
    assert "1 of 4 files were not read" in result.notes[0]
    assert "b.pdf has no text" in result.notes[0]


def test_an_encoding_is_taken_as_given():
    table = "이름\t값\r\n가\t1\r\n"
    assert load("a.csv", table.encode("utf-16"), encoding="utf-16").result == [
        {"이름": "가", "값": "1"}
    ]
    assert "is not cp949 text" in load("a.csv", encoding="cp949").notes[0]
    assert "no encoding 'base64'" in load("a.csv", encoding="base64").notes[0]


def test_without_the_extra_the_remedy_is_named_before_anything_is_spent(monkeypatch):
    monkeypatch.setitem(sys.modules, "mammoth", None)
    assert "pip install 'tallyrun[documents]'" in load("a.pdf", pdf("Never read.")).notes[0]
    for key in ({"save": "a.docx"}, {"attach": "a.pdf"}):
        with pytest.raises(UsageError, match="`documents` extra"):
            run({"steps": {"a": {"prompt": "x", **key}}})


def test_fetch_goes_by_the_content_and_keeps_a_document_between_runs():
    served = (200, {"Content-Type": "text/html", "ETag": "1"}, pdf("Annual report\nSales rose."))
    with WebServer({"/get": served}) as server:
        step = {"call": "fetch", "with": {"url": f"{server.url}/get", "private": True}}
        [item] = run({"steps": {"it": step}}).result
        server.pages["/get"] = (304, {}, b"")
        assert run({"steps": {"it": step}}).result == [item]
    assert (item["title"], item["text"]) == (
        "Annual report",
        "[Page 1]\nAnnual report\nSales rose.",
    )
