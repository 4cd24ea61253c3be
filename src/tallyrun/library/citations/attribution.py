"""Telling what a text puts forward as a source's words or address from what it only mentions.

This reads prose, so it can be wrong. When in doubt it leaves a passage unchecked.
"""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from unicodedata import name
from urllib.parse import urlsplit

from tallyrun.util.network import is_public

NEAR = 40  # characters before a quotation in which a word can say what it is

_OWN_HOST = re.compile(r"^[^.]*$|\.(localhost|local|internal|lan)$")
_PLACEHOLDER = re.compile(r"[{}]|\$[A-Z]|\bYOUR_|//your[-_]|/:\w")
_SOURCE_LABEL = re.compile(
    r"(?:\b(?:sources?|see|according to|quellen?|fuentes?|fonte|источник)|출처|出典|来源|^\W*\d+\W)"
    r"\W{0,5}$",
    re.IGNORECASE | re.MULTILINE,
)
# Words that introduce a query, a title, an example, a translation or the reader's own words.
_MENTIONS = re.compile(
    r"""\b(?: search(?:ed|ing)? | quer(?:y|ies) | googled? | look(?:ed)?\ (?:up|for)
      | (?:en)?titled? | headlined? | heading | called | named | label(?:l?ed)? | section | chapter
      | ask(?:ed|ing)? | try | type | click | select | choose | you\ (?:said|wrote|say|write)
      | your\ (?:message|error|question|draft|sentence|wording|phrase|claim)
      | such\ as | like | e\.g | i\.e | roughly | meaning | translat\w+ | paraphras\w+
      | suchte? | gesucht | titel | übersetz\w+ | sinngemäß | recherch\w+ | intitulée? | titre
      | tradu\w+ | busqué | búsqueda | t[ií]tul\w+ | pesquis\w+ | перев[ое]д\w* | запрос\w* )\b
    | 검색 | 제목 | 번역 | 検索 | 訳 | 題 | 搜索 | 标题 | 译""",
    re.IGNORECASE | re.VERBOSE,
)
_SPEECH = re.compile(
    r"""\b(?: says? | said | stat(?:es?|ed|ing) | writes? | wrote | reads | notes? | noted | warns?
      | puts\ it | according\ to | quot\w+ | verbatim | words | told | conclude[sd] | adds | claims
      | heißt\ es | laut | schreibt | selon | écrit | dit | según | dice | afirma | diz )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_DENIAL = re.compile(
    r"(?:\b(?:never|not|nowhere|no\ \w+)|n['’]t)\ (?:\w+\ )?(?:say|sta|mention|claim|promis|use)",
    re.IGNORECASE,
)
_CONTRAST = re.compile(r"\b(?:but|only|instead|rather)\b|[;:]", re.IGNORECASE)
_QUESTION = re.compile(r"(?:[?？]|[すた]か|[니을]까|吗)。?$")
_SENTENCE_END = re.compile(r"[.!?][*_)]*\s+(?=[^\W\d_a-z])|[。！？]")
_COMMON_WORDS = {
    "en": "the and of to is are that with for it be this not",
    "de": "der die das und ist nicht mit von den zu ein eine für werden",
    "fr": "le les des et est une du pour dans pas sont qui au",
    "es": "el los las y es una del por para con se su",
    "pt": "os e é uma do da não para com em são",
    "it": "il gli di che è una della per non sono con",
    "nl": "het een van en is niet voor zijn met op",
}


def is_cited(url: str, before: str, *, in_code: bool) -> bool:
    """Not an address on the reader's own network, a template, or a part of a command."""
    with suppress(ValueError):
        host = urlsplit(url if "://" in url else f"//{url}").hostname or ""
        with suppress(ValueError):
            return is_public(ip_address(host))
        if _OWN_HOST.search(host) or _PLACEHOLDER.search(url):
            return False
    return not in_code or bool(_SOURCE_LABEL.search(before))


def is_attributed(before: str, quotation: str, after: str, texts: Collection[str]) -> bool:
    """Whether a quotation, with the text around it, is given as the words of these pages."""
    words = quotation.strip('"“”„«»「」>*_ \n')
    sentence = _SENTENCE_END.split(before)[-1]
    if _DENIAL.search(_CONTRAST.split(sentence)[-1]):  # the page is said not to have these words
        return False
    lead = sentence[-NEAR:]
    mention = max((it.end() for it in _MENTIONS.finditer(lead)), default=-1)
    speech = max((it.end() for it in _SPEECH.finditer(lead)), default=-1)
    if mention > speech or _is_translation(words, texts):
        return False
    if speech >= 0 or quotation.startswith(">"):
        return True
    # Korean and Japanese say afterwards what it is, and so does a remark in brackets.
    says_after = re.match(r"\s*[(\[][^()\[\]:/]*[)\]](?!\()|[^\x00-\x7f].{0,12}", after)
    if says_after and _MENTIONS.search(says_after[0]):
        return False
    return not (_QUESTION.search(words) or _in_title_case(words))


def _in_title_case(text: str) -> bool:
    words = [word for word in re.findall(r"[^\W\d_]+", text) if len(word) > 3]
    return len(words) > 1 and all(word[0].isupper() for word in words) and not text.isupper()


def _is_translation(words: str, texts: Collection[str]) -> bool:
    script, language = _language(words)
    own = re.findall(r"\w+", words.casefold())
    if any(2 * sum(map(_vocabulary(text).__contains__, own)) > len(own) for text in texts):
        return False
    main = max(script, key=script.__getitem__, default="")
    return bool(main) and all(
        its[main] < its.total() / 10 or (language and its_language and language != its_language)
        for its, its_language in (_language(text[:20_000]) for text in texts)
    )


@lru_cache(maxsize=64)
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))


@lru_cache(maxsize=64)
def _language(text: str) -> tuple[Counter[str], str]:
    """Its letters by script and, if its commonest words make that clear, its language."""
    scripts = Counter(name(it, "?").split()[0] for it in text if it.isalpha())
    words = re.findall(r"\w+", text.casefold())
    hits = Counter(
        {code: sum(map(set(it.split()).__contains__, words)) for code, it in _COMMON_WORDS.items()}
    )
    (best, most), (_, second) = hits.most_common(2)
    return scripts, best if most > second else ""
