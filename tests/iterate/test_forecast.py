"""What `tallyrun check` says a run can and will come to."""

import asyncio
import json
import random
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.pipelines import calls, command, resume, run, write

from bench import forecast as bench
from tallyrun.engine.events import Decision
from tallyrun.forecast import graph, ranges
from tallyrun.forecast.ranges import Sample
from tallyrun.service import forecasting, project

THREE = {"type": "array", "maxItems": 3}
ONCE = {"prompt": "x", "review": {"rework": 0}}


def foresee(pipeline=None, runtime="script", **inputs):
    if pipeline:
        write("flow.yaml", pipeline)
    return forecasting.forecast(project.load("flow.yaml"), inputs, runtime)


@pytest.mark.parametrize(
    ("items", "most"),
    [
        (["a", "{{ text }}"], 2),
        ("plan.few", 3),
        ("{{ plan.few }}\n", 3),
        ("plan.few | unique | map('upper') | list", 3),
        ("plan.few + plan['few'] + [1]", 7),
        ("plan.few or own", 4),
        ("plan.few | default(own, true)", 4),
        ("own if text else plan.few", 4),
        ("plan.any[:5]", 5),
        ("plan.any[:n]", 2),
        ("range(n) | list", 2),
        ("range(plan.count) | list", 6),
        ("alias.kept", 3),
        ("each", 3),
        ("steps.each.missing", 3),
        ("rotate([[1], [1, 2]])", 2),
        ("plan.any", 1000),
        ("plan.any[1:]", 1000),
        ("plan.any[:-1]", 1000),
        ("plan.few * 9", 1000),
        ("plan.few | join | list", 1000),
        ("plan.untyped | list", 1000),  # it may be a long text
        ("text.split()", 1000),
    ],
)
def test_the_longest_list(items, most):
    output = {"few": THREE, "any": "array", "untyped": {"maxItems": 1}}
    output["count"] = {"type": "integer", "maximum": 6}
    pipeline = {
        "inputs": {"text": {}, "own": {"default": [1, 2, 3, 4]}, "n": {"default": 2}},
        "steps": {
            "fan": {**ONCE, "for_each": items},
            "plan": {**ONCE, "output": output},
            "alias": {"value": {"kept": "{{ plan.few }}"}},
            "each": {"for_each": "plan.few", "value": 1},
        },
    }
    [fan] = [it for it in foresee(pipeline).ceilings.steps if it.path == "fan"]
    assert fan.agents == most


def test_the_worst_run_starts_exactly_the_most_agents():
    review = {"panel": [{"name": it, "prompt": "?"} for it in "ab"], "rework": 2}
    review["chair"] = {"name": "chair", "prompt": "?"}
    pipeline = {"steps": {"draft": {"for_each": [1, 2], "prompt": "x", "review": review}}}
    answers = {
        "draft[*]": "Draft.",
        "*/*/chair": ["", "Do more."],
        "*/*/*": ["No verdict", {"score": 1, "feedback": "More."}],
    }
    assert len(calls(run(pipeline, answers))) == foresee().ceilings.agents == 38


LISTS = st.sampled_from(
    [
        *(None, [], [1, 2], "given", "given[:1]", "plan.few", "plan.any", "plan.any[:2]"),
        *("plan.few + [0]", "plan.few | unique | list", "plan.few or given"),
    ]
)
LIMITS = st.fixed_dictionaries(
    {}, optional={"items": st.integers(1, 4), "usd": st.sampled_from([0.015, 0.05])}
)


