"""A value from a pipeline file, with the `{{ }}` expressions that a run fills in."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar

import jinja2
from jinja2 import meta, nodes
from jinja2.visitor import NodeTransformer

from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.templates.budget import Budget, current_budget
from tallyrun.definition.templates.filters import compile_pattern
from tallyrun.definition.templates.jinja import ENVIRONMENT, GLOBALS
from tallyrun.errors import TallyrunError, suggest

T = TypeVar("T")
Scope = Mapping[str, Any]

KEYWORDS = frozenset(
    {"true", "false", "none", "True", "False", "None", "self"}
    | {"and", "or", "not", "in", "is", "if", "else"}
)
FUNCTIONS = frozenset(GLOBALS)  # an input or a step may take these names

_MARKUP = re.compile(r"\{[{%#]")
_REFERENCE = re.compile(r"\{\{ *[A-Za-z_]\w*(\.[A-Za-z_]\w*)* *\}\}", re.ASCII)
_RAW = "To keep braces as text, put them between {% raw %} and {% endraw %}."


@dataclass(frozen=True)
class Mention:
    """A name that a template uses, and the fields that it then asks for."""

    name: str
    fields: Location
    line: int
    at: Location = ()
    assigned: bool = False  # the template may set this name itself


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


class _AddLimits(NodeTransformer):
    """Sends all output, every loop and every `~` through our own filters."""

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        node.nodes = [_through("_write", self.visit(each)) for each in node.nodes]
        return node

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _through("_count_iterations", node.iter)
        return node

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        node.expr2 = node.expr2 or nodes.Const(None)  # `a if b` is none, not undefined
        return self.generic_visit(node)

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        node.nodes = [_through("string", self.visit(each)) for each in node.nodes]
        return _through("_measure", node)


def _chains(node: nodes.Node, fields: Location = ()) -> Iterator[tuple[nodes.Name, Location]]:
    """Each name that is read, with the constant fields that follow it."""
    if isinstance(node, nodes.Name):
        if node.ctx == "load":
            yield node, fields
    elif isinstance(node, nodes.Getattr):
        yield from _chains(node.node, (node.attr, *fields))
    elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        yield from _chains(node.node, (node.arg.value, *fields))
    else:
        for child in node.iter_child_nodes():
            method = isinstance(node, nodes.Call) and child is node.node
            yield from _chains(child.node if method and isinstance(child, nodes.Getattr) else child)


def _mentions(tree: nodes.Template) -> tuple[Mention, ...]:
    outer = meta.find_undeclared_variables(tree)
    assigned = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    return tuple(
        Mention(name.name, fields, name.lineno - 1, assigned=name.name in assigned)
        for name, fields in _chains(tree)
        if name.name in outer
    )


def _refuse_unknown(tree: nodes.Template) -> None:
    for node in tree.find_all((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)):
        remedy = "Read the file in a `call: load` step, and mention that step."
        raise DefinitionError("A template cannot use other files.", remedy, line=node.lineno - 1)
    for kind, known in ((nodes.Filter, ENVIRONMENT.filters), (nodes.Test, ENVIRONMENT.tests)):
        for used in tree.find_all(kind):
            if used.name not in known:
                cause = f"There is no {kind.__name__.lower()} '{used.name}'."
                public = (name for name in known if name[0].isalpha())
                raise DefinitionError(cause, suggest(used.name, public), line=used.lineno - 1)


def _check_patterns(tree: nodes.Template) -> None:
    for used in (it for it in tree.find_all(nodes.Filter) if it.name.startswith("regex_")):
        line = used.lineno - 1
        texts = [it.value for it in used.args if isinstance(it, nodes.Const)]
        if any(re.search("[\1-\b]", str(it)) for it in texts):
            cause = r"A template's string reads \b or \1 as a control character."
            raise DefinitionError(cause, r"Double the backslash: \\b.", line=line)
        try:
            if used.args and isinstance(used.args[0], nodes.Const):
                compile_pattern(texts[0])
        except DefinitionError as error:
            raise DefinitionError(error.cause, error.remedy, line=line) from None


def _lone(tree: nodes.Template, source: str) -> nodes.Expr | None:
    match tree.body:
        case [nodes.Output(nodes=[only] | [only, nodes.TemplateData(data="\n")])]:
            if source.startswith("{{") and not isinstance(only, nodes.TemplateData):
                return only
    return None


class _Parsed:
    """One string, parsed now and compiled when it is first rendered."""

    def __init__(self, source: str) -> None:
        self._source = source
        try:
            tree = ENVIRONMENT.parse(source)
            _refuse_unknown(tree)
            _check_patterns(tree)
            self.mentions = _mentions(tree)
        except jinja2.TemplateSyntaxError as error:
            cause = f"The template cannot be read: {str(error.message).rstrip('.')}."
            raise DefinitionError(cause, _RAW, line=error.lineno - 1) from None
        except (RecursionError, ValueError):
            raise DefinitionError("The template is too complex.", "Simplify it.") from None
        # Whether it is one {{ expression }}, with at most a line end after it.
        self.lone = _lone(tree, source) is not None

    def text(self, scope: Scope, budget: Budget) -> str:
        return str(self._run(lambda names: self._as_text.render(names), scope, budget))

    def value(self, scope: Scope, budget: Budget) -> Any:
        def evaluate(names: dict[str, Any]) -> Any:
            return budget.as_data(vars(self._as_value.make_module(names))["value"])

        return self._run(evaluate, scope, budget)

    @cached_property
    def _as_text(self) -> jinja2.Template:
        return _compile(ENVIRONMENT.parse(self._source))

    @cached_property
    def _as_value(self) -> jinja2.Template:
        expression = _lone(ENVIRONMENT.parse(self._source), self._source)
        assign = nodes.Assign(nodes.Name("value", "store"), expression, lineno=1)
        return _compile(nodes.Template([assign], lineno=1))

    def _run(self, fill: Callable[[dict[str, Any]], Any], scope: Scope, budget: Budget) -> Any:
        token = current_budget.set(budget)
        try:
            used = {each.name: scope[each.name] for each in self.mentions if each.name in scope}
            return fill(GLOBALS | used)
        except DefinitionError:
            raise
        except Exception as error:  # an expression can raise anything
            reason = str(error).rstrip(".") or type(error).__name__
            remedy = "" if isinstance(error, TallyrunError) else "Check the values that it uses."
            raise DefinitionError(f"The template failed: {reason}.", remedy) from error
        finally:
            current_budget.reset(token)


def _compile(tree: nodes.Template) -> jinja2.Template:
    return ENVIRONMENT.from_string(_AddLimits().visit(tree).set_environment(ENVIRONMENT))


_parse = lru_cache(maxsize=4096)(_Parsed)


def has_markup(source: Any) -> bool:
    return isinstance(source, str) and _MARKUP.search(source) is not None


def _same(value: Any) -> Any:
    return value


_Fill = Callable[[Scope, Budget], Any]


class Template(Generic[T]):
    """A string, or lists and mappings of strings, and how to convert the rendered value.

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
        plain = self.mentions and isinstance(source, str) and _REFERENCE.fullmatch(source)
        self.reference = self.mentions[0] if plain else None
        if not self.names:
            self._constant = self._render({})

    def render(self, scope: Scope) -> T:
        if not self.names and not isinstance(self._constant, list | dict):
            return self._constant
        return self._render(scope)  # a fresh list or mapping, as the caller may change it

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
            parsed = _parse(source)
        except DefinitionError as error:
            raise DefinitionError(error.cause, error.remedy, at, error.line) from None
        self.mentions += [replace(each, at=at) if at else each for each in parsed.mentions]
        text = self._text if isinstance(self._text, bool) else bool(at) and at[0] in self._text
        if text or not parsed.lone:
            return parsed.text
        if not source.endswith("\n"):
            return parsed.value
        return lambda scope, budget: _with_line_end(parsed.value(scope, budget))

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
    if not _parse(braced).lone:
        raise DefinitionError(
            "This must be one expression, but it mixes {{ }} with other text.",
            "Write it with no braces at all, as in: count > 3 and ready",
        )
    return braced
