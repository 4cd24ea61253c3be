"""The filters that tallyrun adds to Jinja's own. Each stays within the template's limits."""

import itertools
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.templates.budget import Budget, current_budget, text_of
from tallyrun.definition.templates.text import describe

MAX_PATTERN = 10_000  # characters


def tojson(value: Any, indent: int | None = None) -> str:
    width = None if indent is None else min(indent, 16)
    return json.dumps(Budget().as_data(value), ensure_ascii=False, indent=width)


def fromjson(text: Any) -> Any:
    try:
        return Budget().as_data(json.loads(text_of(text).removeprefix("\ufeff") or "null"))
    except (ValueError, RecursionError) as error:
        cause = f"fromjson cannot read {describe(text)}: {error}."
        raise DefinitionError(cause, "Give it JSON text.") from None


def add_days(day: Any, days: Any) -> str:
    try:
        return (date.fromisoformat(text_of(day)) + timedelta(days)).isoformat()
    except (TypeError, ValueError, OverflowError):
        cause = f"add_days cannot move {describe(day)} by {describe(days)}."
        raise DefinitionError(cause, "Give it a date as YYYY-MM-DD, and a number.") from None


def zip_lists(*given: Any) -> list[list[Any]]:
    """Lists of different lengths are refused: after a failed item, the pairs would be wrong."""
    lists = _lists("zip", given)
    if len(lengths := {len(it) for it in lists}) > 1:
        cause = f"zip needs lists of one length, but got {' and '.join(map(str, sorted(lengths)))}."
        raise DefinitionError(cause, "For a `for_each` step and its items, use steps.NAME.done.")
    current_budget.get().step(sum(map(len, lists)))
    return [list(it) for it in zip(*lists, strict=True)]


def product(*given: Any) -> list[list[Any]]:
    lists = _lists("product", given)
    current_budget.get().step(len(lists) * math.prod(map(len, lists)))
    return [list(it) for it in itertools.product(*lists)]


def _lists(name: str, given: tuple[Any, ...]) -> list[list[Any]]:
    lists: list[Any] = [[] if it is None else Budget().as_data(it) for it in given]
    for wrong in (it for it in lists if not isinstance(it, list)):
        raise DefinitionError(f"{name} needs lists, but got {describe(wrong)}.", "Give it lists.")
    return lists


def regex_search(text: Any, pattern: str) -> Any:
    """What the first match found, or none."""
    with _matching(pattern) as (compiled, seconds):
        match = compiled.search(text_of(text), timeout=seconds)
        return match and _found(match)


def regex_findall(text: Any, pattern: str) -> list[Any]:
    with _matching(pattern) as (compiled, seconds):
        return [_found(it) for it in compiled.finditer(text_of(text), timeout=seconds)]


def regex_replace(text: Any, pattern: str, replacement: Any = "") -> str:
    output, template = Budget(), text_of(replacement)

    def expand(match: Any) -> str:
        current_budget.get().step()
        output.allow(len(match[0]) * template.count("\\"))
        return output.write(match.expand(template))

    with _matching(pattern) as (compiled, seconds):
        return str(compiled.sub(expand, text_of(text), timeout=seconds))


def _found(match: Any) -> Any:
    """The whole match, its one group, or a list of its groups."""
    current_budget.get().step()
    groups = match.groups()
    return match[0] if not groups else groups[0] if len(groups) == 1 else list(groups)


def compile_pattern(pattern: Any) -> Any:
    import regex  # unlike `re`, it can stop a match that takes too long

    if not isinstance(pattern, str) or len(pattern) > MAX_PATTERN:
        remedy = f"Give text of up to {MAX_PATTERN:,} characters."
        raise DefinitionError(f"{describe(pattern)} is not a regular expression.", remedy)
    # The library unrolls counted repeats as it compiles, and nested ones multiply.
    if math.prod(max(1, int(it)) for it in regex.findall(r"\{(\d+)", pattern)) > 1_000_000:
        raise DefinitionError("The regular expression repeats too much.", "Use + or * instead.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        cause = f"The regular expression cannot be read: {error}."
        raise DefinitionError(cause, "Correct it. A literal ( or [ needs a backslash.") from None


@contextmanager
def _matching(pattern: str) -> Iterator[tuple[Any, float]]:
    compiled = compile_pattern(pattern)
    try:
        with current_budget.get().timed() as seconds:
            yield compiled, seconds
    except TimeoutError:
        remedy = "Avoid a repeat inside a repeat, as in (a+)+, or use a `call` step."
        raise DefinitionError("The regular expression takes too long.", remedy) from None


FILTERS: dict[str, Callable[..., Any]] = {
    "zip": zip_lists,
    **{
        it.__name__: it
        for it in (tojson, fromjson, add_days, product, regex_search, regex_findall, regex_replace)
    },
}
