"""The schema repository and its bindings."""

import sqlalchemy as sa
from alembic import op

revision = "004"
down_revision = "003"


def upgrade() -> None:
    op.create_table(
        "repository_schemas",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("schema", sa.JSON),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "repository_bindings",
        sa.Column("topic", sa.Text, primary_key=True),
        sa.Column("is_pattern", sa.Boolean, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("pinned", sa.Integer, sa.ForeignKey("repository_schemas.id")),
    )
    generation = op.create_table("repository_generation", sa.Column("number", sa.Integer, nullable=False))
    op.bulk_insert(generation, [{"number": 0}])
