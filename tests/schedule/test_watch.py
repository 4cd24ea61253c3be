import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import documents
from support.pipelines import command, run, write

import tallyrun
from tallyrun import schedule
from tallyrun.schedule import watching
from tallyrun.service.history import open_store
from tallyrun.store import schedules

FLOW = {
    "inputs": {"file": None},
    "schedule": {"watch": "in/*"},
    "steps": {"a": {"value": "{{ file }}"}},
}


def later(minutes=2):
    return datetime.now(UTC) + timedelta(minutes=minutes)


def found(minutes=2):
    """The files that a tick would run, which then count as done."""
    with open_store() as store:
        with store.transaction() as db:
            [installed] = schedules.installed(db).values()
        with ThreadPoolExecutor() as pool:  # ticks may overlap
            list(
                pool.map(
                    lambda _: watching.claim(store, installed, later(minutes).timestamp()), range(3)
                )
            )
        with store.transaction() as db:
            due = schedules.unfinished(db, installed.name)
            for each in due:
                schedules.change(db, each.run, state="started")
    return [Path(it.file).name for it in due]


def test_each_new_or_changed_file_comes_once_when_it_has_stopped_growing():
    write("in/old", "x")
    assert "1 file" in schedule.install(write("flow.yaml", FLOW), timer="none").advice
    os.utime(write("in/copied", "x"), (0, 0))
    for name in ("b.part", "~$b.docx", ".hidden", "id_rsa"):
        write(f"in/{name}", "x")
    write("in/empty", ""), Path("in/link").symlink_to(write("outside", "x").resolve())
    assert (found(0), found(), found()) == ([], ["copied"], [])
    Path("in/copied").touch(), Path("in/old").touch()
    assert found() == ["old"]
    write("in/copied", "y")
    schedule.install("flow.yaml", timer="none")
    assert found() == ["copied"]


def test_a_flood_is_worked_off_in_parts(monkeypatch):
    monkeypatch.setattr(watching, "MAX_WAITING", 2)
    schedule.install(write("flow.yaml", FLOW), timer="none")
    for name in "abc":
        write(f"in/{name}", "x")
    assert (found(), found()) == (["a", "b"], ["c"])


def test_a_refused_file_is_tried_again_after_a_new_install():
    schedule.install(write("flow.yaml", FLOW), timer="none")
    write("in/a", "x"), write("flow.yaml", "broken")
    assert [it.status for it in schedule.tick(later()).entries] == ["refused"]
    schedule.install(write("flow.yaml", FLOW), timer="none")
    assert [it.status for it in schedule.tick(later()).entries] == ["complete"]
    assert tallyrun.show().result == str(Path("in/a").resolve())
    assert "watches in/*" in command("schedule", "list").stdout


def test_the_invoices_example():
    row = {"supplier": "=1+1", "number": "7", "date": "2027-01-02", "total": 9.5, "currency": "EUR"}
    example = Path(__file__).parents[2] / "examples/invoices"
    schedule.install(example, script=write("answers.yaml", {"row": row}), timer="none")
    Path("inbox").mkdir()
    for name in ("-a [1].pdf", "청구서.PDF"):
        Path("inbox", name).write_bytes(documents.pdf("Invoice 7, for the sum of 9.50 euros"))
    assert [it.status for it in schedule.tick(later()).entries] == ["complete"] * 2
    table = run("steps: {a: {call: load, with: {path: invoices.xlsx}}}").result
    assert table == [row | {"total": "9.5"}] * 2


@pytest.mark.parametrize(
    ("stated", "said"),
    [("{watch: '*'}", "no input for the file"), ("{watch: '*', cron: '@daily'}", "either")],
)
def test_mistakes_are_named_with_their_line(stated, said):
    with pytest.raises(tallyrun.FileError, match=f"flow.yaml:2: .*{said}"):
        run(f"steps: {{a: {{value: x}}}}\nschedule: {stated}")
