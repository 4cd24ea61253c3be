"""The swarm file's format, and the shipped swarms. Nothing here fetches a source."""

import json
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipelines import command
from support.swarms import ROLES, swarm

from tallyrun import FileError
from tallyrun.engine.template_names import builtins
from tallyrun.library.research.swarm_file import load, parse
from tallyrun.library.research.swarms import GENERAL, SHIPPED, files

TEXT = (SHIPPED / "open-models.yaml").read_text()


def test_seven_are_shipped_each_with_angles_of_its_own(project):
    shipped = [load(it) for it in files(project)]
    assert Counter(it.cadence for it in shipped) == {"daily": 5, "monday": 2}
    assert all(it.sources and not any(each.private for each in it.sources) for it in shipped)
    everyone = [*shipped, load(GENERAL)]
    assert all({each.role: each.mode for each in it.explorers} == ROLES for it in everyone)
    angles = [angle for it in everyone for each in it.explorers for angle in each.angles]
    assert len(set(angles)) == len(angles) and all(it.endswith("?") for it in angles)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("cadence: daily", "cadence: weekly", "Name the day"),
        ("cadence: daily", "cadence: tusday", "Did you mean 'tuesday'?"),
        ("cadence: daily", "cadense: daily", "Did you mean 'cadence'?"),
        ("mode: business", "mode: busyness", "Did you mean 'business'?"),
        ("role: Futurist", "role: wild card", "Another explorer has this role."),
        ("https://huggingface.co/blog/feed.xml", "feed.xml", "not a web address"),
        ("What if a street or a school shared one model server?", "Why: not?", "must be text"),
        (
            "What if a street or a school shared one model server?",
            "when is a local model less private than a hosted one?",
            "in the pool twice",
        ),
    ],
)
def test_a_mistake_is_given_with_its_line_and_remedy(old, new, said):
    with pytest.raises(FileError) as raised:
        parse(Path("s.yaml"), TEXT.replace(old, new))
    [problem] = raised.value.problems
    assert problem.line == TEXT[: TEXT.index(old)].count("\n") + 1
    assert said in str(problem)


@pytest.mark.parametrize("text", ["", "- a", "topic: [", "topic: x", "explorers: [1]\ntopic: x"])
def test_a_file_of_the_wrong_shape_is_refused(text):
    with pytest.raises(FileError, match=r"s\.yaml:\d"):
        parse(Path("s.yaml"), text)


def test_a_file_reads_the_same_however_it_was_saved(project):
    saved = TEXT.replace("daily\n", "Daily\n").replace("business", "Business").replace("\n", "\r\n")
    (project / "s.yaml").write_text(saved, "utf-8-sig", newline="")
    assert load(project / "s.yaml") == parse(Path(), TEXT)


@settings(max_examples=60)
@given(st.lists(st.integers(7, 12), min_size=2, max_size=4), st.dates(), st.sampled_from([1, 7]))
def test_no_swarm_that_loads_repeats_a_combination_within_30_runs(sizes, first, days):
    explorers = [
        {"role": f"r{n}", "mode": "business", "angles": list(map(str, range(size)))}
        for n, size in enumerate(sizes)
    ]
    text = json.dumps({"topic": "t", "explorers": explorers})
    if len(set(sizes)) == 1 or not all(8 <= size <= 11 for size in sizes):
        with pytest.raises(FileError, match=r"A pool has 8 to 11|an angle more or fewer"):
            parse(Path(), text)
        return
    pools = [it.angles for it in parse(Path(), text).explorers]
    dates = (min(first, date(9000, 1, 1)) + timedelta(n * days) for n in range(30))
    rotations = (builtins("", str(day), "")["rotate"] for day in dates)
    assert len({tuple(it(pool, n, days) for n, pool in enumerate(pools)) for it in rotations}) == 30


def test_the_command_lists_a_projects_swarms_and_their_mistakes():
    swarm("good")
    swarm("even", pools=(9, 9, 9))
    done = command("swarms", "--json")
    assert [it["name"] for it in json.loads(done.stdout)] == ["good"]
    assert done.returncode == 2 and "even.yaml:8: Every pool has 9 angles" in done.stderr
