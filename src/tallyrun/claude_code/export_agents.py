"""The agent files of an exported project."""

import json
import re
from itertools import chain, count

from tallyrun.definition.model import Agent
from tallyrun.engine.agent.routing import route
from tallyrun.engine.agent.task import AgentTask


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
