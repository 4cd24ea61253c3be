"""The free checks: is an answer whole, in the right shape and short enough?"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tallyrun.definition.model import Schema
from tallyrun.definition.tool_names import WEB
from tallyrun.engine.json_values import schema_errors
from tallyrun.notes import Note, ToolDenied, Ungrounded
from tallyrun.runtimes.protocol import Answer, ToolUse

_NOT_PROSE = re.compile(r"\s*([-*+>#|]|\d+[.)]\s)|\s{4}|\t")
_DANGLING = re.compile(r"(\w[,，、]|\s(the|an?|and|or|but|because|of))$")
_SENTENCE_END = re.compile(r"(?<=\w{3})[.!?]\s+|(?<=[가-힣])[.!?]\s+|[。！？]")
# Compiled on first use, as ranges this wide take milliseconds.
_HAN_OR_KANA = r"[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f]"
_THAI_LAO_KHMER = r"[\u0e00-\u0eff\u1780-\u17ff]"


def fault(answer: Answer, value: Any, schema: Schema | None, words: int | None) -> str | None:
    """What to tell the agent, if its answer cannot be handed on."""
    if answer.cut_off and answer.data is None:
        return "The answer was cut off at the output limit. Give a complete, shorter one."
    if answer.unfinished and answer.data is None:
        return "The provider interrupted the answer. Give all of it, from its start."
    if schema is not None:
        if value is None:
            return "The answer is not the JSON object that was asked for. Give only that object."
        if mismatch := schema_errors(value, schema):
            return f"The answer does not fit the required shape:\n{mismatch}"
    elif not value.strip():
        return "The answer was empty. Give the answer itself, as text."
    elif stops_short(value):
        return "The answer stops in mid-sentence. Give all of it, and end its last sentence."
    if words and (count := sum(map(count_words, _texts(value)))) > words:
        return f"The answer has {count} words and the limit is {words}. Shorten it."
    return None


def stops_short(text: str) -> bool:
    """Whether text plainly breaks off. Titles, lists, labels and code need no full stop."""
    if len(re.findall(r"^[ \t]*```", text, re.MULTILINE)) % 2:
        return True
    line = text.rstrip().rpartition("\n")[2][-2000:]
    if _DANGLING.search(line) and count_words(line) >= 4:
        return True
    *finished, rest = _SENTENCE_END.split(line)
    if not finished or _NOT_PROSE.match(line) or count_words(rest) < 3:
        return False
    last = rest.split()[-1]
    return last.isalpha() and not last[0].isupper()


def count_words(text: str) -> int:
    """Words between spaces, Korean's too. Scripts without spaces count by their usual length."""
    rest, han = re.subn(_HAN_OR_KANA, " ", text)
    rest, thai = re.subn(_THAI_LAO_KHMER, " ", rest)
    spaced = sum(any(map(str.isalnum, word)) for word in rest.split())
    return spaced + math.ceil(han / 2) + math.ceil(thai / 5)


def tool_notes(
    path: str, tools: Sequence[str], uses: Sequence[ToolUse], text: str
) -> Iterator[Note]:
    """What an answer's reader should know about how it came about."""
    worked = {use.name for use in uses if use.outcome == "ok"}
    allowed = {use.name for use in uses if use.outcome != "denied"}
    denied = {use.name: use.result for use in reversed(uses) if use.outcome == "denied"}
    for tool in sorted(denied.keys() - allowed):
        yield ToolDenied(path, tool, denied[tool].partition(". ")[0][:200])
    web = WEB.intersection(tools)
    if web and not worked and (web == set(tools) or re.search(r"https?://", text)):
        yield Ungrounded(path)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
