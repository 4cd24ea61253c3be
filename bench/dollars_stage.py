"""What the cost comparisons share: the mock, a project folder, and the bill of one run."""

import json
import os
import random
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from support.batch_apis import AnthropicBatches
from support.billing import text_tokens
from support.messages_api import Reply, search, thinking, tool
from support.search_apis import SearchServer

from tallyrun.runtimes.prices import CLAUDE_MODELS

FIRST_TOKEN = 1  # seconds before an answer begins, and so before what it cached can be read
SEARCH_TOKENS = 15_000  # of pages, which the server adds to each search
BATCH_SECONDS = 30 * 60
FOUND = "https://found.example/page"

_WORDS = (
    "learners teams compare sample results before choosing which tool suits their own work "
    "then write down what changed in each step so that others can repeat it with less effort"
)


def prose(name, words):
    """Sentences that stand for this name alone, so that a hand-off can be traced."""
    chosen = random.Random(name).choices(_WORDS.split(), k=words)
    return " ".join(" ".join(chosen[at : at + 15]).capitalize() + "." for at in range(0, words, 15))


def carried(request, *texts):
    """Fail unless the agent was really given these."""
    for text in texts:
        assert request.mentions(text), f"not handed on: {text[:60]}"


def play(request, *turns, thinks=True):
    """An agent's next reply. A turn is a list of tool calls, or the answer.

    It thinks as many tokens as it writes, so that equal work gets equal thinking, in however many
    turns. Handing work on to a subagent takes no thought.
    """
    deferred = '"ToolSearch", "input"' in json.dumps(request.body["messages"])
    turn = turns[request.turn - deferred]
    names = {call["name"] for call in turn} if isinstance(turn, list) else set()
    if missing := names - set(request.tools):
        assert not deferred and "ToolSearch" in request.tools, f"it lacks {missing}"
        return Reply(tool("ToolSearch", query=f"select:{','.join(missing)}", max_results=1))
    blocks = turn if names else [turn]
    if thinks and "Agent" not in names:
        written = [call["input"] for call in turn] if names else turn
        blocks = [thinking(tokens=text_tokens(json.dumps(written))), *blocks]
    return Reply(*blocks)


def reads(*names):
    return [tool("Read", file_path=name) for name in names]


def edit(name, old, new):
    return tool("Edit", file_path=name, old_string=old, new_string=new)


def subagent(kind, prompt, **more):
    about = {"description": kind, "subagent_type": kind, "run_in_background": False}
    return tool("Agent", prompt=prompt, **about, **more)


@dataclass(frozen=True)
class Bill:
    usd: float
    search_usd: float  # the part that is the searches' own requests and fees
    sent: int  # tokens, cached or not, without the pages that the server added
    batches: int


@dataclass(frozen=True)
class Levers:
    runtime: str = "claude"
    search: str | None = None  # a search API
    batch_hits: float | None = None  # with --batch: the chance that a request can read the cache


@dataclass
class Stage:
    folder: Path
    env: dict
    api: AnthropicBatches
    search_api: SearchServer

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def command(self, *words, stdin="", statuses=(0,)):
        words = [str(word) for word in words]
        done = subprocess.run(
            words, input=stdin, cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        assert done.returncode in statuses, f"{words[:3]}: {done.stdout}{done.stderr}"
        return done.stdout

    def tallyrun(self, *words, routed, levers=None, statuses=(0,)):
        """Without routing, the small tier is Sonnet too, for searches as well."""
        levers, before = levers or Levers(), self.bill().usd
        if levers.search:
            self.env["TALLYRUN_SEARCH"] = json.dumps(self.search_api.settings(levers.search))
        if not routed:
            self.env[f"TALLYRUN_MODELS__{levers.runtime.upper()}__HAIKU"] = CLAUDE_MODELS["sonnet"]
        words = ("run", *words, "--usd", 20, "--runtime", levers.runtime)
        if levers.batch_hits:
            words, self.api.cache_hits = (*words, "--batch"), levers.batch_hits
        while True:
            run = json.loads(self.command("tallyrun", *words, "--json", statuses=(*statuses, 4)))
            if run["outcome"] != "paused":
                break
            assert run["reason"] == "batch", run["notes"]
            self.api.clock.advance(BATCH_SECONDS)
            self.api.finish()
            words = ("resume",)
        assert abs(before + run["cost_usd"] - self.bill().usd) < 1e-4
        return run

    def claude(self, prompt, model="sonnet"):
        allowed = "Agent,Workflow,Bash,Read,Edit,Write,WebSearch"
        flags = ("--model", model, "--permission-mode", "acceptEdits", "--allowedTools", allowed)
        return self.command(self.env["CLAUDE_BIN"], "-p", *flags, stdin=prompt)

    def bill(self):
        requests = self.api.requests
        searches = [request for request in requests if request.can_search]
        kinds = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        sent = sum(request.usage[kind] for request in requests for kind in kinds)
        search_usd = sum(request.usd for request in searches)
        fees = sum(self.search_api.fees)
        sent -= SEARCH_TOKENS * len(searches)
        return Bill(self.api.bill + fees, search_usd + fees, sent, len(self.api.batches))


@contextmanager
def stage(agents):
    """A new project, home and cache. `agents` gives the reply to each request but a search."""

    def script(request):
        _no_tool_failed(request)
        if request.can_search:
            summary = prose(request.prompt, 300)
            reply = Reply(*search("q", [FOUND]), summary, added_input=SEARCH_TOKENS)
        else:
            reply = agents(request)
        reply.delay = FIRST_TOKEN
        return reply

    api = AnthropicBatches(script)
    with TemporaryDirectory() as name, api, SearchServer(_pages) as found:
        home, folder = Path(name, "home"), Path(name, "project")
        home.mkdir(), folder.mkdir()
        own = {"HOME": str(home), "TALLYRUN_HOME": str(home / "state")}
        yield Stage(folder, os.environ | own | {"ANTHROPIC_BASE_URL": api.url}, api, found)


def _pages(query):
    """Longer than a search API is asked for, so that each answer is as large as it may be."""
    return {url: prose(query + url, 600) for url in (FOUND, *(f"{FOUND}/{n}" for n in range(19)))}


def _no_tool_failed(request):
    """A test that fails is part of the work. Any other error would make the comparison void."""
    for message in request.body["messages"]:
        for block in message["content"]:
            if isinstance(block, dict) and block.get("is_error"):
                assert "1 failed" in str(block["content"]), block["content"]
