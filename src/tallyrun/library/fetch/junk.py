"""Pages that a server sends, with status 200, in place of what was asked for."""

import re
from urllib.parse import urlsplit

from tallyrun.util.network import FetchError

LONGEST_CHECK = 1500  # characters. A longer text is an article, perhaps about bot checks.

_FEED_PATH = re.compile(r"(?:\.(?:xml|rss|atom|rdf|opml)|/(?:feed|rss2?|atom|feed\.json))/?$", re.I)
_CHECK_WORDS = re.compile(
    r"^(?:just a moment|attention required|access denied|one moment, please)\b"
    r"|checking (?:if the site connection|your browser)"
    r"|enable (?:javascript|js) and (?:cookies|disable any ad blocker)"
    r"|(?:verify(?:ing)?|confirm|prove|making sure) (?:that )?you(?: are|['’]re) "
    r"(?:(?:a )?human|not a (?:ro)?bot)"
    r"|are you a (?:human|robot)\?|unusual traffic from your|로봇이 아닙니다|사람인지 확인",
    re.IGNORECASE | re.MULTILINE,
)
_CHECK_MARKUP = re.compile(
    r"_cf_chl_opt|captcha-delivery\.com|anubis_challenge|px-captcha|sgcaptcha|AwsWafIntegration"
)


def refuse_junk(asked: str, html: str, text: str) -> None:
    """`asked` is the address before any redirect, and `text` what a person would see."""
    if len(text) <= LONGEST_CHECK and (_CHECK_WORDS.search(text) or _CHECK_MARKUP.search(html)):
        raise FetchError("It answered with a check for bots, which only a browser can pass.")
    if _FEED_PATH.search(urlsplit(asked).path):
        raise FetchError("It is a feed's address, but answered with a web page. It may have moved.")
