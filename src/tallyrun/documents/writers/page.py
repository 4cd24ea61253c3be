"""Markdown as a web page that stands alone, runs nothing and loads nothing."""

import html

from tallyrun.documents import blocks
from tallyrun.documents.markup import inert_html
from tallyrun.documents.writers.style import ACCENT, INK, LINE, LINK, MUTED, SHADE, TINT

_CSS = f"""
body {{ max-width: 46rem; margin: 2rem auto; padding: 0 1rem; color: #{INK}; background: #fff;
  font: 1rem/1.6 system-ui, "Malgun Gothic", sans-serif; overflow-wrap: break-word }}
h1, h2, h3 {{ color: #{ACCENT}; line-height: 1.25; break-after: avoid }}
a {{ color: #{LINK} }}
code {{ font: 0.9em ui-monospace, Menlo, Consolas, monospace; background: #{SHADE} }}
pre {{ padding: 0.75rem; background: #{SHADE}; white-space: pre-wrap }}
blockquote {{ margin-left: 0; padding-left: 1rem; border-left: 3px solid #{LINE}; color: #{MUTED} }}
table {{ display: block; overflow-x: auto; border-collapse: collapse; margin: 1rem 0 }}
th, td {{ padding: 0.35rem 0.7rem; border: 1px solid #{LINE}; text-align: left;
  vertical-align: top }}
th {{ background: #{TINT} }}
"""


def write(markdown: str) -> bytes:
    headings = (it for it in blocks.parse(markdown) if isinstance(it, blocks.Paragraph))
    title = next((it.text for it in headings if it.heading), "")
    korean = any("가" <= it <= "힣" for it in markdown)  # whose lines break between words
    return (
        '<!doctype html>\n<html><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
        f"<title>{html.escape(title)}</title>\n"
        f"<style>{_CSS}{'body { word-break: keep-all }' * korean}</style></head>\n"
        f"<body>\n{inert_html(markdown, breaks=True)}</body></html>\n"
    ).encode()
