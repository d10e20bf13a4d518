"""The positions of a data file's deleted rows. Delta and Iceberg store a deletion vector alike."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyroaring import BitMap64

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES

_MAGIC = bytes.fromhex("d1d33964")
_DAMAGED = "a deletion vector is damaged, or written in a way that is not supported"


def stored_vector(opener: Opener, offset: int) -> BitMap64:
    """Read the deletion vector that lies in a file between its size and its checksum."""
    with opener() as stream:
        stream.seek(offset)
        data = stream.read(min(int.from_bytes(stream.read(4)), MAX_RECORD_BYTES))
        if stream.read(4) != zlib.crc32(data).to_bytes(4):
            raise InputError(_DAMAGED)
    return vector(data)


def vector(data: bytes) -> BitMap64:
    if not data.startswith(_MAGIC):
        raise InputError(_DAMAGED)
    return BitMap64.deserialize(data[len(_MAGIC) :])


def without(deleted: BitMap64, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield a file's rows but for those at these positions."""
    start = 0
    for batch in batches:
        gone = deleted & BitMap64(range(start, start + len(batch))) if deleted else None
        if gone:
            kept = np.ones(len(batch), bool)
            kept[np.asarray(gone.to_array(), np.int64) - start] = False
        start += len(batch)
        yield batch.filter(kept) if gone else batch
    if deleted and deleted.max() >= start:
        raise InputError("it deletes a row that its data file does not have")
