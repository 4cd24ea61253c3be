"""`load` finds totals by arithmetic, and names every row that it leaves out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import run, write

from tallyrun.library.load import odd_rows


def load(lines, **more):
    write("a.csv", lines.replace("|", "\n"))
    return run({"steps": {"rows": {"call": "load", "with": {"path": "a.csv", **more}}}})


@pytest.mark.parametrize(
    "rows",
    [
        "가;2;1,200원|나;5;3,400원|총합계;7;4,600원",
        "A;2;¥1,200|B;5;¥900|総計;;¥2,100",
        "A;2;1.200,50 €|B;5;-200,25 €|Gesamtergebnis;7;1.000,25 €",
        "A;2;$10.33|B;5;($0.33)|Yhteensä;7;$10.01|Exported today;;",
    ],
)
def test_a_last_row_that_adds_up_is_pointed_out_in_any_language(rows):
    assert "a.csv:4: This looks like a row of totals" in load(f"who;n;sum|{rows}").notes[0]
    dropped = load(f"who;n;sum|{rows}", odd_rows="drop")
    label = rows.split("|")[2].partition(";")[0]
    assert label not in [it["who"] for it in dropped.result]
    assert dropped.notes[0].startswith(f"Left out of a.csv: line 4 ({label}, ")


def test_subtotals_are_found_and_named_too():
    lines = "who,city,sum|A,x,2|B,y,5|小計,,7|C,z,4|D,w,6|小計,,10|総計,,17"
    result = load(lines, odd_rows="drop")
    assert [it["who"] for it in result.result] == list("ABCD")
    assert all(f"line {n} " in result.notes[0] for n in (4, 7, 8))


def test_a_customer_named_total_is_kept():
    result = load("customer,sum|Shell,10|BP,20|Total,45", odd_rows="drop")
    assert (result.outcome, len(result.result)) == ("complete", 3)
    assert "line 4 (Total, 45) was read as data" in result.notes[0]


def test_row_numbers_are_no_sum_and_a_chance_sum_is_only_mentioned():
    assert load("id,text|1,a|2,b|3,c").notes == []
    result = load("who,city,age|Al,Ayr,20|Bo,Oban,25|Cy,Wick,45", odd_rows="drop")
    assert len(result.result) == 3
    assert "line 4 (Cy, Wick, 45) was read as data" in result.notes[0]


def test_a_title_is_named():
    assert load("Sales in May||a,b|x,y").notes == [
        "Left out of a.csv: line 1 (Sales in May) as a title."
    ]


@given(st.lists(st.integers(100, 10**9), min_size=2, max_size=30), st.sampled_from([",.", ".,"]))
def test_any_sum_is_found_with_either_decimal_mark(cents, marks):
    shown = [
        f"{it / 100:,.2f}".translate(str.maketrans(",.", marks)) for it in (*cents, sum(cents))
    ]
    assert odd_rows.find([["name", it] for it in shown]).odd == {len(cents): "totals"}
