"""Picks by their names the files that declare the tables of a file of rows."""

import re
from collections.abc import Sequence

_OF_DATA = re.compile(r"(?i)(?<![a-z])(?:data|dml|fixtures?|inserts?|load|populate|rows|seeds?)(?![a-z])")
_OF_SCHEMA = re.compile(r"(?i)schema|structure|ddl|create|tables|constraints")
_MOST = 4


def schema_files(name: str, beside: Sequence[str]) -> list[str]:
    """Return a few of the files beside this one, the likeliest first."""
    is_data = bool(_OF_DATA.search(name))
    if _OF_SCHEMA.search(name) and not is_data:
        return []

    def rank(other: str) -> tuple[int, bool, int, str]:
        shared = next((at for at, pair in enumerate(zip(name, other, strict=False)) if len({*pair}) > 1), 0)
        return -shared, not _OF_SCHEMA.search(other), len(other), other

    likely = (each for each in beside if _OF_SCHEMA.search(each) or (is_data and not _OF_DATA.search(each)))
    return sorted({*likely} - {name}, key=rank)[:_MOST]
