"""A pipeline's names: what each one means, and which steps must wait for which."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.inputs import ANY
from tallyrun.definition.model import Ask, Command, Input, Nested, Schema, Step
from tallyrun.definition.schemas import follow, object_of
from tallyrun.definition.templates.template import FUNCTIONS, KEYWORDS, Mention
from tallyrun.definition.yaml_file import Document
from tallyrun.errors import suggest

_TEXT = {"type": "string"}
_PER_ITEM = ("item", "index")
_GIVEN: dict[str, Schema] = {
    "run": object_of(dict.fromkeys(("id", "date", "weekday", "branch", "folder"), _TEXT)),
    "rotate": {},
    "index": {"type": "integer"},
}
_FACTS = object_of(
    {key: {} for key in ("outcome", "score", "diff", "done", "missing", "notes", "typed_notes")}
)
_RESERVED = {*_GIVEN, *_PER_ITEM, "steps", "loop", *KEYWORDS}
_ONCE = ("for_each", "quorum", "concurrency")  # rendered before there is an item

Use = tuple[Location, Mention]  # a mention, and the location of the template that makes it


def check_names(document: Document, inputs: Collection[str], steps: Collection[str]) -> None:
    for section, names in (("inputs", inputs), ("steps", steps)):
        for name in names:
            at = (section, name)
            if name in _RESERVED:
                document.report(at, f"The name '{name}' is reserved.", "Choose another.")
            elif not name.isidentifier():
                better = re.sub(r"\W+", "_", name).strip("_")
                better = better if better.isidentifier() else f"{section[:-1]}_{better}"
                cause = f"'{name}' cannot be a name: use letters, digits and underscores."
                document.report(at, cause, f"Rename it to '{better}'.")
            elif section == "steps" and name in inputs:
                document.report(at, f"'{name}' is both an input and a step.", "Rename one.")


def step_named(mention: Mention) -> str:
    """The step that a mention refers to, if any."""
    return str(mention.fields[0]) if mention.name == "steps" and mention.fields else mention.name


def check_order(document: Document, needs: Mapping[str, Collection[str]]) -> None:
    graph = {name: sorted(each) for name, each in needs.items()}
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        if len(cycle) == 2:
            cause, remedy = f"'{cycle[0]}' waits for itself.", "Remove its mention of itself."
        else:
            cause = f"These steps wait for each other: {' -> '.join(cycle)}."
            remedy = "Remove one mention or `after`. To send work back, use `review`."
        document.report(("steps", cycle[0]), cause, remedy)
        graph.update({name: [] for name in cycle})


def shape(step: Step) -> Schema:
    """What is known of a step's value."""
    one: Schema = {}
    if step.output:
        one = step.output
    elif isinstance(step.action, Ask | Command):
        one = _TEXT
    elif isinstance(step.action, Nested):
        one = shape(step.action.pipeline.steps[step.action.pipeline.result])
    return {"type": "array", "items": one} if step.for_each else one


class Namespace:
    """Checks mentions. A name that maps to None is declared, but has mistakes of its own."""

    def __init__(
        self, inputs: Mapping[str, Input | None], steps: Mapping[str, Step | None]
    ) -> None:
        self._steps = steps
        self._shapes: dict[str, Schema] = {
            **{name: _input_shape(each) for name, each in inputs.items()},
            **{name: shape(each) if each else {} for name, each in steps.items()},
            **_GIVEN,
            "steps": object_of(dict.fromkeys(steps, _FACTS)),
        }
        # A template reads `my-step` as a subtraction. That name is reported once, where declared.
        self._pieces = {piece for name in self._shapes if "-" in name for piece in name.split("-")}

    def mistakes(self, at: Location, mention: Mention, fans_out: bool) -> Iterator[DefinitionError]:
        try:
            if not (mention.assigned or mention.name in self._pieces):
                self._check_place(at, mention, fans_out)
                self._check_fields(at, mention)
        except DefinitionError as error:
            yield DefinitionError(error.cause, error.remedy, mention.at, mention.line)

    def _check_place(self, at: Location, mention: Mention, fans_out: bool) -> None:
        name = mention.name
        if name in _PER_ITEM:
            if not fans_out:
                raise DefinitionError(f"There is no '{name}' here.", "It needs a `for_each` step.")
            if at[2] in _ONCE:
                cause = f"There is no '{name}' yet when '{at[2]}' is evaluated."
                raise DefinitionError(cause, "Use an input or an earlier step.")
        elif name not in self._shapes and name not in FUNCTIONS:
            known = [*self._shapes, *(["item"] if fans_out else [])]
            known = [each for each in known if at[:2] != ("steps", each)]
            raise DefinitionError(f"There is no input or step '{name}'.", suggest(name, known))
        elif name == "steps" and not mention.fields:
            raise DefinitionError("'steps' cannot be used whole.", "Name one: steps.NAME.outcome")
        elif at[0] != "steps" and step_named(mention) in self._steps:
            raise DefinitionError(f"'{at[0]}' is needed before any step runs.", "Use an input.")

    def _check_fields(self, at: Location, mention: Mention) -> None:
        if mention.name == "steps" and mention.fields[0] not in self._steps:
            name = str(mention.fields[0])
            raise DefinitionError(f"There is no step '{name}'.", suggest(name, self._steps))
        step = self._steps.get(str(at[1])) if at[0] == "steps" else None
        start = self._item(step) if mention.name == "item" else self._shapes.get(mention.name, {})
        found = follow(start, mention.name, mention.fields)
        looped = step and step.for_each and at[2] == "for_each" and step.for_each.reference
        if looped and found.get("type") in ("string", "integer", "number", "boolean", "object"):
            cause = f"'for_each' needs a list, but this is of type {found['type']}."
            raise DefinitionError(cause, "Name an `output` field or an input of type array.")

    def _item(self, step: Step | None) -> Schema:
        if step and step.for_each and (source := step.for_each.reference):
            with suppress(DefinitionError):  # reported where the list is named
                return follow(self._shapes.get(source.name, {}), "", (*source.fields, 0))
        return {}


def _input_shape(declared: Input | None) -> Schema:
    return {"type": declared.type} if declared and declared.type != ANY else {}
