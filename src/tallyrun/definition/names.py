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
    "run": object_of(
        dict.fromkeys(("id", "date", "weekday", "branch", "folder", "artifacts"), _TEXT)
        | {"comments": {"type": "array", "items": _TEXT}, "previous": {}}
    ),
    "rotate": {},
    "index": {"type": "integer"},
}
_FACT_NAMES = (
    "outcome score diff done missing notes typed_notes exit_code iterations cost_usd seconds"
    " comment"
)
_FACTS = object_of({key: {} for key in _FACT_NAMES.split()})
_RESERVED = {*_GIVEN, *_PER_ITEM, "steps", "loop", *KEYWORDS}
_ONCE = ("for_each", "quorum", "concurrency", "per_call")  # rendered before there is an item
_AROUND_REPEAT = (*_ONCE, "when", "save")  # rendered once for all iterations
# These mean something only in a step with `repeat`, so other pipelines may use them freely.
_PER_ITERATION = ("iteration", "previous", "value")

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


def is_own_iteration(at: Location, mention: Mention) -> bool:
    """In `until`, a step's own name means its latest iteration."""
    return at[2:] == ("repeat", "until") and step_named(mention) == at[1]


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
            remedy = "Remove one mention or `after`. To send work back, use `review` or `repeat`."
        document.report(("steps", cycle[0]), cause, remedy)
        graph.update({name: [] for name in cycle})


def shape(step: Step) -> Schema:
    """What is known of a step's value."""
    return {"type": "array", "items": _one(step)} if step.for_each else _one(step)


def _one(step: Step) -> Schema:
    """The same for one item or iteration."""
    if step.output:
        return step.output
    if isinstance(step.action, Nested):
        return shape(step.action.pipeline.steps[step.action.pipeline.result])
    return _TEXT if isinstance(step.action, Ask | Command) else {}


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
            if mention.assigned or mention.name in self._pieces:
                return
            step = self._steps.get(str(at[1])) if at[0] == "steps" else None
            if step and step.repeat and self._is_per_iteration(at, mention):
                shapes = {"iteration": _GIVEN["index"]}
                follow(shapes.get(mention.name, _one(step)), mention.name, mention.fields)
            else:
                self._check_place(at, mention, fans_out)
                self._check_fields(at, mention)
        except DefinitionError as error:
            yield DefinitionError(error.cause, error.remedy, mention.at, mention.line)

    def _is_per_iteration(self, at: Location, mention: Mention) -> bool:
        name, in_until = mention.name, at[2:] == ("repeat", "until")
        if in_until and name == at[1]:
            return True
        if name not in _PER_ITERATION or (name == "value" and not in_until):
            return False
        if at[2] in _AROUND_REPEAT or at[2:] == ("repeat", "max"):
            if name in self._shapes:
                return False
            cause = f"There is no '{name}' when '{at[-1]}' is evaluated."
            raise DefinitionError(cause, "To end the loop, use `repeat.until`.")
        if name in self._shapes:
            cause = f"Here '{name}' belongs to `repeat`, and it also names an input or a step."
            raise DefinitionError(cause, "Rename that input or step.")
        return True

    def _check_place(self, at: Location, mention: Mention, fans_out: bool) -> None:
        name = mention.name
        if name in _PER_ITEM:
            if not fans_out:
                raise DefinitionError(f"There is no '{name}' here.", "It needs a `for_each` step.")
            if at[2] in _ONCE:
                cause = f"There is no '{name}' yet when '{at[2]}' is evaluated."
                raise DefinitionError(cause, "Use an input or an earlier step.")
        elif name in _PER_ITERATION and name not in self._shapes:
            if at[0] != "steps" or self._steps[str(at[1])]:  # a broken step may have `repeat`
                where = "`repeat.until`" if name == "value" else "a step with `repeat`"
                raise DefinitionError(f"There is no '{name}' here.", f"It exists in {where}.")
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
        if mention.name == "steps" and (named := self._steps[str(mention.fields[0])]):
            _check_fact(named, mention.fields[1:2], is_own_iteration(at, mention))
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


def _check_fact(step: Step, fact: Location, own: bool) -> None:
    single = own or not step.for_each
    if fact == ("exit_code",) and not (isinstance(step.action, Command) and single):
        cause = f"The step '{step.name}' has no exit code."
        raise DefinitionError(cause, "Only a `run` step without `for_each` has one.")
    if fact == ("iterations",) and (own or step.for_each or not step.repeat):
        cause = f"The step '{step.name}' has no iterations here."
        raise DefinitionError(cause, "A step with `repeat` and no `for_each` has, once it ends.")


def _input_shape(declared: Input | None) -> Schema:
    return {"type": declared.type} if declared and declared.type != ANY else {}
