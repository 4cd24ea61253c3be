"""What the file tools share: a call's limits, and output that fits them."""

import os
import time
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from tallyrun.runtimes.protocol import Guard
from tallyrun.runtimes.tools.execute import ToolError

MAX_SECONDS = 20  # for one Grep or Glob


@dataclass
class Job:
    workspace: Path
    guard: Guard
    limit: int
    deadline: float = field(default_factory=lambda: time.monotonic() + MAX_SECONDS)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise ToolError("That took too long. Search fewer files.")

    def find(self, name: str) -> Path:
        """Must read a name exactly as the guard does, `~` included."""
        return self.workspace / os.path.expanduser(name)  # noqa: PTH111

    def shown(self, name: str | Path) -> str:
        path = Path(name)
        return str(path.relative_to(self.workspace) if self.workspace in path.parents else path)


class FileTool(BaseModel):
    @abstractmethod
    def run(self, job: Job) -> str: ...


@dataclass(frozen=True)
class Kept:
    lines: list[str]
    more: bool


def first_lines(lines: Iterable[str], most: int, limit: int) -> Kept:
    """As many lines as fit in `limit` characters, with room for a note. At least one."""
    kept: list[str] = []
    room = limit - 100
    for line in lines:
        if kept and (len(kept) == most or len(line) > room):
            return Kept(kept, more=True)
        kept.append(line if len(line) <= room else f"{line[:room]} [line cut]")
        room -= len(line) + 1
    return Kept(kept, more=False)


def unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def split_lines(text: str) -> list[str]:
    lines = unix(text).split("\n")
    return lines if lines[-1] else lines[:-1]
