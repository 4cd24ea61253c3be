"""Whether two texts that are close in meaning state one fact.

An embedding puts "$12" beside "$21" and "hires" beside "fires", so it cannot decide this alone.
Each rule here can only keep two texts apart, which is the cheaper mistake.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tallyrun.store.search_terms import terms, tokens

if TYPE_CHECKING:
    from tallyrun.util.encoder import Encoder

# The least cosines: of the texts if they have a source in common, and if they have none;
# and of the words that only one has to those that only the other has.
SAME_SOURCE, OTHER_SOURCE, CHANGED_WORDS = 0.75, 0.9, 0.5


def _table(*groups: str) -> dict[str, str]:
    """Each word of a group stands for the group's first."""
    return {word: group.split()[0] for group in groups for word in group.split()}


_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve"
# Words that are part of a figure or a date.
_FIGURES = _table(
    *(f"{n} {word}" for n, word in enumerate(_COUNTS.split())),
    *("thousand k", "million m mn", "billion b bn", "trillion", "hundred", "dozen"),
    *("half halved halves", "twice double doubled doubles", "triple tripled triples"),
    *("third thirds", "quarter quarters", "fifth", "first", "last"),
    *("$ dollar dollars usd 달러", "€ euro euros eur 유로", "£ gbp", "¥ yen", "₩ 원", "%"),
    *("second seconds", "minute minutes", "hour hours hourly", "day days daily"),
    *("week weeks weekly", "month months monthly", "year years yearly annual annually"),
    *["<", ">", "한", "두", "세", "네", "다섯", "열", "절반"],
)
_UNIT = re.compile(r"[kmgtp]i?b(ps)?|[kmgt]?wh?|[kcm]?m|[km]?g|ms|s|x|miles?|cents?|points?")
_KOREAN_UNIT = re.compile(r"[십백천만억조]+|개월|시간|달러|유로|[년월일주분초배원명건개대]")
_NUMBER_WORD = re.compile(r"(thir|four|fif|six|seven|eigh|nine)(teen|ty)|twenty|forty")

_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nobody|nothing|neither|without|안|못)\b|않|없|못[하했한]|아[니닌닙]"
)
_DOUBT = re.compile(
    r"\b(?:may|might|could|would|if|speculation|rumou?r\w*|alleged\w*)\b|수 있|가능성"
)
_OPPOSITES = [
    (re.compile(rf"\b(?:{one})"), re.compile(rf"\b(?:{other})"))
    for one, other in {
        r"rais|ris[ei]|rose|increas|gr[eo]w|up\b|higher|more|gain|hir[ei]|add|expand"
        "|올[랐렸리라린]|오[른르]|인상|늘|증가|상승|채용|확대": (
            r"lower|cut|f[ae]ll|decreas|reduc|drop|shr[aiu]nk|down\b|less|fewer|los[ste]|dismiss"
            r"|la(y|id)|fir(e|ing)|remov|내[렸리린려]|인하|줄|감소|하락|떨어|해고|감원|축소"
        ),
        r"start|beg[aiu]n|open|launch|resum|시작|출시|재개": (
            r"stop|end(s|ed|ing)?\b|clos|shut|discontinu|paus|종료|중단|폐지"
        ),
        r"allow|approv|accept|permit|enabl|pass|w(ins?|on)\b|succe|허용|승인|성공|승소": (
            r"ban(s|ned)?\b|block|reject|den[yi]|disabl|fail|los[ste]|금지|거부|실패|패소"
        ),
        r"over\b|above|more|least|minimum|이상|최소": r"under\b|below|less|most|maximum|이하|최대",
        r"b(uy|ought)|acquir|import|인수|매수|수입": r"s(ell|old)|export|매각|매도|수출",
        r"fast|quick|better|best|cheap|빠[르른]|빨라": r"slow|wors[et]|expensive|dear|느[리린려]",
        r"before|earl(y|ier)|이전": r"after|later?\b|이후",
        r"all\b|every|always|모든": r"some|few\b|only|일부",
        r"(is|are)\b": r"(was|were)\b",
        r"will\b": r"(has|have|had|was|were)\b",
    }.items()
]
_PREFIXES = ("un", "in", "im", "non", "dis", "il", "ir", "불", "비", "무")
_CAPITALIZED = re.compile(r"(?<![\w$€£])[A-Z][A-Za-z+#]*")
_PASSIVE = re.compile(r"\b(?:is|are|was|were|been|be) \w+ by\b")
_SUBJECT = re.compile(r"([가-힣]{2,})[은는이가]\b")


