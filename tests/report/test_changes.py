"""The changes between two drafts."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallyrun.report.changes import abridged, changes

drafts = st.lists(st.sampled_from([*"abcdefg .\n\n\r漢", "word "]), max_size=60).map("".join)


def without(kind, pieces):
    return "".join(it.text for it in pieces if it.kind != kind)


@given(drafts | st.text(), drafts | st.text())
def test_the_pieces_spell_both_drafts(old, new):
    pieces = changes(old, new)
    assert (without("added", pieces), without("removed", pieces)) == (old, new)


@given(drafts, drafts)
def test_abridging_hides_no_change(old, new):
    pieces = changes("x " * 300 + old, "x " * 300 + new)
    changed = [it for it in abridged(pieces) if it.kind in ("added", "removed")]
    assert changed == [it for it in pieces if it.kind != "same"]


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        ("Use Python to sort the mail.", "Use prompts to sort the mail.", "Python", "prompts"),
        ("one\ntwo\nthree\n", "one\nthree\nfour\n", "two\n", "four\n"),
        ("今日は晴れです", "今日は雨です", "晴れ", "雨"),
    ],
)
def test_only_what_changed_is_marked(old, new, removed, added):
    marked = [it for it in changes(old, new) if it.kind != "same"]
    assert marked == [("removed", removed), ("added", added)]


def test_one_word_is_found_in_a_megabyte():
    lines = [f"Line {n} of a long draft.\n" for n in range(40_000)]
    old = "".join(lines)
    shown = list(abridged(changes(old, old.replace("Line 20000 ", "Row 20000 "))))
    assert [it.kind for it in shown] == ["skipped", "same", "removed", "added", "same", "skipped"]


def test_drafts_of_few_words_often_repeated_are_compared_too():
    """On these, a diff that is quadratic would outlast the suite's timeout."""
    old, new = (" ".join(random.Random(seed).choices("abc", k=200_000)) for seed in (1, 2))
    assert without("removed", changes(old, new)) == new
