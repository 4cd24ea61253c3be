"""A pipeline's steps as a graph: a row for each, joined by lines as in a log of commits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tallyrun.forecast import graph
from tallyrun.forecast.ceilings import Ceilings
from tallyrun.report.result import StepResult
from tallyrun.store.records import CallRecord, parents

ROW = 26  # pixels, as in the style sheet
_LANE = 11
_MOST_LANES = 10  # further ones share the last


@dataclass(frozen=True)
class Node:
    name: str
    does: str
    after: Sequence[str]
    state: str  # its outcome, or "waiting"
    progress: str
    is_stored: bool  # so that it has a page
    x: int
    y: int


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[tuple[str, str]]  # an SVG path, and the state of the step that it leaves

    @property
    def width(self) -> int:
        return max((it.x for it in self.nodes), default=0) + _LANE

    @property
    def height(self) -> int:
        return ROW * len(self.nodes)


def draw(
    level: Ceilings, steps: Iterable[StepResult], calls: Iterable[CallRecord], is_running: bool
) -> Graph:
    waits = graph.waits(level)
    lanes = _lanes(waits)
    outcomes = {it.path: "running" for it in calls if it.outcome == "running"}
    stored = {it.path: it.outcome for it in steps}
    outcomes = stored | outcomes
    inner = defaultdict(list)
    for path, outcome in outcomes.items():
        if above := parents(path):
            inner[above[0]].append((path, outcome))
    nodes = {}
    for row, it in enumerate(level.steps):
        name, parts = it.step.name, inner[it.step.name]
        begun = ("running" if is_running else "paused") if parts else "waiting"
        busy = is_running and any(outcome == "running" for _, outcome in parts)
        state = "running" if busy else outcomes.get(name, begun)
        done = sum(end in ("complete", "degraded") and "/" not in path for path, end in parts)
        progress = f"{done:,} done" if done and it.step.for_each else ""
        x, y = 7 + _LANE * min(lanes[name], _MOST_LANES - 1), ROW * row + ROW // 2
        nodes[name] = Node(name, graph.does(it), waits[name], state, progress, name in stored, x, y)
    edges = [
        (_line(nodes[earlier], node), nodes[earlier].state)
        for node in nodes.values()
        for earlier in node.after
    ]
    return Graph(list(nodes.values()), edges)


def _lanes(waits: dict[str, list[str]]) -> dict[str, int]:
    """A step keeps its lane until the last step that waits for it, so no line crosses a dot."""
    last = {earlier: name for name, after in waits.items() for earlier in after}
    lanes: dict[str, int] = {}
    taken: set[int] = set()
    for name, after in waits.items():
        taken -= {lanes[it] for it in after if last[it] == name}
        lanes[name] = min(set(range(len(taken) + 1)) - taken)
        if name in last:
            taken.add(lanes[name])
    return lanes


def _line(start: Node, end: Node) -> str:
    """Down the earlier step's lane, then across."""
    return f"M{start.x} {start.y}V{end.y - ROW // 2}Q{start.x} {end.y} {end.x} {end.y}"
