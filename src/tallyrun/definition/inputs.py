"""The values given for a run, checked against the pipeline's inputs."""

import json
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.model import Input, Pipeline
from tallyrun.definition.templates.budget import Budget
from tallyrun.definition.templates.text import describe
from tallyrun.definition.yaml_file import Document
from tallyrun.errors import UsageError, suggest
from tallyrun.util import money

ANY = "any"

_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_WANTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": 'a JSON list, such as ["a", "b"]',
    "object": 'a JSON object, such as {"a": 1}',
    ANY: "a value in YAML, such as false or {a: 1}",
}
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def type_of(value: Any) -> str:
    return _TYPES.get(type(value), "string")


def bind_inputs(pipeline: Pipeline, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every input. Raises UsageError, listing each unknown or invalid one."""
    mistakes = [
        f"'{pipeline.name}' has no input '{name}'. {suggest(name, pipeline.inputs)}"
        for name in given
        if name not in pipeline.inputs
    ]
    bound = {}
    for name, declared in pipeline.inputs.items():
        if given.get(name) is not None:
            try:
                bound[name] = convert(declared, given[name])
            except DefinitionError as error:
                mistakes.append(str(error))
        elif declared.required:
            about = f" ({declared.description.strip()})" if declared.description else ""
            mistakes.append(f"The input '{name}'{about} is missing. Give it: -i {name}=VALUE")
        else:
            bound[name] = deepcopy(declared.default)
    if mistakes:
        raise UsageError("\n".join(mistakes))
    return bound


def convert(declared: Input, given: Any) -> Any:
    """The value in the input's type, read from text if need be. Raises DefinitionError."""
    with suppress(ValueError, KeyError, RecursionError, DefinitionError, UsageError):
        value = fspath(given) if isinstance(given, PathLike) else given
        if isinstance(value, str):
            value = _parse(declared.type, value)
        value = Budget().as_data(value)
        if declared.type == "integer" and isinstance(value, float) and value.is_integer():
            return int(value)
        if value is not None and declared.type in (ANY, *_accepting(value)):
            return value
    cause = f"The input '{declared.name}' cannot be {describe(given)}."
    raise DefinitionError(cause, f"Give {_WANTED[declared.type]}.")


def _accepting(value: Any) -> tuple[str, ...]:
    return ("integer", "number") if type(value) is int else (type_of(value),)


def _parse(kind: str, text: str) -> Any:
    if kind == ANY:
        return Document(Path("input"), text).data
    if kind == "boolean":
        return _BOOLEANS[text.strip().lower()]
    if kind in ("integer", "number"):
        if "," in text or "$" in text:  # a number is often an amount of money
            return money.parse(text)
        return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
    return text if kind == "string" else json.loads(text)


def file_input(declared: Mapping[str, Input | None], given: Mapping[str, Any]) -> str:
    """The input that takes a watched file's path: the first that the schedule does not give."""
    name = next((it for it in declared if it not in given), None)
    if name is None or ((found := declared[name]) and found.type not in ("string", ANY)):
        remedy = "Make its first input one that takes a path, as in `inputs: {file: }`."
        raise DefinitionError("The pipeline has no input for the file that is found.", remedy)
    return name
