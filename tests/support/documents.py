"""Small documents, made without tallyrun's own writers."""

import io
import zipfile

import docx
import pptx
import xlsxwriter

SCAN = object()  # a page that is one picture

_LOCK = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >> /ID [<00> <00>]"
_PICTURE = b"q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def pdf(*pages, locked=False):
    """Each page is SCAN, or text in ASCII."""
    kids = b" ".join(b"%d 0 R" % (4 + 2 * n) for n in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Count %d /Kids [%s] >>" % (len(pages), kids),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for page in pages:
        lines = [] if page is SCAN else [b"(%s) '" % it for it in page.encode().splitlines()]
        drawn = (
            _PICTURE if page is SCAN else b"BT /F 10 Tf 14 TL 50 800 Td %s ET" % b" ".join(lines)
        )
        objects += [
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents %d 0 R "
            b"/Resources << /Font << /F 3 0 R >> >> >>" % (len(objects) + 2),
            b"<< /Length %d >>\nstream\n%s\nendstream" % (len(drawn), drawn),
        ]
    out, table = bytearray(b"%PDF-1.4\n"), [b"0000000000 65535 f \n"]
    for number, body in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % len(out))
        out += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    lock = _LOCK % (b"11" * 32, b"22" * 32) if locked else b""
    end = b"xref\n0 %d\n%strailer\n<< /Size %d /Root 1 0 R %s >>\nstartxref\n%d\n%%%%EOF"
    return bytes(out) + end % (len(table), b"".join(table), len(table), lock, len(out))


def saved(document):
    document.save(out := io.BytesIO())
    return out.getvalue()


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def slides(title, body, notes=""):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = title, body
    slide.notes_slide.notes_text_frame.text = notes
    return saved(deck)


def workbook(edit=lambda book: None, **sheets):
    with xlsxwriter.Workbook(out := io.BytesIO(), {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        edit(book)
    return out.getvalue()


def rezipped(data, part, edit):
    """An Office file with one part changed."""
    source, out = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, edit(source.read(name)) if name == part else source.read(name))
    return out.getvalue()
