"""From a step as written to a job: every template is rendered here, once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tallyrun.definition.model import Agent, Approve, Ask, Call, Command, Reviewer, Step
from tallyrun.engine.approval import Approval
from tallyrun.engine.brief import Brief
from tallyrun.engine.effects import CommandJob, Effect, FunctionJob
from tallyrun.engine.jobs import Job
from tallyrun.engine.limits import Bounds
from tallyrun.engine.loop import AgentJob, Requirement
from tallyrun.engine.panel import Panel
from tallyrun.engine.reach import Reach, confine
from tallyrun.engine.session import Place
from tallyrun.errors import StepFailed

Scope = Mapping[str, Any]


def prepare(step: Step, action: Ask | Command | Call | Approve, scope: Scope, place: Place) -> Job:
    if isinstance(action, Approve):
        return Approval(action.text.render(scope))
    if isinstance(action, Ask):
        return _agent_job(step, action, scope, place)
    standard = isinstance(action, Call) and action.function.standard
    return Effect(_work(action, scope, place), step.output, step.idempotent or standard)


def _work(action: Command | Call, scope: Scope, place: Place) -> CommandJob | FunctionJob:
    if isinstance(action, Call):
        trusted = place.origins.trusted_keys(action.arguments)
        return FunctionJob(action.function, action.arguments.render(scope), trusted)
    argv = tuple(action.argv.render(scope))
    env, stdin = action.env.render(scope), action.stdin.render(scope)
    return CommandJob(argv, env, stdin, action.secrets, action.sandbox)


def _agent_job(step: Step, ask: Ask, scope: Scope, place: Place) -> AgentJob:
    brief = Brief(
        name=ask.agent.name if ask.agent else step.name,
        prompt=ask.prompt.render(scope),
        model=ask.model.render(scope),
        tools=ask.tools,
        context=place.origins.marked(ask.context.render(scope), ask.context, scope),
        schema=step.output,
        sandbox=ask.sandbox,
        servers=ask.servers,
    )
    if not brief.prompt.strip():  # providers refuse one
        raise StepFailed("Its prompt came out empty. Add words to it, or skip the step by `when`.")
    if not place.origins.trusts(ask.model):  # on the local runtime, a model may be a file
        confine(brief.model, Reach(place.workspace, Bounds(), ()))
    review, panel = ask.review, None
    if review.panel:
        panel = Panel(
            reviewers=tuple(_reviewer(it, scope) for it in review.panel),
            chair=_reviewer(review.chair, scope) if review.chair else None,
            pass_mark=review.pass_mark.render(scope),
            floor=review.floor.render(scope),
        )
    checks = tuple(
        Requirement(_work(check, scope, place), check.optional) for check in review.checks
    )
    return AgentJob(_played_by(ask.agent, brief), checks, panel, review.rework.render(scope))


def _reviewer(reviewer: Reviewer, scope: Scope) -> Brief:
    brief = Brief(
        name=reviewer.name,
        prompt=reviewer.prompt.render(scope),
        model=reviewer.model,
        tools=reviewer.tools,
        reviewing=True,
    )
    return _played_by(reviewer.agent, brief)


def _played_by(agent: Agent | None, brief: Brief) -> Brief:
    if agent is None:
        return brief
    return replace(brief, body=agent.body, effort=agent.effort, turns=agent.max_turns)
