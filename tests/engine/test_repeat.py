"""Loops, routes on exit codes, and the run's own folder."""

import json
import random
import time
from pathlib import Path

import pytest
from support.pipelines import calls, command, outcomes, read_until, resume, run, start, write
from support.repos import files_on, git, repository, writing

import tallyrun
from tallyrun import sandbox
from tallyrun.notes import IterationsUsed

COUNT = """
    steps:
      count:
        prompt: "Try {{ iteration }} after {{ previous.n | default('nothing') }}"
        output: {n: integer}
        repeat: {until: value.n >= 3, max: 3}
        save: count.json
      all: {value: "{{ steps.count.iterations | map(attribute='n') | list }}"}
"""
TASKS = Path(__file__).parents[2] / "examples/tasks"
needs_sandbox = pytest.mark.skipif(bool(sandbox.problem()), reason="no working sandbox")


def test_it_stops_when_the_condition_holds_and_each_iteration_sees_the_one_before():
    result = run(COUNT, {"count[1]": ["no JSON", {"n": 1}], "count[2]": {"n": 3}})
    assert (result.outcome, result.result) == ("complete", [1, 3])
    first, _, second = calls(result)
    assert (first.prompt, second.prompt) == ("Try 1 after nothing", "Try 2 after 1")
    assert second.model == first.model  # though the rework before it went a tier up
    assert json.loads((result.folder / "count.json").read_text()) == {"n": 3}


def test_reaching_max_degrades_and_every_view_says_so():
    result = run(COUNT, {"count[*]": {"n": 1}})
    assert (result.outcome, result.typed_notes) == ("degraded", [IterationsUsed("count", 3)])
    assert "3 iterations" in command("show").stdout
    assert "3 iterations" in (result.folder / "report.html").read_text()
    write("again.yaml", command("script", "last").stdout)
    assert tallyrun.run("flow.yaml", script="again.yaml").result == [1, 1, 1]


def test_without_until_it_runs_max_times_for_each_item():
    step = "{for_each: [a, b], value: '{{ previous }}{{ item }}{{ iteration }}', repeat: {max: 2}}"
    result = run(f"steps: {{x: {step}}}")
    assert (result.outcome, result.result) == ("complete", ["a1a2", "b1b2"])


@pytest.mark.parametrize("stop", [{"$error": "Down."}, {"$pause": "login"}])
def test_a_resume_pays_for_no_finished_iteration(stop):
    stopped = run(COUNT, {"count[1]": {"n": 1}, "count[2]": stop})
    assert outcomes(stopped)["count"] == ("failed" if "$error" in stop else "paused")
    result = resume({"count[2]": {"n": 3}})
    assert (result.outcome, result.result) == ("complete", [1, 3])
    assert len(calls(result, "count[1]")) == 1


def test_a_steps_own_cap_is_for_the_whole_loop():
    flow = "steps: {a: {prompt: x, limits: {usd: 0.25}, repeat: {max: 9}}}"
    result = run(flow, {"a[*]": {"$answer": "ok", "$usd": 0.1}})
    assert (result.outcome, result.cost_usd) == ("failed", pytest.approx(0.2))


def test_a_command_is_repeated_until_its_exit_code_is_right():
    result = run("""
        steps:
          wait:
            run: echo x >> tries; test $(wc -l < tries) = 3
            exit_codes: [0, 1]
            repeat: {until: steps.wait.exit_code == 0, max: 9}
          grep: {run: [grep, y, tries], exit_codes: [0, 1], after: wait}
          broken: {run: exit 7, exit_codes: [0, 1], optional: true}
          route:
            value: "{{ [steps.wait.exit_code, steps.grep.exit_code, steps.broken.exit_code] }}"
    """)
    assert result.result == [0, 1, 7] and outcomes(result)["broken"] == "failed"
    assert Path("tries").read_text() == "x\n" * 3


@pytest.mark.parametrize(
    ("step", "outcome", "tries"),
    [
        ("run: echo >> n; test $(wc -l < n) = 2, retries: 3", "complete", 2),
        ("run: echo >> n; false, retries: 1", "failed", 2),
        ("run: echo >> n; sleep 9, retries: 1, limits: {timeout: 1}", "paused", 1),
    ],
)
def test_a_failed_command_is_retried_but_not_one_that_was_cut_off(step, outcome, tries):
    assert run(f"steps: {{a: {{{step}}}}}").outcome == outcome
    assert len(Path("n").read_text()) == tries


def test_iterations_of_a_nested_pipeline_share_its_worktree():
    repository({"log": ""})
    write("inner.yaml", "{workspace: worktree, steps: {a: {run: echo x >> log}}}")
    result = run("steps: {work: {pipeline: inner.yaml, repeat: {until: 'false', max: 3}}}")
    assert files_on(f"tallyrun/{result.run}.work") == {"log": "x\nx\nx"}
    assert (result.outcome, Path("log").read_text()) == ("degraded", "")


def test_seeded_kills_inside_a_loop_resume_to_the_same_result():
    repository({"log": ""})
    inner = {"ask": {"prompt": "x"}, "add": {"run": "cat >> log", "stdin": "{{ ask }} "}}
    inner["add"]["idempotent"] = True  # the worktree is put back before it runs again
    write("inner.yaml", {"steps": inner})
    loop = {"pipeline": "inner.yaml", "repeat": {"max": 12}}
    write("flow.yaml", {"workspace": "worktree", "steps": {"work": loop}})
    answers = {f"work[{n}]/ask": {"$answer": str(n), "$seconds": 0.05} for n in range(1, 13)}
    words, chance = ["run", "flow.yaml", "--script", write("a.yaml", answers)], random.Random(1)
    for number in sorted(chance.sample(range(1, 10), 3)):
        with start(*words) as process:
            read_until(process, f"work[{number}]")
            time.sleep(chance.uniform(0, 0.15))
            process.kill()
        words = ["resume"]
    result = resume()
    assert files_on(f"tallyrun/{result.run}")["log"].split() == [str(n) for n in range(1, 13)]
    assert sum(it.outcome == "answered" for it in calls(result)) == 12


