"""Which environment variables are secret, and hiding secret values in text and data."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

LONG = 8  # characters; a shorter value may well occur in a text by chance
MARKER = "[hidden: "  # what stands in place of a secret starts with this
HOW_TO_SET = (
    "Set it where tallyrun starts: `export {}=...` in a shell, or in the environment of the timer "
    "(docs/schedules.md) or of the worker."
)

_WITHHELD = re.compile(
    r"(ANTHROPIC|OPENAI|CLAUDE_CODE)_.*|TALLYRUN_(API|DATABASE|MAIL|NOTIFY|PROVIDERS|SEARCH).*|HF_TOKEN"
    r"|AWS_BEARER_TOKEN_BEDROCK|.*_API_KEY|.*(SMTP|MAIL|IMAP).*PASS.*",
    re.IGNORECASE,
)
_CREDENTIAL = re.compile(
    r".*(TOKEN|TOKEN_BEDROCK|SECRET|PASS(WORD|WD|PHRASE)|(API|ACCESS|SECRET|PRIVATE)_?KEY|_PWD)"
    r"|(.*_)?PASS|.*WEBHOOK(_URL)?",
    re.IGNORECASE,
)
# STRIPE_KEY holds a credential and SORT_KEY does not, so for these names the value decides.
_MAYBE_CREDENTIAL = re.compile(
    r"(.*_)?(KEYS?|TOKENS?|SECRETS?|PASSWORD|CREDENTIALS?|AUTH|PAT|DSN|COOKIE|HEADERS)(_.*)?"
    r"(?<!_FILE)(?<!_PATH)(?<!_DIR)(?<!_NAME)(?<!_URL)(?<!_URI)(?<!_SOCK)",
    re.IGNORECASE,
)
_LONG_WORD = re.compile(r"[\w+/-]{16,}", re.ASCII)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*(:)([^/\s]+)(@)|((?i:\bpassword=))([^&;\s]+)")

Named = Iterable[tuple[str, str]]  # each secret's name and value


def is_withheld(variable: str) -> bool:
    """Whether a command gets this variable only by naming it under `secrets`."""
    return bool(_WITHHELD.fullmatch(variable))


def is_credential(variable: str) -> bool:
    """Whether the name alone says that the variable holds a key, a token or a password."""
    return bool(_CREDENTIAL.fullmatch(variable))


def is_path(value: str) -> bool:
    """A variable that names a file or folder holds no secret itself."""
    return value.startswith("/") and os.path.exists(value)  # noqa: PTH110 - Path.exists can raise


def values_of(variables: Iterable[str]) -> dict[str, str]:
    """Those that are set. An empty one is not: CI systems give that for an unknown secret."""
    return {name: os.environ[name] for name in variables if os.environ.get(name, "").strip()}


class Mask:
    """Puts `[hidden: NAME]` in place of secrets. Build one and keep it.

    It knows the credentials in the environment, and those in `likely`. To leave ordinary text
    alone, one of these that could be a word, such as `postgres`, is hidden only where it stands as
    a password. The values in `certain` are hidden however short they are.
    """

    def __init__(self, certain: Named = (), likely: Named = ()) -> None:
        self._replacements: dict[str, str] = {}
        likely = [*_credentials(), *likely]
        for name, value in (*os.environ.items(), *likely):
            self._add_url_passwords(name, value)
        for name, value in likely:
            self._add_likely(name, value.strip())
        for name, value in certain:
            self._add_url_passwords(name, value)
            for part in (value, *filter(re.compile(r"\w").search, value.splitlines())):
                self._add(name, part.strip())
        # A marker maps to itself, so masking twice changes nothing.
        markers = re.findall(r"\[hidden: .*?\]", " ".join(self._replacements.values()))
        self._replacements |= {marker: marker for marker in markers}
        longest_first = sorted(self._replacements, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern, longest_first)))

    def __call__(self, value: Any, *, shortest: int = 1) -> Any:
        """Text or JSON data, without the secrets that have at least `shortest` characters."""
        if isinstance(value, str):
            return self._text(value, shortest)
        if isinstance(value, dict):  # only long secrets are hidden in keys, which code looks up
            return {
                self(key, shortest=LONG): self(each, shortest=shortest)
                for key, each in value.items()
            }
        if type(value) in (list, tuple):
            return type(value)(self(each, shortest=shortest) for each in value)
        if type(value) is int and len(digits := str(value)) >= shortest:
            return self._replacements.get(digits, value)
        return value

    def _text(self, text: str, shortest: int) -> str:
        if not any(form in text for form in self._replacements):  # much faster than the pattern
            return text
        return self._pattern.sub(
            lambda found: self._replacements[found[0]] if len(found[0]) >= shortest else found[0],
            text,
        )

    def _add(self, name: str, secret: str) -> None:
        self._replacements |= dict.fromkeys(filter(None, _forms(secret)), f"[hidden: {name}]")

    def _add_likely(self, name: str, secret: str) -> None:
        for part in filter(_distinctive, map(str.strip, (secret, *secret.splitlines()))):
            self._add(name, part)
        if len(secret) > len("false"):  # anything shorter may be an on/off flag
            self._replacements[f"{name}={secret}"] = f"{name}=[hidden: {name}]"

    def _add_url_passwords(self, name: str, text: str) -> None:
        for found in _URL_PASSWORD.finditer(text):
            before, password, after = found[1] or found[4], found[2] or found[5], found[3] or ""
            self._replacements[before + password + after] = f"{before}[hidden: {name}]{after}"
            for form in filter(_distinctive, (password, unquote(password))):
                self._add(name, form)


def _credentials() -> Iterator[tuple[str, str]]:
    for name, value in os.environ.items():
        if is_path(value):
            continue
        if is_credential(name):
            yield name, value
        elif _MAYBE_CREDENTIAL.fullmatch(name):
            words = _LONG_WORD.findall(value)
            yield from ((name, word) for word in words if not _is_words(word))


def _is_words(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_/ -]*", text))


def _distinctive(secret: str) -> bool:
    return len(secret) >= (2 * LONG if _is_words(secret) else LONG)


def _forms(secret: str) -> Iterator[str]:
    """The ways in which programs print a value: plain, quoted, in a URL and in base64."""
    raw = secret.encode(errors="surrogateescape")
    yield from (secret, json.dumps(secret)[1:-1], repr(secret)[1:-1])
    yield from (quote(raw, safe=""), quote(raw), quote_plus(raw))
    yield base64.b64encode(raw).decode()
    # Inside a longer text, such as `user:password`, its base64 depends on where it starts.
    for start in range(3) if len(raw) >= LONG else ():
        whole_groups = (len(raw) - start) // 3
        yield base64.b64encode(raw[start : start + 3 * whole_groups]).decode()


def _pattern(form: str) -> str:
    """One to three characters occur inside many words, so they count only as a word."""
    return re.escape(form) if len(form) > 3 else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
