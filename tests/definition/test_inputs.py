import pytest

from tallyrun.definition.inputs import bind_inputs
from tallyrun.errors import UsageError

DEFAULTS = {"days": 2, "rate": 0.5, "dry": False, "towns": [], "note": None, "tag": "1.10"}


@pytest.fixture
def pipeline(load):
    return load("""
        inputs:
          topic: {description: What about}
          days: {default: 2}
          rate: {default: 0.5}
          dry: {default: false}
          towns: {default: []}
          note: {default: null}
          tag: {type: text, default: 1.10}
        steps: {a: {value: 1}}
    """).pipeline


def test_defaults(pipeline):
    assert bind_inputs(pipeline, {"topic": "007"}) == {"topic": "007", **DEFAULTS}


def test_text_becomes_the_declared_type(pipeline):
    given = {"topic": "", "days": "3\n", "rate": "2", "dry": "Yes", "towns": '["Ayr"]'}
    expected = {"topic": "", "days": 3, "rate": 2, "dry": True, "towns": ["Ayr"]}
    assert bind_inputs(pipeline, given) == DEFAULTS | expected


def test_every_mistake_at_once(pipeline):
    given = {"topik": "x", "days": True, "rate": "nan", "dry": "maybe", "towns": "Ayr", "note": []}
    with pytest.raises(UsageError) as caught:
        bind_inputs(pipeline, given)
    lines = str(caught.value).splitlines()
    assert "Did you mean 'topic'?" in lines[0]
    assert [line.split("'")[1] for line in lines[1:]] == ["topic", *list(given)[1:]]
