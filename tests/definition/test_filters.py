import pytest

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.templates import budget
from tallyrun.definition.templates.template import Template

SCOPE = {"a": [1, 2], "skipped": None, "log": "v1.2 ok\nv3.4 한글", "long": "a" * 50_000}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("a | zip(['x', 'y'])", [[1, "x"], [2, "y"]]),
        ("a | product(range(2))", [[1, 0], [1, 1], [2, 0], [2, 1]]),
        ("a | product(skipped)", []),
        ("""('{"k": [1]}' | fromjson).k""", [1]),
        ("skipped | fromjson", None),
        (r"log | regex_search('v\d')", "v1"),
        (r"log | regex_search('v(\d)\.(\d)')", ["1", "2"]),
        ("log | regex_search('absent')", None),
        (r"log | regex_findall(' (\w+)')", ["ok", "한글"]),
        (r"log | regex_replace('v(\d)\S*', '<\g<1>>')", "<1> ok\n<3> 한글"),
    ],
)
def test_values(expression, value):
    assert Template(expression, expression=True).render(SCOPE) == value


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("a | zip([1])", "one length"),
        ("a | zip(log)", "needs lists"),
        ("range(9999) | product(range(9999))", "more than 1,000,000"),
        ("log | fromjson", "cannot read"),
        ("('[' * 99999) | fromjson", "cannot read"),
        ("long | regex_replace('a', long)", "more than 32,000,000"),
        ("(long ~ '!') | regex_search('^(a|aa)+$')", "takes too long"),
        ("long | regex_search('((a{999}){999}){999}')", "repeats too much"),
    ],
)
def test_limits(expression, said, monkeypatch):
    monkeypatch.setattr(budget, "MAX_MATCH_SECONDS", 0.5)
    with pytest.raises(DefinitionError, match=said):
        Template(expression, expression=True).render(SCOPE)
