"""A PDF's text, page by page, with what was typed into its form."""

import ctypes
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from tallyrun.documents.child import DAMAGED
from tallyrun.documents.kinds import ENCRYPTED
from tallyrun.documents.model import MAX_PAGES, ONLY_PICTURES, Document, Refused
from tallyrun.documents.readers.common import bounded, numbered

FEW = 20  # characters, such as a page number or a scanner's stamp
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# What comes out of a font that does not say which characters it draws.
_NO_CHARACTER = re.compile("[\x00-\x08\x0b\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")


def read(data: bytes) -> Document:
    found = list(pages(data))
    texts = [text for text, _ in found]
    lost = [number for number, (_, unread) in enumerate(found, 1) if unread]
    if all(unread or not text for text, unread in found):
        raise Refused(f"has no text that can be read, as in a scan. {ONLY_PICTURES}")
    gaps = [f"No text could be read on {numbered('page', lost)}, as in a scan."] if lost else []
    marked = [f"[Page {number}]\n{text}" for number, text in enumerate(texts, 1)]
    return Document("\n\n".join(bounded(marked)), gaps)


def pages(data: bytes, most: int = MAX_PAGES) -> Iterator[tuple[str, bool]]:
    """Each page's text, and whether the page shows something that is missing from it."""
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Refused(ENCRYPTED if locked else DAMAGED) from None
    if len(pdf) > most:
        raise Refused(f"has {len(pdf):,} pages, and the limit is {most:,}. Split it up.")
    pdf.init_forms()
    for number in range(len(pdf)):
        try:
            with closing(pdf[number]) as page:
                yield _page(page)
        except pdfium.PdfiumError:
            yield "", True


def _page(page: pdfium.PdfPage) -> tuple[str, bool]:
    with closing(page.get_textpage()) as found:
        text = found.get_text_range().replace("\r\n", "\n")
    text = re.sub("[\x02\ufffe]", "-\n", text)  # PDFium's mark for a hyphen at the end of a line
    text = _LIGATURE.sub(lambda it: unicodedata.normalize("NFKC", it[0]), text)
    clean = unicodedata.normalize("NFC", _NO_CHARACTER.sub("", text))
    if len(_NO_CHARACTER.findall(text)) > max(FEW, len(text) / 4):
        return "", True
    clean = "\n".join([clean, *_fields(page)]).strip()
    return clean, len(clean) < FEW and _is_drawn(page, bool(clean))


def _is_drawn(page: pdfium.PdfPage, has_text: bool) -> bool:
    """Whether it is a picture. A chapter's title page or a blank one is not."""
    kinds = (raw.FPDF_PAGEOBJ_IMAGE,) if has_text else None
    width, height = page.get_size()
    area = 0.0
    for it in page.get_objects(kinds):
        left, bottom, right, top = it.get_bounds()
        area += (right - left) * (top - bottom)
    return bool(area > (width * height / 2 if has_text else 0))


def _fields(page: pdfium.PdfPage) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page) if page.formenv else 0):
        field = raw.FPDFPage_GetAnnot(page, index)
        if value := _string(raw.FPDFAnnot_GetFormFieldValue, page.formenv, field):
            yield f"{_string(raw.FPDFAnnot_GetFormFieldName, page.formenv, field)}: {value}"
        raw.FPDFPage_CloseAnnot(field)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
