"""The run's folder: the live log and transcripts as agents work, the rest when the run stops."""

import csv
import io
import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, Literal

from tallyrun.engine.events import CallEnded, CallStarted, Event
from tallyrun.errors import TallyrunError
from tallyrun.plain import code_block
from tallyrun.report import pages, pipeline_log, reviews
from tallyrun.report.result import Result
from tallyrun.report.run_view import RunView
from tallyrun.store import views
from tallyrun.store.database import Store
from tallyrun.store.machines import folder_of
from tallyrun.store.records import CallRecord, RunRecord, Spend

LOG = "subagent_log.csv"
_FORMULA = tuple("=+-@\t\r")  # a spreadsheet would run a cell that starts so
_COLUMNS = "time,event,agent,duration,tokens,cost,step,round,model,outcome,why_this_model\r\n"


class Folder:
    def __init__(self, store: Store, run: RunRecord) -> None:
        self._store = store
        self._run = run
        self._path = folder_of(store, run)

    def open(self) -> None:
        """Catch up with the store, which a crash may have left ahead of these files."""
        spend = views.spend_by(self._store, "call", run=self._run.id)
        rows = []
        for call in views.calls_of(self._store, self._run.id):
            ended = call.ended or call.started
            rows += [(call.started, _row(call)), (ended, _row(call, spend.get(call.id, Spend())))]
            self._transcript(call)
        self._write(LOG, _COLUMNS + "".join(row for _, row in sorted(rows, key=lambda it: it[0])))

    def watch(self, event: Event) -> None:
        if isinstance(event, CallStarted):
            self._write(LOG, _row(event.call), "ab")
        elif isinstance(event, CallEnded):
            self._write(LOG, _row(event.call, event.spend), "ab")
            self._transcript(event.call)

    def close(self, result: Result) -> None:
        for stale in ("result.md", "result.json"):
            (self._path / stale).unlink(missing_ok=True)
        if result.result is not None:
            self._write_value("result", result.result)
        elif self._run.result is not None:  # a resume set out to improve it, and has not yet
            self._write_value("earlier_result", self._run.result)
        ended = views.find_run(self._store, self._run.id)
        view = RunView(self._store, ended, result)
        self._drafts(view)
        self._write("report.html", pages.report(self._store, view))
        self._write("pipeline_log.md", pipeline_log.render(self._run, result, view.all_calls))

    def _drafts(self, view: RunView) -> None:
        """Every draft of a step that was reviewed, reworked, or failed its checks."""
        paths = {step.path for step in view.reviewed.items}
        for call in view.all_calls:
            if call.path in paths and call.answer and call.outcome == "answered":
                value = reviews.draft_of(call.answer)
                self._write_value(f"drafts/{_file_name(call.path)}/round{call.round}", value)

    def _transcript(self, call: CallRecord) -> None:
        ending = "" if call.outcome == "answered" else f".{call.outcome}-{call.id}"
        name = f"transcripts/{_file_name(call.path)}.round{call.round}{ending}.md"
        self._write(name, "\n\n".join(_transcript(call)) + "\n")

    def _write_value(self, stem: str, value: Any) -> None:
        if isinstance(value, str):
            self._write(f"{stem}.md", value + "\n" * (not value.endswith("\n")))
        else:
            self._write(f"{stem}.json", _json(value) + "\n")

    def _write(self, name: str, text: str, mode: Literal["wb", "ab"] = "wb") -> None:
        file = f"{self._path}/{name}"
        try:
            with _opened(file, mode) as out:
                out.write(text.encode(errors="replace"))
        except OSError as error:
            raise TallyrunError(
                f"Cannot write {file}: {error.strerror}. Finished work is stored. Mend that, then "
                f"`tallyrun resume {self._run.id}`."
            ) from error


def _opened(file: str, mode: Literal["wb", "ab"]) -> BinaryIO:
    try:
        return open(file, mode)  # noqa: PTH123
    except FileNotFoundError:
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        return open(file, mode)  # noqa: PTH123


def _row(call: CallRecord, spend: Spend | None = None) -> str:
    """A call's start or, given its spend, its stop."""
    moment = (spend and call.ended) or call.started
    time = datetime.fromtimestamp(moment).astimezone().isoformat(timespec="milliseconds")
    amounts: tuple[object, ...] = ("", "", "")
    if spend:
        tokens = spend.input_tokens + spend.output_tokens
        amounts = (f"{moment - call.started:.3f}", tokens, f"{spend.usd:.6f}")
    event, outcome = ("stop", call.outcome) if spend else ("start", "")
    cells = (
        time,
        event,
        call.agent,
        *amounts,
        call.path,
        call.round,
        call.model,
        outcome,
        call.why,
    )
    out = io.StringIO()
    csv.writer(out).writerow(
        [f"'{it}" if it.startswith(_FORMULA) else it for it in map(str, cells)]
    )
    return out.getvalue()


def _transcript(call: CallRecord) -> Iterator[str]:
    yield f"# {call.path}, round {call.round}: {call.outcome}"
    yield f"{call.agent} on {call.model} ({call.why})"
    yield f"## System prompt\n\n{code_block(call.system)}"
    yield f"## Prompt\n\n{code_block(call.prompt)}"
    for use in call.tools:
        shown = code_block(f"{use['name']} {_json(use['arguments'])}")
        yield f"## Tool call: {use['outcome']}\n\n{shown}\n\n{code_block(use['result'])}"
    if call.answer:
        if sent := call.answer.get("edits"):
            yield f"## Edits, from which the answer was made\n\n{code_block(sent)}"
        data = call.answer["data"]
        yield f"## Answer\n\n{code_block(call.answer['text'] if data is None else _json(data))}"
    if call.error:
        yield f"## Error\n\n{code_block(call.error)}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _file_name(path: str) -> str:
    return re.sub(r"[^\w\[\].-]", "_", path.replace("/", "."))[-200:]
