"""What a text is searched by, and when two texts make the same claim.

Both are stored, so a change here takes a migration that computes them again.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from itertools import pairwise

from snowballstemmer.english_stemmer import EnglishStemmer

LONGEST_TERM = 60

_CJK = r"가-힣\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"[{_CJK}]+"
    r"|(?:(?<![\w.])[-.])?\d+(?:[.:/]\d+)*"  # with its sign and point: -5, .5, 3.10, 1/2
    rf"|[^\W\d_{_CJK}]+(?:\+\+|#)?"  # C++ and C# are not C
    r"|!=|[^\w\s.,;:!'\"“”‘’()\[\]*`/–—·。、-]"  # a symbol says something, punctuation does not
)
_UNSPACED = re.compile(rf"[{_CJK}]")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        r"\b(cannot|can['’]t)\b": "can not",
        r"\bwon['’]t\b": "will not",
        r"n['’]t\b": " not",
        r"['’]s\b": "",
        r"(?<=\d),(?=\d{3}\b)": "",
        r"(?<=\d),(?=\d)": ".",
        r"\bper ?cent\b": "%",
        r"&": " and ",
    }.items()
]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that a claim can gain or lose and stay the same claim. Any other word may reverse it.
_FILLER = _words(
    "a an the is are be has have do does it its this that which and with of in on at for per "
    "now currently today also actually really indeed already still very "
    "현재 이제 지금 또한 이미 매우 정말 여전히 그리고"
)
_UNSEARCHED = _FILLER | _words("or to from by as was were what how why who when about i we you")

# Korean joins these to a word. Those that say who did what to whom count in a claim.
_ROLES = {
    "": "은 는 이 가 께서 의 도 와 과 에 에는 에도 들 들은 들이 들의 다 이다 입니다 이에요 예요 "
    "한다 합니다 해요 하다 했다 했습니다 했어요 하였다 하였습니다",
    "를": "을 를 들을",
    "로": "로 으로 로는 으로는",
    "에서": "에서 에서는 에서도 에서의",
    "에게": "에게 에게는 한테",
    "된다": "된다 됩니다 됐다 됐습니다 되었다 되었습니다",
    **{
        each: each
        for each in ("보다", "부터", "까지", "만", "처럼", "하는", "하지", "하고", "하면")
    },
}
_ENDINGS = {ending: role for role, endings in _ROLES.items() for ending in endings.split()}
_ENDING = re.compile(rf"(.+?)({'|'.join(_ENDINGS)})")


def terms(text: str) -> set[str]:
    """English words as stems; Korean, Japanese and Chinese as overlapping pairs of characters."""
    found: set[str] = set()
    for token in tokens(_ACCENT.sub("", unicodedata.normalize("NFKD", text))):
        if token in _UNSEARCHED or token in _ENDINGS:
            continue
        if _UNSPACED.match(token):
            found.update(_pairs(token))
        elif any(map(str.isalnum, token)):
            found.add(_stem(token[:LONGEST_TERM]))
    return found


def claim(text: str) -> str:
    """A digest that ignores case, punctuation, filler and inflection, and nothing else.

    A share of words in common would not do: one number, name or "not" makes another claim.
    """
    said = "\n".join(word for token in tokens(text) if (word := _meaning(token)))
    said = re.sub(rf"(?<=[{_CJK}])\n|\n(?=[{_CJK}])", "", said)  # Korean spacing varies
    return sha256((said or text).encode(errors="replace")).hexdigest()[:32]


def tokens(text: str) -> list[str]:
    """Words, numbers and symbols, in lower case and in one spelling."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    return _TOKEN.findall(text)


def _meaning(token: str) -> str:
    if token in _FILLER:
        return ""
    if token in _ENDINGS:  # after a foreign word or a number
        return _ENDINGS[token]
    if not _UNSPACED.match(token):
        return _stem(token) if len(token) <= LONGEST_TERM else token
    stem, ending = _split(token)
    return stem + _ENDINGS.get(ending, "")


def _pairs(word: str) -> Iterator[str]:
    stem, _ = _split(word)
    if len(stem) == 1:
        yield stem
        stem = word[:2]  # what looked like a particle may be part of the word, as in 평가
    yield from map("".join, pairwise(stem))


def _split(word: str) -> tuple[str, str]:
    found = _ENDING.fullmatch(word)
    return (found[1], found[2]) if found else (word, "")


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(EnglishStemmer().stemWord(word))  # a stemmer has state, so threads cannot share one
