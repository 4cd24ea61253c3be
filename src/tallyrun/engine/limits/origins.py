"""Where a template's value came from, judged by the names that it mentions.

The user's inputs and the pipeline's own text are trusted, and a path from them may point anywhere.
A step's value is not, because it may hold the words of an agent, a page or a file. A path from it
gets only what an agent gets by default: the workspace, less its secret files (see file_access.py).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tallyrun.definition import values
from tallyrun.definition.errors import Location
from tallyrun.definition.model import Call, Pipeline, Step
from tallyrun.definition.templates.template import FUNCTIONS, Template

_FROM_MODELS = (("run", "comments"), ("run", "previous"))  # an MCP client may write a comment


class Untrusted(str):
    """A path or glob from a step's value. It is plain text in a job's key."""

    __slots__ = ()


@dataclass(frozen=True)
class Origins:
    trusted: frozenset[Location] = frozenset()  # each a name, or a name and one of its fields

    @classmethod
    def of(
        cls, pipeline: Pipeline, untrusted_inputs: Iterable[str], checked: Mapping[str, str]
    ) -> "Origins":
        """`checked` gives, for a function that checks the paths it returns, their field."""
        names = {"run", "rotate", "index", *FUNCTIONS, *pipeline.inputs}
        names -= {*untrusted_inputs, *pipeline.steps}
        fields = {
            (step.name, checked[step.action.function.ref])
            for step in pipeline.steps.values()
            if isinstance(step.action, Call) and step.action.function.ref in checked
        }
        return cls(frozenset({(name,) for name in names} | fields))

    def within(self, step: Step) -> "Origins":
        """An item is trusted if its list is."""
        names = ["item"] if step.for_each and self.trusts(step.for_each) else []
        names += ["iteration"] if step.repeat else []
        return Origins(self.trusted | {(name,) for name in names})

    def trusts(self, template: Template[Any], *at: str | int) -> bool:
        """Whether the template, or its part under these keys, mentions only trusted names."""
        return all(
            ((it.name,) in self.trusted or (it.name, *it.fields[:1]) in self.trusted)
            and (it.name, *it.fields[:1]) not in _FROM_MODELS
            for it in template.mentions
            if it.at[: len(at)] == at
        )

    def trusted_keys(self, arguments: Template[dict[str, Any]]) -> tuple[str, ...]:
        return tuple(key for key in arguments.source if self.trusts(arguments, key))

    def marked(
        self, paths: Iterable[str], template: Template[Any], scope: Mapping[str, Any], *at: str
    ) -> tuple[str, ...]:
        """The paths that a template gave, each as Untrusted unless a trusted entry gave it."""
        if self.trusts(template, *at):
            return tuple(paths)
        source = template.source[at[0]] if at else template.source
        entries = enumerate(source if isinstance(source, list) else ())
        trusted = [it for n, it in entries if self.trusts(template, *at, n)]
        own = set(values.paths("path", Template(trusted).render(scope)))
        return tuple(it if it in own else Untrusted(it) for it in paths)
