"""The state of one load, and of one pipeline file within it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from tallyrun.definition import values
from tallyrun.definition.agents import AgentFile, parse_agent
from tallyrun.definition.discovery import absolute
from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.functions import Code
from tallyrun.definition.model import Function, Pipeline, StatedLimits
from tallyrun.definition.names import Use
from tallyrun.definition.snapshot import Sources
from tallyrun.definition.spec import LimitsSpec
from tallyrun.definition.templates.template import Template
from tallyrun.definition.yaml_file import Document
from tallyrun.errors import FileError, Problem, suggest

T = TypeVar("T")

# Stands in for a template with a mistake, so that checking can go on. No run ever sees it.
BROKEN: Template[Any] = Template(None)


@dataclass
class LoadContext:
    """What the files of one load share."""

    sources: Sources
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    agents: dict[Path, AgentFile] = field(default_factory=dict)
    code: dict[Path, Code] = field(default_factory=dict)
    pipelines: dict[Path, Pipeline | None] = field(default_factory=dict)


class FileContext:
    """One pipeline file being read: its mistakes, its mentions and the files that it uses."""

    def __init__(
        self, load: LoadContext, document: Document, nested: Callable[[Path], Pipeline | None]
    ) -> None:
        self.load = load
        self.document = document
        self.report = document.report
        self.uses: list[Use] = []
        self.parts: dict[str, str] = {}  # what it uses, by content, for the fingerprint
        self._nested = nested

    def report_error(self, at: Location, error: DefinitionError) -> None:
        self.report((*at, *error.at), error.cause, error.remedy, error.line)

    def warn(self, at: Location, cause: str, remedy: str) -> None:
        line = self.document.line(at)
        self.load.warnings.append(Problem(self.document.path, line, cause, remedy))

    @contextmanager
    def collecting(self, at: Location) -> Iterator[None]:
        """Records an error raised in the block, and continues after the block."""
        try:
            yield
        except DefinitionError as error:
            self.report_error(at, error)
        except FileError as error:
            self.load.problems += error.problems

    def template(
        self, at: Location, source: Any, convert: Callable[[Any], T], **options: Any
    ) -> Template[T]:
        try:
            made = Template(source, convert, **options)
        except DefinitionError as error:
            self.report_error(at, error)
            return BROKEN
        self.uses += [(at, mention) for mention in made.mentions]
        return made

    def limits(self, at: Location, spec: LimitsSpec | None) -> Template[StatedLimits]:
        if spec is None:
            return NO_LIMITS
        stated = {key: value for key, value in spec if key in spec.model_fields_set}
        # Check each limit by itself, so that a bad constant is reported at its own line.
        alone = [self.template((*at, key), stated[key], values.LIMITS[key]) for key in stated]
        sound = all(each is not BROKEN for each in alone)
        return Template(stated, values.limits) if sound else BROKEN

    def agent(self, at: Location, name: str) -> AgentFile | None:
        with self.collecting(at):
            path = self.load.sources.agent(name, self.document.path)
            if path not in self.load.agents:
                self.load.agents[path] = parse_agent(path, self.load.sources.text(path))
            file = self.load.agents[path]
            if file.agent is None:
                raise FileError(file.problems)
            self.load.warnings += file.problems
            if own := self.load.sources.hidden_agent(name, self.document.path):
                cause = f"The project's {path} is used in place of your {own}."
                self.warn(at, cause, "To use yours, put it in agents/ beside the pipeline.")
            self.parts[f"agent {name}"] = file.text
            return file
        return None

    def pipeline(self, at: Location, target: str) -> Pipeline | None:
        with self.collecting(at):
            if found := self._nested(self.load.sources.pipeline(target, self.document.path)):
                self.parts[f"pipeline {target}"] = found.fingerprint
                return found
        return None

    def function(self, ref: str) -> tuple[Function, Code | None]:
        """Raises DefinitionError or FileError."""
        standard = self.load.sources.standard
        where, _, name = standard.get(ref, ref).rpartition(":")
        in_file = where.endswith(".py")
        if not name.isidentifier() or not (in_file or all(map(str.isidentifier, where.split(".")))):
            forms = "Write file.py:name or package.module:name."
            remedy = f"{suggest(ref, standard)} For your own function: {forms.lower()}"
            raise DefinitionError(
                f"There is no function '{ref}'.", remedy if ref.isidentifier() else forms
            )
        code: Code | None
        if in_file:
            path = absolute(self.document.path.parent / os.path.expanduser(where))  # noqa: PTH111
            source, code = self._python_file(path)
            self.parts[f"code {where}"] = source
            function = Function(ref, name, path=path, source=source)
        else:
            code = self.load.sources.module(where)
            # Another package's function is not assumed to be safe to repeat, or to run in process.
            built_in = ref in standard and where.startswith("tallyrun.")
            function = Function(ref, name, module=where, standard=built_in)
        if code:
            code.require(name)
        return function, code

    def _python_file(self, path: Path) -> tuple[str, Code]:
        if self.load.sources.lacks(str(path)):
            remedy = "Code is found relative to the pipeline file."
            raise DefinitionError(f"There is no file {path}.", remedy)
        source = self.load.sources.text(path)
        if path not in self.load.code:
            self.load.code[path] = Code(path, source)
        return source, self.load.code[path]


NO_LIMITS = Template({}, values.limits)
