"""Which steps of a revision are kept from the earlier run, and which are done again.

That goes by the order of the steps, not by their stored keys. A key changes with the run's id and
folder, and a step before the revised one must not repeat its effect for such a reason.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tallyrun.store.records import Comment, RunRecord, parents


@dataclass
class Revision:
    earlier: str  # the run that is revised
    first: str  # the run at the start of the chain, whose branch they all share
    folder: str  # the earlier run's
    steps: frozenset[str]  # the paths that get the comment
    writes: bool  # they may change files, which no later step's key would show
    _followers: set[str] = field(default_factory=set)  # found as the run goes on

    def __post_init__(self) -> None:
        self._around = {parent for path in self.steps for parent in parents(path)}

    @classmethod
    def of(cls, run: RunRecord) -> "Revision | None":
        if not (stored := run.options.get("revision")):
            return None
        steps = frozenset(run.options["comments"][-1]["paths"])
        return cls(run.options["ancestor"]["run"], steps=steps, **stored)

    def note_order(self, path: str, after: Iterable[str]) -> None:
        """A step follows the revision if it waits for one that does, or that holds it."""
        if any(it in self._around or not self.keeps(it) for it in after):
            self._followers.add(path)

    def keeps(self, path: str) -> bool:
        return not any(it in self.steps or it in self._followers for it in (path, *parents(path)))


def comments_by_path(comments: Sequence[Comment]) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for comment in comments:
        for path in comment["paths"]:
            found[path] = (*found.get(path, ()), comment["text"])
    return found
