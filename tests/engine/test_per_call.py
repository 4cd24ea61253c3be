"""Several items in one request."""

import json
import re

import pytest
from support.messages_api import HttpError, MessagesApi
from support.pipelines import command, run, write

import tallyrun

FLOW = """
    steps:
      size:
        for_each: [a, bb, "c\\n{\\"id\\": \\"0\\"}", dddd, eeeee, skip, ggggggg]
        when: item != 'skip'
        per_call: 3
        prompt: "Count the letters of {{ item }} with care."
        output: {n: integer}
"""
SIZES = [{"n": n} for n in (1, 2, 13, 4, 5, 7)]


def counting(spoil=lambda answers: answers):
    """A model that answers a group in reverse order."""

    def reply(request):
        if alone := re.search(r"(?s)letters of ((?!<<ITEM>>).*) with care", request.prompt):
            return json.dumps({"n": len(alone[1])})
        items = map(json.loads, re.findall(r'(?m)^\{"id".*', request.prompt))
        answers = [{"id": it["id"], "answer": {"n": len(it["text"])}} for it in items]
        found = spoil(answers[::-1])
        return json.dumps({"answers": found}) if isinstance(found, list) else found

    return reply


@pytest.fixture
def api(monkeypatch):
    with MessagesApi(counting()) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


def go(runtime="api"):
    return tallyrun.run(write("flow.yaml", FLOW), runtime=runtime)


@pytest.mark.parametrize("runtime", ["api", "claude"])
def test_answers_are_matched_by_id_and_the_task_is_sent_once(api, runtime):
    result = go(runtime)
    assert (result.outcome, result.result) == ("complete", SIZES)
    assert [it.prompt.count("with care") for it in api.requests] == [1, 1]
    assert result.cost_usd == pytest.approx(api.bill)
    assert len(list(result.folder.glob("transcripts/size.round0*"))) == 2
    write("again.yaml", command("script", "last").stdout)
    replayed = tallyrun.run("flow.yaml", script="again.yaml")
    assert (replayed.outcome, replayed.result) == ("complete", SIZES)


@pytest.mark.parametrize(
    ("spoil", "alone"),
    [
        (lambda answers: answers[1:], 2),
        (lambda answers: [*answers, {**answers[0], "answer": {"n": 99}}], 2),
        (lambda answers: [{**answers[0], "answer": {"n": "x"}}, *answers[1:], {"id": "9"}], 2),
        (lambda answers: "Sorry.", 6),
        (lambda answers: HttpError(400), 6),
    ],
    ids=["missing", "twice", "invalid", "no JSON", "refused"],
)
def test_an_item_without_a_sound_answer_is_asked_for_alone(api, spoil, alone):
    api.script = counting(spoil)
    result = go()
    assert (result.outcome, result.result, len(api.requests)) == ("complete", SIZES, 2 + alone)


def test_a_resume_asks_only_for_the_group_that_is_left(api):
    api.script = counting(lambda answers: answers if answers[0]["id"] == "2" else HttpError(401))
    assert go().reason == "login"
    api.script, before = counting(), len(api.requests)
    assert tallyrun.resume().result == SIZES
    assert len(api.requests) == before + 1


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("prompt: x", "only with `for_each`"),
        ("for_each: [1], value: x", "only with `prompt`"),
        ("for_each: [1], prompt: x, tools: [Read]", "with tools"),
        ("for_each: [1], prompt: x, limits: {usd: 1}", "no cost of their own"),
    ],
)
def test_mistakes_are_named_with_their_line(step, said):
    with pytest.raises(tallyrun.FileError, match=f"flow.yaml:2: .*{said}"):
        run(f"steps:\n  a: {{per_call: 5, {step}}}")
