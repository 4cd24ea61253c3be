"""A CLI's own tool calls, under the names that tallyrun's tools have."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from tallyrun.definition.tool_names import gives
from tallyrun.runtimes.protocol import ToolUse
from tallyrun.runtimes.tools.execute import MAX_RESULT, fit

# For each of the protocol's kinds, the tools that allow it. The first is its name in the record.
_TOOLS = {
    "read": ("Read",),
    "search": ("Grep", "Glob"),
    "edit": ("Edit", "Write"),
    "delete": ("Write", "Edit"),
    "move": ("Write", "Edit"),
    "execute": ("Bash",),
    "fetch": ("WebFetch",),
}


@dataclass
class ToolCall:
    fields: dict[str, Any] = field(default_factory=dict)  # all that its updates have said
    begun: bool = False
    denied: bool = False
    recorded: bool = False
    printed: str = ""  # Codex sends a command's output in pieces

    def update(self, fields: Mapping[str, Any]) -> None:
        self.fields |= {name: it for name, it in fields.items() if it}
        self.printed += fields.get("_meta", {}).get("terminal_output_delta", {}).get("data", "")

    @property
    def ended(self) -> bool:
        return self.denied or self.fields.get("status") in ("completed", "failed")

    def allowed_by(self, tools: Collection[str]) -> bool:
        kind = self.fields.get("kind", "other")
        return kind == "think" or any(gives(tools, it) for it in _TOOLS.get(kind, ()))

    def use(self) -> ToolUse:
        fields = self.fields
        name = _TOOLS.get(fields.get("kind", ""), ("Other",))[0]
        raw = fields.get("rawInput")
        arguments = dict(raw) if isinstance(raw, dict) else {"title": fields.get("title", "")}
        if name in ("Read", "Edit", "Write"):
            places = (*fields.get("locations", ()), *fields.get("content", ()))
            arguments["file_path"] = next((it["path"] for it in places if "path" in it), "")
        if name == "Bash":
            arguments.setdefault("command", arguments.pop("title", ""))
        if self.denied:
            return ToolUse(name, arguments, "Refused: this step does not have that tool.", "denied")
        result = fit(self._result(), MAX_RESULT)
        return ToolUse(name, arguments, result, "error" if fields["status"] == "failed" else "ok")

    def _result(self) -> str:
        blocks = (it.get("content", {}) for it in self.fields.get("content", ()))
        if text := self.printed or "\n".join(it["text"] for it in blocks if "text" in it):
            return text
        raw = self.fields.get("rawOutput", "")
        return raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)
