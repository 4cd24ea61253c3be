"""orchestrator.md: a pipeline's flow in words that a model follows, and the agents it names."""

import json
import re
import shlex
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import chain, count
from typing import Any

from tallyrun.claude_code.new_files import shipped
from tallyrun.claude_code.standalone import script_name, work_of
from tallyrun.definition.model import (
    Agent,
    Approve,
    Ask,
    Call,
    Command,
    Pipeline,
    Review,
    Reviewer,
    Step,
    Value,
)
from tallyrun.definition.templates.template import Template
from tallyrun.definition.templates.text import as_text
from tallyrun.engine.agent.task import AgentTask, route
from tallyrun.util.text import code_block

CALL = "python3 .claude/scripts/call.py"
_NOT_ASKED = ("usd", "timeout")  # an agent can see neither


class ExportedAgents:
    """An agent that two steps use with different tools or models gets a file for each."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def add(
        self, role: str, agent: Agent | None, model: str, tools: tuple[str, ...], reviewing: bool
    ) -> str:
        """Returns the name to call it by. `role` names one that has no file of its own."""
        fields = {
            "description": (agent and agent.description) or f"Plays '{role}' in orchestrator.md.",
            "tools": list(tools),  # always stated: without the field it would get every tool
            "model": route(model, tools, reviewing=reviewing, failed=False)[0],
            "maxTurns": agent and agent.max_turns,
            "effort": agent and agent.effort,
            "skills": agent and ", ".join(agent.skills),
        }
        head = "".join(
            f"{key}: {json.dumps(value, ensure_ascii=False)}\n"
            for key, value in fields.items()
            if value is not None
        )
        body = (agent.body if agent else AgentTask.body).strip()
        plain = (
            re.sub(r"[\W_]+", "-", (agent.name if agent else role).lower()).strip("-") or "agent"
        )
        names = chain([plain], (f"{plain}-{number}" for number in count(2)))
        while True:
            name = next(names)
            text = f"---\nname: {json.dumps(name, ensure_ascii=False)}\n{head}---\n{body}\n"
            if self.files.setdefault(f".claude/agents/{name}.md", text) == text:
                return name


class Orchestrator:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.agents = ExportedAgents()  # filled in by `text`
        self._on_file: set[str] = set()  # the steps whose values a script reads

    def text(self) -> str:
        pipeline = self._pipeline
        needs = {name: sorted(step.needs) for name, step in pipeline.steps.items()}
        steps = [pipeline.steps[name] for name in TopologicalSorter(needs).static_order()]
        # Last first: a step must know whether a later one wants its value in a file.
        sections = ["\n\n".join(self._step(step)) for step in reversed(steps)]
        return shipped("orchestrator.md").format(
            name=pipeline.name,
            description=pipeline.description,
            inputs="\n".join(self._inputs()) or "None.",
            at_once=_plain(pipeline.concurrency) if pipeline.concurrency else 5,
            steps="\n\n".join(reversed(sections)),
            result=pipeline.result,
        )

    def _inputs(self) -> Iterator[str]:
        for it in self._pipeline.inputs.values():
            default = "required" if it.required else f"default {_json(it.default)}"
            yield f"- `{it.name}` ({it.type}, {default}): {it.description}".removesuffix(": ")

    def _step(self, step: Step) -> Iterator[str]:
        yield f"### {step.name}"
        yield " ".join(_conditions(step))
        match step.action:
            case Ask() as ask:
                yield from self._ask(step, ask)
            case Call() | Command() as work if step.by_hand:
                yield f"Do this yourself. {step.by_hand}"
                if isinstance(work, Call) and work.arguments.source:
                    yield f"Its arguments:\n{_fenced(_json(work.arguments.source))}"
            case Call() | Command() as work:
                yield self._work(step.name, work, save=step.save)
            case Value(template=template):
                yield f"Its value:\n{_fenced(template.source)}"
            case Approve(text=text):
                yield (
                    "Show the user this, and end your turn. Their comment is the value; if they "
                    f"do not approve, the step fails.\n{_fenced(text.source)}"
                )
        if step.output and not isinstance(step.action, Ask):
            yield f"The value is JSON, and the step fails unless it fits: {_json(step.output)}"
        yield from self._keeping(step)

    def _keeping(self, step: Step) -> Iterator[str]:
        scripted = isinstance(step.action, Call) and bool(work_of(step))
        if step.save and not scripted:
            yield f"Save its value as `FOLDER/{step.save.source}`."
        if step.name not in self._on_file:
            return
        if step.for_each or not scripted:
            yield f"Write its value, as JSON, to `FOLDER/{step.name}.json`."
        if step.optional or step.when.source is not True:
            yield f"If it is skipped or fails, write `null` to `FOLDER/{step.name}.json`."

    def _ask(self, step: Step, ask: Ask) -> Iterator[str]:
        tools = ask.tools + ("Read",) * bool(ask.attach.source and "Read" not in ask.tools)
        name = self.agents.add(step.name, ask.agent, ask.model.render({}), tools, False)
        yield f"Ask `{name}`:\n{_fenced(ask.prompt.source)}"
        if step.continues:
            yield f"Before that prompt, give it the prompt and the answer of `{step.continues}`."
        if ask.context.source:
            yield f"Put the text of these files before the prompt: {_plain(ask.context)}"
        if ask.attach.source:
            yield f"Have it look at these files with Read: {_plain(ask.attach)}"
        stated = {**self._pipeline.limits.source, **step.limits.source}
        if limits := {key: it for key, it in stated.items() if key not in _NOT_ASKED}:
            yield f"Tell it to keep within these limits: {_json(limits)}"
        if step.output:
            yield f"Tell it to answer with JSON alone, in this schema: {_json(step.output)}"
        yield from self._review(step, ask.review)

    def _review(self, step: Step, review: Review) -> Iterator[str]:
        for number, check in enumerate(review.checks, 1):
            kind = "an optional check" if check.optional else "a check"
            how = self._work(f"{step.name}-check{number}", check, judged=step.name)
            yield f"Then {kind}. Write the answer, as JSON, to `FOLDER/{step.name}.json`. {how}"
        if review.panel:
            yield (
                f"Then a panel. The pass mark is {_plain(review.pass_mark)}, and the floor "
                f"{_plain(review.floor)}."
            )
            yield from (self._reviewer("Reviewer", member) for member in review.panel)
        if review.chair:
            yield self._reviewer("Chair", review.chair)
        if review.checks or review.panel:
            yield f"Most reworks: {_plain(review.rework)}."
        if asked := review.approve.source:
            yield (
                f"{'Then' if asked is True else f'If {asked} is true,'} show the user the answer, "
                "and end your turn. If they reject it with a comment, ask the agent again with its "
                "answer and the comment, and review that in the same way. If they reject it "
                "without one, the step fails."
            )

    def _reviewer(self, title: str, member: Reviewer) -> str:
        name = self.agents.add(member.name, member.agent, member.model, member.tools, True)
        own = member.prompt.source and f", who is also told:\n{_fenced(member.prompt.source)}"
        return f"{title}: `{name}`{own}"

    def _work(
        self, name: str, work: Call | Command, judged: str = "", save: Template[str] | None = None
    ) -> str:
        if isinstance(work, Command):
            command = shlex.join(work.argv.render({}))
            if judged:
                command += f" < FOLDER/{judged}.txt"
            text = f"Write it as plain text to `FOLDER/{judged}.txt` too. " if judged else ""
            return f"{text}Run:\n{_fenced(command)}"
        request = {
            "call": f"{script_name(work.function)}:{work.function.name}",
            "check": judged,
            "with": {key: self._argument(it) for key, it in work.arguments.source.items()},
            "save": save and save.source,
        }
        file, given = f"FOLDER/{name}.call.json", {key: it for key, it in request.items() if it}
        return f"Write this to `{file}`, and run `{CALL} {file}`:\n{_fenced(_json(given))}"

    def _argument(self, source: Any) -> Any:
        """An earlier step's value is read from its file, which saves typing it again."""
        mention = Template(source).reference if isinstance(source, str) else None
        if mention is None or mention.name not in self._pipeline.steps:
            return source
        self._on_file.add(mention.name)
        return {"$value": [mention.name, *mention.fields]}


def _conditions(step: Step) -> Iterator[str]:
    names = ", ".join(f"`{name}`" for name in sorted(step.needs))
    yield f"After {names}{', even if they fail' * step.always}." if names else "At the start."
    if step.for_each:
        yield f"Once for each `item` in `{_plain(step.for_each)}`."
        yield f"Items that must succeed: {_plain(step.quorum)}."
    if step.concurrency:
        yield f"At most {_plain(step.concurrency)} at once."
    if step.when.source is not True:
        yield f"Only if `{_plain(step.when)}`."
    if step.repeat:
        until = (
            step.repeat.until
            and f", stopping once `{_plain(step.repeat.until)}` holds for its `value`"
        )
        yield f"Do it {_plain(step.repeat.most)} times{until or ''}."
        yield "`iteration` counts from 1, and `previous` is the value before. Keep the last."
    if step.exit_codes != (0,):
        yield f"It succeeds with the exit codes {_json(step.exit_codes)}."
    if step.retries:
        yield f"If it fails, try again, up to {step.retries} times."
    if step.optional:
        yield "Optional."


def _plain(template: Template[Any]) -> str:
    return as_text(template.source).strip()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=dict)


def _fenced(source: Any) -> str:
    return code_block(as_text(source).rstrip("\n"))
