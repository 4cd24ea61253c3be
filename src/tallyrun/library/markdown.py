"""Putting what agents and the web wrote into Markdown, as text and never as markup."""

from urllib.parse import quote

from tallyrun.documents.markdown import escape

__all__ = ["escape", "link"]  # stored runs import both from here


def link(title: str, url: str) -> str:
    label = escape(title).replace("]", r"\]")
    return f"[{label}]({quote(url, safe=':/?#@!$&*+,;=%')})"
