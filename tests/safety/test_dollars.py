"""Dollars mean the same wherever they are typed."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import command, resume, run, write

import tallyrun
from tallyrun import settings
from tallyrun.util import money


@pytest.mark.parametrize(
    "text", ["2,50", "2.5", " $2.50 ", "2,5 USD", "\uff12\uff0e\uff15", "2.500", "25e-1"]
)
def test_ways_to_write_two_and_a_half(text):
    assert money.parse(text) == 2.5


@given(st.integers(0, 10**10), st.sampled_from([",.", ".,", " ,", " ."]))
def test_cents_are_read_with_any_separators(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert money.parse(text) == cents / 100


@pytest.mark.parametrize(
    "text", ["abc", "", "-1", "nan", "inf", "1e999", "2,5,0", "2 50", "1_0", "€5", "9" * 99, True]
)
def test_what_is_no_amount_is_refused(text):
    with pytest.raises(ValueError, match="number of dollars"):
        money.parse(text)


def test_every_place_reads_them_alike(monkeypatch):
    flow = write("plain.yaml", "steps: {a: {value: 1}}")
    assert json.loads(command("run", flow, "--usd", "2,50", "--json").stdout)["cap_usd"] == 2.5
    refused = command("run", flow, "--usd", "1,000")
    assert (refused.returncode, "mean 1000 or 1 dollars?" in refused.stderr) == (2, True)
    for default in ("1.0", "'1'"):
        capped = f"inputs: {{most: {{default: {default}}}}}\nlimits: {{usd: '{{{{ most }}}}'}}\n"
        assert run(capped + flow.read_text(), inputs={"most": "2,50"}).cap_usd == 2.5
    monkeypatch.setenv("TALLYRUN_DAY_USD", "2,50")
    assert settings.load(Path.cwd()).day_usd == 2.5


def test_a_cap_below_what_is_spent_is_refused():
    answers = {"a": {"$answer": "A.", "$usd": 0.47}, "b": {"$answer": "B.", "$usd": 1}}
    run("steps: {a: {prompt: x}, b: {prompt: y, after: a}}", answers, usd=1)
    with pytest.raises(tallyrun.UsageError, match=r"already spent \$0.47"):
        resume(usd=0.1)
    assert tallyrun.show().cap_usd == 1
