"""`--out` and `save` overwrite nothing of the user's, and a file holds what its name says."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from support.pipelines import calls, resume, run, write

import tallyrun
from tallyrun import library
from tallyrun.definition.loader import restore
from tallyrun.definition.run_files import RESERVED
from tallyrun.documents.formats import encode
from tallyrun.service import project as projects

ASK = {"steps": {"a": {"prompt": "x", "save": "plan.md"}}}


def rows(content, separator=","):
    text = io.StringIO(content.decode("utf-8-sig"), newline="")
    return list(csv.reader(text, delimiter=separator))


@pytest.mark.parametrize("name", ["result.json", "report.html", "plan.md", "drafts/a/round1.md"])
def test_a_folder_with_the_users_files_is_refused(name):
    mine = write(f"docs/{name}", "CANARY")
    with pytest.raises(tallyrun.UsageError, match="docs is not empty"):
        run(ASK, {"a": "Text."}, out="docs")
    assert [it for it in Path("docs").rglob("*") if it.is_file()] == [mine]
    assert mine.read_text() == "CANARY"


def test_an_earlier_runs_folder_is_refused_too():
    write("out/.gitkeep", "")
    run(ASK, {"a": "First."}, out="out")
    with pytest.raises(tallyrun.UsageError, match="not empty"):
        run(ASK, {"a": "Second."}, out="out")
    assert Path("out/plan.md").read_text() == "First.\n"


def test_resume_keeps_what_the_user_wrote_in_the_folder_since():
    steps = {**ASK["steps"], "b": {"prompt": "{{ a }}"}}
    folder = run({"steps": steps}, {"a": "Plan.", "b": {"$pause": "login"}}).folder
    for name in ("plan.md", "result.md", "result.json"):
        write(folder / name, f"my {name}")
    result = resume({"b": "Done."})
    moved = [Path(it.rpartition("kept as ")[2]).read_text() for it in result.notes]
    assert (result.outcome, moved) == ("complete", ["my plan.md", "my result.md"])
    assert (folder / "result.json").read_text() == "my result.json"
    assert (folder / "result.md").read_text() == "Done.\n"


def test_every_name_that_a_run_writes_is_reserved():
    step = {"prompt": "x", "review": {"checks": [{"run": "grep -q Good"}]}}
    folder = run({"steps": {"a": step}}, {"a": ["Bad.", "Good."]}).folder
    assert {"drafts", "result.md"} <= {it.name for it in folder.iterdir()} <= RESERVED


@pytest.mark.parametrize(
    "name", ["drafts/post.md", "Transcripts/x", "result.md", "a.XLS", "a.doc", "a.pdf", "a.png"]
)
def test_a_name_that_cannot_be_saved_costs_nothing(name):
    half = name.replace("post", "{{ n }}").replace("a.", "{{ n }}.")
    for written in (name, half):
        with pytest.raises(tallyrun.UsageError, match=r"writes its own|cannot write"):
            run({"inputs": {"n": {}}, "steps": {"a": {"prompt": "x", "save": written}}})
    step = {"prompt": "x", "save": "{{ n }}"}
    result = run({"inputs": {"n": {}}, "steps": {"a": step}}, {"a": "Text."}, {"n": name})
    assert (result.outcome, calls(result)) == ("failed", [])


def test_names_that_clash_fail_before_their_step_pays():
    step = {"for_each": ["a", "a", "a/b", "c/d", "c"], "prompt": "x", "save": "{{ item }}"}
    result = run({"steps": {"each": step}}, {"each[*]": {"$answer": "Text.", "$seconds": 0.1}})
    assert sorted(it.path for it in calls(result)) == ["each[0]", "each[3]"]


def test_a_stored_run_with_such_a_name_still_opens():
    snapshot = projects.load(write("flow.yaml", ASK)).snapshot
    snapshot["files"] = {k: v.replace("plan.md", "a.pdf") for k, v in snapshot["files"].items()}
    assert restore(snapshot, library.FUNCTIONS).steps["a"].save.render({}) == "saved/a.pdf.txt"


def test_csv_is_csv_that_excel_reads_as_utf8_and_does_not_run():
    value = [{"이름": "부산, 항", "n": -5}, {"이름": "=1+1", "tags": ["a"], "n": None}]
    folder = run({"steps": {"a": {"value": value, "save": "labelled.csv"}}}).folder
    content = (folder / "labelled.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    assert rows(content) == [["이름", "n", "tags"], ["부산, 항", "-5", ""], ["'=1+1", "", '["a"]']]


@pytest.mark.parametrize(
    "value",
    [
        {"rows": [{"a": "@x", "b": 2}]},
        {"a": "@x", "b": 2},
        [["a", "b"], ["@x", 2]],
        [[{"a": "@x", "b": 2}], []],
        "| a | b |\n|---|--:|\n| @x | **2** |",
        "```csv\na,b\n@x,2\n```",
        '[{"a": "@x", "b": 2}]',
    ],
)
def test_every_shape_of_rows_gives_the_same_table(value):
    assert rows(encode("a.csv", value)) == [["a", "b"], ["'@x", "2"]]


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), min_size=1))
def test_any_text_stays_one_cell_and_no_formula(texts):
    (_, *found) = rows(encode("a.tsv", [{"n": 1, "text": it} for it in texts]), "\t")
    for text, (_, cell) in zip(texts, found, strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(("=", "@"))


def test_data_files_hold_what_their_name_says():
    assert json.loads(encode("a.json", "Plain words.")) == "Plain words."
    assert json.loads(encode("a.json", '```json\n{"a": 1}\n```')) == {"a": 1}
    assert encode("a.jsonl", [{"a": 1}, 2]) == b'{"a": 1}\n2\n'
    assert YAML().load(encode("a.yaml", {"a": ["한", "1"]})) == {"a": ["한", "1"]}
    each = {"for_each": [1, 2], "value": "n{{ item }}"}
    folder = run({"steps": {"a": each, "b": {"value": "{{ a }}", "save": "a.json"}}}).folder
    assert json.loads((folder / "a.json").read_text()) == ["n1", "n2"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("a.csv", "Here you are:\na,b\n1,2"),
        ("a.csv", "| a | b |\n|---|---|\n| 1 | 2 |\n\nI hope that this helps."),
        ("a.xlsx", "Here you are:\na,b\n1,2"),
        ("a.xlsx", [{"a": "x" * 40_000}]),
        ("a.json", '{"a": '),
        ("a.yaml", "a: [b"),
        ("a.toml", {"a": 1}),
        ("a.svg", "A circle."),
    ],
)
def test_a_value_that_does_not_fit_fails_the_step(name, value):
    result = run({"steps": {"a": {"value": value, "save": name}}})
    assert (result.outcome, (result.folder / name).exists()) == ("failed", False)
    assert f"Cannot save to '{name}'" in result.notes[0]
