"""Prints a database of this version as SQL, to keep in tests/store/released.

scripts/isolated env PYTHONPATH=tests python scripts/released.py > tests/store/released/REVISION.sql
"""

import json
import os
import sqlite3
import sys
import time
from contextlib import chdir, closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from support.batch_apis import AnthropicBatches
from support.messages_api import ERRORS, Reply, tool
from support.released import portable
from support.search_apis import SearchServer
from support.web_server import WebServer

import tallyrun
from tallyrun import schedule
from tallyrun.service import knowledge
from tallyrun.service.history import open_store

FILES = {
    "agents/writer.md": "---\nname: writer\ndescription: Writes\ntools: []\n---\nBe brief.\n",
    "notes.yaml": """
inputs:
  topics: {type: array, default: [tides, 조류]}
  ask: {type: boolean, default: false}
schedule: {cron: "0 6 * * *", zone: Europe/Lisbon}
steps:
  research: {for_each: topics, quorum: 1, prompt: "Explain {{ item }}.", output: {text: string}}
  keep: {call: remember, with: {findings: "{{ research }}"}}
  stamp: {run: "echo stamped | tee -a stamps.txt", after: [keep]}
  draft:
    agent: writer
    prompt: "Sum up, as {{ stamp }}: {{ research }}"
    review: {panel: [{name: editor, prompt: Judge it.}], rework: 1}
  consent: {when: ask, approve: "Publish {{ draft }}?"}
  title: {prompt: "Give a title to {{ draft }}", after: [consent], save: title.md}
result: title
""",
    "tides.txt": "".join(f"High tide {n} comes at {n % 24}:00.\n" for n in range(200)),
    "read.yaml": "steps: {answer: {prompt: When is high tide?, tools: [Read, WebSearch]}}",
    "label.yaml": """
steps:
  label: {for_each: [ebb, flood], prompt: "Define {{ item }}.", model: sonnet}
""",
    "announce.yaml": """
steps:
  stamp: {run: "echo stamped | tee -a stamps.txt"}
  draft: {prompt: Announce it., after: stamp, review: {approve: true}}
""",
    "news.yaml": """
inputs: {site: {}}
steps:
  page: {call: fetch, with: {url: "{{ site }}/news", private: true}}
  busy: {call: fetch, with: {url: "{{ site }}/busy", private: true}, after: page}
  mark: {call: mark_seen, with: {items: [one], topic: news, shared: true}}
  keep: {call: remember, with: {findings: [The harbour closes in May.], topic: news}}
  tell: {call: send, with: {subject: News, text: "{{ page[0].text }}"}, after: busy}
""",
    "inbox.yaml": """
inputs: {file: {}}
schedule: {watch: "inbox/*.txt", zone: UTC}
steps: {text: {call: load, with: {path: "{{ file }}"}}}
""",
}
ANSWERS = """
research[0]: {$answer: {text: The moon raises the tides.}, $usd: 0.1}
research[1]: {$answer: {text: 조류는 하루에 네 번 바뀐다.}, $usd: 0.1}
draft: [First draft., Second draft.]
draft/round1/editor: {score: 40, feedback: Say more.}
draft/round2/editor: {score: 90, feedback: Good.}
title: {$answer: Moon and sea, $usd: 1}
"""
RUNS = {  # inputs, cap and further answers
    "complete": ({}, 5, ""),
    "degraded": ({"topics": ["tides", "조류", "eddies"]}, 5, "research[2]: {$error: Lost.}"),
    "budget": ({}, 0.5, ""),
    "approval": ({"ask": True}, 5, ""),
}


def fill_notes() -> None:
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    for name, (inputs, usd, more) in RUNS.items():
        Path("answers.yaml").write_text(ANSWERS + more, encoding="utf-8")
        result = tallyrun.run(
            "notes.yaml", inputs, script="answers.yaml", for_real=True, usd=usd, id=name
        )
        assert name in (result.outcome, result.reason), result
    schedule.install("notes.yaml", script="answers.yaml", timer="none")
    Path("answers.yaml").write_text("title: Sea and moon")
    assert tallyrun.revise("complete", "Put the sea first.").result == "Sea and moon"


def fill_decisions() -> None:
    Path("answers.yaml").write_text("draft: [It is long., It is short.]")
    tallyrun.run("announce.yaml", script="answers.yaml", id="rejected")
    assert tallyrun.reject("rejected", comment="Shorter.").reason == "approval"


def fill_conversations_and_batches() -> None:
    """On each runtime, an agent has read a file and searched when its key is refused."""
    uses = (tool("Read", file_path="tides.txt"), tool("WebSearch", query="tides"))

    def answer(request):
        return ERRORS["bad key"] if request.turn else Reply(*uses)

    pages = {"https://tides.example/": "The Moon pulls the sea."}
    with AnthropicBatches(answer) as api, SearchServer(lambda _: pages) as search:
        os.environ["ANTHROPIC_BASE_URL"] = api.url
        os.environ["TALLYRUN_SEARCH"] = json.dumps(search.settings("tavily"))
        for runtime in ("api", "claude"):
            result = tallyrun.run("read.yaml", runtime=runtime, id=f"read-{runtime}")
            assert result.reason == "login", result
        assert tallyrun.run("label.yaml", runtime="api", batch=True, id="batch").reason == "batch"


def fill_knowledge() -> None:
    pages = {
        "/news": (200, {"Content-Type": "text/plain", "ETag": '"1"'}, b"The harbour closes."),
        "/busy": (429, {"Retry-After": "600"}, b""),
        "/chat": (200, {}, b""),
    }
    with WebServer(pages) as site:
        os.environ["TALLYRUN_NOTIFY"] = f"json://127.0.0.1:{site.server_port}/chat"
        result = tallyrun.run("news.yaml", {"site": site.url}, id="news")
        assert result.outcome == "degraded", result.notes
        del os.environ["TALLYRUN_NOTIFY"]
    with open_store() as store:
        knowledge.forget(store, [3])
        knowledge.steer(store, Path.cwd(), "open-models", "Which run on a phone?")


def fill_watched_files() -> None:
    Path("inbox").mkdir()
    schedule.install("inbox.yaml", timer="none")
    Path("inbox/a.txt").write_text("A letter.")
    done = schedule.tick(now=datetime.fromtimestamp(time.time() + 90, UTC))
    assert [it.status for it in done.entries] == ["complete"], done
    schedule.set_paused("inbox", True)


if "TALLYRUN_ISOLATED" not in os.environ:
    sys.exit("Run this through scripts/isolated, where no real account is within reach.")
with TemporaryDirectory() as scratch, chdir(root := Path(scratch).resolve()):
    os.environ.update(HOME=str(root), TALLYRUN_HOME=str(root / "state"))
    fill_notes()
    fill_decisions()
    fill_watched_files()  # before the runs that its tick would go on with
    fill_knowledge()
    fill_conversations_and_batches()
    with closing(sqlite3.connect("state/tallyrun.db")) as db:
        print(portable("\n".join(db.iterdump()), root, os.environ["ANTHROPIC_BASE_URL"]))
