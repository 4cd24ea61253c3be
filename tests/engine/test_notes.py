"""Typed notes reach templates, results and JSON, beside their wording."""

from support.pipelines import run, write

from tallyrun.notes import Remark, Shortfall


def test_a_shortfall_degrades_and_a_remark_only_informs():
    write(
        "steps.py",
        """
        from tallyrun import context

        def work(whole):
            context().remark("Read 2 files.")
            if not whole:
                context().degrade("one is empty")
        """,
    )
    result = run("""
        steps:
          a: {call: "steps.py:work", with: {whole: true}}
          b: {call: "steps.py:work", with: {whole: false}, after: a}
          c: {value: "{{ [steps.a.outcome, steps.a.notes, steps.b.notes, steps.b.typed_notes] }}"}
    """)
    typed = {"kind": "shortfall", "path": "b", "text": "one is empty"}
    assert result.outcome == "degraded"
    assert result.result == ["complete", [], ["b: one is empty"], [typed]]
    remarks = [Remark(path, "Read 2 files.") for path in "ab"]
    assert result.typed_notes == [Shortfall("b", "one is empty"), *remarks]
    assert result.notes == ["b: one is empty", "Read 2 files.", "Read 2 files."]
    assert result.as_json()["typed_notes"][0] == typed
