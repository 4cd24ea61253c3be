"""YAML files as plain data that remembers its lines, and their check against a pydantic model."""

import json
import math
import re
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, MaxDepthExceededError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tallyrun.definition.errors import Location
from tallyrun.definition.yaml_errors import QUOTE_TEMPLATE, RETYPE, explain, syntax_problem
from tallyrun.errors import FileError, Problem

M = TypeVar("M", bound=BaseModel)

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_VALUES = 100_000  # with every alias written out
MAX_CHARACTERS = 10 * MAX_BYTES  # likewise

_TAG = "tag:yaml.org,2002:"
_NUMBER_SIGN = re.compile(r" #\d")


def refusal(path: Path, line: int, cause: str, remedy: str) -> FileError:
    return FileError([Problem(path, line, cause, remedy)])


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        if path.exists() and not path.is_file():
            raise refusal(path, 1, "This is not a regular file.", "Name a file.")
        if path.stat().st_size > limit:
            raise refusal(path, 1, f"The file is over {limit:,} bytes.", "Split it up.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise refusal(path, line, "The file is not UTF-8 text.", "Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        cause = f"The file cannot be read: {getattr(error, 'strerror', error)}."
        raise refusal(path, 1, cause, "Check its name and permissions.") from None
    if "\0" in text:  # as in UTF-16 with no BOM
        raise refusal(path, 1, "The file is not UTF-8 text.", "Save it as UTF-8.")
    return text


def parse_json_object(path: Path, text: str) -> dict[str, Any]:
    """One of Claude Code's JSON files. Raises FileError."""
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        remedy = "Correct it. JSON has no comments, and no comma after a last entry."
        raise refusal(path, error.lineno, f"This is not JSON: {error.msg}.", remedy) from None
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise refusal(path, 1, "This is not a JSON object.", 'Write {"NAME": ...}.')
    return data


def read_yaml(path: Path) -> Any:
    """A YAML file as JSON data. Raises FileError."""
    document = Document(path, read_text(path))
    document.raise_problems()
    return document.data


class _TooMany(Exception):
    pass


class _Yaml(YAML):
    def official_plug_ins(self) -> list[str]:
        """Looking for them takes longer than reading an agent's frontmatter."""
        return []


class _Composer(Composer):
    """Refuses a huge file while parsing it, which is the slow part."""

    nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.nodes += 1
        if self.nodes > MAX_VALUES:
            raise _TooMany
        return super().compose_node(parent, index)


class Document:
    """One YAML 1.2 text. Bad syntax raises FileError; other errors are added to `problems`."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self._text = path, text
        self.problems: list[Problem] = []
        self._nodes: dict[Location, tuple[Node, Node]] = {}  # each value's key, and the value
        self._values = self._characters = 0
        self._yaml = _Yaml(typ="safe", pure=True)
        self._yaml.Composer = _Composer
        self._yaml.max_depth = MAX_DEPTH
        root = self._compose(text)
        self.data: Any = None if root is None else self._build(root, root, ())

    def line(self, at: Location, within: int | None = None) -> int:
        """The line of a key, or of the nearest above it; `within` counts into a `|` block."""
        while at and at not in self._nodes:
            at, within = at[:-1], None
        if at not in self._nodes:
            return 1
        key, value = self._nodes[at]
        if within is not None and getattr(value, "style", None) == "|":
            return int(value.start_mark.line) + 2 + within
        return int(key.start_mark.line) + 1

    def report(self, at: Location, cause: str, remedy: str, within: int | None = None) -> None:
        self.problems.append(Problem(self.path, self.line(at, within), cause, remedy))

    def raise_problems(self) -> None:
        if self.problems:
            raise FileError(self.problems)

    def as_written(self, at: Location, value: Any) -> Any:
        """The value with its numbers and booleans as they were typed, so that 1.10 is not 1.1."""
        if isinstance(value, dict):
            return {key: self.as_written((*at, key), each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.as_written((*at, n), each) for n, each in enumerate(value)]
        if isinstance(value, str) or at not in self._nodes:
            return value
        return self._nodes[at][1].value

    def validate(self, model: type[M]) -> M | None:
        """Reports what does not fit the model, and returns the rest so that checks can go on."""
        data = {} if self.data is None else self.data
        first = True
        while True:
            try:
                return model.model_validate(data)
            except ValidationError as failure:
                errors = failure.errors()
            if first:
                data, first = deepcopy(data), False
                for error in errors:
                    self.report(error["loc"], *explain(error, model))
            holders = [_holder(data, error["loc"]) for error in errors]
            if not any(holders):
                return None
            for holder, key in filter(None, holders):
                holder.pop(key, None)

    def _compose(self, text: str) -> Node | None:
        try:
            with warnings.catch_warnings(action="ignore"):  # an anchor may be used again
                root: Node | None = self._yaml.compose(text)
                return root
        except _TooMany:
            raise self._too_large(1) from None
        except MaxDepthExceededError as error:
            raise self._too_deep(error.problem_mark.line + 1) from None
        except (YAMLError, ValueError, OverflowError, AssertionError) as error:
            raise FileError([syntax_problem(self.path, text, error)]) from None

    def _too_deep(self, line: int) -> FileError:
        cause = f"Values are nested more than {MAX_DEPTH} deep."
        return refusal(self.path, line, cause, "Flatten them; an alias cannot contain itself.")

    def _too_large(self, line: int) -> FileError:
        cause = (
            f"With any aliases written out, the file is over {MAX_VALUES:,} values "
            f"or {MAX_CHARACTERS:,} characters."
        )
        return refusal(self.path, line, cause, "Make it smaller. Large data can be JSON or CSV.")

    def _count(self, node: Node, depth: int) -> None:
        self._values += 1
        self._characters += len(node.value)
        if depth > MAX_DEPTH:
            raise self._too_deep(node.start_mark.line + 1)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._too_large(node.start_mark.line + 1)

    def _build(self, key: Node, node: Node, at: Location) -> Any:
        self._count(node, len(at))
        self._nodes[at] = (key, node)
        if not str(node.tag).startswith(_TAG):
            self.report(at, "YAML reads a leading ! as a tag.", "Put the value in quotes.")
        if isinstance(node, SequenceNode):
            return [self._build(each, each, (*at, n)) for n, each in enumerate(node.value)]
        if isinstance(node, MappingNode):
            pairs = self._pairs(node, len(at)).items()
            return {name: self._build(*pair, (*at, name)) for name, pair in pairs}
        if (
            not getattr(node, "style", None)
            and " " in node.value
            and _NUMBER_SIGN.match(self._text, node.end_mark.index)
        ):
            cause = "YAML drops the rest of this line from the #, as a comment."
            self.report(at, cause, "Put the text in quotes, or a space after the #.")
        try:
            return self._scalar(node)
        except (ValueError, LookupError):
            self.report(at, "This is not a usable number or text.", "Correct it, or quote it.")
            return ""

    def _pairs(self, node: Node, depth: int) -> dict[str, tuple[Node, Node]]:
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            self._count(key, depth)
            if not isinstance(key, ScalarNode):
                raise refusal(self.path, line, "YAML reads this as a mapping.", QUOTE_TEMPLATE)
            if not key.style and key.value[:1].isspace():  # it would land at the wrong depth
                raise refusal(self.path, line, "This line's indent is not plain spaces.", RETYPE)
            if key.tag == _TAG + "merge":
                for each in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(each, MappingNode):
                        raise refusal(self.path, line, "Only mappings merge.", "Write <<: *name.")
                    merged = self._pairs(each, depth + 1) | merged
            elif key.value in own:
                cause = f"'{key.value}' is already on line {own[key.value][0].start_mark.line + 1}."
                self.problems.append(Problem(self.path, line, cause, "Remove or rename one."))
            else:
                own[key.value] = (key, value)
        return merged | own

    def _scalar(self, node: Node) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        if kind == "null":
            return None
        if kind in ("bool", "int", "float"):
            value = getattr(self._yaml.constructor, f"construct_yaml_{kind}")(node)
            if kind == "float" and not math.isfinite(value):
                raise ValueError(kind)
            str(value)  # refuses an integer too long to print
            return value
        # Dates stay text. JSON's escapes spell an emoji as two halves, which this joins.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16")


def _holder(data: Any, at: Location) -> tuple[dict[Any, Any], str | int] | None:
    """The deepest key on the way to a location. It stops at a list, whose indexes must not move."""
    found = None
    for part in at:
        if not isinstance(data, dict) or part not in data:
            break
        found, data = (data, part), data[part]
    return found
