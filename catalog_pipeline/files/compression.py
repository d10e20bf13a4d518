"""Gzip, chosen by a file's name."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from catalog_pipeline.model.errors import InputError


def is_gzipped(name: str) -> bool:
    return name.lower().endswith(".gz")


@contextmanager
def decompressed(stream: BinaryIO, name: str) -> Iterator[BinaryIO]:
    if not is_gzipped(name):
        yield stream
        return
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as plain:
            yield cast(BinaryIO, plain)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("the gzip data is damaged or cut short") from None


@contextmanager
def compressed(stream: BinaryIO, name: str) -> Iterator[BinaryIO]:
    if not is_gzipped(name):
        yield stream
        return
    # No name and no time in the header: the same input gives the same bytes.
    with gzip.GzipFile(filename="", fileobj=stream, mode="wb", compresslevel=6, mtime=0) as packed:
        yield cast(BinaryIO, packed)
