"""The errors of the YAML parser and of pydantic, each as a cause and a remedy."""

import re
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from tallyrun.definition.errors import Location
from tallyrun.errors import Problem, suggest

QUOTE_TEMPLATE = 'Put quotes around a value that starts with {{, as in "{{ name }}".'
RETYPE = "Type its spaces again: pasted text can hold no-break or wide ones."
_ODD_SPACE = re.compile(r"(?:^ *-?|:)[^\S \t\r]")
_EXPECTED = {
    "string_type": "text",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
}


def syntax_problem(path: Path, text: str, error: Exception) -> Problem:
    """Names the fault without quoting the line, which may hold a secret."""
    found = str(getattr(error, "problem", None) or getattr(error, "reason", "it cannot be read"))
    context = str(getattr(error, "context", ""))
    unclosed = any(word in context for word in ("quoted", "flow", "simple key"))
    mark = getattr(error, "context_mark" if unclosed else "problem_mark", None)
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    written = text.split("\n")[min(line, text.count("\n"))]
    above = text.split("\n")[min(line, text.count("\n")) - 1]
    if line and _ODD_SPACE.search(above):  # the parser notices a line late
        line, written = line - 1, above
    if _ODD_SPACE.search(written):
        found, remedy = "a space here is not a plain one", RETYPE
    elif re.search(r"(:|-|\[|,)\s*\{[{%]", written):
        remedy = QUOTE_TEMPLATE
    elif "\t" in written:
        remedy = "Indent with spaces, not tabs."
    elif "another document" in found:
        found, remedy = "a second document starts here", "Remove the --- line."
    elif "alias" in found + context:
        found, remedy = "a leading * names an anchor that is not there", "Quote the value."
    elif unclosed:
        remedy = "Close the quote or bracket, or add the colon, that this line lacks."
    else:
        remedy = "Check the indentation, and quote text that holds ': ' or starts with a symbol."
    return Problem(path, line + 1, f"This is not valid YAML: {found}.", remedy)


def explain(error: ErrorDetails, model: type[BaseModel]) -> tuple[str, str]:
    """The cause and remedy of a validation error. The value is never shown: it may be a secret."""
    keys = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    name = f"'{keys[-1]}'" if keys else "The file"
    if error["loc"] and isinstance(error["loc"][-1], int):
        name = f"Each entry of {name}"
    if error["type"] == "extra_forbidden":
        return f"Unknown key {name}.", suggest(keys[-1], _keys(model, error["loc"][:-1]))
    if error["type"] == "missing":
        return f"{name} is missing.", "Add it."
    if expected := _EXPECTED.get(error["type"]):
        quote = expected == "text" and error["input"] is not None
        return f"{name} must be {expected}.", "Put it in quotes." if quote else "Correct it."
    if error["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        return f"{name} is not one of the choices.", suggest(str(error["input"]), choices)
    message = re.sub(r"^(Value error, |\w+ (?=should))", "", error["msg"])
    return f"{name} is not valid.", f"It {message}." if message.startswith("should") else message


def _keys(annotation: Any, at: Location) -> list[str]:
    """The keys that a model allows at a location."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
        while at and at[0] not in fields:  # a key of a mapping, or a place in a list
            at = at[1:]
        return _keys(fields[str(at[0])].annotation, at[1:]) if at else list(fields)
    inner = at[1:] if getattr(annotation, "__origin__", None) in (dict, list) else at
    return [key for each in get_args(annotation) for key in _keys(each, inner)]
