"""Rework as edits: an agent sends only what changes in a long draft, and code makes it whole.

An edit quotes the passage that it replaces. Unlike a line number or an index, a wrong quotation
cannot change the wrong place.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from tallyrun.definition.model import Schema
from tallyrun.definition.schemas import object_of
from tallyrun.definition.templates.text import as_text, describe
from tallyrun.engine.calls import passages
from tallyrun.engine.json_values import schema_errors, storable, texts_in, value_of
from tallyrun.runtimes.protocol import Answer, Request

SHORTEST = 2000  # characters; a shorter draft costs little to write again
REMARKS = 300  # characters that may stand around the edits of a text

_PAIRS = {
    "type": "array",
    "items": object_of({"old": {"type": "string"}, "new": {"type": "string"}}),
}
_TAG = re.compile(r"</?(?:edit|old|new)>")
_EDIT = re.compile(r"<edit>\s*<old>(.*)</old>\s*<new>(.*)</new>\s*", re.DOTALL)
# Edits in a form of the model's own: a diff, a search block, "old" -> "new", or a gap left as is.
_OTHER_EDITS = re.compile(
    r"""^-.*\n\+|^@@ |^<{5,}|["”`] (?:->|→|=>|to|with) ["“`]|^[\[(]?(?:\.{3}|…)|^\[[^\]\n]*\]$""",
    re.MULTILINE,
)
_RULE = (
    "Each `old` is copied exactly from the draft, occurs once in it, and is as short as it can be."
)
_FOR_TEXT = (
    "Or, if most of it stays, reply with nothing but edits, which are applied in order:\n"
    f"<edit><old>passage</old><new>its replacement</new></edit>\n{_RULE}"
)
_FOR_OBJECTS = (
    "Or, if most of it stays, give only the fields that you replace, and `edits` to the text "
    f"inside its other fields, which are applied in order. {_RULE}"
)


class EditError(Exception):
    """The answer is neither edits that apply nor a whole draft. The message is for its author."""


def editable(value: Any, prompt: str) -> str | None:
    """The draft as it is shown, if it is worth editing and no answer can be taken for edits."""
    text = as_text(value)
    clashes = _TAG.search(prompt) if isinstance(value, str) else "edits" in value
    return None if clashes or len(text) < SHORTEST else text


def invite(request: Request) -> Request:
    """Let the answer be edits. No field is required, as providers enforce no choice of shapes."""
    if request.draft is None:
        return request
    if request.schema is None:
        return replace(request, prompt=f"{request.prompt} {_FOR_TEXT}")
    fields = {"edits": _PAIRS, **request.schema["properties"]}
    schema = {**request.schema, "properties": fields, "required": []}
    return replace(request, prompt=f"{request.prompt} {_FOR_OBJECTS}", schema=schema)


def insist(request: Request, edit_error: EditError) -> Request:
    told = f"Your last answer could not be used. {edit_error} Give the whole answer, not edits."
    return replace(request, prompt=f"{request.prompt}\n\n{told}")


def whole(answer: Answer, request: Request, *, invited: bool) -> Answer:
    """The draft that an answer stands for. Raises EditError."""
    if request.draft is None:
        return answer
    if request.schema is not None:
        return _whole_object(answer, request.draft, request.schema, invited)
    if _TAG.search(answer.text):
        if answer.cut_off or answer.unfinished:
            raise EditError("Its edits were cut off.")
        return Answer(_edited(request.draft, _pairs(answer.text)), edits=answer.text)
    short = 2 * len(answer.text) < len(request.draft)
    if invited and short and not _is_shortened_draft(answer.text, request.draft):
        raise EditError("It held no <edit>, and seemed to be only a part of the draft.")
    return answer


def _whole_object(answer: Answer, draft: str, schema: Schema, invited: bool) -> Answer:
    given = value_of(answer, schema)
    if not isinstance(given, dict) or (answer.cut_off and answer.data is None):
        return answer  # for the free checks to send back
    fields = dict(given)
    edits = fields.pop("edits", None) or []
    if not edits and (not invited or fields.keys() >= schema["properties"].keys()):
        return Answer(as_text(fields), fields) if "edits" in given else answer
    if errors := schema_errors(edits, _PAIRS):
        raise EditError(f"Its `edits` have the wrong shape:\n{errors}")
    before = json.loads(draft)
    after = _edited(before | fields, ((it["old"], it["new"]) for it in edits))
    if after == before:
        raise EditError("It changed nothing.")
    return Answer(as_text(after), after, edits=as_text(given))


def _pairs(text: str) -> list[tuple[str, str]]:
    *blocks, remarks = text.split("</edit>")
    pairs = []
    for number, block in enumerate(blocks, 1):
        remark, tag, rest = block.partition("<edit>")
        found = _EDIT.fullmatch(tag + rest) if len(_TAG.findall(rest)) == 4 else None
        if not found:
            raise EditError(f"Edit {number} is not one <old> and one <new> in an <edit>.")
        pairs.append((found[1], found[2]))
        remarks += remark.strip()
    if _TAG.search(remarks) or len(remarks) > REMARKS:
        raise EditError("It held text outside its edits, or an edit that is not closed.")
    return pairs


def _edited(value: Any, pairs: Iterable[tuple[str, str]]) -> Any:
    """Apply edits to a text, or to the texts inside an object."""
    for number, (old, new) in enumerate(pairs, 1):
        if old == new:
            raise EditError(f"Edit {number} changes nothing.")
        texts = list(texts_in(value))
        found = passages.find(texts, old, new)
        # A passage that is in no field may span several, or quote a number with its name.
        in_json = not found and not isinstance(value, str)
        if in_json:
            texts = [as_text(value)]
            found = passages.find(texts, old, new)
        if len(found) != 1:
            how = "is in the draft more than once" if found else "is not in the draft"
            raise EditError(f"In edit {number}, {describe(old)} {how}.")
        [change] = found
        text = texts[change.index]
        texts[change.index] = text[: change.start] + change.new + text[change.end :]
        value = _parsed(texts[0]) if in_json else _with_texts(value, iter(texts))
    return value


def _with_texts(value: Any, texts: Iterator[str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(part, texts) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_texts(part, texts) for part in value]
    return next(texts) if isinstance(value, str) else value


def _parsed(text: str) -> Any:
    try:
        return storable(json.loads(text, object_pairs_hook=_once_each))
    except (ValueError, RecursionError) as error:
        raise EditError(f"After its edits the draft is not valid JSON: {error}.") from None


def _is_shortened_draft(text: str, draft: str) -> bool:
    """Whether a short text stands for the whole draft, and not for one corrected part of it."""
    if any(found[0] not in draft for found in _OTHER_EDITS.finditer(text)):
        return False
    lines, opening = text.strip().splitlines(), draft.strip().partition("\n")[0]
    if len([line for line in lines if line]) >= 3 and lines[0] == opening:
        return True
    # Otherwise it must draw on all of the draft, going by words that only one quarter has.
    words = _words(draft)
    quarters: dict[str, set[int]] = {}
    for at, word in enumerate(words):
        quarters.setdefault(word, set()).add(4 * at // len(words))
    own = set(_words(text))
    drawn = Counter(min(quarters[it]) for it in own if len(quarters.get(it, ())) == 1)
    return sum(count >= max(2, drawn.total() / 10) for count in drawn.values()) >= 3


def _words(text: str) -> list[str]:
    """Chinese and Japanese have no spaces, so there each pair of characters counts."""
    found = re.findall(r"([^\W\u3040-\u9fff]+)|(?=(\w\w))", text.casefold())
    return [word or pair for word, pair in found]


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same field twice")
    return fields
