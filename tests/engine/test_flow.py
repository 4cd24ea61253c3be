"""Order, fan-out, conditions, nesting, and what flows downstream."""

import asyncio

import pytest
from support.pipelines import calls, most_at_once, outcomes, run, write

import tallyrun
from tallyrun.notes import Failed

FAN_OUT = """
    steps:
      plan: {prompt: Plan, output: {topics: {type: array, items: {type: string}}}}
      each: {for_each: plan.topics, prompt: "On {{ item }}", quorum: QUORUM}
      sum: {prompt: "{{ each }}"}
      facts: {value: {done: "{{ steps.each.done }}", missing: "{{ steps.each.missing }}"}}
"""
ONE_FAILS = {
    "plan": {"topics": ["a", "b", "c"]},
    "each[1]": {"$error": "Broken."},
    "each[*]": "fine",
    "sum": "all",
}


def test_references_give_the_order_and_values_keep_their_types():
    result = run(
        """
        inputs: {n: {default: 2}}
        steps:
          last: {value: {twice: "{{ first.n * 2 }}", text: "n is {{ first }}"}}
          first: {value: {n: "{{ n }}"}}
        result: last
        """,
        inputs={"n": "21"},
    )
    assert (result.outcome, result.exit_code) == ("complete", 0)
    assert result.result == {"twice": 42, "text": 'n is {"n": 21}'}


def test_a_step_starts_as_soon_as_its_own_inputs_exist():
    # `slow` ends only once `second` has run, so waiting for a whole layer would never end.
    result = run(
        """
        limits: {timeout: 20}
        steps:
          slow: {run: "until test -e made; do sleep 0.01; done"}
          first: {value: 1}
          second: {run: touch made, after: [first]}
        """
    )
    assert result.outcome == "complete"


def test_a_met_quorum_degrades_and_hands_on_what_succeeded():
    result = run(FAN_OUT.replace("QUORUM", "60%"), ONE_FAILS)
    assert (result.outcome, result.exit_code) == ("degraded", 3)
    assert result.typed_notes == [Failed("each[1]", "Broken.")]
    assert calls(result, "sum")[0].prompt == "## a\n\nfine\n\n## c\n\nfine"
    assert result.result == {
        "done": [{"item": "a", "value": "fine"}, {"item": "c", "value": "fine"}],
        "missing": [{"item": "b", "error": "Broken."}],
    }


def test_a_missed_quorum_runs_every_item_and_stops_the_dependants():
    result = run(FAN_OUT.replace("QUORUM", "3"), ONE_FAILS)
    assert (result.outcome, result.exit_code, result.result) == ("failed", 1, None)
    assert outcomes(result)["each[2]"] == "complete"
    assert outcomes(result)["sum"] == "blocked"
    assert Failed("each", "Only 2 of 3 items succeeded, and 3 must.") in result.typed_notes


def test_when_every_item_returns_nothing_there_is_no_synthesis_and_the_notes_say_why():
    result = run(FAN_OUT.replace("QUORUM", "1"), {**ONE_FAILS, "each[1]": "", "each[*]": " "})
    assert result.outcome == "failed"
    assert calls(result, "sum") == []
    assert sum("The answer was empty" in note for note in result.notes) == 3


def test_an_empty_list_succeeds():
    pipeline = FAN_OUT.replace("QUORUM", "3").replace("{{ each }}", "Sum up: {{ each }}")
    result = run(pipeline, {"plan": {"topics": []}, "sum": "none"})
    assert (result.outcome, result.result) == ("complete", {"done": [], "missing": []})


def test_a_list_past_the_limit_starts_nothing():
    result = run("steps: {each: {for_each: range(4), prompt: x, limits: {items: 3}}}")
    assert "It has 4 items, over `limits.items` of 3." in result.notes[0]
    assert calls(result) == []


def test_skipped_and_failed_optional_steps_are_none_and_their_dependants_run():
    result = run(
        """
        steps:
          skipped: {when: false, run: touch never}
          broken: {optional: true, run: exit 7}
          odd: {for_each: [1, 2, 3], when: item is odd, value: "{{ item }}"}
          last:
            value: ["<{{ skipped }}{{ broken }}>", "{{ steps.broken.outcome }}", "{{ odd }}"]
        """
    )
    assert result.result == ["<>", "failed", [1, 3]]
    assert result.outcome == "degraded"
    assert result.typed_notes == [Failed("broken", "`exit 7` exited with 7.")]


