import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.templates.template import Template
from tallyrun.definition.templates.text import Sections, as_text

SECTIONS = "## tides\n\nTwice a day.\n\n## winds\n\nFrom the west."
SCOPE = {
    "plan": {"items": ["a", "b"], "title": "조수", "count": 2, "ok": True},
    "notes": Sections(["Twice a day.", "From the west."], ["tides", "winds"]),
    "skipped": None,
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ plan.items }}", ["a", "b"]),
        ("{{ plan.count + 1 }}", 3),
        ("{{ plan.count }}\n", 2),
        ("{{ plan.title }}\n", "조수\n"),
        (" {{ plan.count }}", " 2"),
        ("{{ '12' }}", "12"),
        ("{{ '2028-03-06' | add_days(-7) }}", "2028-02-28"),
        ("{{ plan.items | map('upper') }}", ["A", "B"]),
        ("{{ (range(2), plan.keys() | first) }}", [[0, 1], "items"]),
        ({"a": ["{{ plan.ok }}", 1]}, {"a": [True, 1]}),
        ("= {{ plan }}", '= {"items": ["a", "b"], "title": "조수", "count": 2, "ok": true}'),
        ("{{ '=' ~ plan.items ~ none }}", '=["a", "b"]'),
        ("{{ [plan.items, true] | join('|') }}", '["a", "b"]|true'),
        ("{{ '%s %d' % (plan.items, 2) }}", '["a", "b"] 2'),
        ("{{ '{}'.format(plan.items) }}", '["a", "b"]'),
        ("{{ {'<': plan.title} | tojson }}", '{"<": "조수"}'),
        ("{{ notes }}", ["Twice a day.", "From the west."]),
        ("{{ notes }}.", SECTIONS + "."),
        ("{{ '' ~ notes }}", SECTIONS),
        ("{{ notes | string }}", SECTIONS),
        ("{{ notes | trim | indent(0) }}", SECTIONS),
        ("[{{ skipped }}{{ skipped.a[0].b }}{{ skipped | join }}{{ skipped | upper }}]", "[]"),
        ("[{% for x in skipped.list %}x{% endfor %}]", "[]"),
        ("{{ skipped | length }}", 0),
        ("{{ skipped.a | default('n/a') }}", "n/a"),
        ("{{ plan.other | default('n/a') }}", "n/a"),
        ("{{ plan.other is defined }}", False),
        ("{% for x in plan.items %}{{ loop.index }}/{{ loop.length }} {% endfor %}", "1/2 2/2 "),
        ("{% raw %}{{ kept }}{% endraw %}", "{{ kept }}"),
        ("[{{ 'x' if skipped }}]", "[]"),
        ("{{ 'x' if skipped }}", None),
        ("{% set n = namespace(a=0) %}{% set n.a = plan.count %}{{ n.a }}", "2"),
        ("{% filter upper %}{{ plan.items }}{% endfilter %}", '["A", "B"]'),
    ],
)
def test_renders(source, expected):
    rendered = Template(source).render(SCOPE)
    assert rendered == expected
    assert type(rendered) is type(expected)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ nope }}", "'nope' is not defined"),
        ("{{ [nope] }}", "'nope' is not defined"),
        ("{{ plan.titel }}", "Did you mean 'title'?"),
        ("{{ plan.values }}", "is a function"),
        ("{{ plan.title.__class__ }}", "unsafe"),
        ("{{ plan.items.append(1) }}", "unsafe"),
        ("{{ plan.count / 0 }}", "division by zero"),
        ("{{ plan | lenght }}", "Did you mean 'length'?"),
        ("{{ plan ", "cannot be read"),
        ("{% include 'x' %}", "other files"),
        ("{{ plan.title * 10 ** 10 }}", "characters"),
        ("{{ plan.title | center(10 ** 10) }}", "characters"),
        ("{{ plan.title.zfill(10 ** 10) }}", "characters"),
        ("{{ '%9999999999d' % plan.count }}", "characters"),
        ("{{ ('x' * 99999) | replace('x', 'y' * 99999) }}", "characters"),
        ("{{ range(99999) | join('y' * 99999) }}", "characters"),
        ("{{ 9 ** (9 ** 9) }}", "too large a number"),
        ("{% set a %}{% for i in range(999) %}{{ 'x' * 99999 }}{% endfor %}{% endset %}", "char"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "loop"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        ("{{ " + "(" * 999 + "1" + ")" * 999 + " }}", "too complex"),
    ],
    ids=lambda each: each[:40],
)
def test_refuses(source, words):
    with pytest.raises(DefinitionError) as caught:
        Template(source).render(SCOPE)
    assert words in str(caught.value)


def test_names_leave_out_the_templates_own_variables():
    source = ["{% for x in plan.items %}{{ x }}{{ loop.index }}{% endfor %}", {"k": "{{ a.b }}"}]
    assert Template(source).names == {"plan", "a"}
    assert Template("plain").names == frozenset()


def test_changing_a_rendered_value_changes_nothing_else():
    constant, scope = Template({"rows": [1]}), {"rows": [1]}
    constant.render({})["rows"].append(2)
    Template("{{ rows }}").render(scope).append(2)
    assert constant.render({}) == scope == {"rows": [1]}


def test_headings_are_one_short_line():
    items = [{"url": "u", "title": "Tides"}, {"n": 1, "why": "moon"}, "x" * 500, "a\nb", "", 7]
    headings = [line for line in as_text(Sections([None] * 6, items)).splitlines() if line]
    assert headings == ["## Tides", "## moon", f"## {'x' * 117}...", "## a", "## Item 5", "## 7"]


@given(st.text() | st.sampled_from(["{{ x }}", "a\r\nb\r\n", "$(id) @/etc/passwd {% if %}"]))
def test_inserted_text_is_kept_byte_for_byte(text):
    assert Template("<{{ x }}>\n").render({"x": text}) == f"<{text}>\n"
    assert Template("<{{ x | string }}>\n").render({"x": text}) == f"<{text}>\n"
