"""The manual's examples work, and its links lead somewhere.

A block that begins with a file's name in a comment is that file. `console` blocks are commands with
their output, and other `python` blocks are programs.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.pipelines import write

from tallyrun.definition.spec import PipelineSpec
from tallyrun.definition.yaml_file import Document

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = ["README.md", "docs/pipelines.md", "docs/runs.md"]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def printed(words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_run(page):
    ran = 0
    for language, text in blocks(ROOT / page):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            write(named[1], text)
        elif language == "python":
            ran += printed([sys.executable, "-c", text]) == ""
        elif language == "console":
            for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                assert printed(shlex.split(command)) == output
                ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_pipeline_shown_has_only_real_keys_and_every_link_leads_somewhere(page):
    for language, text in blocks(page):
        if language == "yaml" and re.search(r"^steps:", text, re.MULTILINE):
            document = Document(page, text)
            document.validate(PipelineSpec)
            assert document.problems == []
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in titles]


def test_the_reference_follows_the_code():
    generated = printed([sys.executable, ROOT / "scripts/reference.py"])
    assert (ROOT / "docs/reference.md").read_text() == generated, "Run `make generated`."
