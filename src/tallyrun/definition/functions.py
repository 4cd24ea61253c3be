"""What can be learnt of a Python function by reading its file, never by running it."""

import ast
import sys
import warnings
from collections.abc import Collection, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.yaml_file import refusal
from tallyrun.errors import suggest
from tallyrun.util import python_source

_Def = ast.FunctionDef | ast.AsyncFunctionDef


def find_module(name: str) -> ModuleSpec | None:
    """Unlike `find_spec` on a dotted name, this imports no package on the way."""
    if loaded := sys.modules.get(name):
        return loaded.__spec__ or ModuleSpec(name, None)
    parent, _, last = name.rpartition(".")
    if not parent:
        return find_spec(name)
    package = find_module(parent)
    folders = list(package.submodule_search_locations or ()) if package else []
    return PathFinder.find_spec(last, folders) if folders else None


class Code:
    """The names that a Python file defines. Bad syntax raises FileError."""

    def __init__(self, path: Path, source: str) -> None:
        self.path = path
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = python_source.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            cause = f"This is not valid Python: {getattr(error, 'msg', 'it cannot be read')}."
            raise refusal(path, getattr(error, "lineno", 0) or 1, cause, "Correct it.") from None
        self._names: dict[str, list[ast.AST]] = {}
        for name, node in _bindings(tree):
            self._names.setdefault(name, []).append(node)

    def require(self, name: str) -> None:
        if not self._names.keys() & {name, "*", "__getattr__"}:
            functions = [key for key, (node, *_) in self._names.items() if isinstance(node, _Def)]
            cause = f"{self.path.name} has no function '{name}'."
            raise DefinitionError(cause, suggest(name, functions))

    def mismatches(
        self, name: str, given: Collection[str], check: bool
    ) -> Iterator[DefinitionError]:
        """What is wrong with calling it with these keywords, after the output if it is a check."""
        node, *others = self._names.get(name, [ast.Pass()])
        if others or not isinstance(node, _Def) or node.decorator_list:
            return  # its signature cannot be known
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        if check and not positional and not spec.vararg:
            yield DefinitionError(f"'{name}' takes no argument.", "A check takes the output first.")
        required = positional[int(check) : len(positional) - len(spec.defaults)]
        required += [a for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if not d]
        named = positional[max(int(check), len(spec.posonlyargs)) :] + spec.kwonlyargs
        known = None if spec.kwarg else [each.arg for each in named]
        yield from unmatched(f"'{name}'", "argument", given, known, [a.arg for a in required])


def unmatched(
    owner: str,
    noun: str,
    given: Collection[str],
    known: Collection[str] | None,
    required: Collection[str],
) -> Iterator[DefinitionError]:
    """The unknown and the missing keys of a `with`."""
    remedies = []
    for key in given:
        if known is not None and key not in known:
            remedies.append(suggest(key, known))
            yield DefinitionError(f"{owner} has no {noun} '{key}'.", remedies[-1], (key,))
    for key in required:
        if key not in given and suggest(key, [key]) not in remedies:  # not twice for one typo
            yield DefinitionError(f"{owner} needs the {noun} '{key}'.", "Add it under `with`.")


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Def | ast.ClassDef):
            yield child.name, child
        elif isinstance(child, ast.alias):
            yield child.asname or child.name, child
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id, child
        elif not isinstance(child, ast.expr) or isinstance(child, ast.Tuple | ast.List):
            yield from _bindings(child)
