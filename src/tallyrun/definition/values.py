"""Converts a rendered template to the type that its key needs. Each raises DefinitionError."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.model import Grants, Quorum, StatedLimits
from tallyrun.definition.run_files import RESERVED, UNWRITABLE
from tallyrun.definition.templates.text import as_text, describe
from tallyrun.errors import suggest
from tallyrun.util import money

_SECONDS = {"s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *([smh]) *")


def _wrong(key: str, value: Any, wanted: str) -> DefinitionError:
    return DefinitionError(f"'{key}' cannot be {describe(value)}.", f"Give {wanted}.")


def _number(value: Any) -> float:
    """The value as a finite number. Otherwise NaN, which fails every comparison."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def count(key: str, least: int, value: Any) -> int:
    number = _number(value)
    if not (number >= least and number.is_integer()):
        raise _wrong(key, value, f"a whole number, {least} or more")
    return int(number)


def _between(key: str, least: int, most: int, value: Any) -> int:
    number = _number(value)
    if not (least <= number <= most and number.is_integer()):
        raise _wrong(key, value, f"a whole number from {least} to {most:,}")
    return int(number)


iterations = partial(_between, "max", 1, 10_000)
per_call = partial(_between, "per_call", 1, 500)
retries = partial(_between, "retries", 0, 100)


def exit_codes(value: Any) -> tuple[int, ...]:
    listed = value if isinstance(value, list) and value else [value]
    return tuple(sorted({_between("exit_codes", 0, 255, it) for it in listed}))


def score(key: str, value: Any) -> float:
    if not 0 <= (number := _number(value)) <= 100:
        raise _wrong(key, value, "a score from 0 to 100")
    return number


def dollars(value: Any) -> float:
    try:
        return money.parse(value)
    except ValueError as error:
        raise DefinitionError(f"'usd' cannot be {describe(value)}.", str(error)) from None


def seconds(value: Any) -> float:
    number = _number(value)
    if isinstance(value, str) and len(value) < 40 and not _DURATION.sub("", value.strip()):
        number = sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION.findall(value))
    if not number > 0:
        raise _wrong("timeout", value, "a time such as 90, 90s, 20m or 1h")
    return number


def paths(key: str, value: Any) -> list[str]:
    """One path or a list. Inner lists are spread, and a skipped step adds nothing."""
    if isinstance(value, list):
        return [path for each in value for path in paths(key, each)]
    if not isinstance(value, str | None):
        raise _wrong(key, value, "a path, or a list of paths")
    return [value] if value else []


LIMITS: dict[str, Callable[[Any], Any]] = {
    "usd": dollars,
    "files": lambda value: tuple(paths("files", value)),
    "writes": lambda value: tuple(paths("writes", value)),
    "timeout": seconds,
    **{key: partial(count, key, 0) for key in ("reads", "searches", "fetches", "items")},
    **{key: partial(count, key, 1) for key in ("turns", "words")},
}


def limits(stated: dict[str, Any]) -> StatedLimits:
    """A number that renders as `none` is unset. A list of paths that does so is empty."""
    return StatedLimits(
        **{
            key: LIMITS[key](value)
            for key, value in stated.items()
            if value is not None or key in ("files", "writes")
        }
    )


def quorum(value: Any) -> Quorum:
    if value == "all":
        return Quorum()
    percent = isinstance(value, str) and value.strip().endswith("%")
    amount = _number(value.strip()[:-1] if percent else value)
    if not (amount >= 0 and (amount <= 100 if percent else amount.is_integer())):
        raise _wrong("quorum", value, "a count such as 3, or a percentage such as 60%")
    return Quorum(amount, percent)


def condition(value: Any) -> bool:
    """A command or an agent answers in text, so the text "false" is false too."""
    return value.strip().lower() not in ("", "false") if isinstance(value, str) else bool(value)


def switch(value: Any) -> bool:
    """Unlike a condition, it takes no other text, which could be meant as a question to show."""
    if isinstance(value, str) and value.strip().lower() not in ("", "true", "false"):
        raise _wrong("approve", value, 'true or false, or a template such as "{{ ask_me }}"')
    return condition(value)


def items(value: Any) -> list[Any]:
    if not isinstance(value, list | None):
        raise _wrong("for_each", value, "a list, such as an array field of a step's `output`")
    return value or []


def model(value: Any) -> str:
    return as_text(value).strip() or "auto"


def runtime(value: Any) -> str:
    return as_text(value).strip()


def save(value: Any) -> str:
    path = PurePosixPath(_file_name(value))
    if path.parts[0].lower() in RESERVED:
        raise DefinitionError(
            f"Every run writes its own {path.parts[0]}.", "Save under another name."
        )
    if UNWRITABLE.fullmatch(path.suffix.lower()):
        remedy = "Use .docx, .pptx, .xlsx, or a text format such as .md, .html, .csv or .json."
        raise DefinitionError(f"'save' cannot write {path.suffix} files.", remedy)
    return str(path)


def stored_save(value: Any) -> str:
    """A stored run must resume, even if its `save` has a name that a new run could not use."""
    return f"saved/{_file_name(value)}.txt"


def _file_name(value: Any) -> str:
    text = as_text(value).strip()
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts or text.startswith("~"):
        cause = f"'save' would leave the run's folder: {describe(text)}."
        raise DefinitionError(cause, "Give a relative path with no '..' in it.")
    if not path.name or text.endswith("/") or re.search(r"[\x00-\x1f]", text):
        raise _wrong("save", text, "a file name, such as plan.md")
    if any(len(part.encode(errors="replace")) > 255 for part in path.parts):
        raise _wrong("save", text, "a name of at most 255 bytes")
    return str(path)


def sandbox(value: Any) -> bool | Grants:
    """Takes no templates, so that an agent's answer cannot widen the sandbox."""
    if isinstance(value, bool):
        return value
    if not isinstance(value, dict):
        raise _wrong("sandbox", value, "true, false, or a mapping such as {network: true}")
    for key in value.keys() - Grants.__dataclass_fields__.keys():
        remedy = suggest(str(key), Grants.__dataclass_fields__)
        raise DefinitionError(f"The sandbox has no '{key}'.", remedy, (key,))
    if not isinstance(network := value.get("network", False), bool):
        raise _wrong("network", network, "true or false")
    lists = {key: tuple(paths(key, value.get(key))) for key in ("read", "write", "env")}
    environment(dict.fromkeys(lists["env"], ""))
    for path in (*lists["read"], *lists["write"]):
        if re.search(r"\{\{|[*\0]", path):
            cause = f"The sandbox takes no template or pattern: {describe(path)}."
            raise DefinitionError(cause, "Write out the name of a file or a folder.")
    return Grants(network, **lists)


def words(value: list[Any]) -> list[str]:
    if not value or value[0] == "":
        raise DefinitionError("The command is empty.", "Name a program to run.")
    return [_word("run", each) for each in value]


def environment(value: dict[str, Any]) -> dict[str, str]:
    for name in value:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            cause = f"'{name}' cannot name an environment variable."
            raise DefinitionError(cause, "Use letters, digits and underscores.", (name,))
    return {name: _word(name, each) for name, each in value.items()}


def _word(key: str, value: Any) -> str:
    if "\0" in (text := as_text(value)):
        raise DefinitionError(f"'{key}' holds a NUL character.", "Pass the value through `stdin`.")
    return text
