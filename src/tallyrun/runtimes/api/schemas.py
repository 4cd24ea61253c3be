"""Which output schemas a provider can enforce without changing what they mean."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

_COMBINING = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "patternProperties", "prefixItems"}


def native_output(schema: Mapping[str, Any]) -> ModelRequestParameters:
    output = OutputObjectDefinition(deepcopy(dict(schema)), name="answer")
    return ModelRequestParameters(output_mode="native", output_object=output)


def is_plain(schema: Mapping[str, Any]) -> bool:
    """Whether it is an object in which every value has one type and every field a name.

    Providers refuse other schemas, or close an open object so that only `{}` can be answered.
    """
    return schema.get("type") == "object" and _is_plain(schema)


def _is_plain(schema: Any) -> bool:
    if not isinstance(schema, Mapping) or _COMBINING & schema.keys():
        return False
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {})
            closed = bool(fields) and not schema.get("additionalProperties")
            return closed and all(map(_is_plain, fields.values()))
        case "array":
            return _is_plain(schema.get("items"))
        case kind:
            return kind in ("string", "integer", "number", "boolean")
