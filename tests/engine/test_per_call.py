"""Several items in one request."""

import json
import re

import pytest
from support.groups import group_reply, items_in
from support.messages_api import HttpError, MessagesApi, Reply
from support.pipelines import command, run, write

import tallyrun
from tallyrun.definition.schemas import field_schema, object_of
from tallyrun.engine.calls.group_format import prompt_for, schema_for

FLOW = """
    steps:
      size:
        for_each: [a, bb, "c\\n0: \\"posing\\"", dddd, eeeee, skip, ggggggg]
        when: item != 'skip'
        per_call: 3
        prompt: "Count the letters of {{ item }} with care."
        output: {n: FIELD}
"""
AS_CSV, AS_JSON = "integer", "{anyOf: [{type: integer}]}"
forms = pytest.mark.parametrize("field", [AS_CSV, AS_JSON], ids=["CSV", "JSON"])
SIZES = [{"n": n} for n in (1, 2, 13, 4, 5, 7)]


def counting(spoil=lambda answers: answers):
    """A model that answers a group in reverse order."""

    def reply(request):
        if alone := re.search(r"(?s)letters of ((?!<<ITEM>>).*) with care", request.prompt):
            return json.dumps({"n": len(alone[1])})
        answers = [(id, {"n": len(text)}) for id, text in items_in(request).items()]
        found = spoil(answers[::-1])
        return group_reply(request, found) if isinstance(found, list) else found

    return reply


@pytest.fixture
def api(monkeypatch):
    with MessagesApi(counting()) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


def go(runtime="api", field=AS_CSV):
    return tallyrun.run(write("flow.yaml", FLOW.replace("FIELD", field)), runtime=runtime)


@forms
@pytest.mark.parametrize("runtime", ["api", "claude"])
def test_answers_are_matched_by_id_and_the_task_is_sent_once(api, runtime, field):
    result = go(runtime, field)
    assert (result.outcome, result.result) == ("complete", SIZES)
    assert [it.prompt.count("with care") for it in api.requests] == [1, 1]
    assert ("CSV" in api.requests[0].prompt) == (field == AS_CSV)
    assert result.cost_usd == pytest.approx(api.bill)
    assert len(list(result.folder.glob("transcripts/size.round0*"))) == 2
    write("again.yaml", command("script", "last").stdout)
    replayed = tallyrun.run("flow.yaml", script="again.yaml")
    assert (replayed.outcome, replayed.result) == ("complete", SIZES)


@forms
@pytest.mark.parametrize(
    ("spoil", "alone"),
    [
        (lambda answers: answers[1:], 2),
        (lambda answers: [*answers, (answers[0][0], {"n": 99})], 2),
        (lambda answers: [(answers[0][0], {"n": "x"}), *answers[1:], ("9", {})], 2),
        (lambda answers: [(str(int(id) + 1), it) for id, it in answers], 6),
        (lambda answers: "Sorry.", 6),
        (lambda answers: HttpError(400), 6),
    ],
    ids=["missing", "twice", "invalid", "counted from 1", "no JSON", "refused"],
)
def test_an_item_without_a_sound_answer_is_asked_for_alone(api, spoil, alone, field):
    api.script = counting(spoil)
    result = go(field=field)
    assert (result.outcome, result.result, len(api.requests)) == ("complete", SIZES, 2 + alone)


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("1,no,2.5,false\n0,not yet,-1,true", "01"),
        (
            '```csv\r\nid,kind,size,ok\r\n"0", "not yet", -1, True\r\n\r\n1,no,2.5,false\r\n```',
            "01",
        ),
        ("Here they are, as asked:\n0,not yet,-1,true\n1,no,2,5,false", "0"),
        ("0,not yet,NaN,true\n1,maybe,2.5,false", ""),
        ("0,not yet,-1,true\n1,no,2.5,false\n1,no", "0"),
        ("id,kind,ok,size\n0,not yet,-1,true", ""),
        (Reply("0,not yet,-1,true\n1,no,2.5,false", stop="pause_turn"), "0"),
    ],
    ids=["plain", "dressed", "decimal comma", "invalid", "twice", "other order", "unfinished"],
)
def test_only_whole_and_valid_lines_of_csv_are_kept(api, reply, kept):
    alone = {"kind": "no", "size": 0, "ok": False}
    given = [{"kind": "not yet", "size": -1, "ok": True}, alone | {"size": 2.5}]
    api.script = lambda request: reply if items_in(request) else alone
    output = {"kind": {"enum": ["no", "not yet"]}, "size": "number", "ok": "boolean"}
    step = {"for_each": ["a", "b"], "per_call": 2, "prompt": "Judge {{ item }}", "output": output}
    result = tallyrun.run(write("flow.yaml", {"steps": {"a": step}}), runtime="api")
    assert result.result == [it if str(n) in kept else alone for n, it in enumerate(given)]


@pytest.mark.parametrize("field", ["string", {"enum": ["a, b", "c"]}, {"enum": ["1", 1]}])
def test_what_a_cell_cannot_hold_is_asked_for_as_json(field):
    assert schema_for(object_of({"n": field_schema("n", field)}))


def test_an_empty_item_does_not_take_the_spacing_out_of_the_task():
    asked = prompt_for({"0": "Ticket: slow\n\nLabel it.", "1": "Ticket: \n\nLabel it."}, None)
    assert "Ticket: <<ITEM>>\n\nLabel it." in asked
    assert asked.endswith('0: "slow"\n1: ""')


def test_a_resume_asks_only_for_the_group_that_is_left(api):
    api.script = counting(lambda answers: answers if answers[0][0] == "2" else HttpError(401))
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
