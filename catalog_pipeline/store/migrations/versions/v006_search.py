"""The index for search and the overview, in place of the columns that search read."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.types import TypeEngine

revision = "006"
down_revision = "005"

_SORTED = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.drop_index("ix_fields_classification", "fields")
    with op.batch_alter_table("fields") as fields:
        for column in ("search_text", "is_leaf", "classification", "pii", "score"):
            fields.drop_column(column)
    op.create_table("unindexed", *_keys("dataset", type=sa.Text()), *_required(platform=sa.Text()))
    # Whoever reads first builds the index from this list, with the code of that day.
    op.execute('INSERT INTO unindexed (dataset, platform) SELECT "key", platform FROM datasets')
    op.create_table(
        "summaries",
        *_keys("dataset"),
        *_required(platform=sa.Text(), personal_fields=sa.Integer(), issues=sa.Integer()),
        *_required(owners=sa.Text(), tags=sa.Text(), text=sa.Text(), document=sa.JSON()),
    )
    op.create_index("ix_summaries_personal_fields", "summaries", ["personal_fields", "dataset"])
    op.create_table(
        "leaves",
        *_keys("dataset"),
        *_keys("position", type=sa.Integer()),
        *_required(text=sa.Text(), tags=sa.Text(), pii=sa.Boolean(), score=sa.Float()),
        sa.Column("classification", sa.Text),
        sa.Column("why", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table("postings", *_keys("term", "dataset"), sqlite_with_rowid=False)
    op.create_table("endings", *_keys("ending", "word"), sqlite_with_rowid=False)
    op.create_table(
        "tallies",
        *_keys("kind", "platform", "value"),
        *_required(amount=sa.Integer()),
        sqlite_with_rowid=False,
    )
    op.create_table("shares", *_keys("dataset"), *_required(terms=sa.JSON(), tallies=sa.JSON()))
    op.create_table(
        "outcome_parts",
        *_keys("platform", "job", "part", type=sa.Text()),
        *_required(at=sa.DateTime(), document=sa.JSON()),
    )


def _keys(*names: str, type: TypeEngine[Any] = _SORTED) -> list[sa.Column[Any]]:
    return [sa.Column(name, type, primary_key=True) for name in names]


def _required(**types: TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, type, nullable=False) for name, type in types.items()]
