"""A feature of 40 turns that is stopped, or revised, against version 0.2.0 of tallyrun.

    scripts/isolated python -m bench.dollars_long

Both versions run on the real Claude Code CLI. The builder thinks on every turn and has no use for a
shell, which 0.2.0 lacks. People take an hour to come back, so the prompt cache has expired by then.
"""

import io
import re
import signal
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from support.messages_api import Reply, thinking, tool
from support.messages_api.request import text_of

from bench import dollars_feature as short
from bench.dollars_feature import functions
from bench.dollars_stage import edit, play, prose, reads, stage

RELEASED = "3d617c1"
TURNS = 40
THINKING = 400  # tokens a turn
HOUR = 3600
STOPS = ((20, HOUR), (30, HOUR), (30, 0), (39, 0))  # the turn, and the seconds until the resume
COMMENT = "name the sender in each mail"
AN_HOUR_LATER = f"""import time
now = time.time
time.time = lambda: now() + {HOUR}
from tallyrun.cli import main
main()
"""

END = "# end\n"
OLD = {f"app/old_{n}.py": functions(f"old{n}", 60) + END for n in range(18)}
NEW = {f"app/new_{n}.py": functions(f"new{n}", 12) + END for n in range(8)}
NEW["tests/test_new.py"] = f"{functions('case', 12)}def test_new():\n    assert case_0({{}})\n{END}"
EDITS = [edit(name, END, functions("added", 3) + END) for name in list(OLD)[:12]]
WRITES = [tool("Write", file_path=name, content=text) for name, text in NEW.items()]
# It reads six files, changes four of them and writes three, and does that three times.
BUILD = [[call] for n in range(3) for call in (*reads(*OLD)[n::3], *EDITS[n::3], *WRITES[n::3])]
CHANGED = list(NEW)[-2:]
SENDER = functions("sender", 3)
REVISE = [
    reads(*CHANGED),
    [edit(CHANGED[0], END, SENDER + END)],
    [edit(CHANGED[1], END, f"{SENDER}def test_sender():\n    assert sender_0({{}})\n")],
]
assert len(BUILD) + 1 == TURNS


def plan(create, change):
    def listed(paths):
        return [{"path": it, "what": prose(it, 8)} for it in paths]

    return short.PLAN | {"create": listed(create), "change": listed(change)}


def turn_of(request, word):
    """From 1. A conversation that was lost starts again, and one that was kept goes on."""
    said = (text_of(it["content"]) for it in request.body["messages"] if it["role"] == "assistant")
    return 1 + max(map(int, re.findall(rf"{word} (\d+)\.", " ".join(said))), default=0)


class Agents:
    stop_at = process = None

    def __call__(self, request):
        revising = request.mentions(COMMENT)
        if "You plan the smallest" in request.system:
            planned = plan([], CHANGED) if revising else plan(NEW, list(OLD)[:12])
            return play(request, short.STUDY, planned)
        if "You review" in request.system:
            return play(request, reads("app/mail.py"), {"findings": []})
        if "You build" not in request.system:
            return short.agents(request)
        word, turns = ("Change", REVISE) if revising else ("Turn", BUILD)
        turn = turn_of(request, word)
        if turn == self.stop_at:
            self.stop_at = None
            self.process.send_signal(signal.SIGINT)
        blocks = [f"{word} {turn}.", *turns[turn - 1]] if turn <= len(turns) else [short.BUILT]
        return Reply(thinking(tokens=THINKING), *blocks)


def run(source, stop_at=None, wait=0):
    """Dollars for the feature and, if it was not stopped, for its revision."""
    agents = Agents()
    with stage(agents) as here:
        short.start_repository(here, short.FILES | OLD)
        here.env |= {"PYTHONPATH": str(source)} if source else {}
        tallyrun = (sys.executable, "-m", "tallyrun")
        options = ("-i", f"test={short.TEST}", "-i", "setup=true", "--usd", "20")
        agents.stop_at = stop_at
        agents.process = subprocess.Popen(
            [*tallyrun, "run", "feature", short.REQUEST, *options],
            cwd=here.folder,
            env=here.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        said = agents.process.communicate()[1].decode()
        assert bool(agents.process.returncode) == bool(stop_at) and not agents.stop_at, said
        if stop_at:
            here.api.clock.advance(wait)
            here.command(*tallyrun, "resume")
        [branch] = branches(here)
        assert here.command("git", "grep", "-h", "def added_0", branch).count("\n") == len(EDITS)
        assert all(here.command("git", "show", f"{branch}:{it}") == NEW[it] for it in NEW)
        built = here.api.bill
        if stop_at:
            return built, None
        here.api.clock.advance(HOUR)
        if source:  # it has no `revise`, so the cheapest way is a small feature on that branch
            here.command("git", "switch", "-q", branch)
            here.command(*tallyrun, "run", "feature", COMMENT, *options)
            [branch] = branches(here) - {branch}
        else:
            here.command(sys.executable, "-c", AN_HOUR_LATER, "revise", "last", COMMENT)
        assert here.command("git", "grep", "-h", "def sender_0", branch).count("\n") == len(CHANGED)
        return built, here.api.bill - built


def branches(here):
    return set(here.command("git", "branch", "--format=%(refname:short)").split()) - {"main"}


def row(name, old, new):
    print(f"| {name} | ${old:.3f} | ${new:.3f} | {old / new:.2f}x |", flush=True)


def main():
    archive = subprocess.check_output(
        ["git", "archive", RELEASED, "src"], cwd=Path(__file__).parents[1]
    )
    with TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder)  # this repository's own
        versions = Path(folder, "src"), None
        print("| | 0.2.0 | Now | Cheaper by |\n|---|--:|--:|--:|")
        built, revised = zip(*map(run, versions), strict=True)
        row("unbroken", *built)
        row("a revision, against a small new feature", *revised)
        row("a revision, against building it again", built[0], revised[1])
        for turn, wait in STOPS:
            name = f"Ctrl-C in turn {turn}, resumed {'an hour later' if wait else 'at once'}"
            row(name, *(run(it, turn, wait)[0] for it in versions))


if __name__ == "__main__":
    main()
