"""Steps as a tree, each with the time and dollars of all that is under it."""

import asyncio
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments
from rich.style import Style

from tallyrun.cli.progress import Lines
from tallyrun.engine.events import (
    CallEnded,
    CallStarted,
    Charged,
    Decision,
    Event,
    Notice,
    Question,
    RunStarted,
    StepEnded,
    StepStarted,
)
from tallyrun.report import wording
from tallyrun.report.result import Result, StepResult, step_result
from tallyrun.util.text import one_line

_MARKS = {
    "running": ("●", "cyan"),
    "complete": ("✓", "green"),
    "degraded": ("!", "yellow"),
    "failed": ("✗", "red"),
    "paused": ("‖", "yellow"),
    "skipped": ("-", "dim"),
    "blocked": ("-", "dim"),
}


@dataclass
class Node:
    name: str
    outcome: str = "running"
    remark: str = ""
    usd: float = 0
    started: float | None = field(default_factory=time.time)
    seconds: float | None = None
    children: dict[str, "Node"] = field(default_factory=dict)

    def along(self, path: str) -> list["Node"]:
        """The nodes from here to a step. A round is not a step, so it joins its reviewer's name."""
        nodes = [self]
        for name in re.findall(r"(?:(?<=/)round\d+/)?[^/\[]+|\[\d+\]", path):
            nodes.append(nodes[-1].children.setdefault(name, Node(name)))
        return nodes

    def charge(self, path: str, usd: float) -> None:
        for node in self.along(path):
            node.usd += usd

    def end(self, step: StepResult) -> None:
        node = self.along(step.path)[-1]
        node.outcome, node.seconds, node.remark = step.outcome, step.seconds, wording.remark(step)

    def rows(self, lead: str = "", *, fold: bool = False) -> Iterator[tuple[str, "Node"]]:
        """With `fold`, only what is running or went wrong."""
        shown = [it for it in self.children.values() if not fold or it.outcome != "complete"]
        for node in shown:
            last = node is shown[-1]
            yield lead + ("└ " if last else "├ "), node
            yield from node.rows(lead + ("  " if last else "│ "), fold=fold)

    def table(self, width: int, height: int | None = None) -> Segments:
        """Laid out here, as Rich's own tables take a third of a millisecond for each row."""
        rows = list(self.rows())
        shown = (
            rows if height is None or len(rows) <= height else list(self.rows(fold=True))[:height]
        )
        cells = [(lead, node, *node.cells()) for lead, node in [("", self), *shown]]
        times, costs = max(len(it[3]) for it in cells), max(len(it[4]) for it in cells)
        names = max(len(lead) + 2 + cell_len(name) for lead, _, name, *_ in cells)
        names = min(names, max(10, width - times - costs - 4))
        lines = []
        for lead, node, name, seconds, usd in cells:
            mark, colour = _MARKS[node.outcome]
            facts = f" {_fitted(name, names - len(lead) - 2)}  {seconds:>{times}}  {usd:>{costs}}"
            remark = _fitted(f"  {one_line(node.remark)}", width - names - times - costs - 4)
            lines.append([(lead, "dim"), (mark, colour), (facts, ""), (remark.rstrip(), "dim")])
        if hidden := len(rows) - len(shown):
            lines.append([(f"and {hidden} more steps", "dim")])
        pieces = (piece for line in lines for piece in (*line, ("\n", "")))
        return Segments(Segment(text, Style.parse(style or "none")) for text, style in pieces)

    def cells(self) -> tuple[str, str, str]:
        since = self.started if self.outcome == "running" else None
        seconds = wording.duration(time.time() - since if since else self.seconds)
        return one_line(self.name), seconds, wording.dollars(self.usd) if self.usd else ""


def _fitted(text: str, width: int) -> str:
    """Padded or cut to so many of a terminal's columns."""
    if cell_len(text) <= width:
        return set_cell_size(text, width)
    return f"{set_cell_size(text, width - 1)}…" if width > 0 else ""


def show(result: Result, *, stderr: bool = False) -> None:
    root = Node(result.pipeline, result.outcome, seconds=result.seconds)
    for step in result.steps:
        root.charge(step.path, step.cost_usd)
        root.end(step)
    for _, node in [("", root), *root.rows()]:
        if node.outcome == "running":  # it has no row of its own yet, or the run stopped first
            node.outcome = "running" if result.outcome == "running" else "paused"
            node.started = None
    console = Console(stderr=stderr)
    console.print(root.table(console.width, max(5, console.height - 4) if stderr else None))


@dataclass
class LiveTree(Lines):
    root: Node = field(default_factory=lambda: Node("starting"))
    console: Console = field(default_factory=lambda: Console(stderr=True))
    lock: threading.Lock = field(default_factory=threading.Lock)  # Rich draws from a thread
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.live = Live(get_renderable=self.draw, console=self.console, transient=True)

    def watch(self, event: Event) -> None:
        if isinstance(event, Notice | RunStarted):
            super().watch(event)
        with self.lock:
            self._update(event)

    async def decide(self, question: Question) -> Decision | None:
        if not sys.stdin.isatty():
            return await super().decide(question)
        async with self.asking:
            self.live.stop()
            try:
                await super().decide(question)
                return await _ask()
            finally:
                self.live.start()

    def _update(self, event: Event) -> None:
        match event:
            case RunStarted(run):
                self.run = run.id
                self.root = Node(run.pipeline, remark=f"cap {wording.dollars(run.cap_usd)}")
            case StepStarted(path):
                self.root.along(path)
            case CallStarted(call):
                node = self.root.along(call.path)[-1]
                node.remark = f"{call.agent} on {call.model}, round {call.round}"
            case CallEnded(call):
                self.root.along(call.path)[-1].remark = ""
            case Charged(path, spend):
                self.root.charge(path, spend.usd)
            case StepEnded(record):
                self.root.end(step_result(record, 0))

    def draw(self) -> Segments:
        # Room for the terminal's echo of ^C, which would otherwise wrap and strand the top row.
        width = self.console.width - len("^C^C")
        with self.lock:
            return self.root.table(width, max(5, self.console.height - 4))


@contextmanager
def live_tree() -> Iterator[LiveTree]:
    tree = LiveTree()
    with tree.live:
        yield tree


async def _ask() -> Decision | None:
    choices = {"y": True, "yes": True, "n": False, "no": False, "l": None, "later": None}
    while (answer := await _line("Approve? [y]es, [n]o, [l]ater: ")) is not None:
        if answer.lower() in choices:
            approved = choices[answer.lower()]
            if approved is None:
                return None
            return Decision(approved, await _line("Comment, if any: ") or "")
    return None


async def _line(prompt: str) -> str | None:
    """Not in a thread, which would go on reading once the question is decided elsewhere."""
    print(prompt, end="", file=sys.stderr, flush=True)
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(0, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(0)
    line = os.read(0, 65536)
    return line.decode(errors="replace").strip() if line else None
