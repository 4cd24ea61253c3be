"""report.html, as every run leaves it."""

import os
from pathlib import Path

import pytest
from support.pages import markup, parse, run_of_markup, text, texts
from support.pipelines import command, resume, run, write

import tallyrun
from tallyrun.report.pages import MOST_TEXT
from tallyrun.service.history import open_store
from tallyrun.store import tables

ONE_STEP = "steps: {only: {prompt: Say it.}}"
REVIEWED = """
limits: {usd: 2}
steps:
  facts: {for_each: [cats, dogs], quorum: 1, prompt: "Facts on {{ item }}", tools: [Read]}
  draft:
    prompt: "Write up {{ facts }}"
    review: {panel: [{name: tone, prompt: Tone?}, {name: truth, prompt: True?}]}
"""
ANSWERS = {
    "facts[0]": {
        "$answer": "Cats purr.",
        "$usd": 0.25,
        "$tools": [{"Read": {"file_path": it}} for it in (".env", "flow.yaml")],
    },
    "facts[1]": {"$error": "No dogs today."},
    "draft": [{"$answer": f"# Pets\n\nCats {it} softly.", "$usd": 0.5} for it in ("bark", "purr")],
    "draft/round1/tone": {"score": 90, "feedback": "Warm."},
    "draft/round1/truth": {"score": 30, "feedback": "They do not bark."},
    "draft/round2/*": {"score": 85, "feedback": "Good."},
}


def report(result):
    return parse((result.folder / "report.html").read_text(encoding="utf-8"))


def test_it_tells_the_whole_run():
    write(".env", "KEY=1")
    page = report(run(REVIEWED, ANSWERS))
    assert texts(page, "#heading h1") == ["flow degraded"]
    assert texts(page, "#notes h2, #notes li") == [
        "What is missing",
        "facts[1] failed: No dogs today.",
    ]
    assert texts(page, "#remarks li") == ["facts[0]: limits.files kept it from .env"]
    assert texts(page, "#result .prose > *") == ["Pets", "Cats purr softly."]
    assert texts(page, "#costs p") == ["$1.25 spent $2.00 cap", "draft $1.00", "facts $0.25"]
    assert [it["width"] for it in page.select(".meter rect")] == ["100%", "50.00%", "12.50%"]
    assert texts(page, "#reviews tr")[1:] == [
        "tone 90 85",
        "truth 30 85",
        "Mean 60 85",
        "Draft not kept kept",
    ]
    assert (texts(page, "del"), texts(page, "ins")) == (["bark"], ["purr"])
    assert "They do not bark." in texts(page, "#reviews pre")
    [refusal] = texts(page, "#refusals li")
    assert refusal.startswith('Read in facts[0] {"file_path": ".env"} Refused')
    first, second, *rest = texts(page, "#calls > details")
    assert "Prompt Facts on cats" in first and first.endswith("Answer Cats purr.")
    assert "Error No dogs today." in second
    assert len(rest) == 6


def test_no_text_becomes_markup():
    asking = report(run_of_markup(markup()))
    for page in (asking, report(tallyrun.approve())):
        assert not page.select("script, img, form, [onerror], [style], link[rel=stylesheet]")
        assert not page.select("a:not([href^='#'], [href^='http://127.0.0.1:9/'])")
        assert "default-src 'none'" in page.select_one("head meta[http-equiv]")["content"]
    assert asking.select_one("#asks pre").text.lstrip("\n") == f"Again. {markup()}"


def test_a_paused_run_says_why_and_a_resume_rewrites_it():
    paused = report(run(ONE_STEP, {"only": {"$answer": "Done.", "$usd": 2}}, usd=1))
    assert texts(paused, "h1, #notes h2") == ["flow paused: budget", "Why it is paused"]
    assert texts(report(resume(usd=3)), "h1, #notes, #result p") == ["flow complete", "Done."]


def test_a_long_pause_does_not_squash_the_timeline():
    flow = "steps: {a: {prompt: x}, ok: {approve: '{{ a }}'}, b: {prompt: y, after: ok}}"
    run(flow, {"*": {"$answer": "Done.", "$seconds": 0.05}})
    with open_store() as store, store.transaction() as db:  # as if that was yesterday
        for table in (tables.runs, tables.calls):
            times = table.c["started", "ended"]
            db.execute(table.update().values({it: it - 86_400 for it in times}))
    page = report(tallyrun.approve())
    first, second = page.select("#calls rect")
    assert float(second["x"][:-1]) == pytest.approx(float(first["width"][:-1]), abs=1)
    assert "24h00m idle" in text(page.select_one("#tiles"))


def test_calls_taken_from_an_earlier_run_are_marked_and_not_counted():
    run("steps: {a: {prompt: x}, b: {prompt: '{{ a }}'}}", {"*": "Done."})
    page = report(resume(from_step="b"))
    assert texts(page, "#calls .name") == ["a reused", "b"]
    assert "Agent calls 1" in texts(page, "#tiles div")


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("0", "0"),
        ("false", "false"),
        ("[]", "[]"),
        ("{items: [1, {a: null}], keys: two}", "items: - 1 - a: null keys: two"),
        ('"a\\0b\\u202ec"', "a\ufffdb\ufffdc"),
        ('"|n|\\n|-:|\\n|1|"', "n 1"),
    ],
)
def test_any_value_is_shown(value, shown):
    page = report(run(f"steps:\n  only:\n    value: {value}"))
    assert texts(page, "#result .prose") == [shown]
    assert not page.select("[style]")


def test_a_deeply_nested_draft_is_compared_too():
    deep = '{"a": ' * 600 + "1" + "}" * 600
    flow = "steps: {d: {prompt: x, review: {panel: [{name: r, prompt: y}]}}}"
    answers = {f"d/round{n}/r": {"score": 45 * n, "feedback": "Hm."} for n in (1, 2)}
    page = report(run(flow, {"d": [deep, deep.replace("1", "2")], **answers}))
    assert (texts(page, "del"), texts(page, "ins")) == (["1"], ["2"])


def test_a_huge_text_is_cut_and_says_so():
    result = run(ONE_STEP, {"only": "Word. " * 200_000})
    cut = f"And {len(result.result) - MOST_TEXT:,} more characters"
    assert text(report(result)).count(cut) == 2  # as the result and as the answer


def test_a_system_prompt_that_items_share_is_there_once():
    write("agents/poet.md", "---\nname: poet\ndescription: Rhymes\n---\nAlways rhyme.")
    page = report(run("steps: {p: {for_each: [1, 2, 3], agent: poet, prompt: x}}", {"p[*]": "Ok."}))
    assert text(page).count("Always rhyme.") == 1
    assert [bool(page.select(it["href"])) for it in page.select(".call a")] == [True, True]


def test_it_is_written_where_templates_cannot_be_cached():
    write(Path(os.environ["TALLYRUN_HOME"], "compiled"), "a file in the folder's place")
    done = command("run", write("flow.yaml", "steps: {a: {value: Hello}}"), "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "Hello" in Path("out/report.html").read_text()
