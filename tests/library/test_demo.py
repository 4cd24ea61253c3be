"""The demo: its script on the smallest real model, and its checks on scripted answers."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.local_model import SMALLEST
from support.pipelines import write

import tallyrun

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "examples/demo"

ONIONS = {
    "title": "Chopping onions",
    "notes": "Curl your fingers, and keep the knife sharp.",
    "exercise": "Dice the onion as the recipe says.",
    "sample": "a recipe for onion soup",
}
OUTLINE = {
    "title": "Cooking",
    "audience": "Students",
    "level": "Beginners",
    "minutes": 50,
    "rules": ["No gas."],
    "materials": ["Knives"],
    "sessions": [ONIONS],
}
RECIPE = "Dice two onions and fry them slowly in butter. Add stock, and let the soup cook an hour."
GOOD = {
    "objective[*]": '"Learners will be able to dice an onion safely."',
    "opener[*]": "Have you ever cried over an onion?",
    "points[*]": "Here they are:\n\n• **Curl** your fingers.\n\n• Use a sharp knife.\n\nEnjoy!",
    "sample[*]": f'"{RECIPE}"',
    "assessment[*]": "A learner's finished work should contain one evenly diced onion.",
}


def demo(model):
    env = os.environ | {
        "TALLYRUN_MODELS__LOCAL__SONNET": model,
        "TALLYRUN_LOCAL__THREADS": "1",
        "DEMO_FOLDER": str(Path("demo").absolute()),
    }
    return subprocess.run([ROOT / "scripts/demo"], env=env, capture_output=True, text=True)


def scripted(answers, **outline):
    inputs = {"file": write("outline.yaml", OUTLINE | outline)}
    return tallyrun.run(DEMO, inputs, script=write("answers.yaml", GOOD | answers))


@pytest.mark.timeout(600)
def test_the_demo_gives_a_whole_plan_on_a_real_model_and_then_the_recorded_example():
    done = demo(SMALLEST)
    assert done.returncode == 0, done.stderr
    for heading in ("Objectives", "Timetable", "Sessions", "Materials", "Assessment", "Sources"):
        assert f"\n## {heading}\n" in done.stdout
    assert "| **Total** | **110** |" in done.stdout
    rules = "- Nobody may paste real customer data.\n- Learners cannot install anything."
    assert f"materials\n\n{rules}\n\n## " in done.stdout
    exercises = re.findall(r"\*\*Exercise\*\*.*?:\s+(.*)", done.stdout)
    assert len(set(exercises)) == 4
    assert "Nobody has checked its facts" in done.stdout
    assert ("is degraded" in done.stderr) == ("nothing usable" in done.stdout)

    named = re.findall(r"^    (?:Plan|Slides|Report) +(.*)", done.stderr, re.MULTILINE)
    plan, report, *files, recorded_report = map(Path, named)
    assert plan.read_text() in done.stdout
    assert "AI tools at the office" in report.read_text()
    assert [it.suffix for it in files if it.is_file()] == [".docx", ".pptx"]
    assert "A safe first reply" in recorded_report.read_text()


def test_the_demo_fails_when_its_model_does(project):
    (project / "broken.gguf").write_text("not a model")
    done = demo(str(project / "broken.gguf"))
    assert done.returncode == 1
    assert "Could not load" in done.stderr and "The demo ran" not in done.stderr


def test_good_answers_are_printed_without_the_chat_around_them():
    result = scripted({})
    assert (result.outcome, result.notes) == ("complete", [])
    assert "## Objectives\n\n- Dice an onion safely.\n\n" in result.result
    assert (
        "### 1. Chopping onions (50 min)\n\n"
        "- Ask the class: Have you ever cried over an onion?\n"
        "- Curl your fingers.\n- Use a sharp knife.\n\n"
        f"**Exercise** (30 min):\n\n{ONIONS['exercise']}\n\n```\n{RECIPE}\n```\n\n"
    ) in result.result
    assert "session 1: One evenly diced onion.\n" in result.result


def test_bad_answers_are_left_out_and_degrade_the_run():
    bad = {
        "objective[1]": "Complete this sentence about the lesson on stock.",
        "points[1]": "- A password is long.\n- A password is secret.",
        "sample[1]": f"{RECIPE} Serves [Number].",
        "assessment[1]": "You are a teacher of stock, so you write short, plain sentences.",
    }
    result = scripted(bad, sessions=[ONIONS, ONIONS | {"title": "Making stock"}])
    assert result.outcome == "degraded"
    assert "session 2 (objective, opener, points, sample, assessment)" in result.result
    for text in ("Complete this", "password", "Serves", "You are a teacher"):
        assert text not in result.result
    assert result.result.count("Have you ever") == 1
    assert f"### 2. Making stock (25 min)\n\n- {ONIONS['notes']}\n" in result.result
    assert result.result.count("- Still to write: a recipe for onion soup.") == 1
    assert len(result.notes) == 5


def test_a_sample_may_be_short_and_have_none_of_the_teachers_words():
    assert scripted({"sample[*]": "Fry two leeks. Add water."}).outcome == "complete"
