"""Files and their problems, as they may be written to Dagster's event log."""

import re

from catalog_pipeline.model.serial import Json

MOST_NOTES = 100


def logged_name(file: str) -> str:
    """Hide the values of partitions: one may turn out to be personal, and the log cannot be purged."""
    return re.sub(r"=[^/]*/", "=*/", file)


def note_line(note: Json) -> str:
    return f"{logged_name(note['file'])}: {note['message']}"
