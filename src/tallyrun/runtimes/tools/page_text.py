"""A script that turns a fetched page into text: a JSON job on stdin, Markdown on stdout."""

import json
import re
import sys

from bs4 import BeautifulSoup, UnicodeDammit
from markdownify import MarkdownConverter

_NOT_CONTENT = ["script", "style", "noscript", "template", "svg", "img", "nav", "footer", "iframe"]


def text_of(body: bytes, charset: str | None, html: bool) -> str:
    stated = [charset] if charset else []
    text = UnicodeDammit(body, stated, is_html=html, user_encodings=["utf-8"]).unicode_markup or ""
    if not html:
        return text
    page = BeautifulSoup(text, "html.parser")
    for tag in page.find_all(_NOT_CONTENT):
        tag.extract()
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False
    )
    return re.sub(r"\n{3,}", "\n\n", converter.convert_soup(page)).strip()


if __name__ == "__main__":
    job = json.load(sys.stdin)
    result = text_of(job["body"].encode("latin-1"), job["charset"], job["html"])
    sys.stdout.buffer.write(result.encode(errors="replace"))