@needs_sandbox
def test_the_task_list_example():
    repository({"TASKS.md": "- [ ] Add a\r\n- [ ] Add b\r\n"})
    write(".git/info/exclude", "answers.yaml")
    first = writing(files={"a": "", "TASKS.md": "- [x] Add a\r\n- [ ] Add b\r\n"})
    second = writing(files={"b": "", "TASKS.md": "- [x] Add a\r\n- [x] Add b\r\n"})
    script = write("answers.yaml", {"work[1]/build": first, "work[2]/build": second})
    result = tallyrun.run(TASKS, {"test": "test -e a"}, script=script)
    assert result.result == f"tallyrun/{result.run} has the work of 2 iterations."
    assert "Add b" in calls(result)[1].prompt and "Add a" not in calls(result)[1].prompt
    assert git("rev-list", "--count", f"main..tallyrun/{result.run}") == "2"


def test_check_counts_the_iterations():
    write("flow.yaml", "steps: {a: {prompt: x, review: {rework: 1}, repeat: {max: 7}}}")
    said = command("check", "flow.yaml").stdout
    assert "up to 7 iterations" in said and "Most agents  14" in said


def test_a_steps_cost_and_time_are_the_same_after_a_resume():
    flow = """
        steps:
          a: {for_each: [1, 2], prompt: x}
          a2: {prompt: x}
          tell: {prompt: "{{ steps.a.cost_usd }} {{ steps.a.seconds }} {{ a2 }}"}
          ok: {approve: "{{ tell }}"}
    """
    run(flow, {"*": {"$answer": "ok", "$usd": 0.25, "$seconds": 0.1}})
    [told] = calls(tallyrun.approve("last"), "tell")
    usd, seconds, _ = told.prompt.split()
    assert usd == "0.5" and float(seconds) >= 0.1


@needs_sandbox
def test_agents_and_confined_commands_share_the_runs_folder_and_nothing_around_it():
    flow = """
        steps:
          plan: {prompt: "Write in {{ run.artifacts }}", tools: [Write]}
          shell:
            run: echo more >> "$A/plan.md"; cat "$A/../subagent_log.csv" || true
            env: {A: "{{ run.artifacts }}"}
            sandbox: true
            after: plan
          read: {call: load, with: {path: "{{ plan }}{{ shell }}"}}
    """
    folder = Path.home() / "state/runs/r"
    plan = str(folder / "artifacts/plan.md")
    answer = writing(plan, files={plan: "plan ", str(folder / "other.md"): "x"})
    result = run(flow, {"plan": answer}, id="r")
    assert result.result == "plan more\n" and not (folder / "other.md").exists()
    assert not (run("steps: {a: {value: x}}").folder / "artifacts").exists()


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("prompt: x, repeat: {until: value}", "needs `max`"),
        ("prompt: x, repeat: 3", "repeat"),
        ("prompt: x, repeat: {max: 0}", "from 1 to 10,000"),
        ("prompt: x, repeat: {untl: value, max: 2}", "Did you mean 'until'"),
        ("prompt: x, output: {done: boolean}, repeat: {until: value.dne, max: 2}", "'done'"),
        ("prompt: '{{ value }}', repeat: {max: 2}", "repeat.until"),
        ("prompt: '{{ previous }}'", "a step with `repeat`"),
        ("prompt: x, when: iteration < 2, repeat: {max: 2}", "use `repeat.until`"),
        ("prompt: '{{ a }}', repeat: {max: 2}", "waits for itself"),
        ("prompt: x, retries: 2", "only with `run`"),
        ("run: ls, exit_codes: [0, 300]", "from 0 to 255"),
        ("value: '{{ steps.b.exit_code }}'", "has no exit code"),
        ("value: \"{{ b | regex_search('(') }}\"", "cannot be read"),
        ("value: '{{ b | regex_search(\"\\bx\") }}'", "Double the backslash"),
        ('value: \'{{ b | regex_replace("(x)", "\\1") }}\'', "Double the backslash"),
    ],
)
def test_mistakes_are_named_with_their_line(step, said):
    with pytest.raises(tallyrun.FileError, match=f"flow.yaml:3: .*{said}"):
        run(f"steps:\n  b: {{value: x}}\n  a: {{{step}}}")


def test_the_loops_names_are_free_elsewhere_and_never_ambiguous():
    steps = "steps:\n  previous: {value: x}\n  a: {value: '{{ previous }}'%s}"
    assert run(steps % "").result == "x"
    with pytest.raises(tallyrun.FileError, match="Rename that"):
        run(steps % ", repeat: {max: 2}")


def test_a_run_pauses_at_its_timeout_and_keeps_its_work():
    flow = "inputs: {t: }\ntimeout: '{{ t }}'\nsteps: {a: {prompt: x, repeat: {max: 2}}}"
    paused = run(flow, {"a[1]": "One.", "a[2]": {"$seconds": 600}}, {"t": "2s"})
    assert (paused.reason, paused.resume_at) == ("timeout", None)
    assert resume({"a[2]": "Two."}).result == "Two."
    with pytest.raises(tallyrun.TallyrunError, match="timeout"):
        run(flow, {}, {"t": "soon"})
