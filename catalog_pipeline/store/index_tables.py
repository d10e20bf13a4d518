"""The index: what search and the overview read in place of the datasets.

All of it follows from the other tables. It holds no metric and no file name, so no value that may turn out
to be personal.
"""

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, Table

from catalog_pipeline.store.columns import Text, Utc
from catalog_pipeline.store.tables import metadata

# In the order of code points, whatever the language of the database.
_Sorted = Text().with_variant(Text(collation="C"), "postgresql")

# A row for each current dataset. `text`, `tags` and `owners` are in the forms of `store.index_terms`.
summaries = Table(
    "summaries",
    metadata,
    Column("dataset", _Sorted, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("personal_fields", Integer, nullable=False),
    Column("issues", Integer, nullable=False),
    Column("owners", Text, nullable=False),
    Column("tags", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("document", JSON, nullable=False),
    Index("ix_summaries_personal_fields", "personal_fields", "dataset"),
)

# A row for each of its leaves, and for each record or map that has tags, with a subject's overlay applied.
field_entries = Table(
    "field_entries",
    metadata,
    Column("dataset", _Sorted, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("text", Text, nullable=False),
    Column("tags", Text, nullable=False),
    Column("kinds", Text, nullable=False),  # its classification, and those of the values inside it
    Column("is_leaf", Boolean, nullable=False),
    Column("pii", Boolean, nullable=False),
    Column("score", Float, nullable=False),
    Column("why", Text),  # it awaits review
    sqlite_with_rowid=False,
)

# The datasets in which a word or a label occurs.
postings = Table(
    "postings",
    metadata,
    Column("term", _Sorted, primary_key=True),
    Column("dataset", _Sorted, primary_key=True),
    sqlite_with_rowid=False,
)

# Every ending of every word. A part of a word is the start of one of them, which a B-tree can find.
endings = Table(
    "endings",
    metadata,
    Column("ending", _Sorted, primary_key=True),
    Column("word", _Sorted, primary_key=True),
    sqlite_with_rowid=False,
)

# Running counts, such as that of the fields of one owner.
tallies = Table(
    "tallies",
    metadata,
    Column("kind", _Sorted, primary_key=True),
    Column("platform", _Sorted, primary_key=True),
    Column("value", _Sorted, primary_key=True),
    Column("amount", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# What each dataset has put in `postings` and `tallies`, so that a change writes only the difference.
shares = Table(
    "shares",
    metadata,
    Column("dataset", _Sorted, primary_key=True),
    Column("terms", JSON, nullable=False),
    Column("tallies", JSON, nullable=False),
)

# A large outcome in small parts. They count only while `at` is the outcome's.
outcome_parts = Table(
    "outcome_parts",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("job", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("at", Utc, nullable=False),
    Column("document", JSON, nullable=False),
)
