"""Answers every agent with placeholders, to try a pipeline's wiring with no model and no script."""

import json
from collections.abc import Mapping
from typing import Any

from tallyrun.runtimes.prices import FREE, Usage
from tallyrun.runtimes.protocol import (
    RUNTIME_LIMITS,
    Answer,
    Capabilities,
    Guard,
    Meter,
    Model,
    Request,
    Runtime,
)

TEXT = "Lorem ipsum"


class PlaceholderRuntime(Runtime):
    # It calls no tool, so the limits on tools hold without any work.
    capabilities = Capabilities(
        limits=RUNTIME_LIMITS, scripted=True, exact_spend=True, needs_login=False
    )

    def model(self, name: str) -> Model:
        return Model(name, FREE)

    async def payer(self) -> str:
        return "nobody"

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        # A runtime for a real model takes these steps around each request that it sends.
        guard.turn()
        price, prompt_tokens = request.model.price, len((request.system + request.prompt).encode())
        await meter.output_limit(lambda limit: price.of(Usage(input=prompt_tokens, output=limit)))
        data = placeholder(request.schema) if request.schema else None
        text = json.dumps(data) if request.schema else TEXT
        meter.charge(Usage(input=prompt_tokens, output=len(text)))
        meter.release()
        return Answer(text, data)


def placeholder(schema: Mapping[str, Any]) -> Any:
    """A value for a simple schema. The engine checks it, as it checks any answer."""
    match schema:
        case {"enum": [first, *_]}:
            return first
        case {"type": "object"}:
            return {name: placeholder(it) for name, it in schema.get("properties", {}).items()}
        case {"type": "array"}:
            return [placeholder(schema.get("items", {}))] * schema.get("minItems", 1)
        case {"type": "integer" | "number"}:
            return schema.get("minimum", 1)
        case {"type": "boolean"}:
            return True
    return TEXT
