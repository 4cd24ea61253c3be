"""`runtime` on a step or a reviewer. `api` and `claude` stand for any two."""

import time

import pytest
from support.messages_api import MessagesApi
from support.pipelines import calls, outcomes, run, write

import tallyrun
from tallyrun.engine.placement import runtimes_of
from tallyrun.errors import UsageError
from tallyrun.runtimes.api import ApiRuntime
from tallyrun.runtimes.protocol import Pause
from tallyrun.service import project
from tallyrun.util.plugins import Registry

TWO = """
    steps:
      first: {prompt: One., runtime: second}
      last:
        prompt: "Two, after {{ first }}."
        review: {panel: [{name: judge, prompt: Judge., runtime: second}]}
"""


class Second(ApiRuntime):
    out_of_quota = False

    def model(self, name):
        return super().model("claude-haiku-5-5")

    async def payer(self):
        return "another account"

    async def call(self, request, guard, meter):
        if self.out_of_quota:
            raise Pause("quota", "Used up.", until=time.time() + 3600)
        return await super().call(request, guard, meter)


@pytest.fixture
def api(monkeypatch):
    usual = Registry.__getitem__
    monkeypatch.setattr(
        Registry,
        "__getitem__",
        lambda self, name: f"{__name__}:Second" if name == "second" else usual(self, name),
    )

    def script(request):
        return {"score": 90, "feedback": ""} if request.mentions("Judge.") else "Done."

    with MessagesApi(script) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield api


def test_steps_and_reviewers_share_one_ledger_and_report(api):
    result = tallyrun.run(write("flow.yaml", TWO), runtime="api")
    assert result.outcome == "complete"
    assert {it.path: it.model for it in calls(result)} == {
        "first": "claude-haiku-5-5",
        "last": "claude-sonnet-5-6",
        "last/round1/judge": "claude-haiku-5-5",
    }
    assert result.cost_usd == pytest.approx(api.bill)
    assert result.payer.endswith("; another account on second")


def test_one_payers_quota_does_not_stop_the_other(api, monkeypatch):
    monkeypatch.setattr(Second, "out_of_quota", True)
    flow = """
        steps:
          theirs: {prompt: One., runtime: second}
          ours: {prompt: Two.}
          next: {prompt: "After {{ ours }}."}
    """
    for _ in range(2):  # the second run finds the stored pause
        result = tallyrun.run(write("flow.yaml", flow), runtime="api")
        assert outcomes(result) == {"theirs": "paused", "ours": "complete", "next": "complete"}
    assert result.reason == "quota" and not calls(result, "theirs")


def test_a_script_answers_for_every_runtime():
    assert run("steps: {a: {prompt: Hi., runtime: elsewhere}}", {"a": "Hello."}).result == "Hello."


def test_inputs_choose_runtimes_in_nested_pipelines():
    feature = project.load("feature").pipeline
    assert runtimes_of(feature, {}, "api") == ["api"]
    assert runtimes_of(feature, {"review_runtime": "claude"}, "api") == ["api", "claude"]


@pytest.mark.parametrize(
    ("runtime", "message"),
    [
        ("clade", "'clade' is not installed"),
        ("script", "cannot choose 'script'"),
        ("{{ a }}", "depends on 'a'"),
    ],
)
def test_a_bad_runtime_is_refused_before_any_call(api, runtime, message):
    steps = {"a": {"prompt": "Hi."}, "b": {"prompt": "Hi.", "runtime": runtime}}
    with pytest.raises(UsageError, match=message):
        tallyrun.run(write("flow.yaml", {"steps": steps}), runtime="api")
    assert not api.requests
