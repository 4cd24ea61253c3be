"""Checks on the agents' answers. Each check returns its feedback."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tallyrun.library.research import Data
from tallyrun.util.text import one_line

SECTIONS = ("agreements", "contradictions", "new", "actions")
MIN_COPIED = 30  # this many identical letters in a row count as copied

# Thai and Lao end a sentence with no mark.
_ENDED = re.compile(r"""(?:(?<!\.)\.|[!?。！？।؟۔።\u0e00-\u0eff])["'”’»」)\]*]*$""")
_DANGLING = re.compile(r"\s(?:the|an?|and|or|but|because)\.$")


def has_findings(report: Data) -> str | None:
    """None at all is an honest answer on a quiet day. Only fragments are not."""
    if report["findings"] and not any(is_whole(it["text"]) for it in report["findings"]):
        return "No finding is a complete sentence."
    return None


def sentences(report: Data) -> list[str]:
    texts = [it["text"] for it in report["findings"]]
    return [*_cut_off([*texts, report["suggestion"]])] if texts else []


def synthesis(answer: Data, findings: Sequence[Data]) -> list[str]:
    faults = [*_faults("summary", answer["summary"], findings)]
    for section in SECTIONS:
        faults += (it for point in answer[section] for it in _faults(section, point, findings))
    return list(dict.fromkeys(faults))


def without_rejected(answer: Data, findings: Sequence[Data]) -> Data:
    """A synthesis without the points that its check rejects. Its summary may then be None."""
    rejected = any(_faults("summary", answer["summary"], findings))
    kept = {
        section: [it for it in answer[section] if not any(_faults(section, it, findings))]
        for section in SECTIONS
    }
    return {**answer, **kept, "summary": None if rejected else answer["summary"]}


def _faults(section: str, point: Data, findings: Sequence[Data]) -> Iterator[str]:
    text, start = point["text"], one_line(point["text"], 60)
    yield from _cut_off([text])
    if unknown := _unknown("finding", point["findings"], len(findings)):
        yield from unknown
    elif section not in ("new", "actions"):  # those may quote one explorer
        # Where only one explorer has facts, a summary must not be forced to speculate.
        factual = {it["role"] for it in findings if not it.get("speculation")}
        needs_two = section != "summary" or len(factual) > 1
        if needs_two and len({findings[n - 1]["role"] for n in point["findings"]}) < 2:
            yield f"'{start}' rests on one explorer. It must weigh the findings of at least two."
        if _copied(text, findings) or (section == "summary" and _only_recaps(text, findings)):
            yield f"'{start}' staples reports together. Say in your own words what they mean."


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


def is_whole(text: str) -> bool:
    end = _end(text)
    return bool(_ENDED.search(end)) and any(map(str.isalpha, text)) and not _DANGLING.search(end)


def _end(text: str) -> str:
    return " ".join(text.split())[-60:]


def _cut_off(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if not is_whole(text):
            yield f"'{_end(text)}' does not end a complete sentence. Finish it, with a full stop."


def _unknown(noun: str, numbers: Iterable[int], count: int) -> list[str]:
    wrong = sorted({n for n in numbers if not (isinstance(n, int) and 1 <= n <= count)})
    return [f"There is no {noun} {n}. They go from 1 to {count}." for n in wrong[:3]]


def _copied(text: str, findings: Sequence[Data]) -> bool:
    """Whether most of the text is copied from the findings."""
    theirs, own = _letters(" ".join(it["text"] for it in findings)), _letters(text)
    covered: set[int] = set()
    for at in range(len(own) - MIN_COPIED + 1):
        if own[at : at + MIN_COPIED] in theirs:
            covered.update(range(at, at + MIN_COPIED))
    return len(covered) > 0.7 * len(own)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _only_recaps(summary: str, findings: Sequence[Data]) -> bool:
    """Whether the summary gives each explorer a sentence in turn, and says nothing of its own."""
    roles = "|".join({re.escape(it["role"]) for it in findings})
    parts = re.split(r"(?<=[.!?])\s+|\n+", summary.strip())
    opening = re.compile(rf"\W*(?:the )?(?:{roles})", re.IGNORECASE)
    return len(parts) > 1 and all(map(opening.match, parts))
