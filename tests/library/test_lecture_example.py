"""The lectures in examples/lecture, replayed on their model-written answers."""

import shutil
from pathlib import Path

import pytest
from support.pipelines import calls

import tallyrun
from tallyrun.documents.reading import read

EXAMPLES = Path(__file__).parents[2] / "examples/lecture"


@pytest.mark.parametrize(("language", "pause"), [("en", "10:50–11:00"), ("ko", "11:30–12:30")])
def test_it_replays_to_the_same_plan_and_makes_its_material(language, pause):
    example = EXAMPLES / language
    shutil.copytree(example / "materials", "materials")
    request = (example / "request.txt").read_text().strip()
    inputs = {"request": request, "materials": "materials", "make": "all"}
    result = tallyrun.run("lecture", inputs, script=example / "answers.yaml")
    assert result.outcome == "complete", result.notes
    assert result.result == (example / "lecture_plan.md").read_text()
    assert f"| {pause} |" in result.result  # as the PDF requires
    [rules] = [it.prompt for it in calls(result) if it.path == "rules"]
    assert all(f"{file.name}:" in rules for file in Path("materials").iterdir())
    made = ("lecture_plan.docx", "slides.pptx", "answer_key.docx")
    for name in (*made, "handouts/session-02.docx", "exercises/session-02.docx"):
        assert len(read(result.folder / name, name).text) > 100
