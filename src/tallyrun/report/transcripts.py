"""An agent call as a Markdown file."""

import json
from collections.abc import Iterator
from typing import Any

from tallyrun.report.repeats import Repeats
from tallyrun.store.records import CallRecord
from tallyrun.util.text import code_block, one_line

LONG_PASSAGE = 4000  # characters; from this length, one that calls share is in only one file


def render(call: CallRecord, name: str, repeats: Repeats[str]) -> str:
    def text(whole: str) -> str:
        return "\n\n".join(
            code_block(part)
            if isinstance(part, str)
            else f"[{len(part.text):,} characters as in {part.place}](<{part.place}>), from:\n\n"
            + code_block(one_line(part.text, 80))
            for part in repeats.split(whole, name, LONG_PASSAGE)
        )

    def sections() -> Iterator[str]:
        yield f"# {call.path}, round {call.round}: {call.outcome}"
        yield f"{call.agent} on {call.model} ({call.why})"
        if call.continued:
            yield "It goes on in the conversation of an earlier call, which is not repeated here."
        yield f"## System prompt\n\n{text(call.system)}"
        if call.prompt:
            yield f"## Prompt\n\n{text(call.prompt)}"
        for it in call.transcript():
            if isinstance(it, str):
                yield f"## Said\n\n{code_block(it)}"
            else:
                shown = code_block(f"{it['name']} {_json(it['arguments'])}")
                yield f"## Tool call: {it['outcome']}\n\n{shown}\n\n{text(it['result'])}"

    return "\n\n".join([*sections(), *_ending(call)]) + "\n"


def _ending(call: CallRecord) -> Iterator[str]:
    if call.answer:
        if sent := call.answer.get("edits"):
            yield f"## Edits, from which the answer was made\n\n{code_block(sent)}"
        data = call.answer["data"]
        yield f"## Answer\n\n{code_block(call.answer['text'] if data is None else _json(data))}"
    if call.error:
        yield f"## Error\n\n{code_block(call.error)}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