@st.composite
def pipelines(draw, nested):
    step = {"for_each": draw(LISTS), "limits": draw(LIMITS), "quorum": 0}
    if step["for_each"] is None:
        step = {}
    if nested and draw(st.booleans()):
        passed = draw(st.sampled_from(["{{ plan.few }}", "{{ plan.any }}", "{{ none }}", [1]]))
        step |= {"pipeline": "inner.yaml", "with": {"given": passed}}
    else:
        review = {"rework": draw(st.sampled_from([0, 1, "{{ plan.count }}"]))}
        if draw(st.booleans()):
            review |= {"panel": [{"name": "judge", "prompt": "?"}]}
            review |= {"chair": {"name": "chair", "prompt": "?"}} if draw(st.booleans()) else {}
        step |= {"prompt": "x", "review": review}
    output = {"few": {"type": "array", "maxItems": 2}, "any": "array"}
    output["count"] = {"type": "integer", "maximum": 1}
    return {
        "inputs": {"given": {"default": [1, 2, 3]}},
        "limits": draw(LIMITS),
        "steps": {"plan": {**ONCE, "output": output, "limits": {"usd": 0.01}}, "work": step},
    }


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pipelines(True), pipelines(False), st.integers(0, 2), st.integers(0, 3))
def test_no_run_starts_or_spends_more_than_was_foreseen(outer, inner, few, many):
    write("inner.yaml", inner)
    plan = {"few": list(range(few)), "any": list(range(many)), "count": 1}
    answers = {"plan": plan, "*/plan": plan}
    for around in ("", "*/"):
        answers |= {
            f"{around}work*": {"$answer": "Draft.", "$usd": 0.01},
            f"{around}*/*/judge": ["No verdict", {"score": 1, "feedback": "More."}],
            f"{around}*/*/chair": ["", "Do more."],
        }
    result, found = run(outer, answers), foresee()
    assert len({(it.path, it.round) for it in calls(result)}) <= found.ceilings.agents
    assert result.cost_usd <= found.most_usd + 1e-9


def test_what_is_not_known_gives_no_bound_until_the_input_is_given():
    pipeline = """
    inputs: {n: {type: integer}}
    limits: {usd: "{{ n }}"}
    steps:
      a: {prompt: x, review: {rework: "{{ n }}"}}
      b: {prompt: x, when: n > 5}
    """
    unknown, known = foresee(pipeline).as_json(), foresee(n="1").as_json()
    assert (unknown["most_agents"], unknown["most_usd"]) == (None, None)
    assert (known["most_agents"], known["most_usd"]) == (2, 1)
    assert "no bound" in command("check", "flow.yaml").stdout


def test_the_most_spend_is_the_lower_of_the_cap_and_the_steps_limits():
    step = {"for_each": [1, 2, 3], "prompt": "x", "limits": {"usd": 0.5}}
    assert foresee({"steps": {"a": step}}).most_usd == 1.5
    assert foresee({"limits": {"usd": 1}, "steps": {"a": step}}).most_usd == 1
    assert foresee({"steps": {"a": step, "b": {"prompt": "x"}}}).most_usd == 5
    assert foresee({"steps": {"a": {"run": "true"}}}).most_usd == 0


def costing(usd):
    return {"*": {"$answer": "Done.", "$usd": usd}}


def test_the_range_comes_only_from_whole_runs_of_this_file_on_this_runtime(monkeypatch):
    pipeline = {"steps": {"a": {"for_each": [1, 2], "prompt": "x"}, "b": {"prompt": "y"}}}
    for usd in (0.01, 0.02, 0.03, 0.04):
        run(pipeline, costing(usd))
    resume(costing(0.5), from_step="b")
    run(pipeline, costing(0.001), limit=1)
    run(pipeline, {})  # failed
    run(pipeline, costing(1), usd=1.5)
    assert (foresee().likely, len(foresee().past.samples), foresee().past.capped) == (None, 4, 1)
    run(pipeline, costing(0.05))
    assert foresee().likely.usd == ranges.Range(0.03, 0.09, 0.15)
    assert foresee(runtime="claude").past.samples == []
    elsewhere = project.load(write("other/flow.yaml", pipeline))
    assert forecasting.forecast(elsewhere, {}, "script").past.samples == []

    run(pipeline, costing(0.02))
    Path("flow.yaml").write_text(Path("flow.yaml").read_text() + "\n# edited")
    monkeypatch.setenv("TALLYRUN_SCRIPT", "answers.yaml")
    said = command("check", "flow.yaml", "--runtime", "script").stdout
    assert "$0.0300 to $0.15" in said
    assert "before the files were edited" in said
    assert "1 run paused at a cap" in said
    assert "of your 1 run, inside the range before: cost 1" in said


