"""Notes were sentences and become typed values. A step's remarks join its notes."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_runs = sa.table("runs", sa.column("id"), sa.column("outcome"), sa.column("notes", sa.JSON))
_json = (sa.column(name, sa.JSON) for name in ("notes", "details"))
_steps = sa.table("steps", sa.column("run"), sa.column("path"), *_json)
_SHORTENED = "the model did not stop by itself, so its answer was shortened"
_COUNTS = ("ran", "total")
_AFTER_PATH = {
    "failed": " failed: (?P<error>.*)",
    "shortened": f": {_SHORTENED}",
    "review_shortened": f": (?P<reviewer>[^:]+): {_SHORTENED}",
    "failed_check": ": it still fails an optional check: (?P<feedback>.*)",
    "failed_review": ": the best draft did not pass review: (?P<reason>.*)",
    "failed_rework": ": its rework failed: (?P<error>.*)",
    "tool_denied": r": every use of (?P<tool>\S+) was denied \((?P<reason>.*)\)",
    "ungrounded": ": ungrounded: it had web tools, but nothing in its answer came from one",
    "no_search": ": ungrounded: it ran without WebSearch, as no search back end is set",
    "items_limited": r": only (?P<ran>[1-9]\d*) of its (?P<total>[1-9]\d*) items ran, by --limit",
    "shortfall": ": (?P<text>.*)",
}


def upgrade() -> None:
    db = op.get_bind()
    for run in db.execute(sa.select(_runs).where(_has_text(_runs.c.notes))).all():
        notes = [_typed(it, "paused" if run.outcome == "paused" else "remark") for it in run.notes]
        db.execute(_runs.update().where(_runs.c.id == run.id).values(notes=notes))
    noted = _has_text(_steps.c.notes) | _has_text(_steps.c.details, '"remarks"')
    for step in db.execute(sa.select(_steps).where(noted)).all():
        notes = [_typed(it, "shortfall") for it in step.notes]
        for text in step.details.pop("remarks", ()):
            notes.append({"kind": "remark", "path": step.path, "text": text})
        this = _steps.update().where(_steps.c.run == step.run, _steps.c.path == step.path)
        db.execute(this.values(notes=notes, details=step.details))


def _has_text(column: sa.ColumnElement[object], text: str = '"') -> sa.ColumnElement[bool]:
    return sa.cast(column, sa.Text).contains(text)  # Postgres cannot parse JSON that holds a NUL


def _typed(text: str, otherwise: str) -> dict[str, object]:
    for kind, pattern in _AFTER_PATH.items():
        if found := re.fullmatch(r"(?P<path>[^\s:]+)" + pattern, text, re.DOTALL):
            counts = {name: int(it) for name, it in found.groupdict().items() if name in _COUNTS}
            return {"kind": kind, **found.groupdict(), **counts}
    return {"kind": otherwise, "path": "", "text": text}
