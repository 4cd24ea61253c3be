"""Statements that run for every step.

SQLAlchemy's work on each execution is several times SQLite's own. So there, such a statement is
compiled once and then handed straight to the driver.
"""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Dialect
from sqlalchemy.sql import Delete, Insert, Select, Update

Row = Sequence[Any]
_Parameter = tuple[str, Any, Callable[[Any], Any] | None]  # its name, default and conversion


class Prepared:
    """What it selects or returns must be plain numbers and text, which need no conversion."""

    def __init__(self, statement: Select[*tuple[Any, ...]] | Insert | Update | Delete) -> None:
        self._statement = statement
        self._forms: dict[tuple[str, ...], tuple[str, list[_Parameter]]] = {}

    def __call__(self, db: Connection, /, **values: Any) -> Sequence[Row]:
        if db.dialect.name != "sqlite":
            result = db.execute(self._statement, values)
            return result.all() if result.returns_rows else ()
        names = tuple(values)
        sql, parameters = self._forms.get(names) or self._compile(db.dialect, names)
        given = [
            convert(values.get(name, default)) if convert else values.get(name, default)
            for name, default, convert in parameters
        ]
        rows: list[Row] = db.connection.execute(sql, given).fetchall()
        return rows

    def _compile(self, dialect: Dialect, names: tuple[str, ...]) -> tuple[str, list[_Parameter]]:
        compiled = self._statement.compile(dialect=dialect, column_keys=list(names))
        binds = ((name, compiled.binds[name]) for name in compiled.positiontup or ())
        parameters: list[_Parameter] = [
            (name, bind.value, bind.type.dialect_impl(dialect).bind_processor(dialect))
            for name, bind in binds
        ]
        self._forms[names] = form = compiled.string, parameters
        return form
