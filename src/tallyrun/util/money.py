"""Dollars as people write them, read the same way wherever they are typed."""

import math
import re
import unicodedata

from tallyrun.errors import UsageError

_CURRENCY = re.compile(r"^(?:US\$|\$|USD) *| *(?:\$|USD)$", re.IGNORECASE)
_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d+)?"
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")
# Each way to write a number, with its thousands separator.
_FORMS = {
    r"\+?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?": "",
    _GROUPED.format(",", r"\."): ",",
    _GROUPED.format(r"\.", ","): ".",
    _GROUPED.format(" ", "[.,]"): " ",
}
_LONGEST = 40  # characters


def parse(given: object) -> float:
    """Raises ValueError, whose message says what to write instead."""
    text = _CURRENCY.sub("", unicodedata.normalize("NFKC", str(given)[: _LONGEST + 1]).strip())
    if _AMBIGUOUS.fullmatch(text):
        whole, part = text.replace(",", ""), f"{float(text.replace(',', '.')):g}"
        raise ValueError(f"Does {text} mean {whole} or {part} dollars? Write one of those.")
    for form, separator in _FORMS.items():
        if len(str(given)) <= _LONGEST and re.fullmatch(form, text):
            usd = float(text.replace(separator, "").replace(",", "."))
            if math.isfinite(usd):
                return usd
    raise ValueError("Give a number of dollars, such as 5 or 2.50.")


def exact(usd: float) -> str:
    """With cents, and with further digits only if it has them."""
    return f"${usd:.2f}" if round(usd, 2) == usd else f"${usd:g}"


def cap(given: object) -> float:
    """A run's cap, from an option or a form."""
    try:
        return parse(given)
    except ValueError as error:
        raise UsageError(f"The cap cannot be {str(given)[:_LONGEST]!r}. {error}") from None
