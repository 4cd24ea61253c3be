"""A step's `output` as one JSON Schema, and what a schema says about a value's fields."""

import re
from collections.abc import Iterator
from typing import Any

from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.model import Schema
from tallyrun.errors import suggest

_SPELLINGS = {
    "string": ("str", "text"),
    "integer": ("int",),
    "number": ("float",),
    "boolean": ("bool",),
    "array": ("list",),
    "object": ("dict", "map", "mapping"),
}
_TYPES = {each: name for name, others in _SPELLINGS.items() for each in (name, *others)}
_LIST_OF = re.compile(r"(?:list|array)\[(\w+)\]|(\w+)\[\]", re.IGNORECASE)
_OPEN = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if")
_NOTES = {"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"}
# Keywords that only modify another one, and so are missing from the validator's list.
_HELPERS = {"then", "else", "minContains", "maxContains", "$defs", "$comment", "$schema"}


def type_name(written: str) -> str:
    if name := _TYPES.get(written.strip().lower()):
        return name
    raise DefinitionError(f"There is no type '{written}'.", suggest(written, _SPELLINGS))


def object_of(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def field_schema(name: str, written: Any) -> dict[str, Any]:
    """One field of `output`. Raises DefinitionError."""
    if isinstance(written, str):
        if match := _LIST_OF.fullmatch(written.strip()):
            return {"type": "array", "items": {"type": type_name(match[1] or match[2])}}
        return {"type": type_name(written)}
    if not isinstance(written, dict):
        remedy = "Write a type such as string or list[string], or a schema such as {enum: [a, b]}."
        raise DefinitionError(f"The field '{name}' needs a type name or a JSON Schema.", remedy)
    schema: dict[str, Any] = _rewritten(written, name, written, ())
    _check(schema)
    return schema


def _rewritten(schema: Any, field: str, root: Any, at: Location) -> Any:
    """A copy with standard type names, and each $ref adjusted for the schema's new position."""
    if not isinstance(schema, dict):
        return schema
    from jsonschema import Draft202012Validator

    known = {*Draft202012Validator.VALIDATORS, *_NOTES, *_HELPERS, "definitions"} - {"$dynamicRef"}
    made = {}
    for key, value in schema.items():
        here = (*at, key)
        if key not in known and not key.startswith("x-"):  # a validator would ignore it
            raise DefinitionError(
                f"'{key}' is not a JSON Schema keyword.", suggest(key, known), here
            )
        if key == "type" and isinstance(value, str):
            value = _TYPES.get(value.lower(), value)
        elif key == "$ref":
            value = _moved(value, field, root, here)
        made[key] = value
    for key, place, inner in _subschemas(schema):
        if place is None:
            made[key] = _rewritten(inner, field, root, (*at, key))
        else:
            made[key] = made[key].copy() if made[key] is schema[key] else made[key]
            made[key][place] = _rewritten(inner, field, root, (*at, key, place))
    return made


def _subschemas(schema: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    single = ("items", "contains", "not", "if", "then", "else", "propertyNames")
    named = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
    for key, value in schema.items():
        if key in single or key.startswith(("additional", "unevaluated")):
            yield key, None, value
        elif key in named and isinstance(value, dict):
            yield from ((key, name, each) for name, each in value.items())
        elif key in ("allOf", "anyOf", "oneOf", "prefixItems") and isinstance(value, list):
            yield from ((key, n, each) for n, each in enumerate(value))


def _moved(ref: Any, field: str, root: Any, at: Location) -> str:
    match = re.fullmatch(r"#(?:/(\$defs|definitions)/([\w.-]+))?", str(ref))
    defined = root.get(match[1]) if match else None
    if not match or (match[1] and not (isinstance(defined, dict) and match[2] in defined)):
        remedy = "Refer to #/$defs/NAME in this field's own schema; nothing is fetched."
        raise DefinitionError(f"The $ref '{ref}' matches nothing in this schema.", remedy, at)
    return f"#/properties/{field.replace('~', '~0').replace('/', '~1')}{ref[1:]}"


def _check(schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        at = tuple(error.absolute_path)
        if at[-1:] == ("type",) and isinstance(error.instance, str):
            remedy = suggest(error.instance, _SPELLINGS)
            raise DefinitionError(f"There is no type '{error.instance}'.", remedy, at) from None
        cause = f"This is not a valid JSON Schema: {error.message}."
        raise DefinitionError(cause, "Correct it.", at) from None


def follow(schema: Schema, name: str, fields: Location) -> Schema:
    """The schema of `name.field...`, empty if unknown. Raises if the field cannot exist."""
    for field in fields:
        kind, known = schema.get("type"), schema.get("properties")
        if isinstance(field, int):
            inner = None if "prefixItems" in schema else schema.get("items")
        elif known is not None and field not in known and not any(map(schema.get, _OPEN)):
            raise DefinitionError(f"'{name}' has no field '{field}'.", suggest(str(field), known))
        elif kind == "array":
            remedy = f"Pick one, as in {name}[0].{field}, or all: {name} | map(attribute='{field}')"
            raise DefinitionError(f"'{name}' is a list, so it has no field '{field}'.", remedy)
        elif kind in ("string", "integer", "number", "boolean"):
            what = "text" if kind == "string" else f"of type {kind}"
            remedy = "Give the step an `output` with that field, or the input `type: object`."
            raise DefinitionError(f"'{name}' is {what}, so it has no field '{field}'.", remedy)
        else:
            inner = (known or {}).get(field)
        schema = inner if isinstance(inner, dict) else {}
        name += f"[{field}]" if isinstance(field, int) else f".{field}"
    return schema
