"""The run's folder: the live log and transcripts as agents work, the rest when the run stops."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, Literal

from tallyrun.definition.run_files import LOG
from tallyrun.documents.formats import cell
from tallyrun.engine.events import CallEnded, CallStarted, Event
from tallyrun.engine.jobs.save import make_way
from tallyrun.errors import TallyrunError
from tallyrun.notes import Note
from tallyrun.report import pages, pipeline_log, reviews, transcripts
from tallyrun.report.repeats import Repeats
from tallyrun.report.result import Result
from tallyrun.report.run_view import RunView
from tallyrun.store import queries
from tallyrun.store.database import Store, folder_of
from tallyrun.store.records import GROUP_ROUND, CallRecord, RunRecord, Spend

_COLUMNS = "time,event,agent,duration,tokens,cost,step,round,model,outcome,why_this_model\r\n"


class Folder:
    def __init__(self, store: Store, run: RunRecord) -> None:
        self._store = store
        self._run = run
        self._path = folder_of(store, run)
        self._repeats: Repeats[str] = Repeats()
        self._written: set[str] = set()
        self._replaced = False  # a transcript that others may refer to was written over

    def open(self) -> None:
        """Rewrite the files from the store, since a crash may have left them out of date."""
        spend = queries.spend_by(self._store, "call", run=self._run.id)
        rows = []
        calls = list(queries.calls_of(self._store, self._run.id))
        self._all_transcripts(calls)
        for call in calls:
            ended = call.ended or call.started
            rows += [(call.started, _row(call)), (ended, _row(call, spend.get(call.id, Spend())))]
        self._write(LOG, _COLUMNS + "".join(row for _, row in sorted(rows, key=lambda it: it[0])))

    def watch(self, event: Event) -> None:
        if isinstance(event, CallStarted):
            self._write(LOG, _row(event.call), "ab")
        elif isinstance(event, CallEnded):
            self._write(LOG, _row(event.call, event.spend), "ab")
            self._replaced |= _transcript_name(event.call) in self._written
            self._transcript(event.call)

    def close(self, result: Result) -> None:
        """Adds a note to the result for each file that had to be moved aside."""
        before, moved = self._run.result, []
        if before is not None and before != result.result:
            self._remove_value("result", before)
        if result.result is not None:
            moved += self._write_value("result", result.result)
        elif before is not None:  # a resume has not yet replaced the earlier result
            moved += self._write_value("earlier_result", before)
        ended = queries.find_run(self._store, self._run.id)
        view = RunView(self._store, ended, result)
        moved += self._drafts(view)
        if self._replaced:
            self._all_transcripts(view.all_calls)
        result.typed_notes.extend(moved)
        result.notes.extend(map(str, moved))
        self._write("report.html", pages.report(self._store, view))
        advice = reviews.advice(self._store, self._run.id, result.steps)
        log = pipeline_log.render(self._run, result, view.all_calls, advice)
        self._write("pipeline_log.md", log)

    def _drafts(self, view: RunView) -> list[Note]:
        """Every draft of a step that was reviewed, reworked, or failed its checks."""
        paths = {step.path for step in view.reviewed.items}
        drafts = {
            f"drafts/{_file_name(call.path)}/round{call.round}": reviews.draft_of(call.answer)
            for call in view.all_calls
            if call.path in paths and call.answer and call.outcome == "answered"
        }
        return [note for stem, value in drafts.items() for note in self._write_value(stem, value)]

    def _transcript(self, call: CallRecord) -> None:
        name = _transcript_name(call)
        self._written.add(name)
        self._write(f"transcripts/{name}", transcripts.render(call, name, self._repeats))

    def _all_transcripts(self, calls: Sequence[CallRecord]) -> None:
        self._repeats, self._written = Repeats(), set()
        for call in {_transcript_name(it): it for it in calls}.values():
            self._transcript(call)

    def _write_value(self, stem: str, value: Any) -> list[Note]:
        """People edit these files, so a changed one is moved aside. The note says where."""
        name, text = _value_file(stem, value)
        with self._writing(name):
            moved = make_way(self._path, name, text.encode(errors="replace"))
        self._write(name, text)
        return [moved] if moved else []

    def _remove_value(self, stem: str, value: Any) -> None:
        """Delete the value's file, unless somebody has edited it."""
        name, text = _value_file(stem, value)
        file = self._path / name
        with self._writing(name):
            if file.is_file() and file.read_bytes() == text.encode(errors="replace"):
                file.unlink()

    def _write(self, name: str, text: str, mode: Literal["wb", "ab"] = "wb") -> None:
        with self._writing(name), _opened(f"{self._path}/{name}", mode) as out:
            out.write(text.encode(errors="replace"))

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TallyrunError(
                f"Cannot write {self._path / name}: {error.strerror}. Finished work is stored. "
                f"Fix that, then `tallyrun resume {self._run.id}`."
            ) from error


def _value_file(stem: str, value: Any) -> tuple[str, str]:
    if isinstance(value, str):
        return f"{stem}.md", value + "\n" * (not value.endswith("\n"))
    return f"{stem}.json", _json(value) + "\n"


def _opened(file: str, mode: Literal["wb", "ab"]) -> BinaryIO:
    try:
        return open(file, mode)  # noqa: PTH123
    except FileNotFoundError:
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        return open(file, mode)  # noqa: PTH123


def _row(call: CallRecord, spend: Spend | None = None) -> str:
    """The log's row for a call's start or, if `spend` is given, for its end."""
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
    csv.writer(out).writerow(map(cell, cells))
    return out.getvalue()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _transcript_name(call: CallRecord) -> str:
    single = call.outcome == "answered" and call.round != GROUP_ROUND
    ending = "" if single else f".{call.outcome}-{call.id}"
    return f"{_file_name(call.path)}.round{call.round}{ending}.md"


def _file_name(path: str) -> str:
    return re.sub(r"[^\w\[\].-]", "_", path.replace("/", "."))[-200:]
