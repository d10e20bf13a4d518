"""Tells a SQLite file by its first bytes."""

from catalog_pipeline.formats.base import Opener

_MAGIC = b"SQLite format 3\0"


def holds_database(opener: Opener) -> bool:
    with opener() as stream:
        return stream.read(len(_MAGIC)) == _MAGIC
