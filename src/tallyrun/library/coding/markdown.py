"""Other people's text in a report that may be pasted into a pull request."""

import re
from collections.abc import Iterable

from tallyrun.library.coding.parts import visible
from tallyrun.util.text import fence, without_log_commands

_CODE_OR_MARKUP = re.compile(r"(?<!`)`[^`]+`(?!`)|([\\`<\[]|^[#>]|(?<!\w)@)")


def text(words: str) -> str:
    """One line with no image, tag, mention or disguised link. Code spans stay as they are."""
    line = visible(" ".join(words.split()))
    return _CODE_OR_MARKUP.sub(lambda it: _defused(it[1]) if it[1] else it[0], line)


def _defused(mark: str) -> str:
    return "@\u2060" if mark == "@" else f"\\{mark}"


def code(words: str) -> str:
    marks = fence(words, 1)
    pad = " " if len(marks) > 1 else ""
    return f"{marks}{pad}{visible(words)}{pad}{marks}"


def section(heading: str, items: Iterable[str]) -> str:
    """Nothing, if there are no items."""
    listed = "\n".join(f"- {item}" for item in items)
    return listed and f"## {heading}\n\n{listed}"


def document(*blocks: str) -> str:
    return without_log_commands("\n\n".join(filter(None, blocks))) + "\n"
