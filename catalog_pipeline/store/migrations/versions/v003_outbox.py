"""OpenLineage events that wait to be delivered."""

import sqlalchemy as sa
from alembic import op

revision = "003"
down_revision = "002"


def upgrade() -> None:
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("refusal", sa.Text, index=True),
        sa.Column("event", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "announced",
        sa.Column("dataset", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
    )
