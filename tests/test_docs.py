"""The manual's examples work, and its links lead somewhere.

A block that begins with `# NAME` is that file, and one with `# add to NAME` goes at its end. A
`console` block is a shell session with its stdout, where a line of `...` stands for any lines.
Other `python` blocks are programs.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tallyrun.definition.spec import PipelineSpec
from tallyrun.definition.yaml_file import Document

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
RUNNABLE = ["README.md", *(f"docs/{it}.md" for it in ("tutorial", "recipes", "pipelines", "runs"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def printed(words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_session(text):
    lines = text.splitlines()
    commands = [it.removeprefix("$ ") for it in lines if it.startswith("$ ")]
    shown = [it for it in lines if not it.startswith("$ ")]
    pattern = "".join(r"(?:.*\n)*" if it == "..." else re.escape(it) + r"\n" for it in shown)
    output = printed(["sh", "-ec", "\n".join(commands)])
    assert re.fullmatch(pattern, output), f"{text}\nprinted:\n{output}"


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_run(page):
    shutil.copytree(ROOT / "examples/lecture", "examples/lecture")
    ran = 0
    for language, text in blocks(ROOT / page):
        if named := re.match(r"# (add to )?(\S+\.\w+)\n", text):
            file = Path(named[2])
            file.parent.mkdir(exist_ok=True)
            with file.open("a" if named[1] else "w", encoding="utf-8") as opened:
                opened.write(text[named.end() :])
        elif language == "python":
            ran += printed([sys.executable, "-c", text]) == ""
        elif language == "console":
            check_session(text)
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
