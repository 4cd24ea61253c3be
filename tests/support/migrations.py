"""Running one migration again."""

from importlib import import_module

from alembic.migration import MigrationContext
from alembic.operations import Operations

from tallyrun.store import tables


def rebuild_daily_spend(db):
    """From the charges, as for a store that was made before that table."""
    tables.daily_spend.drop(db)
    with Operations.context(MigrationContext.configure(db)):
        import_module("tallyrun.store.migrations.versions.0009_daily_spend").upgrade()
