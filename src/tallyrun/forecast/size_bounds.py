"""What can be known of a value before a run: how long a list, or how large a number, can be.

A shape is a JSON Schema, of which `{}` says nothing. Any value may also be none, as that of a
skipped step is. Whatever is not understood here is `{}`, so a bound can be loose but never wrong.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.model import Schema
from tallyrun.definition.templates.jinja import ENVIRONMENT
from tallyrun.definition.templates.template import Template, has_markup

UNKNOWN: Any = object()

_NOTHING: Schema = {"type": "null"}
_KEEP_ITEMS = {"list", "unique", "sort", "reverse", "select", "reject", "selectattr", "rejectattr"}


def array(most: float, items: Schema) -> Schema:
    return {"type": "array", "maxItems": most, "items": items}


def record(fields: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields)}


def longest(shape: Schema) -> float:
    return _most(shape, ("array",), "maxItems")


def greatest(shape: Schema) -> float:
    return _most(shape, ("integer", "number"), "maximum")


def _most(shape: Schema, types: tuple[str, ...], key: str) -> float:
    if shape == _NOTHING:
        return 0
    return float(shape.get(key, math.inf)) if shape.get("type") in types else math.inf


def member(shape: Schema) -> Schema:
    if not longest(shape):
        return _NOTHING
    items = shape.get("items")
    plain = shape.get("type") == "array" and "prefixItems" not in shape
    return items if plain and isinstance(items, Mapping) else {}


def part(shape: Schema, name: Any) -> Schema:
    if isinstance(name, int):
        return member(shape)
    found = shape.get("properties", {}).get(name) if shape.get("type") == "object" else None
    return found if isinstance(found, Mapping) else {}


def either(shapes: Iterable[Schema]) -> Schema:
    """A shape that holds for each of these."""
    real = [it for it in shapes if it != _NOTHING] or [_NOTHING]
    if len(real) == 1:
        return real[0]
    if all(it.get("type") == "array" for it in real):
        return array(max(map(longest, real)), either(map(member, real)))
    if all(it.get("type") == "object" for it in real):
        names = real[0].get("properties", ())
        return record({name: either(part(it, name) for it in real) for name in names})
    most = max(map(greatest, real))
    return {"type": "number", "maximum": most} if most < math.inf else {}


@dataclass
class SizeBounds:
    """The names that a template can use, each with its value if known, else with its shape."""

    values: dict[str, Any] = field(default_factory=dict)
    shapes: dict[str, Schema] = field(default_factory=dict)

    def value(self, template: Template[Any]) -> Any:
        unknown = (name for name in template.names if name not in self.values)
        if all(name in ("range", "dict") and name not in self.shapes for name in unknown):
            with suppress(DefinitionError):
                return template.render(self.values)
        return UNKNOWN

    def shape(self, source: Any) -> Schema:
        """The shape of a value as a pipeline file writes it, templates included."""
        if isinstance(source, list):
            return array(len(source), either(map(self.shape, source)))
        if isinstance(source, dict):
            return record({name: self.shape(it) for name, it in source.items()})
        if not has_markup(source):
            return shape_of(source)
        if (value := self.value(Template(source))) is not UNKNOWN:
            return shape_of(value)
        with suppress(TemplateSyntaxError):
            match ENVIRONMENT.parse(source.removesuffix("\n")).body:
                case [nodes.Output(nodes=[only])] if source.startswith("{{"):
                    return self._expression(only)
        return {}

    def _expression(self, node: nodes.Node) -> Schema:
        of = self._expression
        match node:
            case nodes.Name(name=name):
                known = name in self.values
                return shape_of(self.values[name]) if known else self.shapes.get(name, {})
            case nodes.Const(value=value):
                return shape_of(value)
            case nodes.List(items=items):
                return array(len(items), either(map(of, items)))
            case (
                nodes.Getattr(node=whole, attr=name)
                | nodes.Getitem(node=whole, arg=nodes.Const(value=name))
            ):
                return part(of(whole), name)
            case nodes.Getitem(node=whole, arg=nodes.Slice() as cut):
                shape = of(whole)
                return array(min(longest(shape), self._kept(cut)), member(shape))
            case nodes.Filter():
                return self._filtered(node)
        return self._combined(node)

    def _combined(self, node: nodes.Node) -> Schema:
        of = self._expression
        match node:
            case nodes.Or(left=one, right=other) | nodes.CondExpr(expr1=one, expr2=other):
                return either([of(one), of(other) if other else _NOTHING])
            case nodes.Add(left=left, right=right):
                both = of(left), of(right)
                if all(it.get("type") == "array" for it in both):
                    return array(sum(map(longest, both)), either(map(member, both)))
            case nodes.Call(node=nodes.Name(name="rotate"), args=[pool, *_]):
                return member(of(pool))
            case nodes.Call(node=nodes.Name(name="range"), args=[count], dyn_args=None):
                return array(max(0, greatest(of(count))), {})
        return {}

    def _filtered(self, node: nodes.Filter) -> Schema:
        shape = self._expression(node.node) if node.node else {}
        if node.name == "default" and node.args:
            return either([shape, self._expression(node.args[0])])
        if shape.get("type") != "array":
            return {}
        if node.name == "map":
            return array(longest(shape), {})
        return shape if node.name in _KEEP_ITEMS else {}

    def _kept(self, cut: nodes.Slice) -> float:
        """The most that a slice keeps of a list of any length."""
        match cut:
            case nodes.Slice(step=None, stop=nodes.Const(value=int(stop))):
                return stop
            case nodes.Slice(step=None, stop=nodes.Name(name=name)):
                known = self.values.get(name)
                return known if isinstance(known, int) and known >= 0 else math.inf
        return math.inf


def shape_of(value: Any) -> Schema:
    if isinstance(value, list):
        return array(len(value), either(map(shape_of, value)))
    if isinstance(value, dict):
        return record({name: shape_of(it) for name, it in value.items()})
    if isinstance(value, int | float):
        return {"type": "number", "maximum": value}
    return _NOTHING if value is None else {}
