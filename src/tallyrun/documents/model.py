"""What reading a file gives, and how much it may take."""

from dataclasses import dataclass, field

from tallyrun.errors import UsageError

MAX_BYTES = 100_000_000  # of a file
MAX_UNPACKED = 200_000_000  # of the XML in an Office file. Its pictures are not unpacked.
MAX_TEXT = 20_000_000  # characters
MAX_PAGES = 5000
MAX_CELLS = 5_000_000

ONLY_PICTURES = "Give it to an agent with `attach`, or run it through OCR."


class Unreadable(UsageError):
    """The message gives the cause and the remedy, and begins with the name of the file."""


class Refused(Exception):
    """From a reader, which does not know the name. The message follows it: "is damaged. ..."."""


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    rows: list[list[str]]  # from the sheet's first row, so that positions are Excel's


@dataclass(frozen=True)
class Document:
    text: str = ""  # Markdown, for any format that has structure
    gaps: list[str] = field(default_factory=list)  # what the text lacks, each as a sentence
    sheets: list[Sheet] = field(default_factory=list)  # a workbook's

    @property
    def annotated(self) -> str:
        """For a model, which must know what it was not shown."""
        return "\n\n".join([*(f"[{gap}]" for gap in self.gaps), self.text])
