"""A run made by `resume --from` copies the work that it can reuse from the earlier run."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, Text, literal, select

from tallyrun.store.queries import STEP_COLUMNS, in_range
from tallyrun.store.records import StepRecord
from tallyrun.store.step_paths import within
from tallyrun.store.tables import calls, decisions, steps


def _copy(
    db: Connection, table: Table, source: str, target: str, *which: ColumnElement[bool]
) -> None:
    kept = [column for column in table.c if column.name not in ("id", "run")]
    rows = select(literal(target, Text), *kept).where(table.c.run == source, *which)
    ordered = rows.order_by(table.c.get("started"))
    db.execute(table.insert().from_select([table.c.run, *kept], ordered))


@dataclass(frozen=True)
class Ancestor:
    run: str
    redo: str  # the step that is done again whether or not it has changed

    def step(self, db: Connection, path: str, key: str) -> StepRecord | None:
        if within(path, self.redo) or within(self.redo, path):
            return None
        same = steps.c.run == self.run, steps.c.path == path, steps.c.key == key
        row = db.execute(select(*STEP_COLUMNS).where(*same)).first()
        return StepRecord(**row._asdict()) if row else None

    def copy_step(self, db: Connection, target: str, path: str) -> None:
        """Copy its calls, checks, reviews and decisions, so that the new run stands alone."""
        for table in (steps, calls, decisions):
            # Two statements and no OR, so that each is one look-up in an index.
            rounds = in_range(table.c.path, f"{path}/round", f"{path}/rounde")
            for which in [rounds] if table is steps else [table.c.path == path, rounds]:
                db.execute(table.delete().where(table.c.run == target, which))
                _copy(db, table, self.run, target, which)

    def copy_call(self, db: Connection, target: str, path: str, round: int, key: str) -> None:
        if not within(path, self.redo):
            same = calls.c.path == path, calls.c.round == round, calls.c.key == key
            _copy(db, calls, self.run, target, *same)
