"""The free checks: is an answer whole, in the right shape and short enough?

Whether it is whole is told by its stop reason and its structure, never by its grammar.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from tallyrun.definition.model import Schema
from tallyrun.definition.tool_names import gives
from tallyrun.engine.json_values import find_json, schema_errors, texts_in
from tallyrun.runtimes.protocol import Answer

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_DAMAGED = re.compile(r"\w\ufffd|\ufffd\w|\ufffd\ufffd")
# How the families of models write a tool call, which a server should have parsed.
_CALL_MARKUP = re.compile(
    r"""(
      <(?:\w+:)?invoke(?=\ name=) | <tool_call>(?=\s*(?:[{<]|\w+\s*[{(<])) | <function=(?=\w+>)
    | \[TOOL_CALLS\](?=\s*[\[\w]) | <\|python_tag\|>(?=[{\w])
    )""",
    re.VERBOSE,
)
# Compiled on first use, as ranges this wide take milliseconds.
_HAN_OR_KANA = r"[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f]"
_THAI_LAO_KHMER = r"[\u0e00-\u0eff\u1780-\u17ff]"


def fault(
    answer: Answer,
    value: Any,
    schema: Schema | None,
    words: int | None,
    given: str,
    tools: Sequence[str],
) -> str | None:
    """What to tell the agent, if its answer cannot be handed on. `given` is its own prompt."""
    if answer.cut_off and answer.data is None:
        return "The answer was cut off at the output limit. Give a complete, shorter one."
    if answer.unfinished and answer.data is None:
        return "The provider interrupted the answer. Give all of it, from its start."
    if (schema is None or value is None) and _is_tool_call(answer.text, given, tools):
        return "The reply has a tool call as plain text, so nothing ran. Call the tool, or answer."
    if schema is not None:
        if value is None:
            return "The answer is not the JSON object that was asked for. Give only that object."
        if mismatch := schema_errors(value, schema):
            return f"The answer does not fit the required shape:\n{mismatch}"
    elif not value.strip():
        return "The answer was empty. Give the answer itself, as text."
    if words and (count := sum(map(count_words, texts_in(value)))) > words:
        return f"The answer has {count} words and the limit is {words}. Shorten it."
    return None


def damage(value: Any, inputs: Iterable[str]) -> str | None:
    """Feedback if words hold characters that were lost in decoding, and its inputs had none."""
    found = next(filter(None, (_DAMAGED.search(_prose(it)) for it in texts_in(value))), None)
    if not found or any("\ufffd" in text for text in inputs):
        return None
    near = found.string[max(0, found.start() - 20) : found.end() + 20]
    return f"Some characters arrived damaged, as in {near!r}. Write those words again."


def _is_tool_call(text: str, given: str, tools: Sequence[str]) -> bool:
    """By its markup, unless that is shown as code or the task is about it."""
    if any(found[1] not in given for found in _CALL_MARKUP.finditer(_prose(text))):
        return True
    match find_json(text) if tools and text.lstrip().startswith("{") else None:
        case {"name": str(name), **rest} if gives(tools, name):
            return not rest.keys().isdisjoint(("arguments", "parameters", "input"))
    return False


def _prose(text: str) -> str:
    return _CODE.sub(" ", text)


def count_words(text: str) -> int:
    """Words between spaces, Korean's too. Scripts without spaces count by their usual length."""
    rest, han = re.subn(_HAN_OR_KANA, " ", text)
    rest, thai = re.subn(_THAI_LAO_KHMER, " ", rest)
    spaced = sum(any(map(str.isalnum, word)) for word in rest.split())
    return spaced + math.ceil(han / 2) + math.ceil(thai / 5)
