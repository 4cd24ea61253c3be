"""`always`: a step that reports on a failure, without hiding it."""

from support.pipelines import outcomes, resume, run

FLOW = """
    steps:
      work: {prompt: Work}
      polish: {prompt: "{{ work }}"}
      report: {always: true, value: "{{ steps.work.outcome }}, {{ polish or 'nothing' }}"}
"""


def test_it_runs_after_a_failure_which_still_fails_the_run_and_is_retried():
    result = run(FLOW, {"work": {"$error": "Broken."}})
    assert (result.outcome, result.result) == ("failed", "failed, nothing")
    assert outcomes(result) == {"work": "failed", "polish": "blocked", "report": "complete"}
    again = resume({"work": "Done.", "polish": "Shiny."})
    assert (again.outcome, again.result) == ("complete", "complete, Shiny.")


def test_it_waits_through_a_pause():
    result = run(FLOW, {"work": {"$pause": "login"}})
    assert (result.outcome, outcomes(result)["report"]) == ("paused", "paused")
