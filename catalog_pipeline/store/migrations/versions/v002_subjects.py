"""Mappings, subjects and their OpenLineage versions."""

revision = "002"
down_revision = "001"


def upgrade() -> None:
    pass
