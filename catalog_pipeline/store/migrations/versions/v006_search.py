"""Indexes for search and the overview."""

revision = "006"
down_revision = "005"


def upgrade() -> None:
    pass
