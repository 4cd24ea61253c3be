"""Templates: a value from a pipeline file, with the holes that a run fills.

Most are constants or plain `{{ a.b }}` substitutions, which need no Jinja. The rest, and every
failure, go to the sandbox.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, MappingView, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Generic, Protocol, TypeVar

from tallyrun.definition.templates.text import Sections, as_text
from tallyrun.errors import TallyrunError

__all__ = ["DefinitionError", "Sections", "Template", "as_text"]

T = TypeVar("T")
Scope = Mapping[str, Any]
Location = tuple[str | int, ...]

MAX_OUTPUT = 32_000_000  # characters from one template
MAX_STEPS = 1_000_000  # loop turns, calls and list members in one template
KEYWORDS = frozenset(
    {"true", "false", "none", "True", "False", "None", "self"}
    | {"and", "or", "not", "in", "is", "if", "else"}
)
FUNCTIONS = frozenset({"range", "dict", "namespace"})  # an input or a step may take these names

_MARKUP = re.compile(r"\{[{%#]")
_HOLE = re.compile(r"\{\{ *([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*) *\}\}", re.ASCII)


class DefinitionError(TallyrunError):
    """A template that cannot be read or filled, or a value that does not fit its place."""

    def __init__(self, cause: str, remedy: str, at: Location = (), line: int = 0) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy
        self.at = at  # where, inside the template's source
        self.line = line  # and on which line of that text, from 0


@dataclass(frozen=True)
class Mention:
    """A name that a template uses, and the fields that it then asks for."""

    name: str
    fields: Location
    line: int
    at: Location = ()
    assigned: bool = False  # the template may set this name itself


class Budget:
    """What one rendering may still use."""

    def __init__(self) -> None:
        self.characters = MAX_OUTPUT
        self.steps = MAX_STEPS

    def allow(self, size: float) -> None:
        if size > self.characters:
            raise DefinitionError(
                f"The template makes more than {MAX_OUTPUT:,} characters.",
                "Pass less, or save the data to a file and pass its name.",
            )

    def write(self, text: str) -> str:
        self.allow(len(text))
        self.characters -= len(text)
        return text

    def step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise DefinitionError(
                f"The template takes more than {MAX_STEPS:,} loop turns and values.",
                "Move this work into a `call` step.",
            )

    def text(self, value: Any) -> str:
        return self.write(str(value)) if isinstance(value, Sections) else self._json(value)

    def _json(self, value: Any) -> str:
        return as_text(self.plain(value))

    def plain(self, value: Any) -> Any:
        """A copy of the value as JSON data."""
        self.step()
        if isinstance(value, str):
            return self.write(str(value))
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, Mapping):
            return {self._json(key): self.plain(each) for key, each in value.items()}
        if isinstance(value, Sequence | Iterator | MappingView):
            return [self.plain(each) for each in value]  # type: ignore[union-attr]
        str(value)  # an undefined value raises its own, better, error here
        name = getattr(value, "__name__", None)
        raise DefinitionError(
            f"'{name}' is a function, not a field." if name else "The value is not JSON data.",
            f"Check the name, or call it: {name}()." if name else "Use text, numbers and lists.",
        )


class Compiled(Protocol):
    """One string, ready to fill."""

    mentions: tuple[Mention, ...]
    lone: bool  # it is one {{ expression }}, with at most a line end after it

    def text(self, scope: Scope, budget: Budget) -> str: ...
    def value(self, scope: Scope, budget: Budget) -> Any: ...


class _Substitution:
    """Text whose only markup is `{{ a.b }}`."""

    def __init__(self, source: str, parts: list[str]) -> None:
        self._source = source
        self._texts = parts[::2]
        self._paths = [hole.split(".") for hole in parts[1::2]]
        self.lone = self._texts in (["", ""], ["", "\n"])
        line, mentions = 0, []
        for before, (name, *fields) in zip(self._texts, self._paths, strict=False):
            line += before.count("\n")
            mentions.append(Mention(name, tuple(fields), line))
        self.mentions = tuple(mentions)

    def text(self, scope: Scope, budget: Budget) -> str:
        if (values := self._look_up(scope)) is None:
            return _sandboxed(self._source).text(scope, budget)
        filled = zip(values, self._texts[1:], strict=True)
        return self._texts[0] + "".join(budget.text(value) + after for value, after in filled)

    def value(self, scope: Scope, budget: Budget) -> Any:
        if (values := self._look_up(scope)) is None:
            return _sandboxed(self._source).value(scope, budget)
        return budget.plain(values[0])

    def _look_up(self, scope: Scope) -> list[Any] | None:
        values = []
        for path in self._paths:
            value: Any = scope
            for key in path:
                if not (isinstance(value, Mapping) and key in value):
                    return None
                value = value[key]
            values.append(value)
        return values


@lru_cache(maxsize=4096)
def _sandboxed(source: str) -> Compiled:
    from tallyrun.definition.templates.program import Program

    return Program(source)


@lru_cache(maxsize=4096)
def _compile(source: str) -> Compiled:
    parts = _HOLE.split(source)
    if (
        "\r" in source
        or any(_MARKUP.search(text) or text.endswith("{") for text in parts[::2])
        or any(hole.partition(".")[0] in KEYWORDS for hole in parts[1::2])
    ):
        return _sandboxed(source)
    return _Substitution(source, parts)


def has_markup(source: Any) -> bool:
    return isinstance(source, str) and _MARKUP.search(source) is not None


def _same(value: Any) -> Any:
    return value


_Fill = Callable[[Scope, Budget], Any]


class Template(Generic[T]):
    """A string, or lists and mappings of strings, and the conversion that its place needs.

    A lone `{{ x }}` keeps its type, except where `text` says otherwise: everywhere if it is True,
    else under the keys that it lists. With `expression`, a string is one expression, braced or
    bare. With `literal`, nothing is a template. A constant is converted, and so checked, at once.
    """

    def __init__(
        self,
        source: Any,
        convert: Callable[[Any], T] = _same,
        *,
        text: bool | Collection[str] = False,
        expression: bool = False,
        literal: bool = False,
    ) -> None:
        self.source = source
        self.mentions: list[Mention] = []
        self._convert = convert
        self._text = text
        if expression and isinstance(source, str):
            source = _braced(source)
        self._fill: _Fill = (lambda *_: source) if literal else self._prepare(source, ())
        self.names = frozenset(mention.name for mention in self.mentions)
        # The name and fields, when the template is nothing but `{{ a.b }}`.
        plain = self.mentions and isinstance(source, str) and _HOLE.fullmatch(source)
        self.reference = self.mentions[0] if plain else None
        if not self.names:
            self._constant = self._render({})

    def render(self, scope: Scope) -> T:
        if not self.names and not isinstance(self._constant, list | dict):
            return self._constant
        return self._render(scope)  # lists and mappings are made anew: a caller may change them

    def _render(self, scope: Scope) -> T:
        try:
            return self._convert(self._fill(scope, Budget()))
        except RecursionError:
            raise DefinitionError("The value is nested too deeply.", "Flatten it.") from None

    def _prepare(self, source: Any, at: Location) -> _Fill:
        if isinstance(source, dict):
            fields = {key: self._prepare(each, (*at, key)) for key, each in source.items()}
            return lambda scope, budget: {key: fill(scope, budget) for key, fill in fields.items()}
        if isinstance(source, list):
            members = [self._prepare(each, (*at, n)) for n, each in enumerate(source)]
            return lambda scope, budget: [fill(scope, budget) for fill in members]
        if not has_markup(source):
            return lambda *_: source
        try:
            compiled = _compile(source)
        except DefinitionError as error:
            raise DefinitionError(error.cause, error.remedy, at, error.line) from None
        self.mentions += [replace(each, at=at) if at else each for each in compiled.mentions]
        text = self._text if isinstance(self._text, bool) else bool(at) and at[0] in self._text
        if text or not compiled.lone:
            return compiled.text
        if not source.endswith("\n"):
            return compiled.value
        return lambda scope, budget: _with_line_end(compiled.value(scope, budget))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"Template({self.source!r})"


def _with_line_end(value: Any) -> Any:
    """A YAML block ends with a line end. Text keeps it; other values keep their type."""
    return value + "\n" if isinstance(value, str) else value


def _braced(source: str) -> str:
    source = source.strip()
    braced = source if has_markup(source) else f"{{{{ {source} }}}}"
    if not _compile(braced).lone:
        raise DefinitionError(
            "This must be one expression, but it mixes {{ }} with other text.",
            "Write it with no braces at all, as in: count > 3 and ready",
        )
    return braced
