"""A pipeline as a Claude Code project: a model follows the flow, and tallyrun is not needed."""

import json
from collections.abc import Iterator
from pathlib import Path

from tallyrun.claude_code.new_files import add_files, shipped
from tallyrun.claude_code.orchestrator import CALL, Orchestrator
from tallyrun.claude_code.standalone import ERRORS, imported, refusals, script_name, work_of
from tallyrun.definition.model import Approve, Ask, Call, Pipeline
from tallyrun.errors import FileError

_CLAUDE_MD = """\
This project runs one pipeline of subagents.
For each request, read orchestrator.md and follow it exactly.
If you are a subagent, ignore this file and do only the task that you were given.
"""
_LOG = 'python3 "$CLAUDE_PROJECT_DIR/.claude/scripts/log_subagent.py"'
_ALWAYS_LOST = (
    "No cap on spending holds, and no cost is recorded.",
    "A model decides what runs next. It may skip a step, misread a template or miscount a score.",
    "Limits on files, reads, searches and words, and the shape of answers, are only requests. "
    "Claude Code's own permissions decide what a tool may do, and nothing times out.",
    "A crash cannot be resumed: finished work may be paid for again.",
    "The model reports the outcome itself, and there is no exit code.",
    "Answers pass through the orchestrator, which costs more and can change them.",
)


def export(pipeline: Pipeline, folder: Path) -> tuple[list[Path], list[str]]:
    """Returns the new files and what an export loses. Raises FileError if it cannot export."""
    if problems := list(refusals(pipeline)):
        raise FileError(problems)
    orchestrator, scripts = Orchestrator(pipeline), _scripts(pipeline)
    losses = [*_ALWAYS_LOST, *_losses(pipeline)]
    texts = {
        "CLAUDE.md": _CLAUDE_MD,
        "orchestrator.md": orchestrator.text(),
        "LOST.md": f"# What this form of {pipeline.name} loses\n\nCompared with `tallyrun run`:\n\n"
        + "".join(f"- {loss}\n" for loss in losses),
        ".claude/settings.json": _settings(pipeline, bool(scripts)),
        ".claude/scripts/log_subagent.py": shipped("log_subagent.py"),
    }
    remedy = "Export to a new folder, or move them away."
    return add_files(folder, texts | orchestrator.agents.files | scripts, remedy), losses


def _scripts(pipeline: Pipeline) -> dict[str, str]:
    copied = {
        f".claude/scripts/functions/{script_name(work.function)}": work.function.source or ""
        for step in pipeline.steps.values()
        for work in work_of(step)
        if isinstance(work, Call)
    }
    if not copied:
        return {}
    package = f"from tallyrun.errors import {', '.join(ERRORS)}\n"
    helpers = {
        f".claude/scripts/{name.replace('.', '/')}.py": text or ""
        for source in (package, *copied.values())
        for name, text in imported(source).items()
    }
    return {
        ".claude/scripts/call.py": shipped("call.py"),
        ".claude/scripts/tallyrun/__init__.py": package,
        **copied,
        **helpers,
    }


def _settings(pipeline: Pipeline, has_scripts: bool) -> str:
    asks = [step.action for step in pipeline.steps.values() if isinstance(step.action, Ask)]
    allowed = ["Edit(/runs/**)"]
    allowed += [f"Bash({CALL} *)"] if has_scripts else []
    allowed += ["WebSearch"] if any("WebSearch" in ask.tools for ask in asks) else []
    log = [{"hooks": [{"type": "command", "command": _LOG}]}]
    hooks = {"SubagentStart": log, "SubagentStop": log}
    return json.dumps({"permissions": {"allow": allowed}, "hooks": hooks}, indent=2) + "\n"


def _losses(pipeline: Pipeline) -> Iterator[str]:
    for step in pipeline.steps.values():
        if step.by_hand:
            what = step.action.function.ref if isinstance(step.action, Call) else "its command"
            yield (
                f"The step '{step.name}' does not run {what}. A model imitates it, so nothing "
                "that its code ensures is ensured."
            )
        if step.runtime and step.runtime.source and not step.runtime.names:
            yield f"The step '{step.name}' runs on Claude Code, not on {step.runtime.source}."
        if step.continues:
            yield f"The step '{step.name}' is told of '{step.continues}' in a new conversation."
        reviewed = isinstance(step.action, Ask) and step.action.review.approve.source
        if reviewed or isinstance(step.action, Approve):
            yield f"The step '{step.name}' waits for approval only if the model obeys."
    if pipeline.schedule:
        yield "The schedule is left out."
