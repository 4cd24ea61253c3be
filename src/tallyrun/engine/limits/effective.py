"""The limits in force for one step, from all that it and its callers state."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tallyrun.definition.model import StatedLimits

RUN_USD = 5.0

Globs = tuple[tuple[str, ...], ...]  # a path must match in every one of the lists


@dataclass(frozen=True)
class EffectiveLimits:
    files: Globs = ()
    writes: Globs = ()
    reads: int = 30
    searches: int = 5
    fetches: int = 5
    turns: int = 50
    words: int | None = None
    timeout: float = 20 * 60
    items: int = 1000
    stated: tuple[str, ...] = field(default=(), compare=False)  # the others are defaults

    def with_turns(self, turns: int | None) -> "EffectiveLimits":
        """An agent's file can lower the number of turns."""
        if not turns or turns > self.turns:
            return self
        return replace(self, turns=turns, stated=(*self.stated, "turns"))


def overlay(pipeline: StatedLimits, step: StatedLimits) -> StatedLimits:
    """A pipeline's limits are defaults for its own steps."""
    return replace(pipeline, **{name: it for name, it in vars(step).items() if it is not None})


def bounds(levels: Sequence[StatedLimits]) -> EffectiveLimits:
    """A nested pipeline stays inside its callers' limits: the tightest that is stated holds."""
    found = {}
    for name in EffectiveLimits.__dataclass_fields__.keys() - {"stated"}:
        if stated := [it for level in levels if (it := getattr(level, name)) is not None]:
            found[name] = tuple(stated) if name in ("files", "writes") else min(stated)
    return EffectiveLimits(**found, stated=tuple(sorted(found)))  # type: ignore[arg-type]
