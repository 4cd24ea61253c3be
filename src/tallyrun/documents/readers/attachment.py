"""An image or a PDF, in a form that the providers take."""

import base64
import io
from typing import Any

from PIL import Image, ImageOps, UnidentifiedImageError

from tallyrun.documents.media import MAX_PICTURES, PICTURE_TOKENS
from tallyrun.documents.model import Refused

LONGEST_SIDE = 2000  # pixels: Anthropic's limit where a request has many images
MAX_IMAGE = 3_750_000  # bytes, which are its limit of 5 MB in base64
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")


def read(data: bytes) -> dict[str, Any]:
    if b"%PDF-" in data[:1024]:
        from tallyrun.documents.readers.pdf import pages

        texts = [text for text, _ in pages(data, MAX_PICTURES)]
        kind, count, text = "application/pdf", len(texts), "".join(texts)
    else:
        (kind, data), count, text = _image(data), 1, ""
    # A page is sent as a picture and as text, of which no token is shorter than a byte.
    tokens = count * PICTURE_TOKENS + len(text.encode(errors="replace"))
    return {
        "type": kind,
        "data": base64.b64encode(data).decode(),
        "pictures": count,
        "tokens": tokens,
    }


def _image(data: bytes) -> tuple[str, bytes]:
    """Upright, small enough, and without the place and camera that a photo names."""
    try:
        source = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise Refused("is not an image or a PDF. Save it as PNG, JPEG or PDF.") from None
    except Image.DecompressionBombError:
        raise Refused("has too many pixels. Save a smaller copy.") from None
    if source.format == "TIFF" and getattr(source, "n_frames", 1) > 1:
        raise Refused("has several pages. Save it as PDF.")
    source.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    upright = ImageOps.exif_transpose(source)
    if upright.mode.startswith("I;16"):  # converting would clip it to white
        upright = upright.point(lambda it: it / 256)
    image = Image.new("RGB", upright.size, "white")  # else dark lines on nothing turn black
    image.paste(clear := upright.convert("RGBA"), mask=clear)
    if source.format not in ("JPEG", "MPO"):
        image.save(out := io.BytesIO(), "PNG")
        if out.tell() <= MAX_IMAGE:
            return "image/png", out.getvalue()
    image.save(out := io.BytesIO(), "JPEG", quality=88)
    return "image/jpeg", out.getvalue()