def test_a_failure_stops_only_its_dependants():
    result = run(
        """
        steps:
          broken: {run: [no-such-program]}
          child: {value: "{{ broken }}", optional: true}
          grandchild: {value: "{{ child }}"}
          other: {run: echo fine}
        """
    )
    assert outcomes(result) == {
        "broken": "failed",
        "child": "blocked",
        "grandchild": "blocked",
        "other": "complete",
    }
    assert (result.outcome, result.result) == ("failed", "fine")


def test_a_nested_pipeline_takes_inputs_and_passes_its_degradation_up():
    write(
        "inner.yaml",
        """
        inputs: {word: {}}
        steps:
          extra: {run: exit 1, optional: true}
          say: {prompt: "Say {{ word }}"}
        """,
    )
    result = run(
        'steps: {each: {for_each: [x, y], pipeline: inner.yaml, with: {word: "{{ item }}"}}}',
        {"each[0]/say": "X", "each[1]/say": "Y"},
    )
    assert (result.outcome, result.result) == ("degraded", ["X", "Y"])
    assert calls(result, "each[1]/say")[0].prompt == "Say y"
    assert result.notes[0].startswith("each[0]/extra failed")


@pytest.mark.parametrize(
    ("pipeline", "step", "setting", "expected"),
    [
        ("", "", "5", 5),
        ("", "", "3", 3),
        ("concurrency: 2", "", "5", 2),
        ("", "concurrency: 1", "5", 1),
    ],
)
def test_agents_at_once(pipeline, step, setting, expected, monkeypatch):
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", setting)
    result = run(
        f"{pipeline}\nsteps: {{each: {{for_each: range(7), prompt: x, {step}}}}}",
        {"each[*]": {"$answer": "ok", "$seconds": 0.01}},
    )
    assert most_at_once(result) == expected


def test_agents_that_write_lock_writerss():
    result = run(
        "steps: {each: {for_each: range(3), prompt: x, tools: [Write]}}", {"each[*]": "ok"}
    )
    assert most_at_once(result) == 1


def test_the_runs_date_gives_the_weekday_and_the_rotation():
    pipeline = """
        steps:
          a: {value: "{{ run.weekday }} {{ rotate([0, 1, 2]) }} {{ rotate([0, 1, 2], 1) }}"}
    """
    assert run(pipeline, date="2027-03-01").result == "Monday 0 1"
    assert run(pipeline, date="2027-03-02").result == "Tuesday 1 2"


def test_a_template_that_fails_at_run_time_fails_its_step():
    result = run('steps: {a: {value: {x: 1}}, b: {value: "{{ a.y }}"}}')
    assert outcomes(result) == {"a": "complete", "b": "failed"}


def test_save_writes_inside_the_folder_and_nowhere_else(project):
    result = run(
        """
        steps:
          each:
            for_each: [notes/a, ../out, subagent_log.csv, notes/a]
            value: 한글
            save: "{{ item }}"
        """,
        out="here",
    )
    assert (project / "here/notes/a").read_text() == "한글\n"
    assert not (project / "out").exists()
    assert [outcomes(result)[f"each[{n}]"] for n in range(4)] == ["complete", *["failed"] * 3]


def test_a_script_reports_unexpected_calls_and_unused_answers():
    unexpected = run("steps: {draft: {prompt: x}}", {"darft": "y"})
    assert "no answer for draft. Did you mean 'darft'?" in unexpected.notes[0]
    unused = run("steps: {draft: {prompt: x}}", {"draft": ["y", "z"], "other": "w"})
    assert unused.outcome == "degraded"
    assert unused.notes[0].endswith("unused answers: draft (round 2), other.")


def test_mistakes_are_raised_before_a_run_exists():
    with pytest.raises(tallyrun.UsageError, match="topic"):
        run("inputs: {topic: {}}\nsteps: {a: {run: touch ran}}")
    with pytest.raises(tallyrun.FileError, match=r"answers.yaml:1: Unknown key '\$eror'"):
        run("steps: {a: {prompt: x}}", {"a": {"$eror": "x"}})
    with pytest.raises(tallyrun.UsageError, match="no run 'last'"):
        tallyrun.show()


def test_runs_can_share_an_event_loop():
    file = write("flow.yaml", 'inputs: {x: {}}\nsteps: {a: {value: "{{ x }}"}}')

    async def both():
        with pytest.raises(tallyrun.UsageError, match="arun"):
            tallyrun.run(file, {"x": "0"})
        return await asyncio.gather(*(tallyrun.arun(file, {"x": x}) for x in "12"))

    assert [result.result for result in asyncio.run(both())] == ["1", "2"]
