"""The pipeline file's format as a JSON Schema, for editors. The loader checks far more."""

import json

from pydantic.json_schema import GenerateJsonSchema

from tallyrun.definition.actions import KINDS
from tallyrun.definition.spec import PipelineSpec


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # an editor would show "For Each" above `for_each`


def text() -> str:
    schema = PipelineSpec.model_json_schema(schema_generator=_ForEditors)
    schema["$defs"]["StepSpec"]["oneOf"] = [{"required": [kind]} for kind in KINDS]
    head = {"$schema": _ForEditors.schema_dialect}
    return json.dumps(head | schema | {"title": "tallyrun pipeline"}, indent=2) + "\n"