def same_fact(one: str, other: str, encoder: Encoder) -> bool:
    a, b = tokens(one), tokens(other)
    return (
        _figures(a) == _figures(b)
        and not _opposed(" ".join(a), " ".join(b))
        and _same_names(one, other)
        and _only_synonyms_differ(one, other, encoder)
    )


def _figures(words: list[str]) -> tuple[list[str], list[str], set[str]]:
    """The numbers in their order; those after "from", wherever they stand; and the units."""
    numbers: list[str] = []
    origins: list[str] = []
    units = set()
    for n, word in enumerate(words):
        word = _FIGURES.get(word, word)
        after_number = n > 0 and words[n - 1][-1].isdigit()
        if word[-1].isdigit() or _NUMBER_WORD.fullmatch(word):
            before = [it for it in words[max(0, n - 2) : n] if it.isalnum()]
            (origins if before[-1:] == ["from"] else numbers).append(word)
        elif word in ("thousand", "million", "billion", "trillion"):
            numbers.append(word)
        elif word in _FIGURES or (after_number and _UNIT.fullmatch(word)):
            units.add(word)
        elif after_number and (unit := _KOREAN_UNIT.match(word)):
            numbers.append(unit[0])
    return numbers, origins, units


def _opposed(one: str, other: str) -> bool:
    if len(_NEGATION.findall(one)) != len(_NEGATION.findall(other)):
        return True
    if bool(_DOUBT.search(one)) != bool(_DOUBT.search(other)):
        return True
    for pair in _OPPOSITES:
        # In order, so that "raised A and cut B" is not "cut A and raised B".
        a, b = (
            sorted((found.start(), n) for n, side in enumerate(pair) if (found := side.search(it)))
            for it in (one, other)
        )
        if a and b and [n for _, n in a] != [n for _, n in b]:
            return True
    a_words, b_words = set(one.split()), set(other.split())
    changed = a_words ^ b_words
    return any(prefix + word in changed for word in changed for prefix in _PREFIXES)


def _same_names(one: str, other: str) -> bool:
    """The same people, things and places, in the same roles."""
    a, b = _names(one), _names(other)
    only_a = [it for it in a if not terms(it) <= terms(other)]
    only_b = [it for it in b if not terms(it) <= terms(one)]
    # A text's first word has a capital whatever it is, so one of the two may go unmatched.
    firsts = [one.startswith(it) for it in only_a] + [other.startswith(it) for it in only_b]
    if firsts not in ([], [True]):
        return False
    order_a, order_b = [it for it in a if it in b], [it for it in b if it in a]
    if bool(_PASSIVE.search(one)) != bool(_PASSIVE.search(other)):
        order_b.reverse()
    return order_a == order_b and _SUBJECT.findall(one)[:1] == _SUBJECT.findall(other)[:1]


def _names(text: str) -> list[str]:
    return [it for it in dict.fromkeys(_CAPITALIZED.findall(text)) if terms(it)]


def _only_synonyms_differ(one: str, other: str, encoder: Encoder) -> bool:
    a, b = _own_words(one, other), _own_words(other, one)
    if not (a and b):
        return len(a or b) <= 2  # more than that is something new
    vectors = encoder.encode([" ".join(a), " ".join(b)])
    return float(vectors[0] @ vectors[1]) >= CHANGED_WORDS


def _own_words(text: str, other: str) -> list[str]:
    theirs = terms(other)
    return [it for it in tokens(text) if it not in _FIGURES and not terms(it) <= theirs]
