"""Mappings, subjects and their schemas; a version's own reason."""

import sqlalchemy as sa
from alembic import op

revision = "002"
down_revision = "001"


def upgrade() -> None:
    op.add_column("versions", sa.Column("own_reason", sa.Text))
    op.create_table(
        "mappings",
        sa.Column("registry", sa.Text, primary_key=True),
        sa.Column("language", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("document", sa.JSON),
        sa.Column("file", sa.Text),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "subjects",
        sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.key"), primary_key=True),
        sa.Column("registry", sa.Text, nullable=False, index=True),
        sa.Column("stamp_version", sa.Integer),
        sa.Column("stamp_id", sa.Text, nullable=False),
        sa.Column("language", sa.Text),
        sa.Column("mapping_version", sa.Integer),
        sa.Column("classifier", sa.Text, nullable=False),
        sa.Column("problem", sa.JSON),
        sa.Column("is_removed", sa.Boolean, nullable=False),
        sa.Column("issues", sa.Integer, nullable=False),
    )
    op.create_table(
        "subject_schemas",
        sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.key"), primary_key=True),
        sa.Column("input", sa.Text, nullable=False),
        sa.Column("paths", sa.JSON, nullable=False),
        sa.Column("annotated", sa.JSON, nullable=False),
        sa.Column("parents", sa.JSON, nullable=False),
        sa.Column("facet", sa.JSON, nullable=False),
    )
