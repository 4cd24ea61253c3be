"""What `save` writes, opened again with the libraries of each format."""

import io
import re
import zipfile

import docx
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import load_workbook
from support.pipelines import resume, run

from tallyrun.documents.formats import encode

PLAN = """# 강의 계획

**프롬프트(prompt)**를 [보기](https://a.test/) [bad](javascript:x) ![p](https://a.test/p.png)

## Steps

3. Paste:

   ```
   if a:
       b <c>
   ```
4. Run
   - once

| 시간 | 분 |
|---|--:|
| a<br>b | 5 |
"""


def part(content, name):
    return zipfile.ZipFile(io.BytesIO(content)).read(name).decode()


def deck(value):
    return list(pptx.Presentation(io.BytesIO(encode("a.pptx", value))).slides)


def texts(slide):
    frames = (it for it in slide.shapes if it.has_text_frame and "Number" not in it.name)
    return [it.text_frame.text for it in frames]


def notes(slide):
    return slide.notes_slide.notes_text_frame.text if slide.has_notes_slide else None


def test_word_is_made_of_its_own_styles_lists_and_tables():
    content = encode("a.docx", PLAN)
    document = docx.Document(io.BytesIO(content))
    assert [(it.style.name, it.text) for it in document.paragraphs if it.text] == [
        ("Title", "강의 계획"),
        ("Normal", "프롬프트(prompt)를 보기 bad (javascript:x) p"),
        ("Heading 1", "Steps"),
        ("List Paragraph", "Paste:"),
        ("Code", "if a:\n    b <c>"),
        ("List Paragraph", "Run"),
        ("List Paragraph", "once"),
    ]
    assert document.paragraphs[1].runs[0].bold
    links = [it.url for it in document.paragraphs[1].hyperlinks]
    assert links == ["https://a.test/", "https://a.test/p.png"]
    assert [it.text for it in document.tables[0]._cells] == ["시간", "분", "a\nb", "5"]
    assert '<w:start w:val="3"/>' in part(content, "word/numbering.xml")
    assert 'w:eastAsia="Malgun Gothic"' in part(content, "word/styles.xml")


def test_slides_begin_at_headings_and_rules_and_have_notes():
    found = deck(
        "# Cover\nFor you\n\nNotes: Hello.\n\n## A\n- x\n- y\nNotes: One\n\n1. two\n\n---\nz"
    )
    assert [texts(it) for it in found] == [["Cover", "For you"], ["A", "x\ny"], ["z"]]
    assert [notes(it) for it in found] == ["Hello.", "One\n1. two", None]


def test_nothing_in_the_parts_of_a_slide_starts_another():
    [_, slide] = deck(
        {"slides": [{"title": "T"}, {"title": "*a*", "body": "## b", "notes": "# c"}]}
    )
    assert (texts(slide), notes(slide)) == (["*a*", "b"], "# c")


def test_too_much_goes_on_further_slides_and_none_is_lost():
    items = "".join(f"{n}. 항목{n}\n" for n in range(1, 31))
    rows = "".join(f"| 줄{n} |\n" for n in range(30))
    found = deck(f"## T\n{items}\n{'word ' * 900}\n\n| head |\n|---|\n{rows}\nNotes: n")
    words = " ".join(text for it in found for text in texts(it)[1:]).split()
    assert words == [f"항목{n}" for n in range(1, 31)] + ["word"] * 900
    tables = [shape.table for it in found for shape in it.shapes if shape.has_table]
    cells = [[cell.text for cell in it.iter_cells()] for it in tables]
    assert {it[0] for it in cells} == {"head"}
    assert [cell for it in cells for cell in it[1:]] == [f"줄{n}" for n in range(30)]
    assert all(it.top + it.height <= 540 * 12700 for slide in found for it in slide.shapes)
    assert (texts(found[1])[0], notes(found[0])) == (f"T (2/{len(found)})", "n")


def test_a_table_that_word_could_not_open_is_refused():
    assert encode("a.docx", "|a" * 63 + "|\n" + "|-" * 63 + "|")
    with pytest.raises(ValueError, match="over 63 columns"):
        encode("a.docx", "|a" * 64 + "|\n" + "|-" * 64 + "|")


def test_a_workbook_has_no_formula_and_keeps_numbers_and_text_apart():
    row = {"=h": "=1+1", "id": "007", "n": 5, "big": 10**17 + 1, "x": "<r>a</r>", "u": "{=A1}"}
    content = encode("a.xlsx", {"표": [row], "a/b": [[1]], "A?B": [], "History": []})
    book = load_workbook(io.BytesIO(content))
    assert book.sheet_names == ["표", "a b", "A B (3)", "History (4)"]
    found = book.get_sheet_by_name("표", load_merged_cells=False).to_python()
    assert found == [list(row), ["=1+1", "007", 5, str(10**17 + 1), "<r>a</r>", "{=A1}"]]
    assert "<f" not in part(content, "xl/worksheets/sheet1.xml").replace("<fit", "")


def test_html_is_kept_and_anything_else_becomes_a_page_that_runs_nothing():
    assert encode("a.html", "```html\n<p>Mine</p>\n```") == b"<p>Mine</p>\n"
    page = encode("a.html", PLAN + "\n<script>x()</script>").decode()
    assert "<title>강의 계획</title>" in page
    assert not re.search("<script|<img|href=.javascript", page)
    assert "<td>*a* | &lt;b&gt;</td>" in encode("a.html", [{"n": "*a* | <b>"}]).decode()


def test_a_resume_writes_the_same_bytes_and_so_moves_nothing_aside():
    steps = {it: {"value": [{"a": "한"}], "save": f"a.{it}"} for it in ("docx", "pptx", "xlsx")}
    folder = run({"steps": {**steps, "last": {"prompt": "x"}}}, {"last": {"$error": "No."}}).folder
    for name in steps:
        stamps = {it.date_time[0] for it in zipfile.ZipFile(folder / f"a.{name}").infolist()}
        assert stamps == {1980}
        assert "2000-01-01" in part((folder / f"a.{name}").read_bytes(), "docProps/core.xml")
    assert resume({"last": "Yes."}).outcome == "complete"
    assert not (folder / "replaced_files").exists()


MARKS = [
    "# ",
    "## ",
    "\n",
    "\n\n",
    "- ",
    "  ",
    "9. ",
    "> ",
    "```",
    "|",
    "|-|\n",
    "**",
    "Notes:",
    "---",
]
ODD = st.lists(st.sampled_from([*MARKS, "\0\x0b\ufffe\ud800", "&#xFFFE;"]) | st.text(max_size=5))


@settings(max_examples=12)
@given(ODD.map("".join))
def test_any_text_gives_files_that_open(text):
    assert docx.Document(io.BytesIO(encode("a.docx", text))).sections
    assert len(deck([{"title": text, "body": text, "notes": text}])) >= 1
    assert len(deck(f"# Cover\n\n{text}")) >= 1


def test_a_blank_of_full_width_spaces_keeps_its_width():
    from tallyrun.documents.markdown import escape

    assert escape("답:\n (\u3000\u3000\u3000)") == "답: (\u3000\u3000\u3000)"
