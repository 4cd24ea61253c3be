"""Runs that version 0.2.0 paused resume on this version, and repeat nothing that was finished.

That version made the archive, through scripts/paused.py, which shows each pipeline and its answers.
Never make it again with later code: if a test here fails, so do users' paused runs.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.coding import CLEAN, build
from support.fixed_path import ROOT, tallyrun_at_root
from support.pipelines import write
from support.repos import files_on, git

import tallyrun

ARCHIVE = Path(__file__).with_name("released") / "0.2.0-paused.tar.gz"
REVIEWERS = {f"review/{it}[0]": 0.01 for it in ("types", "tests", "security")}

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")


@pytest.fixture(autouse=True)
def unpacked(project):
    subprocess.run(["tar", "-xzf", ARCHIVE, "--no-same-owner"], check=True)


def finish(name, pays):
    """Take the run to its end. `pays` is all that it may still spend, by step."""
    paused = json.loads(Path(f"{name}.json").read_text())
    package = Path(tallyrun.__file__).parent
    words = {"approval": ["approve"], "budget": ["resume", "--usd", "5"]}[paused["reason"]]
    result = tallyrun_at_root(Path.cwd(), package, name, *words, paused["run"])
    assert result["outcome"] == "complete", result["notes"]
    before = {it["path"]: it["cost_usd"] for it in paused["steps"]}
    paid = {
        it["path"]: round(it["cost_usd"] - before.get(it["path"], 0), 6) for it in result["steps"]
    }
    assert {path: usd for path, usd in paid.items() if usd} == pays
    assert result["cost_usd"] == pytest.approx(paused["cost_usd"] + sum(pays.values()))
    return result


@pytest.mark.parametrize(
    ("name", "pays"),
    [
        ("feature-approval", {"build": 0.02, **REVIEWERS}),
        ("feature-build", {"build": 1, **REVIEWERS}),
        ("feature-review", {"review/security[0]": 1}),
    ],
)
def test_feature(name, pays, monkeypatch):
    result = finish(name, pays)
    monkeypatch.chdir(name)
    branch = f"tallyrun/{result['run']}"
    assert branch in result["result"]
    assert git("log", "--format=%s", f"main..{branch}") == "Email the assignee"
    assert files_on(branch) == files_on("main") | {
        "tasks.sh": 'assign() { echo "assigned to $1"; echo "mailed $1"; }',  # from round 2
        "tests/mail.sh": '. ./tasks.sh\nassign bo | grep -q "mailed bo"',  # from round 1
    }
    assert git("status", "--porcelain") == ""


def test_a_step_that_has_no_stored_conversation_is_revised(monkeypatch):
    run = finish("feature-review", {"review/security[0]": 1})["run"]
    files = {"tasks.sh": 'assign() { echo "assigned to $1"; echo "mailed $1"; } # revised\n'}
    write("again.yaml", {"build": build(files), "review/*": CLEAN})
    words = ["revise", run, "Add a comment", "--script", str(ROOT / "again.yaml")]
    result = tallyrun_at_root(Path.cwd(), Path(tallyrun.__file__).parent, "feature-review", *words)
    assert result["outcome"] == "complete", result["notes"]
    monkeypatch.chdir("feature-review")
    subjects = git("log", "--format=%s", f"main..tallyrun/{run}").splitlines()
    assert subjects == ["Revise: Add a comment", "Email the assignee"]


def test_review():
    report = finish("review", {"security[0]": 1})["result"]
    assert "No name is given." in report  # found before the pause
    assert "The name is not checked." in report


def test_lecture():
    panel = {f"draft/round2/{it}-reviewer": 0.01 for it in ("content", "timing", "difficulty")}
    plan = finish("lecture", {"draft": 1, **panel})["result"]
    assert plan.startswith("# Sheets on the ward")
    assert "https://courses.example/sheets" in plan


def test_research():
    brief = finish("research", {"swarm/synthesis": 1})["result"]
    assert "Prices are falling" in brief
    assert "Acme cut a seat to" in brief  # found before the pause


def test_a_pipeline_of_the_user():
    effects = Path("own/effects.txt")
    before = effects.read_text("utf-8")
    pays = {"draft": 1, "draft/round3/editor": 0.01, "draft/round3/expert": 0.01, "verify": 0.01}
    assert finish("own", pays)["result"] == "# Tides and the Moon"
    added = effects.read_text("utf-8").removeprefix(before).splitlines()
    assert added == [
        "command check of # Tides and the Moon",
        "function check of # Tides and the Moon",
        "publish",
    ]
