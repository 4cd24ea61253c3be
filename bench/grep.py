"""Grep in a large folder, beside ripgrep if it is installed."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.runtimes.tools import file_tool, files

FILES = 200_000


def timed(name, work):
    before = os.times()
    found = work()
    *cpu, elapsed = (after - it for after, it in zip(os.times(), before, strict=True))
    print(f"{name}: {sum(cpu):.1f} s of CPU, {elapsed:.1f} s elapsed: {found.strip()}")


def main():
    file_tool.MAX_SECONDS = 600  # so that a busy machine gives a figure too
    with TemporaryDirectory() as name:
        # Most are hard links, since writing so many files takes minutes on a slow disk.
        for number in range(FILES):
            path = f"{name}/{number // 100}/{number % 100}.py"
            if not number % 100:
                Path(path).parent.mkdir()
            if number < 100 or number == FILES - 1:
                Path(path).write_text(f"def work_{number}(task):\n    return task\n" * 20)
            else:
                os.link(f"{name}/0/{number % 100}.py", path)
        pattern = f"work_{FILES - 1}"
        limits = EffectiveLimits()
        access = FileAccess(Workspace(Path(name)), limits, [Path(name, ".tallyrun")])
        guard = Guard(["Grep"], limits, access)
        grep = files.use_file_tool("Grep", {"pattern": pattern}, Path(name), guard)
        timed("Grep", lambda: asyncio.run(grep).result)
        if ripgrep := shutil.which("rg"):
            command = [ripgrep, "-l", pattern, "."]
            timed("ripgrep", lambda: subprocess.check_output(command, cwd=name, text=True))
