"""Images and PDFs for a model to look at."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tallyrun.documents import reading
from tallyrun.documents.model import Refused, Unreadable

MAX_PICTURES = 100  # images and pages in one request
MAX_REQUEST = 28_000_000  # of base64, which leaves room for the prompt in Anthropic's 32 MB
PICTURE_TOKENS = 6000  # at most, for a page or an image of 2,000 pixels square


@dataclass(frozen=True)
class Attachment:
    """A file as it was when its step began. It is read only when a call has its slot."""

    name: str
    file: Path
    digest: str

    @classmethod
    def of(cls, name: str, file: Path) -> "Attachment":
        with reading.naming(name):
            return cls(name, file, hashlib.sha256(reading.content(file)).hexdigest())


@dataclass(frozen=True)
class Media:
    label: str  # tells the model which file follows
    type: str
    data: str  # base64
    pictures: int
    tokens: int  # at most


async def prepare(attachments: Sequence[Attachment]) -> tuple[Media, ...]:
    """Raises Unreadable for what a provider would refuse."""
    return await asyncio.to_thread(_prepare_all, attachments) if attachments else ()


def _prepare_all(attachments: Sequence[Attachment]) -> tuple[Media, ...]:
    media: list[Media] = []
    for attachment, ready in zip(
        attachments, reading.read_ahead(_prepare, attachments), strict=True
    ):
        media.append(ready.result())
        pictures, size = sum(it.pictures for it in media), sum(len(it.data) for it in media)
        if pictures > MAX_PICTURES or size > MAX_REQUEST:
            raise Unreadable(
                f"{attachment.name} brings the attachments to over {MAX_PICTURES} images and "
                f"pages, or {MAX_REQUEST * 3 // 4 // 10**6} MB. Attach less, or `load` the text."
            )
    return tuple(media)


def _prepare(attachment: Attachment) -> Media:
    with reading.naming(attachment.name):
        data = reading.content(attachment.file)
        if hashlib.sha256(data).hexdigest() != attachment.digest:
            raise Refused("changed while its step was running. Resume the run.")
        return Media(f"Attached: {attachment.name}", **reading.in_child("attachment", data))
