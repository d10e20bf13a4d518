"""The bytes of single records, within the limit on their size."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG


def lines(readline: Callable[[int], bytes]) -> Iterator[bytes]:
    """Yield lines without their ends or a byte order mark, and refuse one that is too long."""
    for number, line in enumerate(iter(partial(readline, MAX_RECORD_BYTES + 1), b""), 1):
        if len(line) > MAX_RECORD_BYTES:
            raise InputError(f"line {number} {TOO_LONG}")
        yield line.removeprefix(BOM_UTF8).removesuffix(b"\n").removesuffix(b"\r")
