"""`unseen` and `mark_seen`."""

import pytest
from support.pipelines import run, write

import tallyrun

FLOW = """
    inputs: {items: {type: array}, key: {type: array, default: [id]}, topic: {default: a}}
    steps:
      new:
        call: unseen
        with: &given {items: "{{ items }}", topic: "{{ topic }}", key: "{{ key }}"}
      mark: {call: mark_seen, with: *given, after: new}
      again: {call: unseen, with: *given, after: mark}
"""


def new(items, **inputs):
    return run(FLOW, inputs={"items": items, **inputs}).result


def test_an_item_is_new_only_to_the_run_that_marked_it():
    many = [{"id": n} for n in range(1200)]
    assert new([*many, many[0]]) == many
    assert new([{"id": "7", "state": "closed"}, {"id": "x"}, *many[8:]]) == [{"id": "x"}]
    assert new(many[:1], topic="b") == many[:1]


def test_with_no_key_the_whole_item_counts():
    new(["a", {"b": 1, "c": 2}], key=[])
    assert new(["a", "A", {"c": 2, "b": 1}, {"b": 2}], key=[]) == ["A", {"b": 2}]


def test_a_scripted_trial_hides_nothing_from_a_real_run():
    items = [{"id": 1}]
    run(FLOW, inputs={"items": items}, for_real=False)
    real = [tallyrun.run(write("flow.yaml", FLOW), {"items": items}).result for _ in range(2)]
    assert real == [items, []]


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ([{"ID": 1}], "Item 1 has no field 'id'. Did you mean 'ID'?"),
        ([{"id": 1}, {"id": ""}], "Item 2 has an empty 'id'"),
        ([{"id": 1, "a": 1}, {"id": 1, "a": 2}], "Two different items have the key 1."),
        (["a"], "must be mappings"),
    ],
)
def test_a_key_that_would_hide_an_item_fails_the_step(items, said):
    result = run(FLOW, inputs={"items": items})
    assert result.outcome == "failed" and said in result.notes[0]
