"""Rework as edits."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.messages_api import MessagesApi
from support.pipelines import calls, resume, run, write

import tallyrun
from tallyrun.engine.calls import edits
from tallyrun.runtimes.protocol import Answer, Request

BODY = "".join(f"Line {n} of the guide says something.\n" for n in range(80))
WRONG, RIGHT = (f"{BODY}High tide is at {when}." for when in ("dusk", "noon"))
CHECK = "review: {checks: [{run: 'grep -q noon || { echo Say noon.; exit 1; }'}], rework: 1}"
TEXT = f"steps: {{a: {{prompt: Write., {CHECK}}}}}"
OBJECT = f"steps: {{a: {{prompt: Write., output: {{body: string, n: integer}}, {CHECK}}}}}"
FIRST = {"body": WRONG, "n": 1}


def edit(old, new):
    return f"<edit><old>{old}</old><new>{new}</new></edit>"


def changes(old, new):
    return {"edits": [{"old": old, "new": new}]}


def on_mock(monkeypatch, pipeline, replies, runtime="api"):
    with MessagesApi(replies) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        return tallyrun.run(write("flow.yaml", pipeline), runtime=runtime), api.requests


def test_edits_are_applied_and_all_that_is_kept_is_the_whole_draft():
    sent = f"Mended:\n{edit('dusk', 'midday')}\n{edit('midday', 'noon')}"
    result = run(TEXT, {"a": [WRONG, sent]})
    assert (result.outcome, result.result) == ("complete", RIGHT)
    assert (result.folder / "drafts/a/round2.md").read_text() == RIGHT + "\n"
    assert calls(result)[1].answer["text"] == RIGHT  # which reports and scripts are made from
    assert sent in (result.folder / "transcripts/a.round2.md").read_text()


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (changes("dusk", "noon"), {"body": RIGHT, "n": 1}),
        (changes("dusk", "noon") | {"n": 2}, {"body": RIGHT, "n": 2}),
        (changes('dusk.", "n": 1', 'noon.", "n": 3'), {"body": RIGHT, "n": 3}),
        ({"body": "At noon."}, {"body": "At noon.", "n": 1}),
        ({"body": "At noon.", "n": 2, "edits": []}, {"body": "At noon.", "n": 2}),
    ],
)
def test_an_object_takes_edits_new_fields_or_both(second, expected):
    result = run(OBJECT, {"a": [FIRST, second]})
    assert (result.outcome, result.result) == ("complete", expected)
    assert len(calls(result)) == 2


@pytest.mark.parametrize("second", [RIGHT, "At noon."], ids=["long", "short"])
def test_a_whole_new_text_is_accepted(second):
    assert run(TEXT, {"a": [WRONG, second]}).result == second


def test_the_edited_draft_is_checked_again_and_a_resume_goes_on_from_it():
    answers = {"a": [FIRST, changes("dusk", "dawn"), changes('"n": 1', '"n": "noon"'), FIRST]}
    assert run(OBJECT, answers).outcome == "failed"
    last = calls(resume())[-1].prompt
    assert "is at dawn" in last and "'noon' is not of type 'integer'" in last


@pytest.mark.parametrize(
    ("first", "second", "told"),
    [
        (WRONG, edit("dawn", "noon"), '"dawn" is not in the draft'),
        (WRONG, edit("guide", "noon"), "more than once"),
        (WRONG, edit("", "noon"), "more than once"),
        (WRONG, edit("dusk", "dusk"), "changes nothing"),
        (WRONG, edit("dusk", "noon") + "<edit><old>Line 7 ", "not closed"),
        (WRONG, "<edit><old>dusk</old><new>x</new>" + edit("High", "noon"), "Edit 1 is not one"),
        (WRONG, edit("dusk", "noon") + BODY, "outside its edits"),
        (WRONG, {"$answer": edit("dusk", "noon"), "$cut_off": True}, "cut off"),
        (FIRST, changes('"n": 1', '"n": noon'), "not valid JSON"),
        (FIRST, changes('"n": 1', '"n": 1, "body": "noon"'), "same field twice"),
        (FIRST, {"edits": ["noon"]}, "wrong shape"),
    ],
    ids=range(11),
)
def test_edits_that_do_not_apply_are_sent_back_and_never_handed_on(first, second, told):
    result = run(TEXT if first is WRONG else OBJECT, {"a": [first, second]})
    assert result.outcome == "failed"
    assert told in calls(result)[2].prompt
    assert [path.stem for path in (result.folder / "drafts/a").glob("*")] in ([], ["round1"])


@pytest.mark.parametrize(
    ("pipeline", "replies"),
    [
        (TEXT, [WRONG, "-High tide is at dusk.\n+High tide is at noon.", RIGHT]),
        (OBJECT, [FIRST, {"edits": []}, {"body": RIGHT, "n": 1}]),
    ],
    ids=["text", "object"],
)
def test_a_misfit_costs_no_round(monkeypatch, pipeline, replies):
    result, requests = on_mock(monkeypatch, pipeline, replies)
    assert (result.outcome, result.result) == ("complete", replies[-1])
    assert "could not be used" in requests[2].prompt and "`old`" not in requests[2].prompt


@pytest.mark.parametrize("runtime", ["api", "claude"])
def test_the_schema_that_a_provider_enforces_has_room_for_edits(monkeypatch, runtime):
    result, requests = on_mock(monkeypatch, OBJECT, [FIRST, changes("dusk", "noon")], runtime)
    assert result.result == {"body": RIGHT, "n": 1}
    assert [set(it.schema["properties"]) - set(FIRST) for it in requests] == [set(), {"edits"}]
    assert not requests[1].schema.get("required")


def test_a_model_that_costs_nothing_is_offered_no_edits(monkeypatch):
    monkeypatch.setenv("TALLYRUN_API__FREE", "true")
    result, requests = on_mock(monkeypatch, TEXT, [WRONG, RIGHT])
    assert result.result == RIGHT and "<edit>" not in requests[1].prompt


def test_a_draft_about_edits_is_never_taken_for_them():
    second = f"{RIGHT} {edit('Line 1 ', 'x')}"
    assert run(TEXT, {"a": [f"{WRONG} {edit('a', 'b')}", second]}).result == second


def edited(draft, sent):
    request = Request("a", 2, "a", "", "", None, Path(), draft=draft)
    return edits.whole(Answer(sent), request, invited=True).text


DRAFT = "It’s “high”\r\ntide & wind.\n\n    if late:\n        wait()\n- one\n- two\n"


@pytest.mark.parametrize(
    ("sent", "old", "new"),
    [
        (edit('It\'s "high"', 'It\'s "low"'), "high”", "low”"),
        (edit("tide &amp; wind", "tide &amp; &lt;rain&gt;"), "wind", "<rain>"),
        (edit("“high” tide &", "“high” tide or"), "&", "or"),
        (
            "<edit>\n  <old>\n    wind\n  </old>\n  <new>\n    rain\n  </new>\n</edit>",
            "wind",
            "rain",
        ),
        (edit("wind", "\n    rain\n  "), "wind", "rain"),
        (edit("\n  - one\n  - two\n  ", "\n  - one\n  - 1.5\n  - two\n  "), "one", "one\n- 1.5"),
        (
            edit(
                "\n      if late:\n          wait()\n",
                "\n      if late:\n          go()\n      end()\n",
            ),
            "wait()",
            "go()\n    end()",
        ),
        (edit("\n        wait()\n", "\n    wait()\n"), "        wait", "    wait"),
    ],
    ids=range(8),
)
def test_an_edit_applies_wherever_its_place_is_clear(sent, old, new):
    assert edited(DRAFT, sent) == DRAFT.replace(old, new)


def test_a_loose_quotation_that_fits_twice_is_refused():
    with pytest.raises(edits.EditError, match="more than once"):
        edited("a\nb, a  b", edit("a b", "c"))


@pytest.mark.parametrize("runtime", ["api", "claude"])
def test_edits_to_an_object_apply_to_its_text(monkeypatch, runtime):
    first = {"body": WRONG + ' Say "when".\nEnd.', "n": 1}
    pairs = [("dusk", '"noon"\n'), ('"when"', "C:\\new"), (".\\nEnd", '.\\n\\"Fin\\"')]
    second = {"edits": [{"old": old, "new": new} for old, new in pairs]}
    result, requests = on_mock(monkeypatch, OBJECT, [first, second], runtime)
    assert result.result["body"] == f'{BODY}High tide is at "noon"\n. Say C:\\new.\n"Fin".'
    assert len(requests) == 2


@pytest.mark.parametrize(
    ("short", "whole"),
    [
        (BODY[: len(BODY) // 3] + "Noon.", True),
        ("In brief: lines 3, 9, 25, 31, 44, 52, 70 and 77 matter, and high tide is at noon.", True),
        ("Line 41 of the guide says more.\nLine 42 too.\nLine 43 as well.", False),
        (BODY[:200] + "\n[the rest is unchanged]", False),
        ('Change "Line 3, 9, 25, 31" to "Row", and "44, 52, 70, 77" to "noon".', False),
    ],
    ids=range(5),
)
def test_a_draft_may_be_cut_to_under_half_but_a_part_never_replaces_it(short, whole):
    with nullcontext() if whole else pytest.raises(edits.EditError):
        assert edited(WRONG, short) == short


@given(st.text(), st.text(), st.text())
def test_an_edit_changes_its_passage_and_nothing_else(before, new, after):
    draft = json.dumps({"body": f"{before}PASSAGE{after}"}, ensure_ascii=False)
    request = Request("a", 2, "a", "", "", None, Path(), schema={"properties": {}}, draft=draft)
    answer = Answer("", changes("PASSAGE", new))
    assert edits.whole(answer, request, invited=True).data == {"body": before + new + after}
