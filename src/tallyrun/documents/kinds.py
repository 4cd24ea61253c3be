"""Which format a file has. Its content decides, since names and servers are often wrong."""

import io
import zipfile
from pathlib import PurePath

from tallyrun.documents.child import DAMAGED
from tallyrun.documents.model import MAX_UNPACKED, Refused

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
READABLE = {*WORKBOOKS, ".pdf", ".docx", ".docm", ".dotx", ".pptx", ".pptm", ".ppsx"}
# What to save each as, in a program that can open it.
UNSUPPORTED = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages", ".hwp", ".hwpx"), ".docx or PDF"),
    **dict.fromkeys((".ppt", ".odp"), ".pptx or PDF"),
    ".numbers": ".xlsx",
}
ENCRYPTED = "is protected by a password. Save a copy without one."

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FOLDERS = {"word/": "word", "ppt/": "slides", "xl/": "workbook"}
_ODS = b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet"
# The names of the streams in Office's older container, which also wraps any encrypted file.
_STREAMS = {
    "EncryptedPackage": ENCRYPTED,
    "WordDocument": "is in Word's old format. Save it as .docx or PDF.",
    "PowerPoint Document": "is in PowerPoint's old format. Save it as .pptx or PDF.",
    "HwpSummaryInformation": "is a Hangul (HWP) file. Save it as .docx or PDF.",
}


def suffix_of(name: str | PurePath) -> str:
    return PurePath(name).suffix.lower()


def is_document(name: str | PurePath) -> bool:
    """Whether a file of this name is something other than text, that people write documents in."""
    return suffix_of(name) in READABLE or suffix_of(name) in UNSUPPORTED


def is_litter(path: PurePath) -> bool:
    """What Windows leaves in a folder, and Office beside a file that is open."""
    return path.name.lower().startswith(("thumbs.db", "desktop.ini", "~$"))


def looks_like_document(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE)) or data[:1024].lstrip().startswith(b"%PDF-")


def reader_for(data: bytes, suffix: str) -> str:
    """The name of a module in `readers`. Raises Refused."""
    if not data:
        raise Refused("is empty. If it is kept in the cloud, download it first.")
    if data.startswith(_ZIP) and (reader := _zipped(data)):
        return reader
    if data.startswith(_OLE):
        return _old_office(data, suffix)
    if b"%PDF-" in data[:1024]:
        return "pdf"
    if suffix in UNSUPPORTED:
        raise Refused(f"is in a format that is not read. Save it as {UNSUPPORTED[suffix]}.")
    if data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Refused(f"holds a web page or XML, whatever its name. Save it as a real {suffix}.")
    raise Refused("is not a PDF, Word, PowerPoint or Excel file. Save it as one of those.")


def _zipped(data: bytes) -> str | None:
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Refused(DAMAGED) from None
    # A part that holds more than it declares is stopped by the limits on the reader's process.
    if sum(it.file_size for it in parts if "/media/" not in it.filename) > MAX_UNPACKED:
        raise Refused(f"unpacks to over {MAX_UNPACKED // 10**6} MB. Split it up.")
    if _ODS in data[:200]:
        return "workbook"
    folders = {it.filename.partition("/")[0] + "/" for it in parts}
    return next((reader for folder, reader in _FOLDERS.items() if folder in folders), None)


def _old_office(data: bytes, suffix: str) -> str:
    def has(stream: str) -> bool:
        return f"{stream}\0".encode("utf-16-le") in data

    if suffix == ".xls" and has("Workbook"):  # whatever else is embedded in it
        return "workbook"
    if cause := next((cause for stream, cause in _STREAMS.items() if has(stream)), None):
        raise Refused(cause)
    return "workbook"
