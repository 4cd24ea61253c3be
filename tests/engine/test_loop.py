"""Produce, check, rework."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import calls, outcomes, resume, run, write

from tallyrun.engine.agent.answers import count_words
from tallyrun.engine.json_values import find_json
from tallyrun.notes import FailedReview

PANEL = """
    steps:
      draft:
        prompt: Write.
        review:
          panel: [{name: a, prompt: Facts.}, {name: b, prompt: Style.}]
          chair: {name: chair, prompt: Merge.}
          pass: 80
          floor: 70
          rework: 2
      last: {value: ["{{ draft }}", "{{ steps.draft.score }}"]}
"""


def scores(*rounds):
    answers = {"draft": [f"Draft {n}." for n in range(1, len(rounds) + 1)]}
    for n, pair in enumerate(rounds, 1):
        for name, score in zip("ab", pair, strict=True):
            verdict = {"score": score, "feedback": f"{name} says {score}"}
            answers[f"draft/round{n}/{name}"] = verdict if isinstance(score, int) else score
    return answers | ({"draft/*/chair": "Merged."} if len(rounds) > 1 else {})


@pytest.mark.parametrize(
    ("first", "told"),
    [
        ("", "was empty"),
        (" \n", "was empty"),
        ({"$answer": "A whole sentence.", "$cut_off": True}, "cut off"),
        ("one two three four five six seven eight nine ten eleven twelve.", "12 words"),
    ],
)
def test_a_broken_answer_is_reworked_and_never_handed_on(first, told):
    pipeline = "steps: {a: {prompt: Write., limits: {words: 11}}, b: {value: '{{ a }}'}}"
    result = run(pipeline, {"a": [first, "Whole."]})
    assert (result.outcome, result.result) == ("complete", "Whole.")
    assert told in calls(result)[1].prompt
    always = run(pipeline, {"a": first})
    assert outcomes(always) == {"a": "failed", "b": "blocked"}
    assert len(calls(always)) == 3


@pytest.mark.parametrize(
    "text", ['Here:\n```json\n{"n": 1}\n```\nDone {sic}.', '```\r\n{"n": 1}\r\n```', 'So {"n": 1}.']
)
def test_json_in_a_fence_is_extracted_without_another_call(text):
    result = run("steps: {a: {prompt: x, output: {n: integer}}}", {"a": [text]})
    assert result.result == {"n": 1}


def test_an_answer_of_the_wrong_shape_is_reworked_one_tier_up():
    answers = {"a": ["No JSON.", '```json\n{"n": "one"}\n```', {"n": 1}]}
    result = run("steps: {a: {prompt: x, tools: [Read], output: {n: integer}}}", answers)
    assert result.result == {"n": 1}
    first, second, third = calls(result)
    assert "$.n: 'one' is not of type 'integer'" in third.prompt
    assert (first.model, second.model, third.model) == ("haiku", "sonnet", "sonnet")
    assert "exploring" in first.why
    assert "one tier up" in second.why


def test_a_named_model_is_never_swapped():
    result = run("steps: {a: {prompt: x, model: haiku}}", {"a": ["", "ok"]})
    assert [call.model for call in calls(result)] == ["haiku", "haiku"]


def test_only_failing_checks_give_feedback_and_the_panel_waits_for_them():
    write("code.py", "def has(draft, word): return None if word in draft else f'Say {word}.'")
    result = run(
        """
        steps:
          a:
            prompt: x
            review:
              checks:
                - {call: "code.py:has", with: {word: tide}}
                - {call: "code.py:has", with: {word: noon}}
                - {run: "grep -q boat || { echo no boat; exit 1; }"}
              panel: [{name: judge, prompt: x}]
        """,
        {"a": ["tide", "tide noon boat"], "a/round2/judge": {"score": 80, "feedback": ""}},
    )
    assert result.outcome == "complete"
    feedback = calls(result, "a")[1].prompt
    assert "Say noon." in feedback
    assert "no boat" in feedback
    assert "Say tide." not in feedback


def test_a_check_that_cannot_run_pays_for_no_rework():
    result = run("steps: {a: {prompt: x, review: {checks: [{run: no-such-program}]}}}", {"a": "ok"})
    assert "Its check could not run" in result.notes[0]
    assert len(calls(result)) == 1


def test_a_step_that_fails_its_checks_keeps_its_draft_and_resumes_from_it():
    pipeline = "steps: {a: {prompt: x, review: {checks: [{run: test -e up}], rework: 1}}}"
    failed = run(pipeline, {"a": ["first", "second", "third", "fourth"]})
    assert (failed.outcome, failed.result) == ("failed", None)
    assert (failed.folder / "drafts/a/round2.md").read_text() == "second\n"
    assert [call.round for call in calls(resume())] == [1, 2, 3, 4]
    write("up", "")
    mended = resume()
    assert (mended.outcome, mended.result, len(calls(mended))) == ("complete", "fourth", 4)


def test_one_score_under_the_floor_sends_a_draft_back_whatever_the_mean():
    result = run(PANEL, scores((100, 65), (80, 81)))
    assert (result.outcome, result.result) == ("complete", ["Draft 2.", 80.5])
    chair = calls(result, "draft/round1/chair")[0].prompt
    assert "b says 65" in chair
    assert "a says" not in chair
    assert "Merged." in calls(result, "draft")[1].prompt
    assert "Write." in calls(result, "draft/round1/a")[0].prompt
    assert "Draft 1." in calls(result, "draft/round1/a")[0].prompt


def test_after_the_last_rework_the_best_draft_is_kept_and_the_run_degraded():
    result = run(PANEL, scores((99, 60), (75, 75), (71, 72)))
    assert (result.outcome, result.result) == ("degraded", ["Draft 2.", 75])
    assert result.typed_notes == [FailedReview("draft", "the mean score is 75, under 80")]
    assert len(list((result.folder / "drafts/draft").iterdir())) == 3
    assert "| 2 | 75 | 75 | 75 | kept |" in (result.folder / "pipeline_log.md").read_text()


def test_a_missing_verdict_never_passes_and_resume_asks_only_for_it():
    result = run(PANEL, scores((100, {"$error": "Broken."})))
    assert result.outcome == "degraded"
    assert "b gave no verdict" in result.notes[0]
    mended = resume(scores((100, 90)))
    assert (mended.outcome, mended.result) == ("complete", ["Draft 1.", 95])
    assert len(calls(mended)) == 4


def test_a_quota_pause_in_a_review_is_neither_pass_nor_fail(monkeypatch):
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", "1")
    result = run(PANEL, scores(({"$pause": "quota"}, 90)))
    assert (result.outcome, result.reason, result.exit_code) == ("paused", "quota", 4)
    assert set(outcomes(result).values()) == {"paused"}
    assert [call.path for call in calls(result)] == ["draft", "draft/round1/a"]
    resumed = resume(scores((90, 90)), wait=True)
    assert (resumed.outcome, len(calls(resumed, "draft"))) == ("complete", 1)


def test_a_rework_that_fails_leaves_the_draft_that_was_paid_for():
    answers = scores((75, 75)) | {
        "draft": ["Draft 1.", {"$error": "Broken."}],
        "draft/*/chair": "x",
    }
    result = run(PANEL, answers)
    assert (result.outcome, result.result) == ("degraded", ["Draft 1.", 75])


@pytest.mark.parametrize(
    "text",
    [
        "Clone the repository. Then run npm install",
        "What dreams are made of",
        "Der neue Kurs fängt morgen an",
        "수출이 늘었다. 반도체 중심의 성장세 지속 전망",
    ],
)
def test_grammar_does_not_decide_whether_an_answer_is_whole(text):
    result = run("steps: {a: {prompt: x}}", {"a": [text]})
    assert (result.outcome, result.result) == ("complete", text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- one, two\n## three", 3),
        ("오늘 날씨가 좋습니다", 3),
        ("今天天气很好", 3),
        ("AIを学びます", 4),
    ],
)
def test_words_are_counted_sensibly_in_any_script(text, words):
    assert count_words(text) == words


@given(st.text())
def test_json_is_found_before_any_text(text):
    prose = text.replace("`", "")
    assert find_json(f"```json\n[1]\n```\n{prose}") == [1]


def test_a_prompt_that_comes_out_empty_is_never_sent():
    result = run("steps: {a: {value: 1, when: false}, b: {prompt: ' {{ a }} '}}", {"b": "Hello."})
    assert (result.outcome, calls(result)) == ("failed", [])
    assert "prompt came out empty" in result.steps[-1].error
