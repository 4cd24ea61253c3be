"""A run made by `resume --from` copies from the earlier one whatever it finds that it can reuse."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import ColumnElement, Connection, Table, Text, bindparam, select

from tallyrun.store.prepared import Prepared
from tallyrun.store.queries import STEP_COLUMNS, in_range
from tallyrun.store.records import StepRecord
from tallyrun.store.step_paths import within
from tallyrun.store.tables import calls, decisions, steps


def _same(table: Table, *names: str) -> list[ColumnElement[bool]]:
    return [table.c[name] == bindparam(f"its_{name}") for name in names]


def _below(table: Table) -> ColumnElement[bool]:
    """A range and no OR, so that it is one look-up in an index."""
    return in_range(table.c.path, bindparam("first"), bindparam("last"))


def _copying(table: Table, *which: ColumnElement[bool]) -> Prepared:
    kept = [column for column in table.c if column.name not in ("id", "run")]
    rows = select(bindparam("heir", type_=Text), *kept).where(*_same(table, "run"), *which)
    copy = table.insert().from_select([table.c.run, *kept], rows.order_by(table.c.get("started")))
    return Prepared(copy)


def _replacing(table: Table, *which: ColumnElement[bool]) -> tuple[Prepared, Prepared]:
    drop = table.delete().where(table.c.run == bindparam("heir"), *which)
    return Prepared(drop), _copying(table, *which)


@cache
def _step_copiers() -> list[Prepared]:
    return [
        *_replacing(steps, _below(steps)),
        *_replacing(calls, *_same(calls, "path")),
        *_replacing(calls, _below(calls)),
        *_replacing(decisions, *_same(decisions, "path")),
        *_replacing(decisions, _below(decisions)),
    ]


@cache
def _call_copier() -> Prepared:
    return _copying(calls, *_same(calls, "path", "round", "key"))


_STEP = select(*STEP_COLUMNS).where(*_same(steps, "run", "path", "key"))


@dataclass(frozen=True)
class Ancestor:
    run: str
    anew: str  # the step that is done again whether or not it has changed

    def step(self, db: Connection, path: str, key: str) -> StepRecord | None:
        if within(path, self.anew) or within(self.anew, path):
            return None
        row = db.execute(_STEP, {"its_run": self.run, "its_path": path, "its_key": key}).first()
        return StepRecord(**row._asdict()) if row else None

    def copy_step(self, db: Connection, heir: str, path: str) -> None:
        """Its calls, checks, reviews and decisions, so that the new run is whole by itself."""
        below = {"first": f"{path}/round", "last": f"{path}/rounde"}
        for statement in _step_copiers():
            statement(db, heir=heir, its_run=self.run, its_path=path, **below)

    def copy_call(self, db: Connection, heir: str, path: str, round: int, key: str) -> None:
        if not within(path, self.anew):
            copy = _call_copier()
            copy(db, heir=heir, its_run=self.run, its_path=path, its_round=round, its_key=key)
