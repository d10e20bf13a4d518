"""An index with exact tags, tagged records and the kinds inside fields."""

import sqlalchemy as sa
from alembic import op

revision = "010"
down_revision = "009"


def upgrade() -> None:
    op.drop_table("leaves")
    op.create_table(
        "field_entries",
        sa.Column("dataset", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("text", "tags", "kinds")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("is_leaf", "pii")),
        sa.Column("score", sa.Float, nullable=False),
        sa.Column("why", sa.Text),
        sqlite_with_rowid=False,
    )
    # Whoever reads first builds the index again, with the code of that day.
    for table in ("summaries", "postings", "endings", "tallies", "shares", "unindexed"):
        op.execute(sa.table(table).delete())
    op.execute('INSERT INTO unindexed (dataset, platform) SELECT "key", platform FROM datasets')
    fetch_doubtful_subjects_again()


def fetch_doubtful_subjects_again() -> None:
    """A stored `pii: false` may hide another branch's yes. A changed stamp makes the next sync fetch it."""
    datasets = sa.table("datasets", sa.column("key"), sa.column("document", sa.JSON))
    subjects = sa.table("subjects", sa.column("dataset"), sa.column("stamp_id", sa.Text))
    connection = op.get_bind()
    rows = connection.execute(sa.select(datasets).where(datasets.c.key.in_(sa.select(subjects.c.dataset))))
    if keys := [
        {"place": key} for key, document in rows if False in document["overlay"]["declared"].values()
    ]:
        marking = subjects.update().where(subjects.c.dataset == sa.bindparam("place"))
        connection.execute(marking.values(stamp_id=subjects.c.stamp_id + " (outdated)"), keys)
