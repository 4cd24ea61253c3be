"""From a step as written to a job: every template is rendered here, once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tallyrun.definition.model import Agent, Approve, Ask, Call, Command, Reviewer, Step
from tallyrun.definition.templates.template import Template
from tallyrun.engine.agent.loop import AgentJob, Requirement
from tallyrun.engine.agent.panel import Panel
from tallyrun.engine.agent.person import Person
from tallyrun.engine.agent.task import AgentTask
from tallyrun.engine.frame import Frame
from tallyrun.engine.jobs.approval import Approval
from tallyrun.engine.jobs.effects import CommandJob, Effect, FunctionJob
from tallyrun.engine.jobs.perform import Job
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess, confine
from tallyrun.errors import StepFailed

Scope = Mapping[str, Any]


def prepare(step: Step, action: Ask | Command | Call | Approve, scope: Scope, frame: Frame) -> Job:
    if isinstance(action, Approve):
        return Approval(action.text.render(scope))
    if isinstance(action, Ask):
        return _agent_job(step, action, scope, frame)
    standard = isinstance(action, Call) and action.function.standard
    work = _work(action, scope, frame)
    given = step.input_files
    files = frame.origins.marked(given.render(scope), given, scope) if given else ()
    idempotent = step.idempotent or standard
    return Effect(work, step.output, idempotent, step.exit_codes, step.retries, files)


def runtime_for(named: Template[str] | None, scope: Scope, frame: Frame) -> str:
    """The runtime that a step or a reviewer names, or else the one that it inherits."""
    name = named.render(scope) if named else ""
    if named and name and not frame.origins.trusts(named):
        raise StepFailed(
            "Its `runtime` comes from an MCP client, which cannot choose who pays. Write it out, "
            "or mark the input `user_only`."
        )
    return name or frame.runtime


def _work(action: Command | Call, scope: Scope, frame: Frame) -> CommandJob | FunctionJob:
    if isinstance(action, Call):
        trusted = frame.origins.trusted_keys(action.arguments)
        return FunctionJob(action.function, action.arguments.render(scope), trusted)
    argv = tuple(action.argv.render(scope))
    env, stdin = action.env.render(scope), action.stdin.render(scope)
    return CommandJob(argv, env, stdin, action.secrets, action.sandbox)


def _agent_job(step: Step, ask: Ask, scope: Scope, frame: Frame) -> AgentJob:
    if not frame.origins.trusts(ask.sandbox):
        raise StepFailed(
            "Its `sandbox` comes from a step's value or an MCP client, which cannot widen it. "
            "Write it out, or take it from an input of the user's."
        )
    task = AgentTask(
        name=ask.agent.name if ask.agent else step.name,
        prompt=ask.prompt.render(scope),
        model=ask.model.render(scope),
        tools=ask.tools,
        context=frame.origins.marked(ask.context.render(scope), ask.context, scope),
        schema=step.output,
        sandbox=ask.sandbox.render(scope),
        servers=ask.servers,
        skills=ask.skills,
        readable=ask.readable,
        attach=frame.origins.marked(ask.attach.render(scope), ask.attach, scope),
        env=ask.env.render(scope),
        runtime=frame.runtime,
    )
    if not task.prompt.strip():  # providers refuse one
        raise StepFailed("Its prompt came out empty. Add words to it, or skip the step by `when`.")
    if not frame.origins.trusts(ask.model):  # on the local runtime, a model may be a file
        confine(task.model, FileAccess(frame.workspace, EffectiveLimits(), ()))
    review, panel = ask.review, None
    if review.panel:
        panel = Panel(
            reviewers=tuple(
                replace(_reviewer(it, scope, frame), attach=task.attach) for it in review.panel
            ),
            chair=_reviewer(review.chair, scope, frame) if review.chair else None,
            pass_mark=review.pass_mark.render(scope),
            floor=review.floor.render(scope),
        )
    checks = tuple(
        Requirement(_work(check, scope, frame), check.optional) for check in review.checks
    )
    person = None
    if review.approve.render(scope):
        person = Person(FunctionJob(review.show.function, {}) if review.show else None)
    rework = review.rework.render(scope)
    task = _played_by(ask.agent, task)
    told = ask.with_comment.render(scope).strip() if scope["run"]["comments"] else ""
    return AgentJob(task, checks, panel, rework, person=person, with_comment=told)


def _reviewer(reviewer: Reviewer, scope: Scope, frame: Frame) -> AgentTask:
    task = AgentTask(
        name=reviewer.name,
        prompt=reviewer.prompt.render(scope),
        model=reviewer.model,
        tools=reviewer.tools,
        reviewing=True,
        skills=reviewer.skills,
        runtime=runtime_for(reviewer.runtime, scope, frame),
    )
    return _played_by(reviewer.agent, task)


def _played_by(agent: Agent | None, task: AgentTask) -> AgentTask:
    if agent is None:
        return task
    return replace(task, body=agent.body, effort=agent.effort, turns=agent.max_turns)
