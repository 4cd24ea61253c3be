"""Finding web addresses in text, and telling when two spellings mean one page."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_URL = re.compile(
    r"""
    (?: https?:// | (?<![\w./@-]) www\. )
    (?>(?: (?![,;]https?://) [^\s<>"`|()\[\]“”«»「」（）。，、…—]
      | \( [^\s()]* \)                    # as in /wiki/Python_(language)
      | \[ (?!\^?\d+\]) [^\s\[\]]* \]     # as in ?tag[]=a, but not a footnote
    )+)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PUNCTUATION = ".,;:!?*_~'’\\"
_PARTS = re.compile(r"(?:https?://)?(?:www\.)?([^/?#]*)([^?#]*)\??([^#]*)(.*)", re.I | re.DOTALL)
_TRACKING = ("utm_", "fbclid=", "gclid=")
_BEFORE_PARTICLE = re.compile(r"([!-~]*[A-Za-z0-9])[^!-~]+")


def urls_in(text: str) -> Iterator[tuple[str, int]]:
    """Each address, and where it ends."""
    for match in _URL.finditer(text):
        url = match[0].rstrip(_PUNCTUATION)
        yield url, match.start() + len(url)


def is_url(text: str) -> bool:
    """Whether the text is one address and nothing else."""
    return bool(_URL.match(text)) and len(text.split()) == 1


def page_key(url: str) -> str:
    """The address without the parts that identify no page: scheme, www, fragment and trackers."""
    parts = _PARTS.match(url.replace("\\", "").replace("&amp;", "&").rstrip(_PUNCTUATION))
    assert parts
    host, path, query, fragment = parts.groups()
    host = host.lower().removesuffix(":443").removesuffix(":80")
    kept = sorted(unquote(it) for it in query.split("&") if it and not it.startswith(_TRACKING))
    route = fragment if fragment.startswith(("#/", "#!")) else ""  # these do identify a page
    return f"{host}{unquote(path).rstrip('/' + _PUNCTUATION)}?{'&'.join(kept)}{route}"


def possible_keys(url: str) -> Iterator[str]:
    """The pages that it may mean. Korean and Japanese put the next word straight after it."""
    yield page_key(url)
    if shorter := _BEFORE_PARTICLE.fullmatch(url):
        yield page_key(shorter[1])
