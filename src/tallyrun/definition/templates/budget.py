"""Limits on the size and the work of rendering one template."""

import math
import time
from collections.abc import Iterator, Mapping, MappingView, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.templates.text import Sections, as_text

MAX_OUTPUT = 32_000_000  # characters from one template
MAX_STEPS = 1_000_000  # loop iterations, calls and list members in one template
MAX_MATCH_SECONDS = 5  # of CPU time, for all the regular expressions in one template


class Budget:
    """What one rendering may still use."""

    def __init__(self) -> None:
        self.characters = MAX_OUTPUT
        self.steps = MAX_STEPS
        self.seconds: float = MAX_MATCH_SECONDS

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

    def step(self, count: int = 1) -> None:
        self.steps -= count
        if self.steps < 0:
            raise DefinitionError(
                f"The template takes more than {MAX_STEPS:,} loop iterations and values.",
                "Move this work into a `call` step.",
            )

    @contextmanager
    def timed(self) -> Iterator[float]:
        """Gives the seconds that are left, and counts those that the block takes."""
        began = time.process_time()
        yield max(self.seconds, 1e-6)
        self.seconds -= time.process_time() - began

    def text(self, value: Any) -> str:
        return self.write(str(value)) if isinstance(value, Sections) else self._json(value)

    def _json(self, value: Any) -> str:
        return as_text(self.as_data(value))

    def as_data(self, value: Any) -> Any:
        """A copy of the value as JSON data."""
        self.step()
        if isinstance(value, str):
            return self.write(str(value))
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, Mapping):
            return {self._json(key): self.as_data(each) for key, each in value.items()}
        if isinstance(value, Sequence | Iterator | MappingView):
            return [self.as_data(each) for each in value]  # type: ignore[union-attr]
        str(value)  # an undefined value raises its own, better, error here
        name = getattr(value, "__name__", None)
        raise DefinitionError(
            f"'{name}' is a function, not a field." if name else "The value is not JSON data.",
            f"Check the name, or call it: {name}()." if name else "Use text, numbers and lists.",
        )


current_budget: ContextVar[Budget] = ContextVar("budget")


def text_of(value: Any) -> str:
    """Text for an operator or a filter. Only what is finally written counts as output."""
    return value if isinstance(value, str) else Budget().text(value)
