"""A run made by `resume --from` copies from the earlier one whatever it finds that it can reuse."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, literal, select

from tallyrun.store.records import StepRecord
from tallyrun.store.tables import calls, steps
from tallyrun.store.views import STEP_COLUMNS, in_range


@dataclass(frozen=True)
class Ancestor:
    run: str
    anew: str  # the step that is done again whether or not it has changed

    def step(self, db: Connection, path: str, key: str) -> StepRecord | None:
        if _within(path, self.anew) or _within(self.anew, path):
            return None
        same = (steps.c.run == self.run, steps.c.path == path, steps.c.key == key)
        row = db.execute(select(*STEP_COLUMNS).where(*same)).first()
        return StepRecord(**row._asdict()) if row else None

    def copy_step(self, db: Connection, heir: str, path: str) -> None:
        """Its calls, checks and reviews, so that the new run is whole without the old."""
        # Ranges and no OR, so that each is one look-up in an index.
        for table in (steps, calls):
            below = in_range(table.c.path, f"{path}/round", f"{path}/rounde")
            for part in (table.c.path == path, below) if table is calls else (below,):
                db.execute(table.delete().where(table.c.run == heir, part))
                self._copy(db, table, heir, part)

    def copy_call(self, db: Connection, heir: str, path: str, round: int, key: str) -> None:
        if not _within(path, self.anew):
            same = (calls.c.path == path) & (calls.c.round == round) & (calls.c.key == key)
            self._copy(db, calls, heir, same)

    def _copy(self, db: Connection, table: Table, heir: str, which: ColumnElement[bool]) -> None:
        kept = [column for column in table.c if column.name not in ("id", "run")]
        rows = select(literal(heir), *kept).where(table.c.run == self.run, which)
        db.execute(table.insert().from_select([table.c.run, *kept], rows.order_by(table.c.started)))


def _within(path: str, step: str) -> bool:
    return path == step or path.startswith((f"{step}/", f"{step}["))
