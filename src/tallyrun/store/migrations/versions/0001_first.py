"""The first format. A new database is made from the tables as they are, so this does nothing."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    pass
