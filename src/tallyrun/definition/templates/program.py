"""One string that needs Jinja: what it mentions, and how it is filled in the sandbox."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.visitor import NodeTransformer

from tallyrun.definition.templates.jinja import ENVIRONMENT, GLOBALS, current_budget
from tallyrun.definition.templates.template import Budget, DefinitionError, Location, Mention, Scope
from tallyrun.errors import TallyrunError, suggest

_RAW = "To keep braces as text, put them between {% raw %} and {% endraw %}."


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


class _Bound(NodeTransformer):
    """Sends all output, every loop and every `~` through our own filters."""

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        node.nodes = [_through("_write", self.visit(each)) for each in node.nodes]
        return node

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _through("_turns", node.iter)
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


def _lone(tree: nodes.Template, source: str) -> nodes.Expr | None:
    match tree.body:
        case [nodes.Output(nodes=[only] | [only, nodes.TemplateData(data="\n")])]:
            if source.startswith("{{") and not isinstance(only, nodes.TemplateData):
                return only
    return None


class Program:
    """One string, parsed now and compiled when it is first filled."""

    def __init__(self, source: str) -> None:
        self._source = source
        try:
            tree = ENVIRONMENT.parse(source)
            _refuse_unknown(tree)
            self.mentions = _mentions(tree)
        except jinja2.TemplateSyntaxError as error:
            cause = f"The template cannot be read: {str(error.message).rstrip('.')}."
            raise DefinitionError(cause, _RAW, line=error.lineno - 1) from None
        except (RecursionError, ValueError):
            raise DefinitionError("The template is too complex.", "Simplify it.") from None
        self.lone = _lone(tree, source) is not None

    def text(self, scope: Scope, budget: Budget) -> str:
        return str(self._run(lambda names: self._as_text.render(names), scope, budget))

    def value(self, scope: Scope, budget: Budget) -> Any:
        def evaluate(names: dict[str, Any]) -> Any:
            return budget.plain(vars(self._as_value.make_module(names))["value"])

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
    return ENVIRONMENT.from_string(_Bound().visit(tree).set_environment(ENVIRONMENT))
