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

from rich.console import Console
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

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
from tallyrun.engine.functions import in_thread
from tallyrun.plain import one_line
from tallyrun.report import wording
from tallyrun.report.result import Result, StepResult, step_result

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
        """The nodes from here to a step. A round is no step, so it joins its member's name."""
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

    def table(self, height: int | None = None) -> Table:
        rows = list(self.rows())
        shown = (
            rows if height is None or len(rows) <= height else list(self.rows(fold=True))[:height]
        )
        right = [Column(justify="right", no_wrap=True) for _ in range(2)]
        remarks = Column(style="dim", no_wrap=True, ratio=1)
        table = Table.grid(Column(no_wrap=True), *right, remarks, padding=(0, 2), expand=True)
        for lead, node in [("", self), *shown]:
            since = node.started if node.outcome == "running" else None
            table.add_row(
                Text.assemble((lead, "dim"), _MARKS[node.outcome], " ", one_line(node.name)),
                wording.duration(time.time() - since if since else node.seconds),
                wording.dollars(node.usd) if node.usd else "",
                Text(one_line(node.remark)),
            )
        if hidden := len(rows) - len(shown):
            table.add_row(Text(f"and {hidden} more steps", "dim"))
        return table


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
    console.print(root.table(max(5, console.height - 4) if stderr else None))


@dataclass
class LiveTree(Lines):
    root: Node = field(default_factory=lambda: Node("starting"))
    console: Console = field(default_factory=lambda: Console(stderr=True))
    lock: threading.Lock = field(default_factory=threading.Lock)  # Rich draws from a thread
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.live = Live(get_renderable=self.draw, console=self.console, transient=True)

    def watch(self, event: Event) -> None:
        if isinstance(event, Notice):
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
                return await in_thread(_ask)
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

    def draw(self) -> Table:
        with self.lock:
            table = self.root.table(max(5, self.console.height - 4))
        # Room for the terminal's echo of ^C, which would otherwise wrap and strand the top row.
        table.width = self.console.width - len("^C^C")
        return table


@contextmanager
def live_tree() -> Iterator[LiveTree]:
    tree = LiveTree()
    with tree.live:
        yield tree


def _ask() -> Decision | None:
    choices = {"y": True, "yes": True, "n": False, "no": False, "l": None, "later": None}
    while (answer := _line("Approve? [y]es, [n]o, [l]ater: ")) is not None:
        if answer.lower() in choices:
            approved = choices[answer.lower()]
            return (
                None if approved is None else Decision(approved, _line("Comment, if any: ") or "")
            )
    return None


def _line(prompt: str) -> str | None:
    """Unbuffered, since a thread that waits in sys.stdin would upset the interpreter's exit."""
    print(prompt, end="", file=sys.stderr, flush=True)
    line = os.read(0, 65536)
    return line.decode(errors="replace").strip() if line else None
