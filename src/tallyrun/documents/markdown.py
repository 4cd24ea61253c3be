"""Putting what agents and the web wrote into Markdown, as text and never as markup."""

import re

_MARKUP = re.compile(r"[\\`*\[<|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|#$")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def escape(text: str) -> str:
    """One line that Markdown shows as it is, in a table's cell too."""
    line = re.sub(r"[^\S\u3000]+", " ", text).strip()  # full-width spaces are a blank to fill in
    escaped = _MARKUP.sub(r"\\\g<0>", line)
    return _NUMBERED.sub(r"\1\\\2", escaped)
