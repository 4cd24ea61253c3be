"""What code can tell about the agents' answers. Each check returns its feedback."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tallyrun.library.research import Data
from tallyrun.plain import one_line

SECTIONS = ("agreements", "contradictions", "new", "actions")
COPIED_RUN = 30  # letters in a row that two texts do not share by chance

# Thai and Lao end a sentence with no mark.
_ENDED = re.compile(r"""(?:(?<!\.)\.|[!?。！？।؟۔።\u0e00-\u0eff])["'”’»」)\]*]*$""")
_DANGLING = re.compile(r"\s(?:the|an?|and|or|but|because)\.$")


def report(answer: Data) -> list[str]:
    """An explorer's."""
    if not answer["findings"]:
        return ["There are no findings. Look again at the sources, but invent nothing."]
    return [*_cut_off([*(it["text"] for it in answer["findings"]), answer["suggestion"]])]


def synthesis(answer: Data, findings: Sequence[Data]) -> list[str]:
    points = [answer["summary"], *(point for section in SECTIONS for point in answer[section])]
    faults = [*_cut_off(it["text"] for it in points)]
    if not answer["headline"].strip():
        faults.append("The headline is empty.")
    if unknown := _unknown("finding", (n for it in points for n in it["findings"]), len(findings)):
        return faults + unknown
    for point in (answer["summary"], *answer["agreements"], *answer["contradictions"]):
        if len({findings[n - 1]["role"] for n in point["findings"]}) < 2:
            faults.append(
                f"'{one_line(point['text'], 60)}' rests on one explorer. The summary, and each "
                "agreement and contradiction, must weigh the findings of at least two."
            )
    # What is new, or to be done, may well be said in an explorer's words. A judgement may not.
    judged = [answer["summary"], *answer["agreements"], *answer["contradictions"]]
    if any(_copied(it["text"], findings) for it in judged) or _roll_call(answer, findings):
        faults.append(
            "This staples the explorers' reports together. Do not retell them: say in your own "
            "words what they mean together."
        )
    return faults


def ranking(answer: Data, count: int) -> list[str]:
    numbers = [it["action"] for it in answer["ranked"]]
    faults = [*_cut_off(it["why"] for it in answer["ranked"]), *_unknown("action", numbers, count)]
    if len(set(numbers)) < len(numbers):
        faults.append("An action is ranked twice.")
    if answer["prototype"] not in (0, *numbers):
        faults.append("`prototype` must be 0 or the number of a ranked action.")
    return faults


def themes(answer: Data, count: int) -> list[str]:
    found = answer["themes"]
    faults = [*_cut_off(it["text"] for it in found)]
    if any(len(set(it["briefs"])) < 2 for it in found):
        faults.append("A theme must join at least two briefs. Leave out any that does not.")
    return faults + _unknown("brief", (n for it in found for n in it["briefs"]), count)


def _cut_off(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        end = " ".join(text.split())[-60:]
        if not (_ENDED.search(end) and any(map(str.isalpha, text))) or _DANGLING.search(end):
            yield f"'{end}' is not the end of a complete sentence. Finish it, with a full stop."


def _unknown(noun: str, numbers: Iterable[int], count: int) -> list[str]:
    wrong = sorted({n for n in numbers if not (isinstance(n, int) and 1 <= n <= count)})
    return [f"There is no {noun} {n}. They go from 1 to {count}." for n in wrong[:3]]


def _copied(text: str, findings: Sequence[Data]) -> bool:
    """Whether most of the text lies in long runs that the findings have too."""
    theirs, own = _letters(" ".join(it["text"] for it in findings)), _letters(text)
    covered: set[int] = set()
    for at in range(len(own) - COPIED_RUN + 1):
        if own[at : at + COPIED_RUN] in theirs:
            covered.update(range(at, at + COPIED_RUN))
    return len(covered) > 0.7 * len(own)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _roll_call(answer: Data, findings: Sequence[Data]) -> bool:
    """Whether the summary gives each explorer a sentence in turn, and says nothing of its own."""
    roles = "|".join({re.escape(it["role"]) for it in findings})
    sentences = re.split(r"(?<=[.!?])\s+|\n+", answer["summary"]["text"].strip())
    opening = re.compile(rf"\W*(?:the )?(?:{roles})", re.IGNORECASE)
    return len(sentences) > 1 and all(map(opening.match, sentences))
