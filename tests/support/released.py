"""The databases in tests/store/released: making one portable, and opening it in a test."""

import sqlite3
import sys
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import sqlalchemy as sa

from tallyrun.store import tables
from tallyrun.store.postgres import SCHEMA, Postgres

DUMPS = Path(__file__).parents[1] / "store/released"


def _local_texts(project, api_url):
    return {
        "/PROJECT": str(project),
        "/VENV": sys.prefix,
        "/ENDPOINT": sha256(api_url.encode()).hexdigest(),  # where a batch can be collected
    }


def portable(sql, project, api_url):
    for name, text in _local_texts(project, api_url).items():
        sql = sql.replace(text, name)
    return sql


def restore(dump, file, project, api_url=""):
    """As a SQLite file."""
    sql = dump.read_text("utf-8")
    for name, text in _local_texts(project, api_url).items():
        sql = sql.replace(name, text)
    file.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(file)) as db:
        db.executescript(sql)


def copy_to_postgres(source, schema, url):
    """In the format that it has, with the column types that Postgres had in it."""
    server = Postgres(url)
    with server.engine.begin() as db:
        db.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
        for table in schema.tables.values():
            current = tables.metadata.tables.get(table.name)
            for column in table.c:
                if current is not None and column.name not in ("notes", "tools"):
                    column.type = current.c[column.name].type
                    column.server_default = current.c[column.name].server_default
            table.create(db)
            if found := source.execute(sa.select(table)).mappings().all():
                db.execute(table.insert(), found)
            if table.autoincrement_column is not None:
                db.exec_driver_sql(f"SELECT setval('{table.name}_id_seq', 999)")
    server.engine.dispose()
