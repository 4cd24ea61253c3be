"""The inputs that no form may set, since a pipeline runs them as commands."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from tallyrun.definition.model import Action, Ask, Command, Nested, Pipeline, Value
from tallyrun.forecast.ceilings import in_order

_INTERPRETER = re.compile(r"(ba|da|z|k|fi)?sh|python[\d.]*|node|perl|ruby")
_CODE_FOLLOWS = re.compile(r"-[a-z]*[ce]|--eval")


def withheld(pipeline: Pipeline) -> set[str]:
    """Those marked `user_only`, and those that plainly should be."""
    return _run_as_code(pipeline) | {it.name for it in pipeline.inputs.values() if it.user_only}


def _run_as_code(pipeline: Pipeline) -> set[str]:
    """Followed back through items, `value` steps and nested pipelines."""
    found: set[str] = set()
    for step in reversed(list(in_order(pipeline))):
        names = set(_names_in_code(step.action))
        if step.name in found and isinstance(step.action, Value):
            names.update(step.action.template.names)
        if "item" in names and step.for_each:
            names.update(step.for_each.names)
        found |= names
    return found & pipeline.inputs.keys()


def _names_in_code(action: Action) -> Iterator[str]:
    match action:
        case Command(argv=argv):
            yield from (it.name for it in argv.mentions if _is_code(argv.source, int(it.at[0])))
        case Ask():
            for check in action.review.checks:
                yield from _names_in_code(check)
        case Nested():
            inner = withheld(action.pipeline)
            yield from (it.name for it in action.arguments.mentions if it.at[0] in inner)


def _is_code(words: list[str], place: int) -> bool:
    """Whether a word is the program, or the script in the likes of `sh -c SCRIPT`."""
    interpreted = any(_INTERPRETER.fullmatch(PurePath(it).name) for it in words[:place])
    return place == 0 or (interpreted and bool(_CODE_FOLLOWS.fullmatch(words[place - 1])))
