"""Jinja, sandboxed: strict, bounded, and turning values into text only through `as_text`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sized
from functools import wraps
from typing import Any

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.templates.budget import Budget, current_budget, text_of
from tallyrun.definition.templates.filters import FILTERS
from tallyrun.definition.templates.text import describe
from tallyrun.errors import suggest

_MAX_BITS = 10_000

_TEXT_FILTERS = (
    "capitalize center e escape forceescape format indent lower replace safe string striptags "
    "title trim truncate upper urlize wordcount wordwrap"
)
_LIST_FILTERS = (
    "batch count first groupby join last length list map max min reject rejectattr reverse select "
    "selectattr slice sort sum unique"
)
# These take a width or a count, and make something that large.
_PADDERS = {"batch", "center", "expandtabs", "indent", "ljust", "rjust", "round", "slice", "zfill"}


class _Undefined(jinja2.StrictUndefined):
    __slots__ = ()

    def _fail(self, *_: Any, **__: Any) -> Any:
        owner, name = self._undefined_obj, self._undefined_name
        if self._undefined_hint:
            raise DefinitionError(f"The template failed: {self._undefined_hint}", "Correct it.")
        if isinstance(owner, Mapping):
            remedy = suggest(str(name), map(str, owner))
            raise DefinitionError(f"There is no field '{name}'.", remedy)
        if owner is jinja2.utils.missing:
            raise DefinitionError(f"'{name}' is not defined.", "Name an input or a step.")
        raise DefinitionError(
            f"There is no '{name}' in {describe(owner)}.", "Check what the value holds."
        )

    _fail_with_undefined_error = __str__ = __repr__ = __iter__ = __len__ = __bool__ = _fail
    __getitem__ = __call__ = __contains__ = __eq__ = __ne__ = __hash__ = _fail


def _printable(value: Any) -> Any:
    """An argument for Python's own formatting, which would show a repr."""
    return value if type(value) in (int, float) else text_of(value)


def _checked(result: Any) -> Any:
    if isinstance(result, str | list | tuple):
        Budget().allow(len(result))
    elif isinstance(result, int):
        _allow_bits(result.bit_length())
    return result


def _allow_bits(bits: float) -> None:
    if bits > _MAX_BITS:
        raise DefinitionError("The template makes too large a number.", "Use smaller numbers.")


def _check_size(name: str, subject: Any, arguments: list[Any]) -> None:
    """Refuses, before it runs, an operation whose result would be too large."""
    budget = Budget()
    if name in _PADDERS:
        lines = subject.count("\n") + 1 if name == "indent" else 1
        sizes = (len(each) if isinstance(each, str) else each for each in arguments)
        budget.allow(lines * max((size for size in sizes if isinstance(size, int)), default=0))
    elif name == "format":
        budget.allow(sum(map(int, re.findall(r"(?:%|\{[^{}]*:)[^\w%{}]*(\d{1,18})", subject))))
    elif name == "replace" and len(arguments) > 1:
        budget.allow(subject.count(text_of(arguments[0])) * len(text_of(arguments[1])))


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def getitem(self, obj: Any, argument: Any) -> Any:
        return None if obj is None else super().getitem(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)  # which tries keys before methods

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        current_budget.get().step()
        if function is None:  # a method of a step that did not run
            return None
        method = getattr(function, "__wrapped__", function)
        if isinstance(subject := getattr(method, "__self__", None), str):
            _check_size(method.__name__, subject, [*args, *kwargs.values()])
            if method.__name__ == "format":
                args = tuple(map(_printable, args))
                kwargs = {key: _printable(each) for key, each in kwargs.items()}
            elif method.__name__ == "join" and len(args) == 1:
                return _join(self, args[0], subject)
        return _checked(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "*":
            for sized, times in ((left, right), (right, left)):
                if isinstance(sized, Sized) and isinstance(times, int):
                    Budget().allow(len(sized) * times)
        elif operator == "**" and isinstance(left, int) and isinstance(right, int):
            _allow_bits((left.bit_length() - 1) * right)
        elif operator == "%" and isinstance(left, str):
            _check_size("format", left, [])
            right = tuple(map(_printable, right if isinstance(right, tuple) else [right]))
        return _checked(super().call_binop(context, operator, left, right))


def _adapted(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    """A filter that takes any value as text, or `none` as an empty list, as its kind needs."""
    first = 1 if hasattr(original, "jinja_pass_arg") else 0
    takes_text = name in _TEXT_FILTERS.split()

    @wraps(original)
    def adapted(*args: Any, **kwargs: Any) -> Any:
        subject, rest = args[first], list(args[first + 1 :])
        if takes_text:
            subject = text_of(subject)
        elif subject is None:
            subject = []
        if name in ("format", "replace"):
            rest = [_printable(each) for each in rest]
        _check_size(name, subject, [*rest, *kwargs.values()])
        return _checked(original(*args[:first], subject, *rest, **kwargs))

    return adapted


@jinja2.pass_environment
def _join(environment: jinja2.Environment, values: Any, d: Any = "", attribute: Any = None) -> str:
    if attribute is not None:
        values = map(jinja2.filters.make_attrgetter(environment, attribute), values)
    budget, separator = Budget(), text_of(d)
    texts = [budget.text(each) for each in values or ()]
    budget.allow(len(separator) * len(texts))
    return separator.join(texts)


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    absent = value is None or isinstance(value, jinja2.Undefined) or (boolean and not value)
    return default_value if absent else value


def _when_rendered(function: Callable[..., Any]) -> Callable[..., Any]:
    """Taking the context keeps Jinja from running a filter while it compiles, with no budget."""
    return jinja2.pass_context(lambda _, /, *args, **kwargs: function(*args, **kwargs))


@jinja2.pass_context
def _write(_: Context, value: Any) -> str:
    return current_budget.get().text(value)


@jinja2.pass_context
def _count_iterations(_: Context, values: Any) -> Iterator[Any]:
    budget = current_budget.get()
    for each in () if values is None else values:
        budget.step()
        yield each


@jinja2.pass_context
def _measure(_: Context, value: Any) -> Any:
    return _checked(value)


def _environment() -> tuple[_Environment, dict[str, Any]]:
    made = _Environment(undefined=_Undefined, keep_trailing_newline=True, optimized=False)
    functions = {name: made.globals[name] for name in ("range", "dict", "namespace")}
    made.globals.clear()  # so that every name shows as a mention
    filters: dict[str, Any] = made.filters
    filters.update(join=_join, default=_default, d=_default)
    for name in (*_TEXT_FILTERS.split(), *_LIST_FILTERS.split(), "round"):
        filters[name] = _adapted(name, filters[name])
    filters.update({name: _when_rendered(it) for name, it in FILTERS.items()})
    del filters["random"], filters["pprint"]  # a resumed run must see the same text; no reprs
    filters.update(_write=_write, _count_iterations=_count_iterations, _measure=_measure)
    return made, functions


ENVIRONMENT, GLOBALS = _environment()
