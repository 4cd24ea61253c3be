"""A step's value as JSON: finding it in an answer, and checking it against a schema."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tallyrun.definition.model import Schema
from tallyrun.errors import StepFailed
from tallyrun.runtimes.protocol import Answer

MAX_DEPTH = 100

_FENCED = re.compile(r"^[ \t]*```\w*[ \t]*\r?\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)


def value_of(answer: Answer, schema: Schema | None) -> Any:
    """The step's value: the text, or the object that was asked for (None if there is none)."""
    if schema is None:
        return answer.text
    if answer.data is None:
        return find_json(answer.text)
    with suppress(ValueError):
        return storable(answer.data)
    return None


def find_json(text: str) -> Any:
    """JSON on its own, in a code fence or amid prose."""
    braced = text[text.find("{") : text.rfind("}") + 1]
    for candidate in (text, *reversed(_FENCED.findall(text)), braced):
        with suppress(ValueError, RecursionError):
            return storable(json.loads(candidate))
    return None


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)


def storable(value: Any, depth: int = 0) -> Any:
    """The value, if it can be stored and shown as JSON. Raises ValueError."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            storable(part, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("it holds a number that is not finite")
    elif isinstance(value, int) and value.bit_length() > 10_000:
        raise ValueError("it holds too large a number")
    return value


def schema_errors(value: Any, schema: Schema) -> str:
    from jsonschema import Draft202012Validator

    errors = zip(range(10), Draft202012Validator(schema).iter_errors(value), strict=False)
    try:
        return "\n".join(f"- {error.json_path}: {error.message[-300:]}" for _, error in errors)
    except RecursionError:
        raise StepFailed("A $ref in its `output` leads back to itself. Correct it.") from None
