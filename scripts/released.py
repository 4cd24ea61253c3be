"""Prints a database of this version as SQL, to keep in tests/store/released.

scripts/isolated python scripts/released.py > tests/store/released/REVISION.sql
"""

import os
import sqlite3
import sys
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import tallyrun
from tallyrun import schedule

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


def fill() -> None:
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


if "TALLYRUN_ISOLATED" not in os.environ:
    sys.exit("Run this through scripts/isolated, where no real account is within reach.")
with TemporaryDirectory() as scratch, chdir(root := Path(scratch).resolve()):
    os.environ.update(HOME=str(root), TALLYRUN_HOME=str(root / "state"))
    fill()
    with closing(sqlite3.connect("state/tallyrun.db")) as db:
        print("\n".join(db.iterdump()).replace(str(root), "/PROJECT"))
