"""A pipeline's steps as a graph: a row for each, joined by lines as in a log of commits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from tallyrun.definition.model import Ask, Pipeline, Step
from tallyrun.forecast import graph
from tallyrun.forecast.ceilings import ceilings
from tallyrun.report.paging import Page, page_of
from tallyrun.report.result import StepResult
from tallyrun.store.records import CallRecord, parents

ROWS_A_PAGE = 100
_ROW, _LANE = 26, 11  # pixels; the row's height is in the style sheet too
_MOST_LANES = 10  # further ones share the last
_ENDED = ("complete", "degraded", "failed", "skipped")


@dataclass(frozen=True)
class Node:
    step: Step
    does: str
    after: Sequence[str]
    x: int
    y: int

    @property
    def name(self) -> str:
        return self.step.name


def layout(pipeline: Pipeline) -> dict[str, Node]:
    level = ceilings(pipeline, {})
    waits = graph.waits(level)
    lanes, nodes = _lanes(waits), {}
    for row, it in enumerate(level.steps):
        name = it.step.name
        x, y = 7 + _LANE * min(lanes[name], _MOST_LANES - 1), _ROW * row + _ROW // 2
        nodes[name] = Node(it.step, graph.does(it), waits[name], x, y)
    return nodes


class Graph:
    """A layout with the state of each step in one run."""

    def __init__(
        self,
        nodes: Mapping[str, Node],
        steps: Iterable[StepResult],
        calls: Sequence[CallRecord],
        is_running: bool,
        page: int,  # 0 for the one with the first unfinished step
    ) -> None:
        self._nodes, self._is_running = nodes, is_running
        self.stored = {it.path: it.outcome for it in steps}
        self._outcomes = self.stored | {
            it.path: "running" for it in calls if it.outcome == "running"
        }
        self._called = {_top(it.path) for it in calls}
        self._inner = defaultdict(list)
        for path, outcome in self._outcomes.items():
            if path not in nodes:
                self._inner[_top(path)].append((path, outcome))
        self.states: dict[str, str] = {}  # an outcome, "waiting" or "queued"
        for name, node in nodes.items():
            self.states[name] = self._state(node.step)
        rows = list(nodes.values())
        unfinished = (n for n, it in enumerate(rows) if self.states[it.name] not in _ENDED)
        self.page: Page[Node] = page_of(
            rows, page or next(unfinished, 0) // ROWS_A_PAGE + 1, ROWS_A_PAGE
        )
        self.top, self.height = _ROW * self.page.skipped, _ROW * len(self.page.items)
        self.width = max((it.x for it in rows), default=0) + _LANE

    def _state(self, step: Step) -> str:
        own, parts = self._outcomes.get(step.name), self._inner[step.name]
        if not self._is_running:
            return "paused" if own == "running" else own or ("paused" if parts else "waiting")
        if own == "running" or any(outcome == "running" for _, outcome in parts):
            return "running"
        needed = {self.states[it] for it in step.needs}
        if not needed <= {*_ENDED, "blocked", "paused"}:  # what it has stored is from before
            return "waiting"
        if own and (own != "blocked" or needed & {"failed", "blocked"}):
            return own
        # Most steps store nothing until they end, but each starts as soon as it can.
        return "queued" if isinstance(step.action, Ask) and not parts else "running"

    def working_without_agents(self) -> list[Node]:
        running = (self._nodes[name] for name, it in self.states.items() if it == "running")
        return [it for it in running if it.name not in self._called]

    def items_done(self, node: Node) -> int:
        parts = self._inner[node.name] if node.step.for_each else ()
        return sum(end in ("complete", "degraded") and "/" not in path for path, end in parts)

    def edges(self) -> list[tuple[str, str]]:
        """Each with an end on this page: its SVG path, and the state of the step that it leaves."""
        shown = {it.name for it in self.page.items}
        return [
            (_line(self._nodes[earlier], node), self.states[earlier])
            for node in self._nodes.values()
            for earlier in node.after
            if earlier in shown or node.name in shown
        ]


def _top(path: str) -> str:
    return [*parents(path), path][0]


def _lanes(waits: dict[str, list[str]]) -> dict[str, int]:
    """A step keeps its lane until the last step that waits for it, so no line crosses a dot."""
    last = {earlier: name for name, after in waits.items() for earlier in after}
    lanes: dict[str, int] = {}
    taken: set[int] = set()
    for name, after in waits.items():
        taken -= {lanes[it] for it in after if last[it] == name}
        lanes[name] = next(it for it in count() if it not in taken or it == _MOST_LANES)
        if name in last:
            taken.add(lanes[name])
    return lanes


def _line(start: Node, end: Node) -> str:
    """Down the earlier step's lane, then across."""
    return f"M{start.x} {start.y}V{end.y - _ROW // 2}Q{start.x} {end.y} {end.x} {end.y}"
