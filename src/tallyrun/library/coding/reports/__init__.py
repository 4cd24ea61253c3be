"""Getting test runners to report their results, whatever command wraps them."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tallyrun.library.coding.reports import formats
from tallyrun.library.coding.reports.formats import Failure, Report
from tallyrun.util.processes import MAX_OUTPUT
from tallyrun.util.text import without_colour

__all__ = ["Collector", "Failure", "Report", "collecting", "plain", "read_files"]

_HERE = Path(__file__).parent
_LONGEST_LINE = 500
# Every failure by name, even where the project stops at the first.
_PYTEST = "--tb=short --maxfail=0 --continue-on-collection-errors -o junit_family=xunit1"


def plain(output: str) -> str:
    """As a person would want to read it."""

    def printed(line: re.Match[str]) -> str:
        return "".join(str(it.get("Output", "")) for it in formats.go_events(line[0]))

    lines = without_colour(re.sub(r'(?m)^\{"(Time|ImportPath)":.*"Action".*\n?', printed, output))
    return "\n".join(line[:_LONGEST_LINE].rstrip() for line in lines.splitlines())


class Collector:
    """The reports of one test run."""

    def __init__(self, folder: Path, pipe: int) -> None:
        self._folder, self._pipe = folder, pipe
        self._piped = bytearray()

    def variables(self, path: str) -> dict[str, str]:
        """For the test command, whose PATH would otherwise be `path`."""
        report = shlex.quote(f"--junitxml={self._folder / 'pytest'}")
        return {
            "PATH": f"{self._folder / 'bin'}{os.pathsep}{path}",
            "PYTEST_ADDOPTS": f"{_PYTEST} {report}",
            "TOX_OVERRIDE": "testenv.pass_env+=PYTEST_ADDOPTS",
            "NODE_OPTIONS": f'--require "{self._folder / "preload.cjs"}"',
        }

    def drain(self) -> None:
        with suppress(BlockingIOError):
            while chunk := os.read(self._pipe, 2**16):
                self._piped += chunk[: max(0, 4 * MAX_OUTPUT - len(self._piped))]

    def report(self, output: str) -> Report | None:
        """None if no runner that we know came to its end."""
        self.drain()
        documents = re.split(r"<\?xml .*?\?>", self._piped.decode(errors="replace"))
        text = without_colour(output).replace("\r\n", "\n")
        printed = (formats.go, formats.tap, formats.unittest, formats.cargo)
        return _sum(
            [
                *map(formats.junit, documents),
                read_files(sorted(self._folder.glob("*.json"))),
                *(read(text) for read in printed),
            ]
        )


@contextmanager
def collecting(folder: Path) -> Iterator[Collector]:
    """`folder` is an empty one that the test command may write to."""
    shutil.copy(_HERE / "preload.cjs", folder)
    (folder / "bin").mkdir()
    for name in filter(shutil.which, ("go", "node")):
        Path(shutil.copy(_HERE / "bin" / name, folder / "bin")).chmod(0o755)
    # A pipe, because a command may run pytest several times, and each would overwrite a file.
    os.mkfifo(folder / "pytest")
    pipe = os.open(folder / "pytest", os.O_RDWR | os.O_NONBLOCK)
    collector, loop = Collector(folder, pipe), asyncio.get_running_loop()
    loop.add_reader(pipe, collector.drain)
    try:
        yield collector
    finally:
        loop.remove_reader(pipe)
        os.close(pipe)


def read_files(files: Iterable[Path]) -> Report | None:
    """JUnit XML, or Jest's JSON. The tests made them, so a link among them is not followed."""
    real = (it for it in files if it.is_file() and it.resolve() == it)
    return _sum(
        (formats.jest if it.suffix == ".json" else formats.junit)(it.read_text("utf-8", "replace"))
        for it in real
        if it.stat().st_size <= 4 * MAX_OUTPUT
    )


def _sum(reports: Iterable[Report | None]) -> Report | None:
    if not (found := [it for it in reports if it]):
        return None
    return Report(sum(it.passed for it in found), [each for it in found for each in it.failures])