@pytest.mark.parametrize("approved", [True, False])
def test_time_paused_or_waiting_for_a_person_is_not_counted(approved):
    async def slowly(question):
        await asyncio.sleep(0.1)
        return Decision(approved)

    write("inner.yaml", "steps: {ok: {approve: Go on, optional: true}}")
    pipeline = "steps: {a: {prompt: x}, b: {pipeline: inner.yaml, after: a}}"
    assert run(pipeline, {"a": {"$answer": "Done.", "$seconds": 0.05}}).reason == "approval"
    result = resume(decide=slowly)
    [sample], [step] = foresee().past.samples, [it for it in result.steps if it.path == "a"]
    assert sample.seconds == pytest.approx(step.seconds, abs=1e-4)


def test_the_closest_kind_of_run_is_preferred():
    def samples(version, size, usd):
        return [Sample(version, {"size": size, "topic": n}, usd, 1) for n in range(5)]

    past = [*samples("old", 1, 1), *samples("new", 1, 2), *samples("new", 9, 3)]
    asked = [("new", {"size": 1}), ("new", {"size": 4}), ("newer", {"size": 1})]
    found = [ranges.likely(past, *it) for it in asked]
    assert [(it.basis, it.usd.low, it.usd.high) for it in found] == [
        ("same inputs", 2, 2),
        ("same files", 2, 3),
        ("any version", 1, 3),
    ]


@pytest.mark.parametrize("draw", [lambda it: it.paretovariate(1), lambda it: it.gauss(9, 1)])
def test_the_stated_chance_is_met_whatever_the_distribution(draw):
    rng = random.Random(1)
    tests = [
        ranges.back_test([Sample("v", {}, draw(rng), 1) for _ in range(30)]) for _ in range(100)
    ]
    inside, expected = sum(it.usd_inside for it in tests), sum(it.expected for it in tests)
    assert inside == pytest.approx(expected, rel=0.04)


def test_the_benchmark_back_tests_every_run_that_had_a_range():
    assert bench.measure("steady", 0, 7).back_test.runs == 2


def test_check_runs_no_code_and_needs_no_store(monkeypatch):
    write("code.py", "open('ran', 'w')\ndef f(): pass")
    write("flow.yaml", "steps: {a: {call: 'code.py:f'}, b: {run: touch ran}, c: {prompt: x}}")
    monkeypatch.setenv("TALLYRUN_HOME", "code.py/state")
    shown = json.loads(command("check", "flow.yaml", "--json").stdout)
    assert (shown["most_agents"], shown["most_usd"], shown["likely"]) == (3, 5, None)
    assert not Path("ran").exists()


def test_the_flowchart_nests_leaves_out_implied_arrows_and_keeps_names_as_text():
    write('in"<b>.yaml', "steps: {x: {value: 1}}")
    steps = {"a": {"prompt": "x"}, "end": {"pipeline": 'in"<b>.yaml', "after": "a"}}
    found = foresee({"steps": steps | {"c": {"value": "{{ a }}{{ end }}"}}})
    assert graph.mermaid(found.ceilings).splitlines() == [
        "flowchart TD",
        '  s0("a<br/>agent")',
        '  subgraph s1 ["end: pipeline in#34;#60;b#62;"]',
        '    s2["x<br/>value"]',
        "  end",
        '  s3["c<br/>value"]',
        "  s0 --> s1",
        "  s1 --> s3",
    ]


@pytest.mark.parametrize(("name", "most"), [("night", 956), ("feature", 815)])
def test_the_built_ins_bound_their_fan_outs(name, most):
    assert json.loads(command("check", name, "--json").stdout)["most_agents"] == most
